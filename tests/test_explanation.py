"""The numbers that decided, as data and as pictures."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from faces import COLLINS, HOPPER, scene

import livefaces
from livefaces import Gallery, Settings
from livefaces.attributes.library import SHIPPED, shipped_attribute, taught_path
from livefaces.pipeline.recording import Recording
from livefaces.pipeline.replaying import Playback


@pytest.mark.parametrize("model", ["builtin", "pixels"])
def test_the_explanation_holds_the_results_own_numbers(collins, clip, model):
    livefaces.enroll("Hopper", HOPPER)
    for face in (face for result in livefaces.run(clip, Settings(model)) for face in result.faces if face.score):
        why = face.explanation
        (nearest,) = (neighbour for neighbour in why.neighbours if neighbour.name == face.nearest)
        assert (nearest.score, why.threshold) == (face.score, face.threshold)
        assert nearest.capture == Gallery().captures(face.nearest)[0].id and len(why.neighbours) == 2
        assert why.neighbours[0].error <= why.neighbours[1].error and why.attributes.keys() == face.attributes.keys()


def test_a_smile_is_reconstructed_best_by_happy_and_only_pixels_are_drawn_as_faces():
    reading = next(livefaces.identify(COLLINS, Settings("pixels"))).faces[0].explanation.attributes["expression"]
    assert min(reading.errors, key=reading.errors.get) == "happy"
    assert {picture.shape for picture in reading.reconstructions().values()} == {(32, 32)}
    assert next(livefaces.identify(COLLINS)).faces[0].explanation.attributes["glasses"].reconstructions() is None


def test_verify_saves_both_faces_and_never_over_its_photos(cli):
    outcome = cli("verify", COLLINS, HOPPER, "--save", "why.png", "--json")
    assert outcome.status == 1 and json.loads(outcome.out).keys() == {"same", "score", "threshold", "model"}
    assert [len(result.faces) >= 2 for result in livefaces.identify("why.png")] == [True]
    assert cli("verify", "why.png", HOPPER, "--save", "why.png", "--overwrite").status == 2
    assert (found := livefaces.verify(COLLINS, HOPPER)).explanation.neighbours[0].score == found.score


@pytest.mark.parametrize("name", SHIPPED)
def test_attributes_show_draws_a_row_for_each_label(cli, name):
    assert cli("attributes", "show", name, "--save", "a.png", "--model", "pixels").status == 0
    assert len(cv2.imread("a.png")) == 118 * len(shipped_attribute(name).labels)


def test_a_check_names_the_option_that_helps(cli, collins, clip):
    list(livefaces.run(clip, record="rec"))
    livefaces.enroll("Collins", scene((COLLINS, 320, 240, 120)), replace=True)
    assert "--names-only passes" in (outcome := cli("replay", "rec", "--check")).err and outcome.status == 1
    assert cli("replay", "rec", "--check", "--names-only").status == 0
    livefaces.enroll("Hopper", HOPPER)
    assert "--gallery" in (said := cli("replay", "rec", "--check").err) and "--names-only" not in said


def test_a_recording_with_a_taught_attribute_is_checked_in_an_empty_home(home, clip):
    from dataclasses import replace

    replace(shipped_attribute("glasses"), name="specs").save(taught_path(home, "specs"))
    assert "specs" in list(livefaces.run(clip, record="rec"))[-1].faces[0].attributes
    shutil.rmtree(home)
    assert livefaces.check_replay("rec") == 30


def test_a_replay_steps_back_and_seeks_and_writes_each_frame_once(clip):
    class Sink(list):
        def write(self, analysis):
            self.append(analysis.frame.index)

        def announce(self, event):
            pass

    list(livefaces.run(clip, record="rec"))
    frames = iter(playback := Playback(Recording(Path("rec")), written := Sink()))
    shown = [next(frames).frame.index for _ in range(3)]
    for move in (playback.step_back, lambda: playback.seek(0.49), lambda: playback.seek(-5), lambda: playback.seek(5)):
        move()
        shown.append(next(frames).frame.index)
    assert shown == [0, 1, 2, 1, 16, 0, 29] and not list(frames) and written == np.arange(30).tolist()
