"""Reading attributes from a face, and holding them steady along a track."""

from collections.abc import Sequence

import numpy as np

from livefaces.attributes.attribute import Attribute
from livefaces.attributes.cues import CUES
from livefaces.results import AttributeResult
from livefaces.vision.face import Face

READ_EVERY_S = 0.12
_HYSTERESIS = 0.12


class Readings:
    """The attributes of one face. A photo is a track of a single reading."""

    def __init__(self, attributes: Sequence[Attribute]) -> None:
        self._beliefs = [_Belief(attribute) for attribute in attributes]
        self.read_s = -np.inf
        self.results: dict[str, AttributeResult] = {}

    def read(self, face: Face, time_s: float) -> None:
        cues = {cue: CUES[cue](face) for cue in {belief.attribute.cue for belief in self._beliefs}}
        self.results = {
            belief.attribute.name: belief.update(
                belief.attribute.probabilities(cues[belief.attribute.cue])[0], time_s - self.read_s
            )
            for belief in self._beliefs
        }
        self.read_s = time_s

    def doubt(self) -> None:
        """The face may now be someone else's, so the past counts for no more than the next reading."""
        for belief in self._beliefs:
            belief.weight = min(belief.weight, 1.0)


class _Belief:
    """A fading mean of one attribute's probabilities."""

    def __init__(self, attribute: Attribute) -> None:
        self.attribute = attribute
        self.weight = 0.0
        self._probabilities = np.zeros(len(attribute.labels))
        self._shown: int | None = None

    def update(self, probabilities: np.ndarray, elapsed_s: float) -> AttributeResult:
        first = self.weight == 0
        self.weight = self.weight * np.exp(-elapsed_s / self.attribute.memory_s) + 1
        self._probabilities += (probabilities - self._probabilities) / self.weight
        believed, level = self._probabilities.tolist(), self.attribute.min_confidence
        best = believed.index(max(believed))
        # A label needs more to appear than to stay, so one near the level does not blink.
        if self._shown is None or believed[self._shown] < max(level, believed[best] - _HYSTERESIS):
            self._shown = best if believed[best] >= level + (0 if first else _HYSTERESIS) else None
        if self._shown is None:
            return AttributeResult(None, round(believed[best], 2))
        return AttributeResult(self.attribute.labels[self._shown], round(believed[self._shown], 2))
