"""Naming a face: minimum reconstruction error picks the candidates, and verification accepts one or none."""

from collections.abc import Sequence

import numpy as np

from livefaces.identity.verifier import Verifier
from livefaces.identity.votes import Check
from livefaces.subspaces.reconstruction import Subspaces

CANDIDATES = 8


class Matcher:
    """A snapshot of the gallery. `names` gives each template's person."""

    def __init__(self, names: Sequence[str], templates: np.ndarray, verifier: Verifier, threshold: float) -> None:
        self.names, self.templates, self.verifier, self.threshold = (
            list(names),
            templates,
            verifier,
            threshold,
        )
        self.people = frozenset(names)
        self._subspaces = Subspaces(*(np.ascontiguousarray(templates[field]) for field in ("vector", "basis")))

    def compare(self, probes: np.ndarray, among: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each probe's candidates, best first: their rows, scores, and margins over the threshold.

        All three are (n_probes, n_candidates). `among`, (n_probes, n_templates), says which rows may be picked.
        """
        errors = self._subspaces.errors(probes["vector"])
        if among is not None:
            errors[~among] = np.inf
        # On pixels reconstruction error is the better judge by far, so verification only confirms its choice.
        count = min(CANDIDATES if self.verifier.recipe.adaptation else 1, len(self.names))
        rows = np.argpartition(errors, count - 1, axis=1)[:, :count]
        candidates = self.templates[rows]
        scores = self.verifier.score(candidates, probes[:, None])
        scores[np.isinf(np.take_along_axis(errors, rows, axis=1))] = -1
        margins = scores - self.verifier.surcharge(candidates, probes[:, None]) - self.threshold
        # By score, not by margin: a face must never get the name of someone whom it resembles less.
        order = np.argsort(-scores, axis=1, kind="stable")
        rows, scores, margins = (np.take_along_axis(values, order, axis=1) for values in (rows, scores, margins))
        return rows, scores, margins

    def check(self, probe: np.ndarray) -> Check:
        rows, scores, margins = (values[0] for values in self.compare(probe[None]))
        name = self.names[rows[0]]
        margin = float(max(margin for row, margin in zip(rows, margins, strict=True) if self.names[row] == name))
        return Check(name, round(float(scores[0]), 3), margin)
