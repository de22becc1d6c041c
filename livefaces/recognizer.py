"""The recogniser that a program holds: one model and one gallery, for any number of threads and cameras."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from livefaces.attributes.library import choose_attributes
from livefaces.errors import LivefacesError, UnusableInput
from livefaces.identity.admitting import Enrolled, enrol_views
from livefaces.identity.choosing import choose_face, usable_flaws
from livefaces.identity.guided import views_in
from livefaces.identity.index import GalleryIndex
from livefaces.identity.matcher import Matcher
from livefaces.identity.naming import Named, name_stranger
from livefaces.identity.watch import GalleryWatch
from livefaces.parallel import in_parallel
from livefaces.pipeline.events import Event
from livefaces.pipeline.history_writer import HistoryWriter
from livefaces.pipeline.pipeline import Pipeline
from livefaces.pipeline.run import Run
from livefaces.pipeline.session import Session
from livefaces.results import FrameResult
from livefaces.settings import Progress, Settings, no_progress
from livefaces.sources.addresses import is_url
from livefaces.sources.correction import Correction
from livefaces.sources.opening import Source, Where, open_source
from livefaces.sources.pictures import Pictures, list_pictures, read_picture
from livefaces.vision.captures import as_capture, as_views
from livefaces.vision.face import Face
from livefaces.vision.finder import find_faces


@dataclass(frozen=True)
class Verification:
    """Whether two sets of photos show one person."""

    same: bool
    score: float
    threshold: float
    model: str


class Recognizer:
    """Loads the model and the gallery once, and follows changes to the gallery and its calibration.

    Every method may be called from any thread. It never downloads, and needs no closing.
    """

    def __init__(self, settings: Settings | None = None, *, progress: Progress = no_progress) -> None:
        self.settings = settings or Settings()
        self.index = GalleryIndex(self.settings, progress)
        self.gallery = self.index.gallery
        self._attributes = choose_attributes(self.settings.attributes, self.settings.home, self.index.model.on_pixels)
        self.watch = GalleryWatch(self.index)

    @property
    def model(self) -> str:
        """The name of the feature model in use."""
        return self.index.model.name

    def enroll(
        self, name: str, source: Pictures, *, face: int | None = None, replace: bool = False, force: bool = False
    ) -> Enrolled:
        """Adds a capture of a person from each photo or video: all of them, or none."""
        enrolled = enroll_pictures(self.index, name, source, face, replace, force)
        self.watch.fresh()
        return enrolled

    def identify(self, photos: Pictures) -> Iterator[FrameResult]:
        """A result for each photo, in order. A folder stands for the photos in it."""
        pipeline, pictures = self.snapshot_pipeline(), list_pictures(photos)
        return in_parallel(pipeline.identify, pictures) if len(pictures) > 1 else map(pipeline.identify, pictures)

    def verify(self, bare: Pictures, other: Pictures) -> Verification:
        """Whether every photo in `other` would be named if only `bare` were enrolled. The gallery is not used."""
        return verify_pictures(self.index, bare, other)

    def run(
        self,
        source: Where = None,
        *,
        camera: int | str | None = None,
        record: Path | str | None = None,
        name: str = "",
        wait: bool = False,
        rotate: int = 0,
        aspect: str | None = None,
        on_event: Callable[[Event], object] | None = None,
        keep_visits: bool = False,
    ) -> Run:
        """A result for each frame of a video file, a stream or, by default, the first camera.

        Args:
            record: A folder to keep the run in, for `check_replay`.
            name: What to call the camera.
            wait: Whether to wait for a camera or stream that is down at the start, rather than raise.
            rotate: By how many degrees to turn every frame clockwise: 90, 180 or 270.
            aspect: The true shape of a picture that arrives squeezed, such as "4:3".
            on_event: Called with each arrival and departure, before the result of the frame that brought it.
            keep_visits: Whether to store the visits, with their best pictures, in the history.
        """

        @contextmanager
        def open_session() -> Iterator[Session]:
            with ExitStack() as stack:
                writer = stack.enter_context(closing(HistoryWriter(self.settings.home))) if keep_visits else None
                frames = open_source(source, camera, name=name, wait=wait, correction=Correction(rotate, aspect))
                session = stack.enter_context(closing(self.session(frames, writer)))
                if on_event:
                    session.listeners.append(on_event)
                if record is not None:
                    session.start_recording(Path(record))
                yield session

        return Run(open_session)

    def name_visit(self, visit: str, name: str, *, force: bool = False) -> Named:
        """Enrols the stranger in a stored visit, and renames their other visits."""
        named = name_stranger(self.index, visit, name, force)
        self.watch.fresh()
        return named

    def pipeline(self) -> Pipeline:
        """A pipeline for the frames of one video that you supply. It follows the gallery."""
        return self._pipeline(self.watch.recent)

    def snapshot_pipeline(self) -> Pipeline:
        """A pipeline that keeps the gallery as it is now."""
        matcher = self.watch.fresh()
        return self._pipeline(lambda: matcher)

    def session(self, source: Source, writer: HistoryWriter | None = None) -> Session:
        """An open source on a pipeline of its own."""
        return Session(source, self.pipeline(), self.settings, writer)

    def _pipeline(self, matcher: Callable[[], Matcher]) -> Pipeline:
        return Pipeline(self.index.model, matcher, self._attributes, require_live=self.settings.require_live)


def enroll_pictures(
    index: GalleryIndex, name: str, source: Pictures, face: int | None, replace: bool, force: bool
) -> Enrolled:
    """Enrols a person from photos, videos or a stream."""
    sources = [source] if isinstance(source, str) and is_url(source) else list_pictures(source)
    if not sources:
        raise UnusableInput("There is no picture to enrol.")
    return enrol_views(index, name, [views_in(one, face) for one in sources], replace, force)


def verify_pictures(index: GalleryIndex, bare: Pictures, other: Pictures) -> Verification:
    """Compares photos with a gallery of one person, and reports the least alike."""
    enrolled = [as_views(as_capture("bare", [face])) for face in _only_faces(bare, "first", must_be_usable=True)]
    matcher = index.matcher_of(["bare"] * len(enrolled), np.array([index.model.template(one) for one in enrolled]))
    checks = (matcher.check(index.model.probe(face)) for face in _only_faces(other, "second", must_be_usable=False))
    check = min(checks, key=lambda check: check.margin)
    return Verification(check.name is not None, check.score, round(check.threshold, 3), index.model.name)


def _only_faces(pictures: Pictures, which: str, must_be_usable: bool) -> list[Face]:
    faces = []
    for image_bgr in map(read_picture, list_pictures(pictures)):
        try:
            faces.append(choose_face(find_faces(image_bgr)))
            if must_be_usable:
                usable_flaws(faces[-1])
        except LivefacesError as error:
            advice = " Crop it to one." if error.remedy == "face" else ""
            raise UnusableInput(f"In the {which} photo: {error}{advice}") from None
    if not faces:
        raise UnusableInput(f"There is no {which} photo.")
    return faces
