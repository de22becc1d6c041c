"""Following faces from frame to frame: the landmark model follows each, and the detector finds newcomers."""

from dataclasses import dataclass, replace

import numpy as np

from livefaces.vision.confirming import (
    EVERY_TURN,
    LENIENT_PRESENCE,
    confirm,
    is_convincing,
    is_ornament,
    turned_upright,
    turns_to_try,
)
from livefaces.vision.face import Face, Region, overlap
from livefaces.vision.finder import is_new
from livefaces.vision.likeness import correlation, is_still, may_be_another, slid, thumbnail
from livefaces.vision.mediapipe_models import detect, find_landmarks
from livefaces.vision.search import Search

MAX_FACES = 10
REMEMBER_LOST_S = 1.0
"""A face that reappears this soon, as from behind a hand, gets its number back. Its name is checked anew."""
GAP_S = 0.5
"""After a longer wait between two frames, a face in the same place is not taken to be the same."""
STILL_FOR_AT_MOST_S = 0.4
"""A face that looks the same, at most shifted, keeps its landmarks this long: it saves time and stops jitter."""
_FIRM_PRESENCE = 4.0
_HURRY_S = 0.25
_MOMENTUM = 0.7
_SMALLEST = 12
_TOUCHING_OVERLAP, _NEARBY_OVERLAP = 0.05, 0.2
_LEAP_WIDTHS = 0.1
_FASTEST_WIDTHS_A_SECOND = 3
_CLOSE_UP_ZOOM, _NEAR_ZOOM = 3, 2
_UNRECOGNISABLE, _SLIPPED_WIDTHS = 0.4, 0.22
_SMALLEST_SIZE_RATIO, _LARGEST_SIZE_RATIO = 0.6, 1.6


@dataclass(frozen=True, eq=False)
class Sighting:
    """One face in one frame."""

    track: int
    face: Face
    thumbnail: np.ndarray
    """From when the landmark model last ran."""
    latest_thumbnail: np.ndarray
    """From this frame. It is kept rather than cut again, because a caller may reuse the picture's buffer."""
    time_s: float
    located_s: float
    abrupt: bool = True
    """This need not be the face of the frame before: it is new, back from hiding, or suddenly different."""
    crowded: bool = False
    """Another face touches this one, so the landmark model could slip from one to the other."""
    step_xy: tuple[float, float] = (0.0, 0.0)
    """How far the face is expected to move by the next frame."""


class Tracker:
    """Numbers faces in the order in which they appear. It schedules by the timestamps given, never by a clock."""

    def __init__(self, first_track: int = 1) -> None:
        self.next_track = first_track
        self._sightings: list[Sighting] = []
        self._lost: list[Sighting] = []
        self._search: Search | None = None
        self._shape: tuple[int, ...] = ()
        self._time_s = 0.0

    def update(self, image_bgr: np.ndarray, time_s: float, afresh: bool = False) -> list[Sighting]:
        """The faces in this frame, by track number. `afresh` forgets every face first."""
        if afresh or self._search is None or image_bgr.shape != self._shape or time_s < self._time_s:
            self._sightings, self._lost, self._search = [], [], Search(image_bgr)
        self._shape, self._time_s = image_bgr.shape, time_s
        self._lost = [lost for lost in self._lost if time_s - lost.time_s <= REMEMBER_LOST_S]

        followed = [(before, _follow(before, image_bgr, time_s)) for before in self._sightings]
        self._sightings = []
        # Where two tracks land on one face, the one that kept its looks is the rightful one.
        for before, now in sorted(followed, key=lambda pair: pair[1] is None or pair[1].abrupt):
            if now is not None and is_new(now.face.xyxy, self._faces()):
                self._sightings.append(now)
            else:
                self._lost.append(before)
        if any(time_s - lost.time_s < _HURRY_S for lost in self._lost):
            self._search.hurry()

        if len(self._sightings) < MAX_FACES:
            for view in self._search.views(image_bgr, time_s, self._faces()):
                for detection in sorted(detect(image_bgr, view), key=lambda found: -found.region.side):
                    if len(self._sightings) < MAX_FACES and is_new(detection.xyxy, self._faces()):
                        expected = any(overlap(detection.xyxy, lost.face.xyxy) for lost in self._lost)
                        face = confirm(image_bgr, detection, 0 if expected else None, turns_to_try(self._faces()))
                        self._admit(face, time_s)

        self._sightings.sort(key=lambda sighting: sighting.track)
        return [replace(one, crowded=True) if self._is_crowded(one) else one for one in self._sightings]

    def _faces(self) -> list[Face]:
        return [sighting.face for sighting in self._sightings]

    def _is_crowded(self, one: Sighting) -> bool:
        return any(
            face is not one.face and overlap(face.xyxy, one.face.xyxy) > _TOUCHING_OVERLAP for face in self._faces()
        )

    def _admit(self, face: Face | None, time_s: float) -> None:
        """Starts to follow a face, under the number of one that was just lost nearby, or a new one."""
        if face is None or not is_new(face.xyxy, self._faces()) or is_ornament(face, self._faces()):
            return

        def distance(lost: Sighting) -> float:
            return float(np.linalg.norm(lost.face.centre_xy - face.centre_xy)) / min(face.width, lost.face.width)

        nearest = min(self._lost, key=distance, default=None)
        if nearest is not None and distance(nearest) < 1 + _FASTEST_WIDTHS_A_SECOND * (time_s - nearest.time_s):
            self._lost.remove(nearest)
            track = nearest.track
        else:
            track, self.next_track = self.next_track, self.next_track + 1
        small = thumbnail(face)
        self._sightings.append(Sighting(track, face, small, small, time_s, time_s))


def _follow(before: Sighting, image_bgr: np.ndarray, time_s: float) -> Sighting | None:
    """The same face in the next picture, or None if it is lost."""
    if time_s - before.located_s < STILL_FOR_AT_MOST_S and (unchanged := _unchanged(before, image_bgr)):
        same, small = unchanged
        dx, dy = _MOMENTUM * (same.centre_xy - before.face.centre_xy)
        return Sighting(
            before.track, same, before.thumbnail, small, time_s, before.located_s, abrupt=False, step_xy=(dx, dy)
        )
    x, y = before.face.centre_xy + before.step_xy
    face = find_landmarks(image_bgr, replace(before.face.region, centre_xy=(x, y)), _FIRM_PRESENCE)
    if face is None:
        face = _look_around(image_bgr, before.face)
    elif np.abs(face.xyxy - before.face.xyxy - [*before.step_xy, *before.step_xy]).max() > _LEAP_WIDTHS * face.width:
        face = find_landmarks(image_bgr, face.region)  # after a leap, the first answer is only roughly right
    if face is None or min(face.box[2:]) < _SMALLEST:
        return None
    small, (dx, dy) = thumbnail(face), _MOMENTUM * (face.centre_xy - before.face.centre_xy)
    abrupt = time_s - before.time_s > GAP_S or may_be_another(small, before.latest_thumbnail)
    is_unrecognisable = abrupt and correlation(small, before.latest_thumbnail) < _UNRECOGNISABLE
    if is_unrecognisable and (centred := _recentred(face)):
        face, small = centred, thumbnail(centred)
        dx, dy = _MOMENTUM * (face.centre_xy - before.face.centre_xy)
    has_faded = is_convincing(before.face) and not is_convincing(face)
    if is_unrecognisable and has_faded and (turned := turned_upright(image_bgr, face.region, face, EVERY_TURN)):
        face, small = turned, thumbnail(turned)
    return Sighting(before.track, face, small, small, time_s, time_s, abrupt, step_xy=(dx, dy))


def _recentred(face: Face) -> Face | None:
    """The face where the detector has it, if the landmarks have slipped. After a leap they can be an eye off."""
    view = replace(face.region, side=_NEAR_ZOOM * face.region.side)
    nearby = [
        one for one in detect(face.image_bgr, view, near=True) if overlap(one.xyxy, face.xyxy) > _TOUCHING_OVERLAP
    ]
    nearest = max(nearby, key=lambda one: overlap(one.xyxy, face.xyxy), default=None)
    has_slipped = nearest and abs(nearest.region.centre_xy[0] - face.centre_xy[0]) > _SLIPPED_WIDTHS * face.width
    return confirm(face.image_bgr, nearest) if nearest and has_slipped else None


def _unchanged(before: Sighting, image_bgr: np.ndarray) -> tuple[Face, np.ndarray] | None:
    """The earlier landmarks on the new picture with their thumbnail, if they fit in place or after a small shift."""
    face = before.face.in_picture(image_bgr)
    if is_still(small := thumbnail(face), before.thumbnail):
        return face, small
    face = slid(face.shifted(*before.step_xy), before.thumbnail)
    fits = is_still(small := thumbnail(face), before.thumbnail) and min(face.box[2:]) >= _SMALLEST
    return (face, small) if fits else None


def _look_around(image_bgr: np.ndarray, last: Face) -> Face | None:
    """Finds a face again with the detector, close up: a doubtful landmark model is often sliding off it."""
    nearby = detect(image_bgr, Region(last.region.centre_xy, _CLOSE_UP_ZOOM * last.region.side))
    same = [
        d
        for d in nearby
        if overlap(d.xyxy, last.xyxy) > _NEARBY_OVERLAP
        and _SMALLEST_SIZE_RATIO < d.region.side / last.region.side < _LARGEST_SIZE_RATIO
    ]
    found = confirm(image_bgr, max(same, key=lambda d: overlap(d.xyxy, last.xyxy)), LENIENT_PRESENCE) if same else None
    return found or find_landmarks(image_bgr, last.region)
