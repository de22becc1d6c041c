"""The gallery as one feature model sees it: captures as faces, and templates rebuilt where they are missing."""

import io
import threading
from itertools import islice

import cv2
import numpy as np
from PIL import Image

from livefaces.identity.calibration import check_false_accept, load_calibration
from livefaces.identity.features import FeatureModel, load_model
from livefaces.identity.matcher import Matcher
from livefaces.identity.verifier import shipped_verifier
from livefaces.parallel import in_parallel
from livefaces.settings import Progress, Settings, no_progress
from livefaces.storage.formats import reading
from livefaces.storage.gallery import Capture, Gallery, TemplateKind
from livefaces.vision.crops import portrait
from livefaces.vision.face import MESH_POINTS, Face

CAPTURE_WIDTH = 160
"""The face's width in a stored capture, at most: twice what any crop reads, to leave room for later models."""
_MAX_CAPTURE_SIDE = 1024
_WATCH_EVERY_S = 0.25


def as_capture(name: str, face: Face) -> Capture:
    kept = portrait(face, CAPTURE_WIDTH)
    return Capture(name, cv2.imencode(".png", kept.image_bgr)[1].tobytes(), kept.landmarks.astype("<f4").tobytes())


def as_face(capture: Capture) -> Face:
    """Raises ValueError or OSError for bytes that `as_capture` could not have made."""
    with Image.open(io.BytesIO(capture.png), formats=["PNG"]) as image:
        if max(image.size) > _MAX_CAPTURE_SIDE:
            raise ValueError(f"a capture is larger than {_MAX_CAPTURE_SIDE} px")
        image_bgr = cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)
    face = Face(image_bgr, np.frombuffer(capture.landmarks, "<f4").reshape(MESH_POINTS, 3))
    if not (np.abs(face.landmarks) < 2 * _MAX_CAPTURE_SIDE).all() or min(face.box[2:]) < 8:
        raise ValueError("a capture's landmarks lie outside it")
    return face


class Roster:
    def __init__(self, settings: Settings, progress: Progress = no_progress, model: FeatureModel | None = None) -> None:
        check_false_accept(settings.max_false_accept)
        self.settings, self.progress = settings, progress
        self.gallery = Gallery(settings.home)
        self.model = model or load_model(settings.model, settings.home)
        self.kind = TemplateKind(self.model.name, self.model.recipe)
        self.calibration = load_calibration(settings.home, self.model.name)

    def face(self, capture_id: int) -> Face | None:
        """None if the capture has just been removed."""
        capture = self.gallery.capture(capture_id)
        with reading("gallery", self.gallery.path):
            return as_face(capture) if capture else None

    def templates(self) -> tuple[list[int], list[str], np.ndarray]:
        """Each capture's id, name and template."""
        size = self.model.template_type.itemsize
        rows = self.gallery.templates(self.kind)
        stored = {id_: data for id_, _, data in rows if data is not None and len(data) == size}
        if missing := [id_ for id_, _, _ in rows if id_ not in stored]:
            built = in_parallel(lambda id_: (id_, self.model.template(self.face(id_)).tobytes()), missing)
            built = self.progress(built, len(missing), f"Building {self.model.name} templates")
            while batch := dict(islice(built, 64)):  # stored as they come, so an interrupted rebuild resumes
                self.gallery.store_templates(self.kind, batch)
                stored |= batch
        templates = np.frombuffer(b"".join(stored[id_] for id_, _, _ in rows), self.model.template_type)
        return [id_ for id_, _, _ in rows], [name for _, name, _ in rows], templates

    def matcher(self) -> Matcher:
        return self.matcher_of(*self.templates()[1:])

    def matcher_of(self, names: list[str], templates: np.ndarray) -> Matcher:
        threshold = self.calibration.threshold(self.settings.max_false_accept, len(names))
        return Matcher(names, templates, shipped_verifier(self.model.name), threshold)


class RosterWatch:
    """Keeps a matcher up to date while other commands enrol and remove people, without holding up a frame."""

    def __init__(self, roster: Roster) -> None:
        self._roster, self._revision = roster, roster.gallery.revision()
        self._latest: Matcher | Exception = roster.matcher()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    @property
    def matcher(self) -> Matcher:
        if isinstance(self._latest, Exception):
            raise self._latest
        return self._latest

    def close(self) -> None:
        self._closed.set()
        self._thread.join(timeout=2)

    def _watch(self) -> None:
        try:
            while not self._closed.wait(_WATCH_EVERY_S):
                if (revision := self._roster.gallery.revision()) != self._revision:
                    self._revision, self._latest = revision, self._roster.matcher()
        except Exception as error:  # going on with a gallery that cannot be read could show a removed name
            self._latest = error
