"""An attribute's subspaces as pictures. Those of pixels are faces; other features are drawn as grids of numbers."""

import math
from functools import lru_cache

import numpy as np

from livefaces.attributes.attribute import Attribute
from livefaces.attributes.cues import POSTURE_PIXEL_WEIGHT
from livefaces.attributes.library import shipped_attribute
from livefaces.vision.crops import FASS_MASK

_PIXEL_WEIGHTS = {"pixels": 1.0, "posture": POSTURE_PIXEL_WEIGHT}
"""The cues that end with the 32x32 crop."""
_GREY, _SPREAD = 128, 52


def is_of_pixels(attribute: Attribute) -> bool:
    return attribute.cue in _PIXEL_WEIGHTS


def reconstructions(attribute: Attribute, cue: np.ndarray) -> list[np.ndarray]:
    """A face as each label's subspace gives it back."""
    means, bases = attribute.subspaces.means, attribute.subspaces.bases
    point = cue @ attribute.projection
    rebuilt = means + np.einsum("lk,lkf->lf", np.einsum("lkf,lf->lk", bases, point - means), bases)
    return [_picture(attribute, one) for one in _as_features(attribute, rebuilt)]


def mean_and_directions(attribute: Attribute, label: int, most: int) -> list[np.ndarray]:
    """A label's mean, and the leading directions in which its faces vary."""
    directions = attribute.subspaces.bases[label, :most] @ _back_projection(attribute)
    mean = _as_features(attribute, attribute.subspaces.means[label])
    return [_picture(attribute, one) for one in (mean, *directions) if one.any()]


def _as_features(attribute: Attribute, points: np.ndarray) -> np.ndarray:
    """Points of the reduced space as whole features. What the reduction drops is filled in from an average face."""
    usual = np.zeros(len(attribute.projection), np.float32)
    if is_of_pixels(attribute):
        many_faces = shipped_attribute("gender", on_pixels=True)
        average = many_faces.subspaces.means.mean(axis=0) @ _back_projection(many_faces)
        usual[-FASS_MASK.size :] = _PIXEL_WEIGHTS[attribute.cue] * average
    return usual + (points - usual @ attribute.projection) @ _back_projection(attribute)


@lru_cache(maxsize=32)
def _back_projection(attribute: Attribute) -> np.ndarray:
    return np.linalg.pinv(attribute.projection)


def _picture(attribute: Attribute, features: np.ndarray) -> np.ndarray:
    if is_of_pixels(attribute):
        grid, shown = features[-FASS_MASK.size :].reshape(FASS_MASK.shape), FASS_MASK
    else:
        side = math.ceil(len(features) ** 0.5)
        grid = np.pad(features, (0, side * side - len(features))).reshape(side, side)
        shown = np.arange(side * side).reshape(side, side) < len(features)
    levels = _GREY + _SPREAD * (grid - grid[shown].mean()) / max(grid[shown].std(), 1e-9)
    picture = (levels.clip(0, 255) * shown).astype(np.uint8)
    return picture if is_of_pixels(attribute) else picture.repeat(12, axis=0).repeat(12, axis=1)
