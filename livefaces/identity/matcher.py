"""Naming a face: minimum reconstruction error picks the candidates, and verification accepts one or none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from livefaces.identity.scorer import Scorer
from livefaces.subspaces.reconstruction import Subspaces

_LISTED_CANDIDATES = 5


@dataclass(frozen=True)
class Candidate:
    """An enrolled person, and how alike a face is to them."""

    name: str
    score: float


@dataclass(frozen=True)
class Check:
    """One comparison of a face with the gallery."""

    nearest: str
    score: float
    margin: float
    """The score less the threshold."""
    candidates: tuple[Candidate, ...] = ()

    @property
    def threshold(self) -> float:
        return self.score - self.margin

    @property
    def name(self) -> str | None:
        return self.nearest if self.margin >= 0 else None


class Matcher:
    """A snapshot of the gallery. `names` gives each template's person."""

    def __init__(self, names: Sequence[str], templates: np.ndarray, scorer: Scorer, threshold: float) -> None:
        self.names, self.templates, self.scorer, self.threshold = list(names), templates, scorer, threshold
        self.people = frozenset(names)
        self._subspaces = Subspaces(*(np.ascontiguousarray(templates[field]) for field in ("vector", "basis")))

    def compare(self, probes: np.ndarray, among: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each probe's candidates, best first: their rows, scores, and margins over the threshold.

        All three are (n_probes, n_candidates). `among`, (n_probes, n_templates), says which rows may be picked.
        """
        errors = self._subspaces.errors(probes["vector"])
        if among is not None:
            errors[~among] = np.inf
        count = min(self.scorer.settings.candidates, len(self.names))
        rows = np.argpartition(errors, count - 1, axis=1)[:, :count]
        candidates = self.templates[rows]
        scores = self.scorer.score(candidates, probes[:, None])
        scores[np.isinf(np.take_along_axis(errors, rows, axis=1))] = -1
        margins = scores - self.scorer.surcharge(candidates, probes[:, None]) - self.threshold
        # By score, not by margin: a face must never get the name of someone whom it resembles less.
        order = np.argsort(-scores, axis=1, kind="stable")
        rows, scores, margins = (np.take_along_axis(values, order, axis=1) for values in (rows, scores, margins))
        return rows, scores, margins

    def check(self, probe: np.ndarray) -> Check:
        """Compares one face with everyone."""
        rows, scores, margins = (values[0] for values in self.compare(probe[None]))
        best_scores: dict[str, float] = {}
        for row, score in zip(rows, scores, strict=True):
            best_scores.setdefault(self.names[row], round(float(score), 3))
        candidates = tuple(Candidate(name, score) for name, score in best_scores.items())[:_LISTED_CANDIDATES]
        nearest = candidates[0]
        margin = max(margin for row, margin in zip(rows, margins, strict=True) if self.names[row] == nearest.name)
        return Check(nearest.name, nearest.score, float(margin), candidates)

    def emptied(self) -> "Matcher":
        """The same matcher with nobody in it."""
        return Matcher([], self.templates[:0].copy(), self.scorer, self.threshold)
