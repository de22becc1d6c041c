"""One person's stay before one camera, and whether two stays are one."""

from dataclasses import replace
from hashlib import sha256

import numpy as np

from livefaces.enrolment.views import BestViews
from livefaces.identity.looks import CLEAR_ENOUGH, SAME_PERSON
from livefaces.pipeline.glimpse import FAINT_CLARITY, Glimpse

_ID_DIGITS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_ID_LENGTH, _ID_HASH_BYTES = 26, 10
_SEGMENTS_KEPT = 12
_BRIEF_S, _LONGEST_FRAME_S, _PLAINLY_CLEAR = 0.7, 0.25, 0.7
_STRICTER_FOR_A_NAME, _LOOSER_ON_ONE_TRACK = 0.1, 0.15
_UNCLEAR_BUT_ALIKE = 0.3
"""Enough for a face that is too unclear to be announced as anyone else."""


def visit_id(wall_time: float, camera: str, track: int) -> str:
    """A ULID whose random part is a hash, so that a replay gives the same one."""
    milliseconds = round(1000 * wall_time)
    digest = sha256(ascii((milliseconds, camera, track)).encode()).digest()
    number = milliseconds << 8 * _ID_HASH_BYTES | int.from_bytes(digest[:_ID_HASH_BYTES])
    return "".join(_ID_DIGITS[number >> 5 * place & 31] for place in reversed(range(_ID_LENGTH)))


class Visit:
    """Its segments are those that are taken for one person. Times are the source's."""

    def __init__(self, id_: str, camera: str, first_s: float, wall_at_zero: float, keeps_pictures: bool) -> None:
        self.id, self.camera, self.wall_at_zero = id_, camera, wall_at_zero
        self.first_s = self.last_s = first_s
        self.seen_for_s = 0.0
        self.name: str | None = None
        self.is_announced = self.is_live = False
        self.stranger_since_s: float | None = None
        self.pictures = BestViews() if keeps_pictures else None
        self.seen_with: set[Visit] = set()
        """Those that were in a frame with it, and so are someone else."""
        self._latest: dict[object, Glimpse] = {}
        self._clarity = 0.0

    @property
    def is_unclear(self) -> bool:
        return self.name is None and self._clarity < CLEAR_ENOUGH

    @property
    def is_faint(self) -> bool:
        """Whether it is too poor or brief to show that someone else came. It may be a blur, or slipped landmarks."""
        is_brief = self.seen_for_s < _BRIEF_S and self._clarity < _PLAINLY_CLEAR
        return self.name is None and (is_brief or self._clarity < FAINT_CLARITY)

    def holds(self, segment: object) -> bool:
        return segment in self._latest

    def see(self, glimpse: Glimpse, time_s: float) -> None:
        self.seen_for_s += min(time_s - self.last_s, _LONGEST_FRAME_S)
        self.last_s, self.is_live = time_s, self.is_live or glimpse.is_live
        self._clarity = max(self._clarity, glimpse.clarity)
        self._remember(glimpse)
        if not glimpse.is_surely_a_stranger or glimpse.clarity < CLEAR_ENOUGH:
            self.stranger_since_s = None
        elif self.stranger_since_s is None:
            self.stranger_since_s = time_s
        # Under a name go only pictures that earned it.
        if self.pictures and glimpse.fresh_face and self.name in (None, glimpse.name):
            self.pictures.offer(glimpse.fresh_face, time_s)

    def release(self, segment: object) -> None:
        del self._latest[segment]

    def absorb(self, other: "Visit") -> None:
        """Takes over a visit that turned out to be the same stay. Its name is the caller's to announce."""
        self.last_s, self.is_live = max(self.last_s, other.last_s), self.is_live or other.is_live
        self._clarity, self.seen_for_s = max(self._clarity, other._clarity), self.seen_for_s + other.seen_for_s
        for companion in other.seen_with:
            companion.seen_with.add(self)
        self.seen_with |= other.seen_with
        for glimpse in other._latest.values():
            self._remember(glimpse)
        if self.pictures and other.pictures and self.name in (None, other.name):
            self.pictures.take_from(other.pictures)

    def kinship(self, other: "Visit") -> float:
        """By how much the two are alike enough to be one stay. It is negative if they are not."""
        if self.name and other.name:
            return np.inf if self.name == other.name else -np.inf
        if not (self._latest and other._latest):
            return -np.inf
        likeness = self._likeness(other)
        shares_a_track = bool(self._tracks() & other._tracks())
        if shares_a_track and (self.is_faint or other.is_faint):
            return max(likeness, 0.0)
        if other in self.seen_with:
            return -np.inf
        if other.is_unclear:
            return likeness - _UNCLEAR_BUT_ALIKE
        needed = SAME_PERSON + _STRICTER_FOR_A_NAME if self.name or other.name else SAME_PERSON
        return likeness - (needed - _LOOSER_ON_ONE_TRACK if shares_a_track else needed)

    def has_only(self, segment: object) -> bool:
        return set(self._latest) == {segment}

    def _likeness(self, other: "Visit") -> float:
        return float((self._clearest_looks() @ other._clearest_looks().T).max())

    def _clearest_looks(self) -> np.ndarray:
        """Those of the clear segments if there are any, since blurred faces all look alike."""
        clear = [one.looks for one in self._latest.values() if one.clarity >= CLEAR_ENOUGH]
        return np.array(clear or [one.looks for one in self._latest.values()])

    def _tracks(self) -> set[int]:
        return {one.track for one in self._latest.values()}

    def _remember(self, glimpse: Glimpse) -> None:
        self._latest.pop(glimpse.segment, None)
        self._latest[glimpse.segment] = replace(glimpse, fresh_face=None) if glimpse.fresh_face else glimpse
        if len(self._latest) > _SEGMENTS_KEPT:
            older = list(self._latest.values())[:-1]
            self.release(min(older, key=lambda one: one.clarity).segment)
