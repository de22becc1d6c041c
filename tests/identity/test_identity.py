"""The promise about strangers, and site calibration."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from conftest import names_in
from faces import COLLINS, HOPPER, face_of, orl, save, scene
from hypothesis import given
from hypothesis import strategies as st

import livefaces
from livefaces import Settings
from livefaces.features.makeup import made_up
from livefaces.features.table import load_model
from livefaces.identity.calibration import Calibration, Tail, shipped_calibration
from livefaces.identity.roster import Roster
from livefaces.identity.scorer import Scorer
from livefaces.subspaces.reconstruction import unit_length

CLEAR = scene((COLLINS, 320, 240, 120))


@given(st.sampled_from(["pixels", "builtin", "sface"]), st.floats(1e-4, 0.2), st.integers(10, 10**4))
def test_the_threshold_rises_with_the_gallery_and_with_a_stricter_promise(model, rate, size):
    threshold = shipped_calibration(model).threshold
    assert threshold(rate, 1) == threshold(rate, 10) <= threshold(rate, size)
    assert threshold(rate, size) < threshold(rate, 2 * size) == pytest.approx(threshold(rate / 2, size))


@pytest.mark.parametrize(("size", "least"), [(10, 0.008), (200, 0)])
def test_the_promise_holds_for_the_hardest_population(size, least):
    """Strangers whose scores are exactly as calibrated are named at the promised rate, or less in a large gallery."""
    calibration = Calibration({"easy": Tail(0.2, 0.05), "hard": Tail(0.1 + 3.0902 * 0.12, 0.12)})
    best = np.tanh(np.random.default_rng(0).normal(0.1, 0.12, (40_000, size)).max(axis=1))
    assert least < (best >= calibration.threshold(0.01, size)).mean() < 0.012


def test_the_matcher_uses_the_threshold_of_its_size_and_picks_the_right_person_among_many():
    for person in range(1, 13):
        livefaces.enroll(f"s{person}", orl(person), force=True)
    pipeline = livefaces.load_pipeline()
    assert Roster(Settings()).matcher().threshold == shipped_calibration("builtin").threshold(0.01, 12) > 0.65
    found = [pipeline.identify(orl(person, 2)).faces[0].name for person in range(1, 41)]
    assert all(name in (None, f"s{person}") for person, name in enumerate(found, start=1))
    assert sum(map(bool, found)) >= 6


def test_cca_is_a_real_part_of_the_score(collins):
    roster = Roster(Settings())
    matcher, probe = roster.matcher(), roster.model.probe(made_up(face_of(COLLINS), np.random.default_rng(0)))
    plain, in_cca = matcher.scorer.cosines(matcher.templates, probe)
    scorer = replace(matcher.scorer, weights=matcher.scorer.weights[:, :2])
    assert plain != in_cca
    assert abs(scorer.score(matcher.templates, probe) - matcher.scorer.score(matcher.templates, probe)) > 0.02


def test_the_verifier_takes_out_what_all_faces_of_the_makeup_set_share():
    rng, record = np.random.default_rng(0), load_model("builtin", None).template_type
    people, shared = rng.normal(size=(200, 128)), rng.normal(size=128)
    bare, painted = np.ones(200, record), np.ones(200, record)
    for photos in (bare, painted):
        photos["pair"], photos["basis"] = unit_length(people + shared + rng.normal(size=people.shape) / 2), 0
    scorer = Scorer.fit(replace(load_model("builtin", None).score, centring=1), bare[:150], painted[:150], None)
    scores = scorer.score(bare[150:, None], painted[150:])
    assert (bare["pair"] @ painted["pair"].T).mean() > 0.3
    assert abs(np.median(scores)) < 0.05 and scores.diagonal().min() > 0.5


def test_two_children_must_be_more_alike_than_two_adults():
    scorer, faces = Roster(Settings()).matcher().scorer, np.zeros(2, load_model("builtin", None).probe_type)
    faces["nuisances"]["child"][1] = 1
    assert (scorer.surcharge(faces[:, None], faces) > 0).tolist() == [[False, False], [False, True]]


def test_a_nuisance_raises_the_threshold_only_when_both_faces_share_it():
    blurred = cv2.GaussianBlur(CLEAR, (0, 0), 4)
    clear, one, both = (
        livefaces.verify(*pair).threshold for pair in ((CLEAR, CLEAR), (CLEAR, blurred), (blurred,) * 2)
    )
    assert clear == pytest.approx(one, abs=0.002)
    assert both > clear + 0.05 < livefaces.verify(HOPPER, HOPPER).threshold


def test_changing_the_model_rebuilds_templates_once(cli, collins):
    first, second = (cli("identify", COLLINS, "--model", "pixels", "--jsonl", "-") for _ in range(2))
    assert "Building pixels templates" in first.err and "Building" not in second.err
    assert (names_in(first.lines[0]), first.lines[0]["model"]) == (["Collins"], "pixels")


def test_verify_answers_by_exit_status(cli, tmp_path):
    assert cli("verify", COLLINS, save(tmp_path / "c.jpg", CLEAR)).status == 0
    assert cli("verify", COLLINS, HOPPER).status == 1
    assert cli("verify", COLLINS, save(tmp_path / "wall.jpg", scene())).refused("second photo: No face")


@pytest.mark.parametrize("rate", ["0", "-1", "5", "nan"])
def test_an_impossible_promise_is_refused(cli, rate):
    assert cli("identify", COLLINS, "--max-false-accept", rate).refused("0.01 is 1 in 100")


def test_calibrate_tightens_for_a_look_alike_and_never_loosens(cli, collins, home, tmp_path):
    save(tmp_path / "easy/a.png", orl(3))
    assert "stays" in cli("calibrate", tmp_path / "easy").out
    assert (home / "calibration-builtin.png").stat().st_size > 5000
    twin = save(tmp_path / "hard/twin.png", made_up(face_of(COLLINS), np.random.default_rng(5)).image_bgr)
    outcome = cli("calibrate", twin.parent)
    assert "twin.png resembles Collins" in outcome.out and "Tightened" in outcome.out
    assert "stays" in cli("calibrate", tmp_path / "easy").out
    assert [names_in(line) for line in cli("identify", twin, COLLINS, "--jsonl", "-").lines] == [[None], ["Collins"]]
    assert cli("calibrate", "--reset").status == 0
    assert names_in(cli("identify", twin, "--jsonl", "-").lines[0]) == ["Collins"]


def test_calibrate_finds_look_alikes_within_the_gallery(cli):
    assert cli("calibrate").refused("two people")
    for name, picture in zip("ABC", (COLLINS, CLEAR, HOPPER), strict=True):
        livefaces.enroll(name, picture, force=True)
    assert "A resembles B" in (out := cli("calibrate").out) and "C resembles" not in out
