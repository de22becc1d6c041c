import cv2
import numpy as np
import pytest
import skimage.data
from faces import COLLINS, HOPPER, face_of, head, scene
from hypothesis import given
from hypothesis import strategies as st

from livefaces.sources.photos import read_photo
from livefaces.vision import crops
from livefaces.vision.face import NETWORK_POINTS
from livefaces.vision.finder import find_faces
from livefaces.vision.mediapipe_models import with_irises
from livefaces.vision.virtual import Variety, virtual_samples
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


@pytest.mark.parametrize("side", [48, 128, 2000])
def test_a_tight_crop_is_one_face(side):
    assert len(find_faces(cv2.resize(head(COLLINS, 200)[80:280, 80:280], (side, side)))) == 1


def test_small_faces_in_a_large_photo_have_boxes_in_source_pixels():
    places = [(300, 200), (2000, 1500), (3900, 2900)]
    faces = find_faces(scene(*[(HOPPER, x, y, 60) for x, y in places], size_wh=(4000, 3000)))
    np.testing.assert_allclose([face.centre_xy for face in faces], places, atol=6)
