"""The verification score: how alike a face and a bare-faced enrolment are, makeup or not.

score = a weighted mean of the cosine in the CCA space and the cosine of the centred features
"""

from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path

import numpy as np

from livefaces.subspaces.reconstruction import unit_length
from livefaces.vision.networks import shipped_file


@dataclass(frozen=True)
class Recipe:
    """How one feature model's verifier is fitted and applied."""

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


_IMPAIRMENT_COST = 0.22
"""How far the threshold rises when both faces are barely usable for one cause, such as blur."""

RECIPES = {
    "pixels": Recipe(24, 1.0, centring=1.0, adaptation=0.0, strength_power=0.0),
    "builtin": Recipe(128, 5.0, centring=1.4, adaptation=0.3, strength_power=0.5, cca_share=0.7, glasses_cost=0.09),
    "sface": Recipe(128, 5.0, centring=1.15, adaptation=0.3, strength_power=0.0, child_cost=0.24),
}


@dataclass(frozen=True, eq=False)
class Background:
    """Ordinary faces, as moments only: no person's features can be read from it."""

    mean: np.ndarray
    """(n_features,)"""
    pairs: np.ndarray
    """(2 n_features, 2 n_features): rows with the same scatter as the centred same-person pairs, side by side."""

    @classmethod
    def of(cls, first: np.ndarray, second: np.ndarray, weight: float) -> "Background":
        mean = np.vstack([first, second]).mean(axis=0)
        return cls(mean, weight * np.linalg.qr(np.hstack([first - mean, second - mean])).R)


@dataclass(frozen=True, eq=False)
class Verifier:
    recipe: Recipe
    bare_mean: np.ndarray
    makeup_mean: np.ndarray
    gate: np.ndarray
    """(n_features + 1,): a linear function that rises from 0 on ordinary faces to 1 on ones like the makeup set."""
    weights: np.ndarray
    """(n_features, n_components): the CCA directions, which serve both faces."""
    usual_strength: np.ndarray

    @classmethod
    def fit(cls, recipe: Recipe, bare: np.ndarray, makeup: np.ndarray, background: Background | None) -> "Verifier":
        """From templates and probes that show the same people, row for row."""
        from livefaces.subspaces.cca import CCA

        found = (bare["strength"] > 0) & (makeup["strength"] > 0)
        first, second = bare["pair"][found], makeup["pair"][found]
        bare_mean, makeup_mean = first.mean(axis=0), second.mean(axis=0)
        gate = np.append(np.zeros_like(bare_mean), np.float32(1))
        if background is not None:
            # Centring ordinary faces on the makeup set's mean would make them all alike, so it fades out.
            towards = (bare_mean + makeup_mean) / 2 - background.mean
            gate = np.append(towards, -towards @ background.mean) * 2 / (towards @ towards)
        strength = np.median(makeup["strength"][found])
        centred = cls(recipe, bare_mean, makeup_mean, gate, np.zeros(0), np.array(strength))

        pairs = np.hstack([centred._centred(first, bare_mean), centred._centred(second, makeup_mean)])
        if background is not None:
            pairs = np.vstack([pairs, background.pairs / np.sqrt(2), -background.pairs / np.sqrt(2)])
        # Each pair in both orders: a face may as well be bare, and the two projections become one.
        first, second = np.hsplit(pairs, 2)
        cca = CCA(recipe.n_components, recipe.regularization)
        cca.fit(np.vstack([first, second]), np.vstack([second, first]))
        return replace(centred, weights=(cca.x_weights_ * np.sqrt(cca.correlations_)).astype(np.float32))

    def score(self, templates: np.ndarray, probes: np.ndarray) -> np.ndarray:
        """The two arrays of records are broadcast against each other."""
        plain, in_cca = self.cosines(templates, probes)
        scores = plain + self.recipe.cca_share * (in_cca - plain)
        weaker = np.minimum(templates["strength"], probes["strength"])
        scores /= np.clip(weaker / self.usual_strength, 0.7, 1.2) ** self.recipe.strength_power
        return np.where(weaker > 0, scores.clip(-1, 1), -1)

    def surcharge(self, templates: np.ndarray, probes: np.ndarray) -> np.ndarray:
        """What each pair must score beyond the threshold. A nuisance on one side alone only lowers scores."""
        costs = np.array([*[_IMPAIRMENT_COST] * 4, self.recipe.glasses_cost, self.recipe.child_cost], np.float32)
        return np.minimum(templates["nuisances"], probes["nuisances"]) @ costs

    def cosines(self, templates: np.ndarray, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Between the centred features, and in the CCA space."""
        enrolled, seen = templates["pair"], probes["pair"]
        if self.recipe.adaptation:
            basis = templates["basis"]
            weights = np.einsum("...kf,...f->...k", basis, seen - enrolled)
            enrolled = unit_length(enrolled + self.recipe.adaptation * np.einsum("...k,...kf->...f", weights, basis))
        enrolled, seen = self._centred(enrolled, self.bare_mean), self._centred(seen, self.makeup_mean)
        return _cosine(enrolled, seen), _cosine(enrolled @ self.weights, seen @ self.weights)

    def _centred(self, vectors: np.ndarray, mean: np.ndarray) -> np.ndarray:
        resemblance = (vectors @ self.gate[:-1] + self.gate[-1]).clip(0, 1)
        return vectors - self.recipe.centring * resemblance[..., None] * mean

    def save(self, path: Path, background: Background | None) -> None:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        if background is not None:
            arrays |= {"background_mean": background.mean, "background_pairs": background.pairs}
        np.savez_compressed(path, **arrays)


def _cosine(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...f,...f->...", unit_length(a), unit_length(b))


@cache
def shipped_verifier(model: str) -> Verifier:
    with np.load(shipped_file(f"verifier-{model}.npz")) as arrays:
        return Verifier(RECIPES[model], **{field.name: arrays[field.name] for field in fields(Verifier)[1:]})


def shipped_background(model: str) -> Background | None:
    with np.load(shipped_file(f"verifier-{model}.npz")) as arrays:
        return (
            Background(arrays["background_mean"], arrays["background_pairs"]) if "background_mean" in arrays else None
        )
