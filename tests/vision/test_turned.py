"""Faces on their side, upside down, or cut by the picture's edge."""

import numpy as np
import pytest
from conftest import names_in
from faces import COLLINS, HOPPER, as_frames, scene, two_people, write_clip

import livefaces

PAIR = two_people(1)[0]


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_turned_photo_gives_the_upright_result_with_boxes_in_its_own_pixels(collins, quarters):
    turned = np.rot90(PAIR, quarters).copy()
    upright, found = (next(livefaces.identify(picture)).faces for picture in (PAIR, turned))
    (named,) = (face for face in found if face.name)
    assert len(found) == 2 and named.score == pytest.approx(upright[0].score, abs=0.05)
    x, y, width, height = upright[0].box
    marks = np.zeros(PAIR.shape[:2], bool)
    marks[y + height // 2, x + width // 2] = True
    x, y, width, height = named.box
    assert np.rot90(marks, quarters)[y : y + height, x : x + width].any()


@pytest.mark.parametrize("quarters", [1, 2])
def test_someone_enrolled_turned_is_named_upright_and_a_turned_stranger_is_not(quarters):
    own, stranger = (np.rot90(scene((photo, 320, 240, 120)), quarters).copy() for photo in (COLLINS, HOPPER))
    livefaces.enroll("Collins", own)
    assert [[face.name for face in result.faces] for result in livefaces.identify([COLLINS, stranger])] == [
        ["Collins"],
        [None],
    ]


def test_a_camera_that_hangs_upside_down_names_people_and_rotate_turns_its_view(cli, collins, tmp_path):
    pictures = [np.rot90(picture, 2).copy() for picture in two_people()]
    pipeline = livefaces.load_pipeline()
    assert {face.name for face in [pipeline.process(one) for one in as_frames(pictures)][-1].faces} == {"Collins", None}
    clip = write_clip(tmp_path / "a.avi", pictures)
    last = cli("run", "--source", clip, "--rotate", "180", "--jsonl", "-").lines[-1]
    assert "Collins" in names_in(last) and all((face["box"][0] < 320) == bool(face["name"]) for face in last["faces"])
    assert cli("run", "--source", clip, "--rotate", "45", "--no-window").refused("90, 180 or 270")


@pytest.mark.parametrize("x", [15, 625])
def test_a_face_cut_by_the_edge_is_found_and_never_misnamed(collins, x):
    assert [face.name for face in next(livefaces.identify(scene((HOPPER, x, 240, 130)))).faces] == [None]
