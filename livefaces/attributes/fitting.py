"""Fitting an attribute, shipped or taught: the cue, the whitening and the subspaces' size are cross-validated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from livefaces.attributes.attribute import Attribute, softmax
from livefaces.errors import LivefacesError
from livefaces.subspaces.fass import FASS
from livefaces.subspaces.reconstruction import Subspaces, principal_axes

FOLDS = 5
MIN_PER_LABEL = 6
_MAX_DIMENSIONS = 96
_TIE = 0.002

Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Choices:
    """What cross-validation may choose from, simplest first."""

    whiten: Sequence[float | None] = (0.5, 0.05)
    sizes: Sequence[int] = (0, 1, 2, 4, 8)


PAPER = Choices(whiten=(None,), sizes=(10, 20, 30, 40, 60))
"""The paper's method: plain subspaces of the features as they are."""


@dataclass(frozen=True, eq=False)
class Samples:
    """Each cue's (n_samples, n_features), and each sample's label. Samples of one label are in their natural order."""

    cues: Mapping[str, np.ndarray]
    labels: np.ndarray
    groups: np.ndarray | None = None
    """The person, where known. A group is never on both sides of a split."""

    def take(self, rows: np.ndarray) -> "Samples":
        groups = None if self.groups is None else self.groups[rows]
        return Samples({cue: vectors[rows] for cue, vectors in self.cues.items()}, self.labels[rows], groups)

    def splits(self, folds: int = FOLDS) -> list[Split]:
        """Training and test rows. Without groups, each label is cut into runs of neighbours, and those next to
        a test run are left out, because consecutive frames and files tend to be near copies."""
        if self.groups is not None:
            fold = np.unique(self.groups, return_inverse=True)[1] % folds
            return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]
        splits = []
        for k in range(folds):
            train, test = np.ones(len(self.labels), bool), np.zeros(len(self.labels), bool)
            for label in np.unique(self.labels):
                rows = np.flatnonzero(self.labels == label)
                start, stop = len(rows) * k // folds, len(rows) * (k + 1) // folds
                gap = 0 if len(rows) < 4 or start == stop else int(np.clip(len(rows) // 12, 1, 15))
                train[rows[max(0, start - gap) : stop + gap]] = False
                test[rows[start:stop]] = True
            splits.append((np.flatnonzero(train), np.flatnonzero(test)))
        return [split for split in splits if len(split[1])]


def check_labels(counts: Mapping[str, int]) -> None:
    if len(counts) < 2:
        raise LivefacesError("An attribute needs at least two labels, each in a folder of its own.")
    for label, count in counts.items():
        if count < MIN_PER_LABEL:
            raise LivefacesError(f'"{label}" has {count} usable faces; each label needs at least {MIN_PER_LABEL}.')


def fit_attribute(name: str, samples: Samples, choices: Choices) -> Attribute:
    labels, truth, counts = np.unique(samples.labels, return_inverse=True, return_counts=True)
    weights = 1 / counts[truth] / len(labels)  # every label counts the same
    splits = [(train, test) for train, test in samples.splits() if len(set(truth[train])) == len(labels)]
    best_score = -np.inf
    for cue, vectors in samples.cues.items():
        reduction = np.eye(vectors.shape[1], dtype=np.float32)
        if vectors.shape[1] > _MAX_DIMENSIONS and None not in choices.whiten:
            reduction = principal_axes(vectors, min(_MAX_DIMENSIONS, len(vectors) - 1))[1].T
        reduced = vectors @ reduction
        for whiten in choices.whiten:
            for size, errors in _held_out_errors(reduced, truth, splits, whiten, choices.sizes).items():
                sharpness, loss = _calibrate(errors, truth, weights)
                # With few samples many choices are equally accurate; the loss tells how safely.
                score = weights @ (errors.argmin(axis=1) == truth) - 0.1 * loss
                if score > best_score + _TIE:
                    best_score, best = score, (cue, reduction, whiten, size, sharpness)

    cue, reduction, whiten, size, sharpness = best
    fass = FASS(size, whiten).fit(samples.cues[cue] @ reduction, truth)
    projection = reduction if fass.whitening_ is None else reduction @ fass.whitening_
    subspaces = Subspaces(fass.means_.astype(np.float32), fass.bases_.astype(np.float32))
    return Attribute(name, tuple(labels.tolist()), cue, projection.astype(np.float32), subspaces, sharpness)


def cross_predict(samples: Samples, choices: Choices, folds: int = FOLDS) -> np.ndarray:
    """Each sample's label by an attribute that was fitted, every choice included, without it or its neighbours."""
    predicted = np.empty_like(samples.labels)
    for train, test in samples.splits(folds):
        attribute = fit_attribute("", samples.take(train), choices)
        best = attribute.probabilities(samples.cues[attribute.cue][test]).argmax(axis=1)
        predicted[test] = np.array(attribute.labels)[best]
    return predicted


def _held_out_errors(
    vectors: np.ndarray, truth: np.ndarray, splits: list[Split], whiten: float | None, sizes: Sequence[int]
) -> dict[int, np.ndarray]:
    """Squared errors (n_samples, n_labels) for each size. Smaller subspaces are parts of the largest."""
    errors = {size: np.zeros((len(vectors), truth.max() + 1)) for size in sizes}
    for train, test in splits:
        fass = FASS(max(sizes), whiten).fit(vectors[train], truth[train])
        held_out = vectors[test] if fass.whitening_ is None else vectors[test] @ fass.whitening_
        for size in sizes:
            errors[size][test] = Subspaces(fass.means_, fass.bases_[:, :size]).errors(held_out) ** 2
    return errors


def _calibrate(errors: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The sharpness of least log loss, and that loss. Softened targets keep it finite when nothing is wrong."""
    targets = np.full(errors.shape, 1 / (len(truth) + 2) / errors.shape[1])
    targets[np.arange(len(truth)), truth] += 1 - targets[0].sum()
    spread = errors.std(axis=1).mean() + 1e-12

    def loss(log_sharpness: float) -> float:
        return -weights @ (targets * np.log(softmax(-np.exp(log_sharpness) / spread * errors) + 1e-12)).sum(axis=1)

    found = minimize_scalar(loss, bounds=(-4, 4), method="bounded", options={"xatol": 0.01})
    return float(np.exp(found.x) / spread), float(found.fun)
