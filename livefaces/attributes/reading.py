"""Reading attributes from a face, and holding them steady along a track."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from livefaces.attributes import pictures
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


@dataclass(frozen=True, eq=False)
class Reading:
    """One attribute, read once from one face."""

    attribute: Attribute = field(repr=False)
    cue: np.ndarray = field(repr=False)
    error_vector: np.ndarray

    @property
    def errors(self) -> dict[str, float]:
        """Each label's reconstruction error."""
        return dict(zip(self.attribute.labels, self.error_vector.tolist(), strict=True))

    def reconstructions(self) -> dict[str, np.ndarray] | None:
        """Where the subspaces are of pixels: the face as each label gives it back, in 32x32 grey."""
        if not pictures.is_of_pixels(self.attribute):
            return None
        return dict(zip(self.attribute.labels, pictures.reconstructions(self.attribute, self.cue), strict=True))


class Readings:
    """The attributes of one face. A photo is a track of a single reading."""

    def __init__(self, attributes: Sequence[Attribute]) -> None:
        self._beliefs = [_Belief(attribute) for attribute in attributes]
        self.read_s = -np.inf
        self.results: dict[str, AttributeResult] = {}
        self.latest: dict[str, Reading] = {}

    def read(self, face: Face, time_s: float) -> None:
        """Adds a reading of every attribute, and updates `results`."""
        cues = {cue: CUES[cue](face) for cue in {belief.attribute.cue for belief in self._beliefs}}
        attributes = (belief.attribute for belief in self._beliefs)
        self.latest = {one.name: Reading(one, cues[one.cue], one.errors(cues[one.cue])[0]) for one in attributes}
        self.results = {
            name: belief.update(belief.attribute.chances(reading.error_vector), time_s - self.read_s)
            for belief, (name, reading) in zip(self._beliefs, self.latest.items(), strict=True)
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
