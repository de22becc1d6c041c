"""Adding up checks along a track, so that one lucky frame names nobody and one unlucky frame costs little."""

from dataclasses import dataclass, replace

import numpy as np

from livefaces.results import Status

NAMED_AT = 1.5
"""An accepted check adds 0.5 to 1, so a name takes two clear checks or three narrow ones."""
MOST, LEAST = 3.0, -3.0
"""Evidence is bounded: a stranger's chance of a name does not grow with time, and a verdict can be undone."""
_CLEAR_MARGIN = 0.08
_STRICTER = 0.07
"""Video gives a look-alike many tries, so earning a name takes this share of the way from the threshold to 1."""
_HOLD_MARGIN = -0.1
"""How far below the threshold a few scores may dip without costing an unbroken track its name."""


@dataclass(frozen=True)
class Check:
    """One look at a face."""

    nearest: str
    score: float
    margin: float
    """The score less the threshold."""

    @property
    def name(self) -> str | None:
        return self.nearest if self.margin >= 0 else None


class Votes:
    """The evidence about one track."""

    def __init__(self) -> None:
        self.score: float | None = None
        self.checked_s = -np.inf
        self._candidate: str | None = None
        self._evidence = self._margin = 0.0
        self._named = self._broken = False
        self._rejections = 0

    @property
    def status(self) -> Status:
        if self._named and not self._broken:
            return "known"
        return "unknown" if self._evidence <= -2 else "checking"

    @property
    def name(self) -> str | None:
        return self._candidate if self.status == "known" else None

    def interrupt(self) -> None:
        """The face may have been swapped. Its name is withheld until a check bears it out."""
        self._broken = True

    def add(self, check: Check, time_s: float) -> None:
        extra = 0 if self._named else _STRICTER * (1 - check.score + check.margin)
        check = replace(check, margin=check.margin - extra)
        self.checked_s, self.score, self._margin = time_s, check.score, check.margin
        broken, self._broken = self._broken, False
        self._rejections = 0 if check.name else self._rejections + 1
        if check.name is not None:
            if check.name != self._candidate:
                self._candidate, self._named, self._evidence = check.name, False, min(self._evidence, 0)
            if broken and check.margin > _CLEAR_MARGIN:
                self._evidence = max(self._evidence, 0)  # the votes against may have been someone else's
            self._evidence = min(MOST, self._evidence + 0.5 + 0.5 * min(1, check.margin / _CLEAR_MARGIN))
            self._named |= self._evidence >= NAMED_AT
        elif self._named and not broken and check.nearest == self._candidate and check.margin > _HOLD_MARGIN:
            self._evidence -= 0.4
            self._named = self._evidence > 0
        else:
            self._evidence, self._named = max(LEAST, min(self._evidence, 1) - 1), False

    def wait_s(self, changed: bool, crowded: bool) -> float:
        """How long the next check may wait. `changed` says that the face looks other than at the last one."""
        if self.status == "checking" or (self.status == "unknown" and self._margin >= 0):
            return 0.06 if self._rejections else 0.0  # the very next frame would only fail for the same cause
        if self._broken or (self._named and crowded):
            return 0.25
        if self._named:
            return 0.33 if changed else 1.5 if self._margin >= 0 else 0.75
        # A face often arrives blurred or turned, so the first verdicts of unknown are soon reviewed.
        return min(0.08 * self._rejections, 0.33 if changed else 0.4 if self._margin > -_CLEAR_MARGIN else 1.0)
