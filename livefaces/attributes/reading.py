"""Reading attributes from a face, and holding them steady along a track."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from livefaces.attributes.attribute import Attribute
from livefaces.attributes.cues import CUES
from livefaces.vision.face import Face

_HYSTERESIS = 0.12


@dataclass(frozen=True)
class AttributeResult:
    """One attribute of one face."""

    label: str | None
    """None when unsure."""
    confidence: float
    """The chance that the likeliest label is right."""


class Readings:
    """The attributes of one face. A photo is a track of a single reading."""

    def __init__(self, attributes: Sequence[Attribute]) -> None:
        self._beliefs = [_Belief(attribute) for attribute in attributes]
        self.read_s = -np.inf
        self.results: dict[str, AttributeResult] = {}

    def read(self, face: Face, time_s: float) -> None:
        """Adds a reading of every attribute, and updates `results`."""
        cues = {cue: CUES[cue](face) for cue in {belief.attribute.cue for belief in self._beliefs}}
        self.results = {
            belief.attribute.name: belief.update(
                belief.attribute.probabilities(cues[belief.attribute.cue])[0], time_s - self.read_s
            )
            for belief in self._beliefs
        }
        self.read_s = time_s


class _Belief:
    """A fading mean of one attribute's probabilities."""

    def __init__(self, attribute: Attribute) -> None:
        self.attribute = attribute
        self.weight = 0.0
        self._probabilities = np.zeros(len(attribute.labels))
        self._shown: int | None = None

    def update(self, probabilities: np.ndarray, elapsed_s: float) -> AttributeResult:
        """Adds one reading's probabilities, and returns what to show."""
        needed_to_appear = self.attribute.min_confidence + (_HYSTERESIS if self.weight else 0)
        self.weight = self.weight * np.exp(-elapsed_s / self.attribute.memory_s) + 1
        self._probabilities += (probabilities - self._probabilities) / self.weight
        believed, level = self._probabilities.tolist(), self.attribute.min_confidence
        best = believed.index(max(believed))
        # A label needs more to appear than to stay, so one near the level does not blink.
        if self._shown is None or believed[self._shown] < max(level, believed[best] - _HYSTERESIS):
            self._shown = best if believed[best] >= needed_to_appear else None
        if self._shown is None:
            return AttributeResult(None, round(believed[best], 2))
        return AttributeResult(self.attribute.labels[self._shown], round(believed[self._shown], 2))
