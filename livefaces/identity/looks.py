"""Telling whether two sightings in one video show the same face, by the small identity network alone."""

import numpy as np

from livefaces.subspaces.reconstruction import unit_length

SAME_FACE = 0.6
"""Within one video a face is nearly always more like itself than this, and look-alikes at one camera less."""
SAME_PERSON = 0.5
"""The same for pooled looks some seconds apart, where a mistake joins two visits but passes no name."""
CLEAR_ENOUGH = 0.5
"""The clarity from which a glance can show that a face is someone new."""
_FULLY_CLEAR, _MOST_ALLOWANCE = 0.85, 0.7
_MEMORY = 20
"""The mean is over about this many glances: long enough that a slow fade to someone else is noticed."""


class Looks:
    """The mean of the glances at one face. A glance is as long as it is clear, so the clear ones count most."""

    def __init__(self) -> None:
        self._total: np.ndarray | None = None
        self.vector: np.ndarray | None = None
        """The mean at unit length, or None before the first glance."""
        self.best_clarity = 0.0

    def add(self, glance: np.ndarray) -> None:
        clarity = float(np.linalg.norm(glance))
        weighted = glance * np.float32(clarity)
        self._total = weighted if self._total is None else self._total * np.float32(1 - 1 / _MEMORY) + weighted
        self.vector, self.best_clarity = unit_length(self._total), max(self.best_clarity, clarity)

    def shows_same_face(self, glance: np.ndarray, needed: float = SAME_FACE) -> bool:
        """Whether a glance is alike enough. A blurred or turned one is less like anyone, its own face included."""
        allowance = min(max(float(np.linalg.norm(glance)) / _FULLY_CLEAR, _MOST_ALLOWANCE), 1.0)
        return self.likeness(glance) >= needed * allowance

    def likeness(self, other: np.ndarray | None) -> float:
        """The cosine with a glance, or with another face's `vector`."""
        if self._total is None or other is None:
            return -1.0
        return float(self._total @ other / (np.sqrt((self._total @ self._total) * (other @ other)) + 1e-12))
