"""Choosing a capture, and admitting it."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from conftest import names_in
from faces import COLLINS, HOPPER, face_of, orl, save, scene, two_people, write_clip

import livefaces
from livefaces import Gallery, LivefacesError
from livefaces.vision.finder import find_subject
from livefaces.vision.makeup import made_up
from training.degrading import DEGRADATIONS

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
    pictures = [cv2.GaussianBlur(CLEAR, (0, 0), 4)] * 9
    assert livefaces.enroll("Ada", pictures[0]).warnings
    assert livefaces.enroll("Ada", write_clip(tmp_path / "a.avi", [*pictures, CLEAR, *pictures])).warnings == ()
    with pytest.raises(LivefacesError, match="2 faces") as refusal:
        livefaces.enroll("Bo", clip)
    assert refusal.value.remedy == "face"


def test_captures_add_up_or_are_replaced_and_a_known_face_is_refused_another_name(cli, collins, tmp_path):
    assert "capture 2" in cli("enroll", "Collins", "--from", save(tmp_path / "c.png", CLEAR)).err
    assert cli("enroll", "Twin", "--from", COLLINS).refused('already matches "Collins"')
    assert cli("enroll", "Collins", "--from", HOPPER).refused("does not look like")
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
    for again in ((), (), ("--replace",)):
        outcome = cli("enroll", "--from", folder, *again)
        assert outcome.status == 0
        assert [line.split(":")[0].rsplit("/")[-1] for line in outcome.err.splitlines() if "Skipped" in line] == [
            "Copy.png",
            "Cut.jpg",
            "Wall.png",
        ]
        assert [(person.name, person.captures) for person in Gallery().people()] == [("Ada", 1), ("Bo", 2)]


def test_a_second_copy_of_a_file_is_a_second_capture_and_not_another_person(cli, tmp_path):
    save(tmp_path / "people/Ada.jpg", CLEAR)
    save(tmp_path / "people/Ada (2).jpg", scene((COLLINS, 300, 200, 100)))
    assert cli("enroll", "--from", tmp_path / "people").status == 0
    assert [(person.name, person.captures) for person in Gallery().people()] == [("Ada", 2)]


def complaints(picture):
    try:
        return livefaces.enroll("Ada", picture).warnings
    except LivefacesError as error:
        return [str(error)]


@pytest.mark.parametrize("how", ["pixelated", "overexposed", "blurred and noisy", "mask and sunglasses"])
def test_a_degraded_capture_is_warned_of_or_refused_and_attracts_no_stranger_degraded_alike(how):
    own, stranger = (
        DEGRADATIONS[how](find_subject(scene((photo, 320, 240, 120))), np.random.default_rng(4))
        for photo in (COLLINS, HOPPER)
    )
    assert complaints(own)
    assert not any(face.name for face in next(livefaces.identify(stranger)).faces)


def test_a_clip_enrols_its_main_person_from_several_frames_and_not_a_clearer_passer_by(tmp_path):
    main = [scene((COLLINS, 300 + index, 240, 80)) for index in range(45)]
    livefaces.enroll("Main", write_clip(tmp_path / "a.avi", [*main, *[scene((HOPPER, 345, 240, 150))] * 6], fps=15))
    assert [result.faces[0].name for result in livefaces.identify([COLLINS, HOPPER])] == ["Main", None]
    assert len(next(iter(Gallery().all_captures())).pictures()) > 1


def test_the_people_of_a_clip_are_counted_over_all_of_it(tmp_path):
    alone = [scene((HOPPER, 470, 240, 130))] * 8
    clip = write_clip(tmp_path / "a.avi", [*alone, *two_people(20)])
    livefaces.enroll("Left", clip, face=1)
    livefaces.enroll("Right", clip, face=2)
    assert [result.faces[0].name for result in livefaces.identify([COLLINS, HOPPER])] == ["Left", "Right"]


def test_of_three_enrolments_of_one_face_at_once_one_succeeds():
    def attempt(name):
        try:
            return livefaces.enroll(name, CLEAR).name
        except livefaces.Conflict:
            return None

    with ThreadPoolExecutor(3) as threads:
        assert list(filter(None, threads.map(attempt, "ABC"))) == [person.name for person in Gallery().people()]
    assert len(Gallery().people()) == 1
