"""Choosing a capture, and admitting it."""

import cv2
import numpy as np
import pytest
from conftest import names_in
from faces import COLLINS, HOPPER, face_of, orl, save, scene, two_people, write_clip

import livefaces
from livefaces import Gallery, LivefacesError
from livefaces.features.makeup import made_up

CLEAR = scene((COLLINS, 320, 240, 120))


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (scene(), "No face"),
        (scene((COLLINS, 160, 240, 100), (HOPPER, 480, 240, 90)), "2 faces of similar size"),
        (scene((HOPPER, 60, 60, 24), size_wh=(120, 120)), r"\d\d px wide"),
        (CLEAR // 16, r"Too dark: brightness \d+ of 255"),
    ],
)
def test_an_unusable_capture_is_refused_with_its_cause(picture, cause):
    with pytest.raises(LivefacesError, match=cause):
        livefaces.enroll("Ada", picture)
    assert Gallery().people() == []


def test_a_poor_or_made_up_capture_is_taken_with_a_warning():
    assert livefaces.enroll("Ada", scene((HOPPER, 320, 240, 120))).warnings == ()
    assert "Blurred" in livefaces.enroll("Bo", cv2.GaussianBlur(CLEAR, (0, 0), 5.5)).warnings[0]
    painted = made_up(made_up(face_of(COLLINS), rng := np.random.default_rng(0)), rng).image_bgr
    assert "made up" in " ".join(livefaces.enroll("Bo", painted).warnings)


def test_bystanders_are_ignored_and_one_of_two_can_be_picked():
    livefaces.enroll("Collins", scene((HOPPER, 90, 100, 50), (COLLINS, 400, 240, 130)))
    livefaces.enroll("Hopper", two_people(1)[0], face=2)
    assert [face.name for face in livefaces.load_pipeline().identify(two_people(1)[0]).faces] == ["Collins", "Hopper"]
    with pytest.raises(LivefacesError, match="no face 3"):
        livefaces.enroll("Cy", two_people(1)[0], face=3)


def test_the_best_frame_of_a_video_is_taken_and_a_video_of_two_is_refused(tmp_path, clip):
    pictures = [cv2.GaussianBlur(CLEAR, (0, 0), 5.5)] * 9
    assert livefaces.enroll("Ada", write_clip(tmp_path / "a.avi", [*pictures, CLEAR, *pictures])).warnings == ()
    with pytest.raises(LivefacesError, match="2 faces") as refusal:
        livefaces.enroll("Bo", clip)
    assert refusal.value.remedy == "face"


def test_captures_add_up_or_are_replaced_and_a_known_face_is_refused_another_name(cli, collins, tmp_path):
    assert "capture 2" in cli("enroll", "Collins", "--from", save(tmp_path / "c.png", CLEAR)).err
    assert cli("enroll", "Twin", "--from", COLLINS).refused('already matches "Collins"')
    assert "does not look like" in cli("enroll", "Collins", "--from", HOPPER).err
    assert cli("enroll", "Collins", "--from", HOPPER, "--replace").status == 0
    assert cli("enroll", "Twin", "--from", HOPPER, "--force").status == 0
    assert [(person.name, person.captures) for person in Gallery().people()] == [("Collins", 1), ("Twin", 1)]
    assert names_in(cli("identify", COLLINS, "--jsonl", "-").lines[0]) == [None]


def test_a_folder_is_enrolled_past_bad_photos_and_stray_files(cli, tmp_path):
    folder = tmp_path / "people"
    for path, picture in {
        "Ada.jpg": CLEAR,
        "Bo/1.png": orl(1),
        "Bo/2.png": orl(1, 3),
        "Copy.png": CLEAR,
        "Wall.png": scene(),
    }.items():
        save(folder / path, picture)
    for stray in (".DS_Store", "._Ada.jpg", "Bo/Thumbs.db", "notes.txt", "Cut.jpg"):
        (folder / stray).write_bytes(b"\xff\xd8\xff")
    for _ in range(2):
        outcome = cli("enroll", "--from", folder, "--replace")
        assert outcome.status == 0
        assert [line.split(":")[0].rsplit("/")[-1] for line in outcome.err.splitlines() if "Skipped" in line] == [
            "Copy.png",
            "Cut.jpg",
            "Wall.png",
        ]
        assert [(person.name, person.captures) for person in Gallery().people()] == [("Ada", 1), ("Bo", 2)]
