import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import is_private
from faces import COLLINS, as_frames, face_of, orl, save, scene, write_clip

import livefaces
from livefaces.attributes import reading
from livefaces.attributes.attribute import Attribute
from livefaces.attributes.fitting import Samples, cross_predict, fit_attribute
from livefaces.attributes.guided import GuidedTeaching
from livefaces.attributes.library import SHIPPED, shipped_attribute
from livefaces.subspaces.reconstruction import Subspaces


def labels_along_a_track(monkeypatch, name, chances):
    """The labels shown when successive readings give the first label these chances."""
    shipped = shipped_attribute(name)
    means = np.eye(len(shipped.labels))[:, :1] - 0.5
    attribute = Attribute(
        name,
        shipped.labels[:2],
        "network",
        np.eye(1),
        Subspaces(means[:2], np.zeros((2, 0, 1))),
        0.5,
        np.zeros(2),
        shipped.memory_s,
    )
    monkeypatch.setitem(reading.CUES, "network", lambda chance: np.array([np.log(chance / (1 - chance))]))
    readings, shown = reading.Readings([attribute]), []
    for step, chance in enumerate(chances):
        readings.read(chance, step * 0.1)
        shown.append(readings.results[name].label)
    return shown


def test_a_change_of_expression_shows_within_a_third_of_a_second(monkeypatch):
    shown = labels_along_a_track(monkeypatch, "expression", [0.95] * 30 + [0.05] * 3)
    assert shown[29] == "angry" != shown[-1] is not None


def test_a_steady_trait_does_not_flicker(monkeypatch):
    noisy = np.random.default_rng(0).choice([0.95, 0.9, 0.85, 0.2], 100)
    assert set(labels_along_a_track(monkeypatch, "gender", [0.9] * 5 + noisy.tolist())) == {"female"}


def test_an_unsure_label_is_null(monkeypatch):
    assert set(labels_along_a_track(monkeypatch, "glasses", [0.55, 0.45, 0.62, 0.58])) == {None}


def test_left_is_the_pictures_left():
    face, pose = face_of(COLLINS), shipped_attribute("pose")
    centred = face.landmarks - face.landmarks.mean(axis=0)
    for angle, label in ((0.6, "left"), (-0.6, "right")):
        points = centred @ cv2.Rodrigues(np.array([0, angle, 0]))[0].T
        assert (points[4, 0] < 0) == (label == "left")  # the nose points that way
        assert pose.best_labels(
            reading.CUES[pose.cue](type(face)(face.image_bgr, points + face.landmarks.mean(axis=0)))
        ) == [label]


def test_the_estimate_is_not_fooled_by_neighbouring_frames():
    """Bursts of near copies with arbitrary labels: a shuffled split would score about 100%."""
    rng = np.random.default_rng(0)
    vectors = np.repeat(rng.normal(size=(48, 60)), 5, axis=0) + rng.normal(size=(240, 60)) * 0.05
    samples = Samples({"network": vectors[2:-2]}, np.repeat(["a", "b"], 118))
    assert (cross_predict(samples) == samples.labels).mean() < 0.7
    for train, test in samples.splits():
        gaps = np.abs(train[:, None] - test)[samples.labels[train][:, None] == samples.labels[test]]
        assert gaps.min() > 5


def test_the_cue_and_size_are_chosen_by_cross_validation_and_confidence_is_calibrated():
    rng = np.random.default_rng(0)

    def draw(count):
        labels = np.repeat(["a", "b"], count)
        lines = (
            rng.normal(size=(2 * count, 6))
            + np.repeat(np.eye(6)[:2], count, axis=0) * rng.normal(size=(2 * count, 1)) * 4
        )
        return Samples({"network": rng.normal(size=(2 * count, 6)), "landmarks": lines}, labels)

    attribute, test = fit_attribute("x", draw(400)), draw(2000)
    assert attribute.cue == "landmarks" and attribute.subspaces.bases.shape[1] >= 1
    right = attribute.best_labels(test.cues["landmarks"]) == test.labels
    assert attribute.probabilities(test.cues["landmarks"]).max(axis=1).mean() == pytest.approx(right.mean(), abs=0.04)


def with_hat(picture, colour):
    return cv2.rectangle(picture.copy(), (20, 8), (112, 48), colour, -1)


def framed(person):
    return cv2.copyMakeBorder(orl(person), 30, 20, 20, 20, cv2.BORDER_REPLICATE)


def test_teach_list_use_and_remove(cli, home):
    rng = np.random.default_rng(0)
    for person in range(1, 21):
        save(Path(f"set/hat/{person:02}.png"), with_hat(framed(person), rng.integers(60, 255, 3).tolist()))
        save(Path(f"set/none/{person:02}.png"), framed(person))
    Path("set/none/bad.jpg").touch()
    name = "../hat [b]"
    outcome = cli("teach", name, "--from", "set")
    assert outcome.status == 0 and "bad.jpg" in outcome.err and "Estimated accuracy" in outcome.out
    assert all(map(is_private, home.rglob("*"))) and len(list(home.glob("attributes/*"))) == 1
    assert cli("teach", name, "--from", "set").refused("--replace")
    assert json.loads(cli("attributes", "list", "--json").out)[-1].items() >= {"name": name, "taught": True}.items()

    pipeline, unseen = livefaces.load_pipeline(), [framed(person) for person in range(21, 31)]
    pictures = [with_hat(picture, (40, 180, 90)) for picture in unseen] + unseen
    labels = [pipeline.identify(picture).faces[0].attributes[name].label for picture in pictures]
    assert np.mean(np.array(labels) == ["hat"] * 10 + ["none"] * 10) >= 0.9
    assert "fitted on these photos" in cli("evaluate", "attribute", name, "set").out

    assert cli("attributes", "remove", name).status == 0
    assert cli("attributes", "remove", name).refused("No attribute")
    assert name not in cli("attributes", "list").out


def test_too_little_to_learn_from_is_refused(cli):
    save(Path("set/hat/1.png"), orl(1))
    assert cli("teach", "hat", "--from", "set").refused("two labels")
    save(Path("set/none/1.png"), orl(2))
    assert cli("teach", "hat", "--from", "set").refused("at least 6")
    assert cli("teach", "hat").refused("--labels")
    assert cli("teach", "a,b", "--from", "set").refused("cannot name")


def test_teaching_from_a_clip_for_each_label(cli, tmp_path):
    bare = scene((COLLINS, 320, 240, 120))
    hat = cv2.rectangle(bare.copy(), (230, 100), (410, 185), (20, 20, 160), -1)
    (tmp_path / "clips/none").mkdir(parents=True)
    for path, picture in (("hat.avi", hat), ("none/1.avi", bare)):
        write_clip(tmp_path / "clips" / path, [np.roll(picture, step, axis=1) for step in range(14)], fps=10)
    assert cli("teach", "hat", "--from", tmp_path / "clips").status == 0
    assert [result.faces[0].attributes["hat"].label for result in livefaces.identify([hat, bare])] == ["hat", "none"]


def test_guided_teaching_waits_until_the_user_is_ready_for_each_label():
    teaching, frames = (
        GuidedTeaching(["a", "b"], "Press space."),
        iter(as_frames([scene((COLLINS, 320, 240, 120))] * 200, 5)),
    )
    for label in "ab":
        assert {teaching.consider(next(frames)).instruction for _ in range(40)} == {
            f'Get ready to show "{label}". Press space.'
        }
        teaching.ready()
        while teaching.consider(next(frames)).progress < 1:
            pass
    assert len(teaching.samples().labels) == 90


@pytest.mark.parametrize("name", SHIPPED)
def test_every_shipped_attribute_has_real_subspaces(name):
    assert np.linalg.norm(shipped_attribute(name).subspaces.bases, axis=2).sum(axis=1).min() > 3.9
