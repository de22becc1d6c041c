from dataclasses import replace

import cv2
import numpy as np
import pytest
import skimage.data
from faces import COLLINS, HOPPER, face_of, head, scene
from hypothesis import given
from hypothesis import strategies as st

from livefaces.features.virtual import Variety, virtual_samples
from livefaces.sources.photos import read_photo
from livefaces.vision import crops
from livefaces.vision.face import NETWORK_POINTS
from livefaces.vision.finder import find_faces
from livefaces.vision.likeness import slid, thumbnail
from livefaces.vision.mediapipe_models import with_irises
from livefaces.vision.tracker import Tracker
from livefaces.vision.warp import similarity, warp


@given(st.floats(-180, 180), st.floats(0.1, 10), st.floats(-500, 500))
def test_similarity_recovers_a_turn_scale_and_shift(degrees, scale, shift):
    matrix = cv2.getRotationMatrix2D((shift, 3), degrees, scale)
    moved = NETWORK_POINTS @ matrix[:, :2].T + matrix[:, 2]
    np.testing.assert_allclose(similarity(NETWORK_POINTS, moved), matrix, atol=1e-6)


@given(st.floats(0.05, 1.5), st.floats(-60, 60))
def test_warp_keeps_positions_and_averages_fine_detail(scale, degrees):
    y, x = np.mgrid[:900, :900]
    image = (200 * np.exp(-((x - 450) ** 2 + (y - 430) ** 2) * (scale / 3) ** 2)).astype(np.float32)
    matrix = cv2.getRotationMatrix2D((450, 430), degrees, scale)
    matrix[:, 2] += (12 - 450, 17 - 430)
    moments = cv2.moments(warp(image, matrix, 32, border=cv2.BORDER_REPLICATE))
    assert (moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]) == pytest.approx((12, 17), abs=0.1)
    if scale < 0.5:
        assert warp(((x + y) % 2 * 255).astype(np.uint8), matrix, 32, border=cv2.BORDER_REPLICATE).std() < 2


def test_outside_the_picture_is_black_for_sface_and_replicated_for_our_networks():
    x, y, width, height = face_of(COLLINS).box
    (cut,) = find_faces(read_photo(COLLINS)[y - 30 : y + height + 30, x + 12 : x + width + 40].copy())
    assert crops.sface_crop(cut)[40:80, :4].max() == 0
    assert crops.network_crop(cut)[20:44, :2].min() > 0


def test_the_papers_crops_are_masked_equalised_and_follow_the_irises():
    face = with_irises(face_of(HOPPER))
    small, large = crops.fass_crop(face), crops.cca_crop(face)
    assert (small.shape, large.shape) == ((32, 32), (64, 64))
    assert not small[~crops.FASS_MASK].any()
    assert np.median(small[crops.FASS_MASK]) == pytest.approx(128, abs=6)
    assert np.abs(face.irises - face.five_points[:2]).max() < 0.05 * face.width
    assert large[16:20, 14:18].mean() < 60 > large[16:20, 45:49].mean()


def test_virtual_samples_differ_but_are_repeatable():
    face, variety = crops.portrait(face_of(COLLINS), 80), Variety(6, makeup=2)
    first, again = ([crops.network_crop(sample) for sample in virtual_samples(face, variety)] for _ in range(2))
    assert len({crop.tobytes() for crop in first}) == 6
    assert np.array_equal(first, again)


@pytest.mark.parametrize("name", ["coffee", "rocket", "brick", "grass", "coins", "moon", "page", "clock", "text"])
def test_no_face_is_found_where_there_is_none(name):
    assert find_faces(cv2.cvtColor(getattr(skimage.data, name)(), cv2.COLOR_RGB2BGR)) == []


@pytest.mark.parametrize("size_wh", [(1, 1), (3, 900), (2000, 2), (47, 48)])
def test_odd_sizes_are_survived(size_wh):
    noise = np.random.default_rng(0).integers(0, 256, (*size_wh[::-1], 3), np.uint8)
    assert find_faces(noise) == Tracker().update(noise, 0) == []


@pytest.mark.parametrize("side", [48, 128, 2000])
def test_a_tight_crop_is_one_face(side):
    assert len(find_faces(cv2.resize(head(COLLINS, 200)[80:280, 80:280], (side, side)))) == 1


def test_small_faces_in_a_large_photo_have_boxes_in_source_pixels():
    places = [(300, 200), (2000, 1500), (3900, 2900)]
    faces = find_faces(scene(*[(HOPPER, x, y, 60) for x, y in places], size_wh=(4000, 3000)))
    np.testing.assert_allclose([face.centre_xy for face in faces], places, atol=6)


def follow(pictures):
    tracker = Tracker()
    return [tracker.update(picture, index / 30) for index, picture in enumerate(pictures)]


def test_ten_faces_of_40_px_keep_their_numbers_and_an_eleventh_waits():
    places = [(80 + 150 * (k % 4), 90 + 150 * (k // 4)) for k in range(11)]
    frames = follow(scene(*[(COLLINS, x + i, y, 40) for x, y in places]) for i in range(20))
    assert [sighting.track for sighting in frames[-1]] == list(range(1, 11))
    for first, last in zip(frames[0], frames[-1], strict=False):
        assert last.face.centre_xy - first.face.centre_xy == pytest.approx((19, 0), abs=4)


def test_a_fast_face_is_followed_closely():
    frames = follow(scene((HOPPER, 80 + 24 * i, 240, 80)) for i in range(20))
    assert [[sighting.track for sighting in frame] for frame in frames] == [[1]] * 20
    assert frames[-1][0].face.centre_xy == pytest.approx((80 + 24 * 19, 240), abs=6)


def test_a_number_comes_back_after_a_short_absence_only():
    there, away = [scene((HOPPER, 300, 240, 100))] * 6, [scene()]
    frames = follow(there + away * 9 + there + away * 45 + there)
    assert [frames[i][0].track for i in (5, 20, -1)] == [1, 1, 2]
    assert not frames[10]


def test_two_tracks_that_meet_do_not_double_a_face():
    frames = follow(scene((COLLINS, 130 + 6 * i, 240, 90), (HOPPER, 400, 240, 90)) for i in range(46))
    assert (len(frames[0]), len(frames[-1])) == (2, 1)


@pytest.mark.parametrize(("size_wh", "width"), [((640, 480), 420), ((1920, 1080), 50)])
def test_very_near_and_very_far_newcomers_are_found(size_wh, width):
    frames = follow([scene(size_wh=size_wh)] * 5 + [scene((HOPPER, 320, 240, width), size_wh=size_wh)] * 40)
    assert len(frames[-1]) == 1


def test_two_tracks_on_one_face_become_one():
    tracker, picture = Tracker(), scene((HOPPER, 300, 240, 100))
    (first,) = tracker.update(picture, 0)
    tracker._sightings.append(replace(first, track=2))
    assert [sighting.track for sighting in tracker.update(picture, 0.03)] == [1]


def test_a_moving_face_is_expected_further_on():
    (last,) = follow(scene((HOPPER, 200 + 10 * i, 240, 100)) for i in range(5))[-1]
    assert last.step_xy == pytest.approx((7, 0), abs=2)


def test_a_small_shift_is_followed_without_the_landmark_model():
    (face,) = find_faces(scene((HOPPER, 300, 240, 100)))
    moved = slid(face.in_picture(scene((HOPPER, 302, 239, 100))), thumbnail(face))
    assert moved.centre_xy - face.centre_xy == pytest.approx((2, -1), abs=0.7)


def test_after_a_gap_the_same_looks_do_not_prove_the_same_face():
    tracker, picture = Tracker(), scene((HOPPER, 300, 240, 100))
    assert [tracker.update(picture, time_s)[0].abrupt for time_s in (0, 0.3, 2)] == [True, False, True]


def test_the_tracker_does_not_read_an_earlier_picture_again():
    """A caller may have reused its buffer by then."""
    tracker, buffer = Tracker(), scene((COLLINS, 320, 240, 120))
    tracker.update(buffer, 0)
    buffer[:] = 0
    assert not tracker.update(scene((COLLINS, 320, 240, 120)), 0.3)[0].abrupt
