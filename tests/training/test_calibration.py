"""Fitting the model of strangers' scores, on made-up strangers whose truth is known."""

import numpy as np
import pytest

from livefaces.identity.calibration import fisher_z
from livefaces.vision.conditions import CONDITIONS
from training.calibration import StrangerScores, fit_calibration
from training.pooling import ClipScores, with_pooling

UNIT_DEVIATIONS, CLEAR_UNIT, CROWDING_COST = 2.576, 0.2, 0.3


def faces(rng, count):
    made = np.ones(count, CONDITIONS)
    made["crowding"], made["glasses"] = rng.uniform(0.1, 0.7, count), rng.integers(0, 2, count)
    return made


def scores_of(rng, templates, probes, level):
    """Strangers score higher where both are in a crowded part of face space. Glasses make no difference."""
    unit = CLEAR_UNIT + CROWDING_COST * np.minimum(templates["crowding"], probes["crowding"][:, None])
    return np.tanh(level * unit / UNIT_DEVIATIONS * rng.normal(size=unit.shape))


def group(rng, level):
    templates, probes = faces(rng, 200), faces(rng, 600)
    between = np.where(np.eye(200), np.nan, scores_of(rng, templates, templates, level))
    return StrangerScores(templates, probes, scores_of(rng, templates, probes, level), between, people=800)


def clip(rng, gain):
    """Pools whose coherence is a half, and whose strangers score `gain` times as high as a view's."""
    templates, views = faces(rng, 3000), faces(rng, 1)
    pools, scores = views.copy(), scores_of(rng, templates, views, 1)
    pools["coherence"] = 0.5
    return ClipScores(templates, views, scores, pools, np.tanh(gain * np.arctanh(scores)))


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    calibration = fit_calibration([group(rng, level) for level in (0.9, 0.95, 1, 1, 1.05, 1.1)])
    return with_pooling(calibration, [clip(rng, gain=1.4)])


def test_it_finds_what_raises_strangers_scores_and_what_does_not(fitted):
    assert fitted.intercept == pytest.approx(CLEAR_UNIT, abs=0.02)
    assert fitted.weights["both_crowded"] == pytest.approx(CROWDING_COST, abs=0.04)
    assert fitted.weights["both_in_glasses"] < 0.01
    assert 2**fitted.pooling_power == pytest.approx(1.4, abs=0.1)


@pytest.mark.parametrize(("level", "least"), [(0.9, 0.0001), (1.1, 0.001)], ids=["an easy group", "a hard one"])
@pytest.mark.parametrize("size", [20, 200])
def test_the_rate_is_kept_and_not_far_overshot_on_new_strangers(fitted, size, level, least):
    rng = np.random.default_rng(size)
    assert least < np.mean([share_named(fitted, rng, size, level) for _ in range(20)]) <= 0.01


def share_named(fitted, rng, size, level):
    enrolled, strangers = faces(rng, size), faces(rng, 1000)
    among = fisher_z(scores_of(rng, enrolled, enrolled, level)) / fitted.unit(enrolled[:, None], enrolled)
    needed = fitted.units_needed(fitted.level(among[np.triu_indices(size, 1)], size), 0.01, size)
    thresholds = fitted.as_score(needed * fitted.unit(enrolled, strangers[:, None]))
    return (scores_of(rng, enrolled, strangers, level) >= thresholds).any(axis=1).mean()
