"""Feature models: the one seam between pictures of faces and the mathematics on vectors.

A *probe* describes a face to be named and a *template* an enrolled capture. Both are NumPy records, so that any
number of them is one array. A face that was not found is a record of zeros, which matches nobody.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from livefaces.attributes.library import chance_of
from livefaces.errors import LivefacesError
from livefaces.subspaces.reconstruction import principal_axes, unit_length
from livefaces.vision import crops, quality
from livefaces.vision.face import Face
from livefaces.vision.mediapipe_models import with_irises
from livefaces.vision.networks import Network, shipped_network
from livefaces.vision.sface_file import check_sface, sface_path
from livefaces.vision.virtual import Variety, virtual_samples

MODEL_NAMES = ("auto", "sface", "builtin", "pixels")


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
    on_pixels: bool = False
    """The papers' own features: 32x32 for FASS, and a separate 64x64 for CCA."""

    @property
    def recipe(self) -> str:
        """Stored with each template. Raise the number when a network, a crop or a virtual sample changes."""
        return f"1 {self.n_components} {self.variety}"

    @cached_property
    def probe_type(self) -> np.dtype:
        """`vector` is for FASS and `pair` for CCA. `strength` is the features' length before scaling, which is
        smaller for faces that a network finds hard. `nuisances` are the impairments, glasses and childhood.
        """
        n_pair = 64 * 64 if self.on_pixels else self.n_features
        return np.dtype(
            [
                ("vector", "<f4", (self.n_features,)),
                ("pair", "<f4", (n_pair,)),
                ("strength", "<f4"),
                ("nuisances", "<f4", (6,)),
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
        step = -1 if self.variety.mirrors else 1
        return [self.crop(sample)[:, :: step**index] for index, sample in enumerate(samples)]

    def for_verification(self) -> "FeatureModel":
        """The same scores for a given pair, sooner: on pixels, verification does not use the subspace."""
        return replace(self, variety=Variety(1), n_components=0) if self.on_pixels else self

    def _ready(self, face: Face) -> Face:
        return with_irises(face) if self.on_pixels else face

    def _fields(self, face: Face, bare_features: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, list[float]]:
        vector = unit_length(unit_length(bare_features).sum(axis=0))
        pair = unit_length(flattened([crops.cca_crop(face)])[0]) if self.on_pixels else vector
        nuisances = quality.impairments(quality.measure(face))
        nuisances += [chance_of("glasses", "yes", face), chance_of("age", "0-12", face)]
        return vector, pair, float(np.linalg.norm(bare_features[0])), nuisances


def flattened(grey_crops: Sequence[np.ndarray]) -> np.ndarray:
    return np.array(grey_crops, np.float32).reshape(len(grey_crops), -1)


def model_name(choice: str | None, home: Path) -> str:
    """The model that a choice stands for. Without a choice, `LIVEFACES_MODEL` decides, and then `auto`."""
    name = choice or os.environ.get("LIVEFACES_MODEL") or "auto"
    if name not in MODEL_NAMES:
        raise LivefacesError(f'There is no model "{name}". Choose from {", ".join(MODEL_NAMES)}.')
    if name == "auto":
        return "sface" if sface_path(home).is_file() else "builtin"
    return name


def load_model(choice: str | None, home: Path) -> FeatureModel:
    """Never downloads."""
    name = model_name(choice, home)
    if name == "pixels":
        return FeatureModel(name, crops.fass_crop, flattened, 1024, Variety(200, geometry=2), 20, 44, on_pixels=True)
    if name == "builtin":
        variety = Variety(12, geometry=0.5, light=0.4, makeup=4, mirrors=True)
        return FeatureModel(name, crops.network_crop, shipped_network("identity").embed, 128, variety, 2, 130)
    check_sface(sface_path(home))
    variety = Variety(8, geometry=0.5, light=0.4, makeup=4, mirrors=True, borders=True)
    return FeatureModel(name, crops.sface_crop, _sface(sface_path(home)).embed, 128, variety, 2, 130)


@cache
def _sface(path: Path) -> Network:
    return Network(path, input_name="data", prepare=lambda planes_rgb: planes_rgb)
