"""Fitting the model of strangers' scores. calibration/README.md explains each number."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from livefaces.identity.calibration import UNIT_RATE, Calibration, fisher_z, level_of, pair_terms

_PAIRS_A_GROUP = 25_000
_SMOOTHING_Z = 0.01
_HARD_GROUP_DEVIATIONS = {5e-4: 2.2, 5e-5: 2.8}
"""At the default rates for 20 and for 200 enrolled: how many standard deviations, over groups, a hard
group's tail lies above the mean one. The rarer rate is measured on fewer pairs."""
_FEWEST_PAIRS_BEYOND = 4
_FEWEST_PEOPLE_FOR_A_TAIL = 40
_SMALL_GALLERY, _DRAWS = 20, 60


@dataclass(frozen=True, eq=False)
class StrangerScores:
    """One group's scores between different people. A pair that is not of two strangers is NaN."""

    templates: np.ndarray
    probes: np.ndarray
    scores: np.ndarray
    """(n_probes, n_templates)"""
    between: np.ndarray
    """(n_templates, n_templates): what a gallery of these people would show of itself."""
    people: int
    weight: float = 1.0

    def units(self, calibration: Calibration) -> np.ndarray:
        units = fisher_z(self.scores) / calibration.unit(self.templates, self.probes[:, None])
        return units[~np.isnan(units)]

    def units_between(self, calibration: Calibration) -> np.ndarray:
        return fisher_z(self.between) / calibration.unit(self.templates[:, None], self.templates)


def fit_calibration(groups: Sequence[StrangerScores]) -> Calibration:
    """The unit by quantile regression; then, in units, how groups differ and how their tails fall."""
    intercept, weights = _fit_unit(groups)
    fitted = Calibration(intercept, weights, 1.0, 0.0, 0.0, slope=0.0, headroom=0.0, pooling_power=0.0)
    levels = np.array([_level(group.units_between(fitted)) for group in groups])
    large = [
        (group.units(fitted), level)
        for group, level in zip(groups, levels, strict=True)
        if group.people >= _FEWEST_PEOPLE_FOR_A_TAIL
    ]
    hard_tails = []
    for rate, deviations in _HARD_GROUP_DEVIATIONS.items():
        excess = [
            np.quantile(units, 1 - rate) - level for units, level in large if rate * len(units) >= _FEWEST_PAIRS_BEYOND
        ]
        hard_tails.append(np.mean(excess) + deviations * np.std(excess))
    slope, headroom = np.polyfit(
        [math.log(UNIT_RATE / rate) for rate in _HARD_GROUP_DEVIATIONS], hard_tails, 1
    ).tolist()
    return replace(
        fitted,
        usual_level=float(levels.mean()),
        level_spread=float(levels.std(ddof=1)),
        level_noise=_level_noise(groups, fitted),
        slope=slope,
        headroom=headroom,
    )


def _fit_unit(groups: Sequence[StrangerScores]) -> tuple[float, dict[str, float]]:
    """Linear quantile regression of z on the pair's terms. Poor image quality never lowers a threshold."""
    rng, rows, targets, shares = np.random.default_rng(0), [], [], []
    for group in groups:
        probe, template = rng.permutation(np.argwhere(~np.isnan(group.scores)))[:_PAIRS_A_GROUP].T
        terms = pair_terms(group.templates[template], group.probes[probe])
        rows.append(np.column_stack([np.ones(len(probe)), *terms.values()]))
        targets.append(fisher_z(group.scores[probe, template]))
        shares.append(np.full(len(probe), group.weight / len(probe)))
    design, z, share = np.vstack(rows), np.concatenate(targets), np.concatenate(shares)
    share /= share.sum() * UNIT_RATE

    def smoothed_pinball_loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        above = (z - design @ coefficients) / _SMOOTHING_Z
        loss = _SMOOTHING_Z * share @ (np.logaddexp(0, above) - UNIT_RATE * above)
        return loss, -design.T @ (share * (expit(above) - UNIT_RATE))

    start = np.append(np.quantile(z, 1 - UNIT_RATE), np.zeros(len(terms)))
    intercept, *weights = minimize(
        smoothed_pinball_loss, start, jac=True, bounds=[(None, None)] + [(0, None)] * len(terms)
    ).x
    return float(intercept), dict(zip(terms, map(float, weights), strict=True))


def _level(units: np.ndarray) -> float:
    return level_of(units[~np.isnan(units)])


def _level_noise(groups: Sequence[StrangerScores], calibration: Calibration) -> float:
    """How far the levels of small galleries stray from their group's."""
    rng, variances = np.random.default_rng(0), []
    for group in (group for group in groups if len(group.templates) >= 3 * _SMALL_GALLERY):
        units = group.units_between(calibration)
        galleries = (rng.permutation(len(units))[:_SMALL_GALLERY] for _ in range(_DRAWS))
        variances.append(np.var([_level(units[np.ix_(rows, rows)]) for rows in galleries]))
    return float(np.mean(variances) * (_SMALL_GALLERY - 3))
