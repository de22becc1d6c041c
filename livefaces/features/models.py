"""A feature model: the one seam between pictures of faces and the mathematics on vectors.

A *probe* describes a face to be named and a *template* an enrolled capture. Both are NumPy records, so that any
number of them is one array. A face that was not found is a record of zeros, which matches nobody.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from livefaces.attributes.library import chance_of
from livefaces.features.virtual import Variety, virtual_samples
from livefaces.subspaces.reconstruction import principal_axes, unit_length
from livefaces.vision import crops, quality
from livefaces.vision.face import Face
from livefaces.vision.mediapipe_models import with_irises

NUISANCES = np.dtype([(name, "<f4") for name in ("coarse", "cut_off", "dark", "turned", "glasses", "child")])
"""What makes two strangers look alike when they share it, each from 0 to about 1."""


@dataclass(frozen=True)
class ScoreSettings:
    """How one feature model's scorer is fitted and applied."""

    n_components: int
    regularization: float
    centring: float
    """How much of the makeup set's mean is taken from a face that resembles that set."""
    adaptation: float
    """How far the enrolment moves towards the face within the person's subspace. At 1, strangers gain too."""
    strength_power: float
    """Weak features give low cosines even for one person, so scores are divided by their strength to this power."""
    cca_share: float = 0.5
    glasses_cost: float = 0.03
    """How far the threshold rises when both faces wear glasses."""
    child_cost: float = 0.08
    """The same for two children, whom a network trained on adults hardly tells apart."""
    candidates: int = 8
    """How many people reconstruction error picks for verification."""


@dataclass(frozen=True)
class FeatureModel:
    name: str
    crop: Callable[[Face], np.ndarray]
    embed: Callable[[Sequence[np.ndarray]], np.ndarray]
    """From crops to (n_crops, n_features)."""
    n_features: int
    variety: Variety
    n_components: int
    """The size of each person's subspace."""
    sample_width: int
    """Virtual samples are made at this face width; more pixels would not reach the crop."""
    score: ScoreSettings
    on_pixels: bool = False
    """The papers' own features: 32x32 for FASS, and a separate 64x64 for CCA."""

    @property
    def revision(self) -> str:
        """Stored with each template. Raise the number when a network, a crop or a virtual sample changes."""
        return f"1 {self.n_components} {self.variety}"

    @cached_property
    def probe_type(self) -> np.dtype:
        """`vector` is for FASS and `pair` for CCA. `strength` is the features' length before scaling, which is
        smaller for faces that a network finds hard.
        """
        n_pair = 64 * 64 if self.on_pixels else self.n_features
        return np.dtype(
            [
                ("vector", "<f4", (self.n_features,)),
                ("pair", "<f4", (n_pair,)),
                ("strength", "<f4"),
                ("nuisances", NUISANCES),
            ]
        )

    @cached_property
    def template_type(self) -> np.dtype:
        """`vector` and `basis` are the person's subspace; `pair` is the bare face."""
        return np.dtype([*self.probe_type.descr, ("basis", "<f4", (self.n_components, self.n_features))])

    def probe(self, face: Face | None) -> np.ndarray:
        if face is None:
            return np.zeros((), self.probe_type)
        face = self._ready(face)
        return np.array(self._fields(face, self.embed([self.crop(face)])), self.probe_type)

    def template(self, face: Face | None) -> np.ndarray:
        if face is None:
            return np.zeros((), self.template_type)
        face = self._ready(face)
        features = self.embed(self.sample_crops(face))
        _, *others = self._fields(face, features[: len(features) - self.variety.makeup])
        mean, basis = principal_axes(unit_length(features), self.n_components)
        return np.array((mean, *others, basis), self.template_type)

    def sample_crops(self, face: Face) -> list[np.ndarray]:
        """The crops of the virtual samples, the capture's own first."""
        samples = virtual_samples(crops.portrait(self._ready(face), self.sample_width), self.variety)
        cut = [self.crop(sample) for sample in samples]
        if self.variety.mirrors:
            cut[1::2] = [np.fliplr(crop) for crop in cut[1::2]]
        return cut

    def for_verification(self) -> "FeatureModel":
        """The same scores for a given pair, sooner: on pixels, verification does not use the subspace."""
        return replace(self, variety=Variety(1), n_components=0) if self.on_pixels else self

    def _ready(self, face: Face) -> Face:
        return with_irises(face) if self.on_pixels else face

    def _fields(self, face: Face, bare_features: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, tuple]:
        vector = unit_length(unit_length(bare_features).sum(axis=0))
        pair = unit_length(flattened([crops.cca_crop(face)])[0]) if self.on_pixels else vector
        found = quality.impairments(quality.measure(face))
        found |= {"glasses": chance_of("glasses", "yes", face), "child": chance_of("age", "0-12", face)}
        nuisances = tuple(found[name] for name in NUISANCES.names or ())
        return vector, pair, float(np.linalg.norm(bare_features[0])), nuisances


def flattened(grey_crops: Sequence[np.ndarray]) -> np.ndarray:
    return np.array(grey_crops, np.float32).reshape(len(grey_crops), -1)
