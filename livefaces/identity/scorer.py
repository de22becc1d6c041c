"""The verification score: how alike a face and a bare-faced enrolment are, makeup or not.

score = a weighted mean of the cosine in the CCA space and the cosine of the centred features
"""

from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path

import numpy as np

from livefaces.features.models import ScoreSettings
from livefaces.features.networks import shipped_file
from livefaces.subspaces.reconstruction import unit_length

_IMPAIRMENT_COST = 0.22
"""How far the threshold rises when both faces are barely usable for one cause, such as blur."""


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
class Scorer:
    settings: ScoreSettings
    bare_mean: np.ndarray
    makeup_mean: np.ndarray
    gate: np.ndarray
    """(n_features + 1,): a linear function that rises from 0 on ordinary faces to 1 on ones like the makeup set."""
    weights: np.ndarray
    """(n_features, n_components): the CCA directions, which serve both faces."""
    usual_strength: np.ndarray

    @classmethod
    def fit(
        cls, settings: ScoreSettings, bare: np.ndarray, makeup: np.ndarray, background: Background | None
    ) -> "Scorer":
        """Fits the means and CCA on templates and probes that show the same people, row for row."""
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
        centred = cls(settings, bare_mean, makeup_mean, gate, np.zeros(0), np.array(strength))

        pairs = np.hstack([centred._centred(first, bare_mean), centred._centred(second, makeup_mean)])
        if background is not None:
            pairs = np.vstack([pairs, background.pairs / np.sqrt(2), -background.pairs / np.sqrt(2)])
        # Each pair in both orders: a face may as well be bare, and the two projections become one.
        first, second = np.hsplit(pairs, 2)
        cca = CCA(settings.n_components, settings.regularization)
        cca.fit(np.vstack([first, second]), np.vstack([second, first]))
        return replace(centred, weights=(cca.x_weights_ * np.sqrt(cca.correlations_)).astype(np.float32))

    def score(self, templates: np.ndarray, probes: np.ndarray) -> np.ndarray:
        """How alike each template and probe are, from -1 to 1. The two arrays are broadcast against each other."""
        plain, in_cca = self.cosines(templates, probes)
        scores = plain + self.settings.cca_share * (in_cca - plain)
        weaker = np.minimum(templates["strength"], probes["strength"])
        scores /= np.clip(weaker / self.usual_strength, 0.7, 1.2) ** self.settings.strength_power
        return np.where(weaker > 0, scores.clip(-1, 1), -1)

    def surcharge(self, templates: np.ndarray, probes: np.ndarray) -> np.ndarray:
        """What each pair must score beyond the threshold. A nuisance on one side alone only lowers scores."""
        costs = dict.fromkeys(("coarse", "cut_off", "dark", "turned"), _IMPAIRMENT_COST)
        costs |= {"glasses": self.settings.glasses_cost, "child": self.settings.child_cost}
        shared = [np.minimum(templates["nuisances"][name], probes["nuisances"][name]) for name in costs]
        return np.stack(shared, axis=-1) @ np.array(list(costs.values()), np.float32)

    def cosines(self, templates: np.ndarray, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cosines between the centred features, and in the CCA space."""
        enrolled, seen = templates["pair"], probes["pair"]
        if self.settings.adaptation:
            basis = templates["basis"]
            weights = np.einsum("...kf,...f->...k", basis, seen - enrolled)
            enrolled = unit_length(enrolled + self.settings.adaptation * np.einsum("...k,...kf->...f", weights, basis))
        enrolled, seen = self._centred(enrolled, self.bare_mean), self._centred(seen, self.makeup_mean)
        return _cosine(enrolled, seen), _cosine(enrolled @ self.weights, seen @ self.weights)

    def _centred(self, vectors: np.ndarray, mean: np.ndarray) -> np.ndarray:
        resemblance = (vectors @ self.gate[:-1] + self.gate[-1]).clip(0, 1)
        return vectors - self.settings.centring * resemblance[..., None] * mean

    def save(self, path: Path, background: Background | None) -> None:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        if background is not None:
            arrays |= {"background_mean": background.mean, "background_pairs": background.pairs}
        np.savez_compressed(path, **arrays)


def _cosine(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...f,...f->...", unit_length(a), unit_length(b))


@cache
def shipped_scorer(model: str, settings: ScoreSettings) -> Scorer:
    with np.load(shipped_file(f"verifier-{model}.npz")) as arrays:
        return Scorer(settings, **{field.name: arrays[field.name] for field in fields(Scorer)[1:]})


def shipped_background(model: str) -> Background | None:
    with np.load(shipped_file(f"verifier-{model}.npz")) as arrays:
        return (
            Background(arrays["background_mean"], arrays["background_pairs"]) if "background_mean" in arrays else None
        )
