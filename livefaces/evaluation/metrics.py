"""The figures that the protocols report. Higher scores mean more alike, and every rate is a share from 0 to 1."""

import numpy as np
from scipy.stats import beta
from sklearn.metrics import roc_curve

NOT_FOUND = -1.0
"""The score of a pair in which a face was not found."""


def roc(scores: np.ndarray, same: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """False accepts, true accepts and their thresholds."""
    return roc_curve(same.ravel(), scores.ravel())


def verification_rates(scores: np.ndarray, same: np.ndarray) -> dict[str, float]:
    false_accepts, true_accepts, _ = roc(scores, same)
    return {
        "equal_error_rate": float(np.interp(0, false_accepts - (1 - true_accepts), false_accepts)),
        "true_accepts_at_1%": float(true_accepts[false_accepts <= 0.01].max()),
        "true_accepts_at_0.1%": float(true_accepts[false_accepts <= 0.001].max()),
    }


def best_threshold(scores: np.ndarray, same: np.ndarray) -> float:
    """The threshold of best balanced accuracy: halfway between two scores, and the middle one of any ties."""
    false_accepts, true_accepts, thresholds = roc_curve(same, scores, drop_intermediate=False)
    gain = (true_accepts - false_accepts)[1:]
    halfway = (thresholds[1:] + np.append(thresholds[2:], thresholds[-1])) / 2
    return float(np.median(halfway[gain >= gain.max() - 1e-12]))


def cumulative_recognition(scores: np.ndarray, same: np.ndarray, found: np.ndarray) -> np.ndarray:
    """For each rank, the share of probes whose person is within it. Both matrices are (n_probes, n_people)."""
    ranks = ((scores >= scores[same][:, None]) & ~same).sum(axis=1)  # a tie counts against
    return np.bincount(ranks[found], minlength=scores.shape[1]).cumsum() / len(scores)


def interval_by_person(hits: np.ndarray, tries: np.ndarray, photos: int) -> tuple[float, float]:
    """A 95% interval for sum(hits) / sum(tries), given for each person.

    People are resampled, since one person's photos go together. That alone would give zero width when nothing
    happened, so the interval is never narrower than the exact binomial one for this many photos.
    """
    draws = np.random.default_rng(0).integers(len(hits), size=(500, len(hits)))
    low, high = np.quantile(hits[draws].sum(axis=1) / tries[draws].sum(axis=1).clip(1), [0.025, 0.975])
    count = hits.sum() / tries.sum() * photos
    exact_high = beta.ppf(0.975, count + 1, photos - count) if count < photos else 1.0
    exact_low = beta.ppf(0.025, count, photos - count + 1) if count > 0 else 0.0
    return float(min(low, exact_low)), float(max(high, exact_high))
