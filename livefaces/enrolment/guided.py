"""Waiting for a good frame of a camera or video, and telling the person what is missing."""

import os
from collections.abc import Iterable
from contextlib import closing, suppress

from livefaces.enrolment.choosing import choose_face
from livefaces.errors import LivefacesError, UnusableInput
from livefaces.sources.addresses import is_url
from livefaces.sources.frame import Frame
from livefaces.sources.opening import open_source
from livefaces.sources.photos import NotAPhoto
from livefaces.sources.pictures import Picture, read_picture
from livefaces.vision.face import Face
from livefaces.vision.finder import find_faces
from livefaces.vision.guidance import Guidance
from livefaces.vision.quality import flaws, measure
from livefaces.vision.tracker import Tracker

STEADY_S = 1.2
"""A live capture comes after this long without a flaw, which also lets the camera's exposure settle."""
SEARCH_S = 20.0
"""A video is searched this long once it shows a good face, and a camera without a preview this long at all."""


class BestFrame:
    def __init__(self, face_number: int | None, live: bool) -> None:
        self._number, self._live, self._tracker = face_number, live, Tracker()
        self._frames_with_one = self._frames_with_several = 0
        self._best: tuple[float, Face] | None = None
        self._refusal: LivefacesError = UnusableInput("No frame arrived.")
        self._good_since_s: float | None = None
        self.face: Face | None = None
        """The face in the latest frame."""
        self.advice = ""
        self.steadiness = 0.0
        """From 0 to 1, when the face has been good for long enough."""

    def consider(self, frame: Frame) -> Guidance:
        """Keeps the frame's face if it is the best so far, and says what would make it better."""
        faces = [sighting.face for sighting in self._tracker.update(frame.image_bgr, frame.time_s, frame.afresh)]
        try:
            self.face = choose_face(faces, self._number)
        except LivefacesError as refusal:
            self._frames_with_several += bool(faces)
            if faces or not self._frames_with_several:
                self._refusal = refusal
            self.face, self.advice, self._good_since_s, self.steadiness = None, str(refusal), None, 0.0
            return Guidance(None, self.advice)
        self._frames_with_one += 1
        quality = measure(self.face)
        found = flaws(quality)
        self.advice = found[0].message if found else "Hold still."
        if found:
            self._good_since_s = None
        elif self._good_since_s is None:
            self._good_since_s = frame.time_s
            if self._live:  # whoever stood there earlier may have been someone else
                self._best = None
        self.steadiness = 0.0 if self._good_since_s is None else (frame.time_s - self._good_since_s) / STEADY_S
        # Among good frames, the most frontal with open eyes; sharpness only breaks ties, as noise raises it too.
        merit = quality.sharpness + min(quality.eye_opening, 0.3) + min(quality.width, 120) / 400
        merit -= quality.turn_deg / 100 + sum(1 + 5 * flaw.severity for flaw in found)
        if self._best is None or merit > self._best[0]:
            self._best = merit, self.face
        return Guidance(self.face, self.advice, self.steadiness, is_done=self._live and self.steadiness >= 1)

    def chosen(self) -> Face:
        # Where a video often shows two people, a frame with only one could be of either.
        shared = not self._live and self._frames_with_several > self._frames_with_one / 4
        if self._best is None or shared:
            raise self._refusal
        return self._best[1]


def best_face(frames: Iterable[Frame], face_number: int | None, live: bool) -> Face:
    best, first_good_s = BestFrame(face_number, live), None
    for frame in frames:
        best.consider(frame)
        if first_good_s is None and (live or best.steadiness > 0):
            first_good_s = frame.time_s
        if (live and best.steadiness >= 1) or (first_good_s is not None and frame.time_s > first_good_s + SEARCH_S):
            break
    return best.chosen()


def face_in(source: Picture, number: int | None = None) -> Face:
    """The face that is meant in a photo, or in the best frame of a video or stream."""
    if not isinstance(source, str | os.PathLike):
        return choose_face(find_faces(read_picture(source)), number)
    if not is_url(os.fspath(source)):
        with suppress(NotAPhoto):
            return choose_face(find_faces(read_picture(source)), number)
    with closing(open_source(source)) as frames:
        return best_face(frames, number, frames.live)
