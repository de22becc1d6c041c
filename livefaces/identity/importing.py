"""Adding an export to the gallery: all of it, or nothing."""

from contextlib import closing
from itertools import islice
from pathlib import Path

from livefaces.errors import LivefacesError
from livefaces.identity.enrolment import UNLIKE, Candidate, Enrolment
from livefaces.identity.roster import Roster, as_face
from livefaces.parallel import in_parallel
from livefaces.storage.archive import Archive
from livefaces.storage.formats import reading
from livefaces.storage.gallery import Capture
from livefaces.vision.face import overlap
from livefaces.vision.mediapipe_models import find_landmarks


def import_archive(roster: Roster, path: Path, replace: bool = False, force: bool = False) -> int:
    """Returns the number of captures added. Those that the gallery already holds are passed over."""
    gallery = roster.gallery
    present = {person.name for person in gallery.people()}

    def checked(capture: Capture) -> Candidate | None:
        held = gallery.capture_ids(capture.name) if capture.name in present and not replace else []
        if capture in map(gallery.capture, held):
            return None
        with reading("export", path):
            face = as_face(capture)
            seen = find_landmarks(face.image_bgr, face.region, min_presence=-10)
            if seen is None or overlap(seen.xyxy, face.xyxy) < 0.6:
                raise ValueError(f'a capture of "{capture.name}" shows no face where it claims one')
            return Candidate(capture, roster.model.template(face))

    # Look-alikes within the export were admitted where it was made; only clashes with this gallery count.
    with closing(Archive(path)) as archive:
        enrolment, added = Enrolment(roster, replace, force, against_each_other=False), 0
        candidates = filter(None, roster.progress(in_parallel(checked, archive), len(archive.names), "Importing"))
        while batch := list(islice(candidates, 256)):
            for candidate, outcome in zip(batch, enrolment.admit(batch), strict=True):
                name = candidate.capture.name
                if isinstance(outcome, LivefacesError):
                    raise LivefacesError(f'Nothing was imported, because of "{name}": {outcome}')
                if UNLIKE.format(name) in outcome.warnings and not force:
                    raise LivefacesError(
                        f'Nothing was imported: the "{name}" in the gallery looks like someone else. '
                        "Rename them first, or pass --replace, or --force to merge the two."
                    )
            added += len(batch)
    enrolment.store()
    return added
