"""Pooling the clearest views of one face, and judging the pool. One lucky frame names nobody."""

from dataclasses import dataclass

import numpy as np

from livefaces.features.models import pooled
from livefaces.identity.matcher import Check, Matcher

POOL_SIZE = 8
FEWEST_VIEWS = 2
_HOLD_MARGIN = -0.05
"""How far below the threshold the pool may dip without costing a face its name."""
_AMPLE_MARGIN = 0.08
_CLARITY_LOST_A_SECOND = 0.002
"""Old views slowly make way. Otherwise only a clearer one gets in, so a stranger's chances hardly grow with time."""


@dataclass(frozen=True, eq=False)
class _View:
    probe: np.ndarray
    time_s: float

    def worth(self, now_s: float) -> float:
        return float(self.probe["clarity"]) - _CLARITY_LOST_A_SECOND * (now_s - self.time_s)


class Evidence:
    """Whose one face is."""

    def __init__(self) -> None:
        self._views: list[_View] = []
        self.check: Check | None = None
        """The latest verdict on the pool."""
        self.name: str | None = None

    def __len__(self) -> int:
        return len(self._views)

    @property
    def is_narrow(self) -> bool:
        """Whether the pool only just has its name, as it would halfway through a fade to someone else."""
        return self.check is not None and self.check.margin < _AMPLE_MARGIN

    def would_take(self, clarity: float, now_s: float) -> bool:
        """Whether a view this clear would enter the pool, which is known before its costly features are."""
        return len(self) < POOL_SIZE or clarity > min(view.worth(now_s) for view in self._views)

    def add(self, probe: np.ndarray, now_s: float) -> None:
        """Pools a view, in place of the least clear one if the pool is full."""
        self._views = sorted([*self._views, _View(probe, now_s)], key=lambda view: -view.worth(now_s))[:POOL_SIZE]

    def judge(self, matcher: Matcher, expected: str | None = None) -> None:
        """Compares the pool with the gallery. A name that is `expected` needs only one view, and only to hold."""
        if not self._views or not matcher.names:
            self.check = self.name = None
            return
        self.check = check = matcher.check(pooled(np.array([view.probe for view in self._views])))
        is_earned = check.name is not None and (len(self) >= FEWEST_VIEWS or check.name == expected)
        is_held = check.nearest == (self.name or expected) and check.margin > _HOLD_MARGIN
        self.name = check.nearest if is_earned or is_held else None

    def judge_anew(self, matcher: Matcher) -> None:
        """Judges the pool against a changed gallery, where no name is held."""
        self.name = None
        self.judge(matcher)
