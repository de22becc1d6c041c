"""Adding up checks along a track, so that one lucky frame names nobody and one unlucky frame costs little."""

from dataclasses import dataclass

import numpy as np

from livefaces.results import Status

NAMED_AT = 1.5
"""An accepted check adds 0.5 to 1, so a name takes two clear checks or three narrow ones."""
MOST, LEAST = 3.0, -3.0
"""Evidence is bounded: a stranger's grows no chance of a name with time, and a wrong verdict can be undone."""
_CLEAR_MARGIN = 0.08


@dataclass(frozen=True)
class Check:
    """One look at a face."""

    name: str | None
    """The person accepted, if any."""
    score: float
    margin: float
    """The score less the threshold."""
    holds: bool = False
    """Whether the face is still like enough to the track's candidate to keep a name, if not to earn it."""


class Votes:
    """The evidence about one track."""

    def __init__(self) -> None:
        self.candidate: str | None = None
        self.score: float | None = None
        self.checked_s = -np.inf
        self._evidence = 0.0
        self._named = False
        self._broken = False
        self._margin = 0.0

    @property
    def status(self) -> Status:
        if self._named and not self._broken:
            return "known"
        return "unknown" if self._evidence <= -2 else "checking"

    @property
    def name(self) -> str | None:
        return self.candidate if self.status == "known" else None

    def interrupt(self) -> None:
        """The face may have been swapped. Its name is withheld until a check accepts it in full."""
        self._broken = True

    def add(self, check: Check, time_s: float) -> None:
        self.checked_s, self.score, self._margin = time_s, check.score, check.margin
        if check.name is not None:
            if check.name != self.candidate:
                self.candidate, self._named, self._evidence = check.name, False, min(self._evidence, 0)
            if self._broken and check.margin > _CLEAR_MARGIN:
                self._evidence = max(self._evidence, 0)  # the votes against may have been someone else's
            self._evidence = min(MOST, self._evidence + 0.5 + 0.5 * min(1, check.margin / _CLEAR_MARGIN))
            self._named, self._broken = self._named or self._evidence >= NAMED_AT, False
        elif self.status == "known" and check.holds:
            self._evidence -= 0.5
            self._named = self._evidence > 0
        else:
            self._evidence = max(LEAST, min(self._evidence, 1) - 1)
            self._named = self._broken = False

    def wait_s(self, changed: bool, crowded: bool) -> float:
        """How long the next check may wait. `changed` says that the face looks other than at the last one."""
        if self.status == "checking" or (self._margin > 0 and self.status == "unknown"):
            return 0.0
        if self._broken or (self._named and crowded):
            return 0.12
        if changed:
            return 0.12 if self._named else 0.3
        return 0.4 if abs(self._margin) < _CLEAR_MARGIN else 1.0
