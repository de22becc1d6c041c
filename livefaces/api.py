"""The Python API's functions. `livefaces/__init__.py` lists everything that is public."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from livefaces.errors import LivefacesError
from livefaces.identity.capturing import best_face
from livefaces.identity.enrolment import Enrolled, choose_face, enrol_face, usable_flaws
from livefaces.identity.roster import Roster, as_capture, as_face
from livefaces.parallel import in_parallel
from livefaces.pipeline import Pipeline, checked_picture
from livefaces.recording import Recording
from livefaces.replaying import rerun
from livefaces.results import FrameResult
from livefaces.running import Run, build_pipeline
from livefaces.settings import Settings, no_progress
from livefaces.sources.addresses import is_url
from livefaces.sources.opening import open_source
from livefaces.sources.photos import NotAPhoto, expand, read_photo
from livefaces.vision.face import Face
from livefaces.vision.finder import find_faces

if TYPE_CHECKING:
    from livefaces.attributes.teaching import Taught

Picture = Path | str | np.ndarray
"""A file, or a height x width x 3 array of uint8 in BGR order."""


@dataclass(frozen=True)
class Verification:
    same: bool
    score: float
    threshold: float
    model: str


def face_in(source: Picture, number: int | None = None) -> Face:
    """The face that is meant in a photo, or in the best frame of a video or stream."""
    if isinstance(source, np.ndarray):
        return choose_face(find_faces(checked_picture(source)), number)
    if not is_url(str(source)):
        with suppress(NotAPhoto):
            return choose_face(find_faces(read_photo(source)), number)
    with closing(open_source(source)) as frames:
        return best_face(frames, number, frames.live)


def enroll(
    name: str,
    source: Picture,
    settings: Settings | None = None,
    *,
    face: int | None = None,
    replace: bool = False,
    force: bool = False,
) -> Enrolled:
    """Adds a capture of a person from a photo or video, as `livefaces enroll` does, but never downloads."""
    return enrol_face(Roster(settings or Settings()), name, face_in(source, face), replace, force)


def load_pipeline(settings: Settings | None = None) -> Pipeline:
    """A pipeline on the gallery as it is now, for frames or photos that you supply."""
    return build_pipeline(Roster(settings or Settings()))


def run(
    source: Path | str | None = None,
    settings: Settings | None = None,
    *,
    camera: int | str | None = None,
    record: Path | str | None = None,
) -> Iterator[FrameResult]:
    """A result for each frame of a video file, a stream or, by default, the first camera."""
    with (
        closing(Run(Roster(settings or Settings()))) as session,
        closing(open_source(source, camera)) as frames,
    ):
        if record is not None:
            session.start_recording(frames, Path(record))
        with closing(session.analyses(frames)) as analyses:
            yield from (analysis.result for analysis in analyses if analysis)


def identify(photos: Path | str, settings: Settings | None = None) -> Iterator[FrameResult]:
    """A result for a photo, or for each photo in a folder."""
    pipeline = load_pipeline(settings)
    return in_parallel(lambda path: pipeline.identify(read_photo(path), str(path)), expand([Path(photos)]))


def verify(bare: Picture, other: Picture, settings: Settings | None = None) -> Verification:
    """Whether `other` would be named if only `bare` were enrolled. The gallery is not used."""
    roster, faces = Roster(settings or Settings()), []
    for picture, which in ((bare, "first"), (other, "second")):
        image_bgr = checked_picture(picture) if isinstance(picture, np.ndarray) else read_photo(picture)
        try:
            faces.append(choose_face(find_faces(image_bgr), remedy="Crop it to one."))
            if which == "first":
                usable_flaws(faces[0])
        except LivefacesError as error:
            raise LivefacesError(f"In the {which} photo: {error}") from None
    template = roster.model.template(as_face(as_capture("bare", faces[0])))
    check = roster.matcher_of(["bare"], template[None]).check(roster.model.probe(faces[1]))
    return Verification(check.name is not None, check.score, round(check.score - check.margin, 3), roster.model.name)


def teach(name: str, folder: Path | str, settings: Settings | None = None, *, replace: bool = False) -> "Taught":
    """Teaches an attribute from a folder that holds one folder of photos for each label."""
    from livefaces.attributes.teaching import refuse_taught, teach_folder  # scikit-learn is slow to import

    home = (settings or Settings()).home
    refuse_taught(name, home, replace)
    return teach_folder(name, Path(folder), home, no_progress)


def check_replay(recording: Path | str, settings: Settings | None = None, *, names_only: bool = False) -> int:
    """Raises ReplayMismatch, an AssertionError, at the first frame that differs. Returns the number of frames.

    Only `settings.home` is used; the other settings are the recording's.
    """
    return sum(1 for _ in rerun(Recording(Path(recording)), (settings or Settings()).home, names_only))
