"""Real people at a real door, and the hard walking clips. These run only where the research data is."""

import json
from collections import Counter

import cv2
import pytest
from conftest import needs_program, needs_shared
from faces import SHARED, write_clip

import livefaces
from benchmarks.crowd import Case, mistakes
from livefaces.sources.photos import photos_in, read_photo

pytestmark = needs_shared
DATA = SHARED / "data"
WALKING = DATA / "cases/walking"


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    settings = livefaces.Settings("builtin", home=tmp_path_factory.mktemp("walking"))
    for photo in photos_in(WALKING / "people"):
        livefaces.enroll(photo.stem, photo, settings)
    return settings


def arrivals(clip, settings):
    events = list(livefaces.run(clip, settings).events())
    assert all(event.event != "named" for event in events)
    return [event.name or ("unclear" if event.unclear else "stranger") for event in events if event.event == "arrived"]


@needs_program("ffmpeg")
@pytest.mark.parametrize(
    ("fps", "form", "half"), [(30, "as filmed", 0), (10, "mirrored", 1), (5, "480x360", 0), (2, "as filmed", 1)]
)
def test_the_crowd_is_counted_and_named(sface, tmp_path, fps, form, half):
    found = Counter(kind for kind, _ in mistakes(Case("combined", fps, form, half), DATA / "doorway", tmp_path))
    assert found["missed"] + found["extra_visits"] <= (fps == 2)
    assert found["enrolled_unnamed"] == found["enrolled_first_a_stranger"] == found["wrong_names"] == 0


@pytest.mark.parametrize("clip", ["passing_5fps.mp4", "passing_2fps.mp4"])
def test_eight_people_who_hurry_past_make_eight_visits(settings, clip):
    enrolled = [photo.stem for photo in photos_in(WALKING / "people") if photo.stem != "Ada"]
    assert sorted(arrivals(WALKING / clip, settings)) == [*enrolled, "stranger", "stranger"]


@pytest.mark.parametrize(
    ("clip", "expected"),
    [
        ("passing_at_night.mp4", ["unclear"] * 8),
        ("far_then_near.mp4", ["n0001"]),
        ("reflection.mp4", ["n0001"]),
        ("shaking_camera.mp4", []),
        ("blurred_follower.mp4", ["Ada", "unclear"]),
    ],
)
def test_hard_clips(settings, clip, expected):
    assert arrivals(WALKING / clip, settings) == expected


def test_a_strangers_reflection_is_no_visit_either():
    assert arrivals(WALKING / "reflection.mp4", None) == ["stranger"]


def test_naming_a_visit_names_only_those_that_the_camera_would(cli):
    clip = DATA / "cases/video/signers_in_turn.mp4"
    events = list(livefaces.run(clip, keep_visits=True).events())
    livefaces.Recognizer().name_visit(events[0].visit, "First")
    stored = [visit["name"] for visit in json.loads(cli("visits", "list", "--json").out)]
    assert stored == ["First", None, None, "First", None, None, "First"]


def test_squeezed_faces_are_reported_and_named_with_their_true_aspect(cli, tmp_path):
    first, *others = photos_in(DATA / "nuaa/0001")[:6]
    livefaces.enroll("Ada", first)
    clip = write_clip(tmp_path / "half.avi", [cv2.resize(read_photo(photo), (320, 480)) for photo in others], fps=5)
    assert "look squeezed" in cli("run", "--source", clip, "--no-window").err
    corrected = cli("run", "--source", clip, "--no-window", "--aspect", "4:3").err
    assert "Named: Ada" in corrected and "look squeezed" not in corrected
