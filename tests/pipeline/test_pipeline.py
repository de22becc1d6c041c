"""Names and attributes on real faces in made-up scenes."""

import cv2
import numpy as np
import pytest
from faces import CARPHONE, COLLINS, HOPPER, as_frames, face_of, scene, two_people

import livefaces
from livefaces import Frame, LivefacesError, Settings
from livefaces.pipeline import evidence
from livefaces.vision.makeup import made_up


def played(pictures, settings=None, fps=30):
    pipeline = livefaces.load_pipeline(settings)
    return [pipeline.process(frame) for frame in as_frames(pictures, fps)]


def names(result):
    return [face.name for face in sorted(result.faces, key=lambda face: face.box[0])]


def test_the_enrolled_person_is_named_steadily_and_the_stranger_never(collins):
    results = played(two_people())
    assert {face.status for face in results[0].faces} == {"checking"}
    assert all(names(result) == ["Collins", None] for result in results[5:])
    assert sorted(face.status for face in results[-1].faces) == ["known", "unknown"]


def test_with_nobody_enrolled_all_are_unknown_and_attributes_show():
    left, right = sorted(played(two_people(3))[-1].faces, key=lambda face: face.box)
    assert (left.status, left.score, right.status) == ("unknown", None, "unknown")
    assert list(left.attributes) == ["expression", "glasses", "makeup", "gender", "pose"]
    assert [face.attributes["glasses"].label for face in (left, right)] == ["no", "yes"]
    assert left.attributes["expression"].label == "happy"


def test_drawn_makeup_does_not_hide_a_person(collins):
    painted = made_up(face_of(COLLINS), np.random.default_rng(11)).image_bgr
    assert names(livefaces.load_pipeline().identify(painted)) == ["Collins"]


@pytest.mark.parametrize("stay", [3, 20], ids=["just after a check", "later"])
def test_a_name_does_not_pass_to_someone_who_takes_the_same_place(collins, stay):
    first, second = scene((COLLINS, 320, 240, 120)), scene((HOPPER, 320, 240, 120))
    results = played([first] * stay + [second] * 20 + [first] * 20)
    assert names(results[stay - 1]) == names(results[-1]) == ["Collins"]
    assert not any(face.name for result in results[stay : stay + 20] for face in result.faces)


def test_nor_when_one_fades_into_the_other(collins):
    first, second = scene((COLLINS, 320, 240, 120)), scene((HOPPER, 320, 240, 120))
    results = played(cv2.addWeighted(first, 1 - mix, second, mix, 0) for mix in np.linspace(-0.5, 1.2, 50).clip(0, 1))
    assert names(results[14]) == ["Collins"]
    assert not any(face.name for result in results[42:] for face in result.faces)


@pytest.mark.parametrize("order", [1, -1], ids=["stranger in front", "stranger behind"])
def test_nor_when_two_people_cross(collins, order):
    walk = [[(COLLINS, 120 + 8 * i, 240, 100), (HOPPER, 520 - 8 * i, 240, 100)][::order] for i in range(50)]
    results = played(scene(*placed) for placed in walk)
    for i, result in enumerate(results):
        for x, _, width, _ in (face.box for face in result.faces if face.name):
            assert abs(x + width / 2 - (120 + 8 * i)) < 30
            assert order == -1 or abs(i - 25) > 2  # she is wholly hidden then
    assert names(results[-1]) == [None, "Collins"]


def test_a_short_cross_fade_does_not_carry_the_name_past_its_end(collins):
    first, second = scene((COLLINS, 320, 240, 120)), scene((HOPPER, 320, 240, 120))
    fade = [cv2.addWeighted(first, 1 - mix, second, mix, 0) for mix in (0.2, 0.4, 0.6, 0.8)]
    results = played([first] * 10 + fade + [second] * 10)
    assert names(results[9]) == ["Collins"] and not any(face.name for result in results[14:] for face in result.faces)


def test_a_doubted_name_is_withheld_until_it_has_been_checked(collins, monkeypatch):
    pipeline, frames = livefaces.load_pipeline(), iter(as_frames([scene((COLLINS, 320, 240, 120))] * 12, fps=5))
    assert [names(pipeline.process(next(frames))) for _ in range(2)] == [[None], ["Collins"]]
    with monkeypatch.context() as patch:
        patch.setattr(evidence, "is_same_person", lambda *_: False)
        patch.setattr(pipeline, "_check", lambda *_: None)
        analysis = pipeline.analyse(next(frames))
    assert [(face.status, face.name) for face in analysis.result.faces] == [("checking", None)]
    assert analysis.observations[0].match is None and names(pipeline.process(next(frames))) == ["Collins"]


@pytest.mark.parametrize(("fps", "most"), [(30, 4), (100, 1)])
def test_a_frame_keeps_to_its_budget_of_checks_and_no_face_is_starved(collins, monkeypatch, fps, most):
    times_s, add = [], evidence.Evidence.add
    monkeypatch.setattr(evidence.Evidence, "add", lambda *given: times_s.append(given[3]) or add(*given))
    six = scene(*[(HOPPER, 110 + 210 * (k % 3), 120 + 240 * (k // 3), 90) for k in range(6)])
    assert [face.status for face in played([six] * 50, fps=fps)[-1].faces] == ["unknown"] * 6
    assert np.unique(times_s, return_counts=True)[1].max() == most


def test_in_video_one_name_is_on_one_face_but_a_collage_names_every_copy(collins):
    twins = scene((COLLINS, 160, 240, 120), (COLLINS, 480, 240, 70))
    assert sorted(names(played([twins] * 12)[-1]), key=bool) == [None, "Collins"]
    assert names(livefaces.load_pipeline().identify(twins)) == ["Collins", "Collins"]


def test_a_portrait_on_the_wall_yields_its_name_to_the_visitor(collins):
    portrait = (COLLINS, 520, 130, 120)
    results = played([scene(portrait)] * 10 + [scene(portrait, (COLLINS, 90 + 5 * i, 330, 70)) for i in range(30)])
    assert names(results[9]) == ["Collins"] and names(results[-1]) == ["Collins", None]


def test_one_pipeline_refuses_two_sources_in_turn(collins):
    pipeline, picture = livefaces.load_pipeline(), scene((COLLINS, 320, 240, 120))
    first, second = (pipeline.process(Frame(picture, 0, source=source)) for source in "ab")
    assert first.faces[0].track != second.faces[0].track
    with pytest.raises(LivefacesError, match="one video"):
        pipeline.process(Frame(picture, 0.1, source="a"))


def test_a_slow_video_still_names(collins):
    assert names(played(two_people(4), fps=0.5)[-1]) == ["Collins", None]


def test_a_break_or_a_new_size_forgets_names(collins):
    pipeline, picture = livefaces.load_pipeline(), scene((COLLINS, 320, 240, 120))
    frames = [
        *as_frames([picture] * 5),
        Frame(picture, 0.2, afresh=True),
        Frame(picture, 0.23),
        Frame(picture[:400], 0.26),
    ]
    seen = [(face.track, face.name) for frame in frames for face in pipeline.process(frame).faces]
    assert seen[4:] == [(1, "Collins"), (2, None), (2, "Collins"), (3, None)]


def test_working_ahead_changes_no_result(collins):
    pictures = two_people()
    assert [step.result for step in livefaces.load_pipeline().analyse_ahead(as_frames(pictures))] == played(pictures)


def test_a_real_clip_names_the_person_enrolled_from_it():
    """A face of 50 px that talks and grimaces."""
    livefaces.enroll("Passenger", CARPHONE)
    results = list(livefaces.run(CARPHONE))
    assert [result.frame for result in results] == list(range(120))
    assert {face.track for result in results for face in result.faces} == {1}
    assert sum(names(result) == ["Passenger"] for result in results) > 40


def test_the_papers_pixels_work_live(collins):
    last = played(two_people(), Settings("pixels"))[-1]
    assert (last.model, names(last), len(last.faces[0].attributes)) == ("pixels", ["Collins", None], 5)


def test_attributes_can_be_chosen():
    def read(choice):
        return list(
            livefaces.load_pipeline(Settings(attributes=choice))
            .identify(scene((HOPPER, 300, 240, 99)))
            .faces[0]
            .attributes
        )

    assert (read("none"), read("age,glasses"), read(["pose"]), len(read("all"))) == (
        [],
        ["age", "glasses"],
        ["pose"],
        6,
    )
    with pytest.raises(LivefacesError, match="Choose from expression"):
        read("mood")


@pytest.mark.parametrize(
    "picture", [None, np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), np.zeros((0, 9, 3), np.uint8)]
)
def test_a_wrong_array_is_explained(picture):
    with pytest.raises(LivefacesError, match="BGR"):
        livefaces.load_pipeline().process(Frame(picture, 0))
