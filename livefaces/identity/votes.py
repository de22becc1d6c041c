"""Adding up checks over time, so that one lucky frame names nobody and one unlucky frame costs little."""

from dataclasses import replace
from typing import Literal

from livefaces.identity.matcher import Check

Status = Literal["known", "unknown", "checking"]

CLEAR_MARGIN = 0.08
_NAMED_AT, _UNKNOWN_AT = 1.5, -2.0
"""An accepted check adds 0.5 to 1, so a name takes two clear checks or three narrow ones."""
_MOST, _LEAST = 3.0, -3.0
"""Evidence is bounded: a stranger's chance of a name does not grow with time, and a verdict can be undone."""
_STRICTER = 0.07
"""Video gives a look-alike many tries, so earning a name takes this share of the way from the threshold to 1."""
_NEAR_MISS_MARGIN, _NEAR_MISS_COST = -0.1, 0.4
"""How far below the threshold a few scores may dip without costing a face its name."""


class Votes:
    """The evidence about whose a face is."""

    def __init__(self) -> None:
        self.latest: Check | None = None
        self.rejections_in_a_row = 0
        self.is_withheld = False
        """The face may have been swapped, so its name waits for a check to bear it out."""
        self._candidate: str | None = None
        self._evidence = 0.0
        self._has_earned_name = False

    @property
    def status(self) -> Status:
        if self._has_earned_name and not self.is_withheld:
            return "known"
        return "unknown" if self._evidence <= _UNKNOWN_AT else "checking"

    @property
    def name(self) -> str | None:
        return self._candidate if self.status == "known" else None

    def add(self, check: Check) -> None:
        """Counts one check for or against a name."""
        if not self._has_earned_name:
            check = replace(check, margin=check.margin - _STRICTER * (1 - check.threshold))
        if check.name is not None:
            self._accept(check)
        elif self._is_near_miss(check):
            self._evidence -= _NEAR_MISS_COST
            self._has_earned_name = self._evidence > 0
        else:
            self._evidence, self._has_earned_name = max(_LEAST, min(self._evidence, 1) - 1), False
        self.rejections_in_a_row = 0 if check.name else self.rejections_in_a_row + 1
        self.latest, self.is_withheld = check, False

    def _accept(self, check: Check) -> None:
        if check.name != self._candidate:
            self._candidate, self._has_earned_name, self._evidence = check.name, False, min(self._evidence, 0)
        if self.is_withheld and check.margin > CLEAR_MARGIN:
            self._evidence = max(self._evidence, 0)  # the votes against may have been someone else's
        self._evidence = min(_MOST, self._evidence + 0.5 + 0.5 * min(1, check.margin / CLEAR_MARGIN))
        self._has_earned_name |= self._evidence >= _NAMED_AT

    def _is_near_miss(self, check: Check) -> bool:
        return check.nearest == self.name and check.margin > _NEAR_MISS_MARGIN
