"""Getting the views to enrol: guided at a camera, where the person is told what is missing, or from a file."""

import os
from contextlib import closing, suppress

from livefaces.areas import EVERYWHERE, Areas
from livefaces.errors import LivefacesError, UnusableInput
from livefaces.identity.best_views import BestViews
from livefaces.identity.choosing import capture_flaws, choose_face
from livefaces.identity.clips import views_in_clip
from livefaces.sources.addresses import is_url
from livefaces.sources.frame import Frame
from livefaces.sources.opening import CameraDescription
from livefaces.sources.photos import NotAPhoto
from livefaces.sources.pictures import Picture, read_picture
from livefaces.tracking.same_person import USABLE_QUALITY, Context, MeanEmbedding, is_same_person
from livefaces.tracking.tracker import Tracker
from livefaces.vision.conditions import embedding, quality
from livefaces.vision.face import Face
from livefaces.vision.finder import find_faces
from livefaces.vision.guidance import Guidance

STEADY_S = 1.2
"""It ends after this long without a flaw, which also lets the camera's exposure settle."""
PATIENCE_S = 20.0
"""With nobody to press a key, the best so far is taken after this long."""


class GuidedCapture:
    """Give it frames until its guidance is done, then take its `views`.

    With `only`, it starts from that face and takes nobody else. Otherwise it takes whoever sat down last.
    """

    def __init__(
        self, face_number: int | None = None, patience_s: float | None = None, only: Face | None = None
    ) -> None:
        self._number, self._patience_s, self._tracker = face_number, patience_s, Tracker()
        self._best = BestViews()
        self._mean: MeanEmbedding | None = None
        self._only = None if only is None else embedding(only)
        if only:
            self._best.offer(only, float("-inf"))
            self._mean = MeanEmbedding(embedding(only))
        self._refusal: LivefacesError = UnusableInput("No frame arrived.")
        self._started_s: float | None = None
        self._good_since_s: float | None = None

    def consider(self, frame: Frame, areas: Areas = EVERYWHERE) -> Guidance:
        """Keeps the frame's face if it is among the best, and says what would make it better."""
        self._started_s = frame.time_s if self._started_s is None else self._started_s
        is_late = self._patience_s is not None and frame.time_s >= self._started_s + self._patience_s
        self._tracker.areas = areas
        faces = [sighting.face for sighting in self._tracker.update(frame.image_bgr, frame.time_s, frame.afresh)]
        if self._only is not None:
            faces = [one for one in faces if is_same_person(embedding(one), self._only, Context.BEYOND_DOUBT)]
        try:
            face = choose_face(faces, self._number)
        except LivefacesError as refusal:
            self._refusal, self._good_since_s = refusal, None
            return Guidance(None, str(refusal), is_done=is_late)
        if self._mean and (
            self._only is not None or is_same_person(embedding(face), self._mean.vector, Context.BEYOND_DOUBT)
        ):
            self._mean.add(embedding(face))
        elif self._mean and quality(face) < min(USABLE_QUALITY, self._mean.quality):
            self._good_since_s = None
            return Guidance(face, next((flaw.message for flaw in capture_flaws(face)), ""), is_done=is_late)
        else:  # someone else has sat down
            self._best, self._mean, self._good_since_s = BestViews(), MeanEmbedding(embedding(face)), None
        self._best.offer(face, frame.time_s)
        if found := capture_flaws(face):
            self._good_since_s = None
            return Guidance(face, found[0].message, is_done=is_late)
        self._good_since_s = frame.time_s if self._good_since_s is None else self._good_since_s
        steadiness = (frame.time_s - self._good_since_s) / STEADY_S
        return Guidance(face, "Hold still.", steadiness, is_done=is_late or steadiness >= 1)

    def views(self) -> list[Face]:
        """The best frames of the person who sat last. Raises if there was nobody."""
        if views := self._best.views():
            return views
        raise self._refusal


def views_in(source: Picture, number: int | None = None) -> list[Face]:
    """The face in a photo, or its best frames in a video or stream. `number` picks one of several, from the left."""
    if not isinstance(source, str | os.PathLike):
        return [choose_face(find_faces(read_picture(source)), number)]
    if not is_url(os.fspath(source)):
        with suppress(NotAPhoto):
            return [choose_face(find_faces(read_picture(source)), number)]
    with closing(CameraDescription(source).open()) as frames:
        if not frames.live:
            return views_in_clip(frames, number)
        guided = GuidedCapture(number, PATIENCE_S)
        for frame in frames.poll():
            if guided.consider(frame).is_done if frame else frames.trouble:
                break
        return guided.views()
