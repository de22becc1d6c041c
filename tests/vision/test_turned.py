"""Faces on their side, upside down, or cut by the picture's edge."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from conftest import names_in
from faces import COLLINS, HOPPER, as_frames, scene, two_people, write_clip

import livefaces
from livefaces.vision.confirming import is_ornament
from livefaces.vision.finder import find_faces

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


def test_aspect_restores_a_squeezed_picture(cli, collins, tmp_path):
    clip = write_clip(tmp_path / "half.avi", [cv2.resize(picture, (320, 480)) for picture in two_people(6)])
    last = cli("run", "--source", clip, "--aspect", "4:3", "--jsonl", "-").lines[-1]
    assert "Collins" in names_in(last) and max(face["box"][0] for face in last["faces"]) > 400
    assert cli("run", "--source", clip, "--aspect", "wide", "--no-window").refused("such as 4:3")


@pytest.mark.parametrize("x", [15, 625])
def test_a_face_cut_by_the_edge_is_found_and_never_misnamed(collins, x):
    assert [face.name for face in next(livefaces.identify(scene((HOPPER, x, 240, 130)))).faces] == [None]


def test_a_small_doubtful_face_beside_a_clear_one_is_an_ornament_and_a_clear_one_is_a_bystander():
    small, wearer = find_faces(scene((HOPPER, 200, 260, 45), (COLLINS, 360, 240, 140)))
    doubtful = replace(small, presence=5.0)
    assert is_ornament(doubtful, [wearer]) and not is_ornament(doubtful.shifted(-150, 0), [wearer])
    assert not is_ornament(small, [wearer])


def cartoon():
    """Flat shapes where a real face has its parts."""
    points = find_faces(scene((COLLINS, 320, 240, 160)))[0].landmarks[:, :2].round().astype(np.int32)
    picture = cv2.fillConvexPoly(np.full((480, 640, 3), 235, np.uint8), cv2.convexHull(points), (150, 190, 240))
    for outline, colour in (
        ([33, 159, 133, 145], (255,) * 3),
        ([362, 386, 263, 374], (255,) * 3),
        ([61, 0, 291, 17], (60, 60, 190)),
    ):
        cv2.fillPoly(picture, [points[outline]], colour)
    for line in ([70, 105, 107], [336, 334, 300], [98, 2, 327], [33, 159, 133], [362, 386, 263]):
        cv2.polylines(picture, [points[line]], False, (40, 40, 70), 3)
    for eye in ([159, 145], [386, 374]):
        cv2.circle(picture, points[eye].mean(axis=0).astype(int).tolist(), 6, (60, 30, 20), -1)
    return picture


def test_a_cartoon_is_not_enrolled():
    assert find_faces(cartoon())
    with pytest.raises(livefaces.UnusableInput, match="drawn"):
        livefaces.enroll("Drawing", cartoon())
