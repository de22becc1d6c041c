"""Following real faces in made-up scenes."""

import numpy as np
import pytest
from faces import COLLINS, HOPPER, scene

from livefaces.tracking import search
from livefaces.tracking.flow import Keyframe
from livefaces.tracking.tracker import MAX_FACES, Tracker
from livefaces.vision.finder import find_faces


def follow(pictures, fps=30):
    tracker = Tracker()
    return [tracker.update(picture, index / fps) for index, picture in enumerate(pictures)]


def numbers(frames):
    return [[sighting.track for sighting in frame] for frame in frames]


def test_small_faces_keep_their_numbers():
    places = [(80 + 150 * (k % 4), 90 + 150 * (k // 4)) for k in range(11)]
    frames = follow(scene(*[(COLLINS, x + i, y, 40) for x, y in places]) for i in range(20))
    assert numbers(frames)[-1] == list(range(1, 12))
    for first, last in zip(frames[0], frames[-1], strict=False):
        assert last.face.centre_xy - first.face.centre_xy == pytest.approx((19, 0), abs=4)


def test_forty_faces_are_followed_and_more_are_reported_once(caplog):
    hall = scene(*[(HOPPER, 130 + 205 * (k % 9), 120 + 205 * (k // 9), 90) for k in range(45)], size_wh=(1920, 1080))
    assert len(follow([hall] * 20, fps=5)[-1]) == MAX_FACES == 40
    assert caplog.text.count("More than 40 faces") == 1


@pytest.mark.parametrize("fps", [30, 10, 2])
def test_a_fast_face_is_followed_closely_at_any_frame_rate(fps):
    steps = range(0, 20, 1 if fps == 30 else 6)
    frames = follow((scene((HOPPER, 80 + 24 * i, 240, 80)) for i in steps), fps)
    assert numbers(frames) == [[1]] * len(steps)
    assert frames[-1][0].face.centre_xy == pytest.approx((80 + 24 * steps[-1], 240), abs=6)


def test_a_number_comes_back_after_a_short_absence_only():
    there, away = [scene((HOPPER, 300, 240, 100))] * 4, [scene()]
    seen = numbers(follow(there + away * 9 + there + away * 35 + there, fps=10))
    assert [seen[i] for i in (3, 8, 16, -1)] == [[1], [], [1], [2]]


def test_a_cut_to_someone_else_starts_another_track_in_that_frame():
    first, second = scene((COLLINS, 320, 240, 120)), scene((HOPPER, 320, 240, 120))
    assert numbers(follow([first] * 2 + [second] * 2 + [first] * 2)) == [[1], [1], [2], [2], [1], [1]]


def test_two_tracks_that_meet_do_not_double_a_face():
    frames = follow(scene((COLLINS, 130 + 6 * i, 240, 90), (HOPPER, 400, 240, 90)) for i in range(46))
    assert (len(frames[0]), len(frames[-1])) == (2, 1)


@pytest.mark.parametrize(("size_wh", "width"), [((640, 480), 420), ((1920, 1080), 50)])
def test_very_near_and_very_far_newcomers_are_found(size_wh, width):
    frames = follow([scene(size_wh=size_wh)] * 2 + [scene((HOPPER, 320, 240, width), size_wh=size_wh)] * 12, fps=5)
    assert len(frames[-1]) == 1


def test_a_walker_is_measured_five_times_a_second_and_someone_seated_less_often():
    def measured(step):
        frames = follow(scene((HOPPER, 80 + step * i, 240, 80)) for i in range(100))
        return sum(one.is_measured for (one,) in frames[40:])

    assert 9 <= measured(5) <= 12 and 2 <= measured(0) <= 4


def test_an_empty_room_that_does_not_change_is_seldom_searched():
    room, looks = scene(), search.Search(scene())
    assert 8 <= sum(len(looks.views(room, index / 30, [], is_calm=False)) for index in range(150)) <= 14


def test_the_flow_carries_landmarks_through_a_shift_and_a_change_of_light():
    (face,) = find_faces(scene((HOPPER, 300, 240, 100)))
    carried = Keyframe.of(face).carry(face.in_picture(scene((HOPPER, 312, 233, 100)) // 2))
    assert carried.centre_xy - face.centre_xy == pytest.approx((12, -7), abs=1.5)


def test_the_tracker_does_not_read_an_earlier_picture_again():
    """A caller may have reused its buffer by then."""
    tracker, buffer = Tracker(), scene((COLLINS, 320, 240, 120))
    tracker.update(buffer, 0)
    buffer[:] = 0
    assert not tracker.update(scene((COLLINS, 324, 240, 120)), 0.1)[0].is_measured


@pytest.mark.parametrize("size_wh", [(1, 1), (3, 900), (2000, 2), (47, 48)])
def test_odd_sizes_are_survived(size_wh):
    noise = np.random.default_rng(0).integers(0, 256, (*size_wh[::-1], 3), np.uint8)
    assert find_faces(noise) == [] and follow([noise] * 3, fps=2) == [[]] * 3
