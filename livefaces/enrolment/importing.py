"""Adding an export to the gallery: all of it, or nothing."""

from contextlib import closing
from pathlib import Path

import numpy as np

from livefaces.enrolment.admitting import admit
from livefaces.errors import Conflict, LivefacesError
from livefaces.identity.roster import Roster
from livefaces.parallel import in_parallel
from livefaces.storage.archive import Archive
from livefaces.storage.formats import reading
from livefaces.storage.gallery import Capture
from livefaces.vision.captures import as_face
from livefaces.vision.face import overlap
from livefaces.vision.mediapipe_models import find_landmarks


def import_archive(roster: Roster, path: Path, replace: bool = False, force: bool = False) -> int:
    """Adds an export's captures, and returns how many. Those that the gallery already holds are passed over."""
    gallery = roster.gallery
    present = set() if replace else {person.name for person in gallery.people()}

    def template_of(capture: Capture) -> np.ndarray | None:
        if capture.name in present and capture in map(gallery.capture, gallery.capture_ids(capture.name)):
            return None
        with reading("export", path):
            face = as_face(capture)
            seen = find_landmarks(face.image_bgr, face.region, min_presence=-10)
            if seen is None or overlap(seen.xyxy, face.xyxy) < 0.6:
                raise ValueError(f'a capture of "{capture.name}" shows no face where it claims one')
            return roster.model.template(face)

    # The pictures are read twice, to check and then to store, so that they are never all in memory.
    with closing(Archive(path)) as archive:
        built = roster.progress(in_parallel(template_of, archive), len(archive.names), "Importing")
        new = {number: template for number, template in enumerate(built) if template is not None}
        if not force:
            _refuse_clashes(roster, [(archive.names[number], template) for number, template in new.items()], replace)
        entries = ((capture, new[number].tobytes()) for number, capture in enumerate(archive) if number in new)
        gallery.add(entries, roster.kind, set(archive.names) if replace else ())
    return len(new)


def _refuse_clashes(roster: Roster, arrivals: list[tuple[str, np.ndarray]], replace: bool) -> None:
    """Refuses faces that clash with this gallery. Look-alikes within the export were admitted where it was made."""
    matcher = roster.matcher()
    people = np.array(matcher.names, object)
    staying = ~np.isin(people, [name for name, _ in arrivals] if replace else [])
    for name, template in arrivals:
        try:
            warnings = admit(matcher, name, template, staying, force=False)
        except LivefacesError as error:
            raise error.within(f'Nothing was imported, because of "{name}": ') from None
        if warnings:
            raise Conflict(
                f'Nothing was imported: the "{name}" in the gallery looks like someone else. Rename them first.',
                remedy="force",
            )
