"""The protocols, on ORL photos laid out as each data set is."""

import json
from pathlib import Path

import numpy as np
import pytest
from faces import COLLINS, HOPPER, orl, save, scene

from livefaces.evaluation import metrics, people
from livefaces.identity.scorer import Scorer


def evaluated(cli, *arguments):
    outcome = cli("evaluate", *arguments, "--json")
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


def test_rates_on_scores_whose_answers_are_known():
    scores = np.concatenate([np.arange(1000), np.arange(1000) + 800.5])
    same = np.repeat([False, True], 1000)
    rates = metrics.verification_rates(scores, same)
    assert list(rates.values()) == pytest.approx([0.1, 0.81, 0.801], abs=0.0015)
    assert metrics.best_threshold(np.array([0.1, 0.2, 0.6, 0.9]), np.array([False, False, True, True])) == 0.4


def test_ties_and_missing_faces_count_against_recognition():
    scores = np.array([[3, 2, 1], [2, 2, 1], [1, 2, 3]])
    curve = metrics.cumulative_recognition(scores, np.eye(3, dtype=bool), np.array([True, True, False]))
    assert curve == pytest.approx([1 / 3, 2 / 3, 2 / 3])


def test_an_interval_is_not_empty_when_nothing_happened():
    assert metrics.interval_by_person(np.zeros(8), np.full(8, 500), photos=100) == pytest.approx((0, 0.036), abs=0.001)


def test_yale(cli):
    for person in range(1, 5):
        for photo, condition in enumerate(("normal", "happy", "sad"), start=1):
            save(Path(f"yale/subject{person:02}.{condition}.png"), orl(person, photo))
    save(Path("yale/subject01.wink.png"), scene())
    report = evaluated(cli, "yale", "yale", "--report", "plots")
    assert report["accuracy"] == pytest.approx(8 / 9) and report["counts"]["faces_not_found"] == 1
    assert len(report["tables"]["recognition"]) == 6
    assert {path.name for path in Path("plots").iterdir()} == {"recognition-curve.png", "confusion.png", "report.json"}
    assert cli("evaluate", "yale", "yale", "--report", "plots").refused("--overwrite")
    assert cli("evaluate", "yale", "plots").refused("not the Yale set")


def test_fam_refits_without_the_people_under_test(cli, monkeypatch):
    for person in range(1, 31):
        save(Path(f"fam/{person}/bare.png"), orl(person))
        save(Path(f"fam/{person}/makeup.png"), orl(person, 2))
    fit, cosines, fitted_on, overlaps = Scorer.fit.__func__, Scorer.cosines, {}, []

    def watched_fit(cls, recipe, bare, *others):
        scorer = fit(cls, recipe, bare, *others)
        fitted_on[scorer.weights.tobytes()] = set(bare["quality"].tolist())
        return scorer

    def watched_cosines(self, templates, probes):
        overlaps.append(len(fitted_on[self.weights.tobytes()] & set(templates["quality"].ravel().tolist())))
        return cosines(self, templates, probes)

    monkeypatch.setattr(Scorer, "fit", classmethod(watched_fit))
    monkeypatch.setattr(Scorer, "cosines", watched_cosines)
    report = evaluated(cli, "fam", "fam")
    assert report["accuracy"] > 0.85 and len(report["tables"]["balanced pairs"]) == 5
    differences = report["tables"]["average squared difference"]
    assert (
        differences["training, positive"]["after_cca_mu_1e-6"]
        < 1e-6
        < differences["test, positive"]["after_cca_mu_1e-6"]
    )

    monkeypatch.setattr(people, "sets_fitted_on", lambda paths: {"fam"})
    assert "refitted" in str(evaluated(cli, "people", "fam", "--enrolled", "5")["notes"])
    assert len(overlaps) > 100 and not any(overlaps)


def test_lfw_in_the_official_layout(cli):
    rows = ["2\t3"]
    for fold in (0, 3):
        rows += [f"P_{fold + n}\t1\t2" for n in (1, 2, 3)] + [
            f"P_{fold + n}\t1\tP_{fold + n % 3 + 1}\t2" for n in (1, 2, 3)
        ]
    for person in range(1, 7):
        for photo in (1, 2):
            save(Path(f"lfw/P_{person}/P_{person}_{photo:04}.jpg"), orl(person, photo))
    assert cli("evaluate", "lfw", "lfw").refused("pairs.txt")
    Path("pairs.txt").write_bytes("\r\n".join(rows).encode("utf-8-sig"))
    report = evaluated(cli, "lfw", "lfw")
    assert report["accuracy"] > 0.9 and report["counts"]["pairs"] == 12


def test_people(cli):
    for person in range(1, 9):
        for photo in (1, 2, 3):
            save(Path(f"set/s{person}/{photo}.png"), orl(person, photo))
    report = evaluated(cli, "people", "set", "--report", "plots")
    naming = report["tables"]["naming"]["4 enrolled"]
    assert report["accuracy"] == 1 and naming["named_right"] > 0.5 and naming["strangers_named"] == 0
    assert {"ROC.png", "scores.png"} < {path.name for path in Path("plots").iterdir()}
    assert evaluated(cli, "people", "set") == report
    assert "rank-1: 100.00%" in cli("evaluate", "people", "set").out


def test_attribute(cli):
    for path, picture in {
        "yes/a": scene((HOPPER, 300, 240, 99)),
        "yes/b": scene(),
        "no/c": scene((COLLINS, 300, 240, 99)),
    }.items():
        save(Path(f"set/{path}.png"), picture)
    report = evaluated(cli, "attribute", "glasses", "set")
    assert (report["accuracy"], report["tables"]["accuracy"]["glasses"]["balanced_accuracy"]) == pytest.approx(
        (2 / 3, 0.75)
    )
    assert report["tables"]["confusion"]["yes"] == {"no": 0, "yes": 1, "(no face)": 1}
    assert cli("evaluate", "attribute", "gender", "set").refused("female, male")
