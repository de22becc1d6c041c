"""The aligned crops that the papers and the networks work on."""

import cv2
import numpy as np

from livefaces.vision.face import NETWORK_POINTS, Face, once_per_face
from livefaces.vision.mediapipe_models import with_irises
from livefaces.vision.warp import quarter_turn, resizing, similarity, warp

SFACE_POINTS = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)
PACK_MARGIN = 8
CCA_SIDE = 64
FASS_EYES, CCA_EYES = np.array([[0.3, 0.4], [0.7, 0.4]]), np.array([[0.26, 0.28], [0.74, 0.28]])
"""Where the irises are fixed in the papers' crops, as shares of the side."""

FASS_MASK = cv2.ellipse(np.zeros((32, 32), np.uint8), ((15.5, 14.0), (32.0, 40.0), 0.0), (1,), -1).astype(bool)


@once_per_face
def network_crop(face: Face) -> np.ndarray:
    """64x64 BGR, for the project's own networks."""
    return warp(face.image_bgr, face.alignment, 64, border=cv2.BORDER_REPLICATE)


def pack_crop(face: Face) -> np.ndarray:
    """80x80 BGR: the network crop with a margin, as training packs hold it."""
    return warp(
        face.image_bgr, similarity(face.five_points, NETWORK_POINTS + PACK_MARGIN), 80, border=cv2.BORDER_REPLICATE
    )


def head_crop(face: Face) -> np.ndarray:
    """64x64 BGR that takes in hair, hats and collars."""
    points = (NETWORK_POINTS - 32) * 0.42 + (32, 36)
    return warp(face.image_bgr, similarity(face.five_points, points), 64, border=cv2.BORDER_REPLICATE)


@once_per_face
def sface_crop(face: Face) -> np.ndarray:
    """112x112 BGR, as most face networks take it. Outside the picture it is black: they take a smear for a likeness."""
    return warp(face.image_bgr, similarity(face.five_points, SFACE_POINTS), 112, border=cv2.BORDER_CONSTANT)


def _eyes_fixed(face: Face, eyes: np.ndarray, size: int) -> np.ndarray:
    irises = with_irises(face).irises
    assert irises is not None
    crop = warp(face.image_bgr, similarity(irises, eyes * size - 0.5), size, border=cv2.BORDER_REPLICATE)
    return cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY)


def _masked_and_equalised(grey: np.ndarray) -> np.ndarray:
    crop = np.zeros((32, 32), np.uint8)
    crop[FASS_MASK] = cv2.equalizeHist(grey[FASS_MASK]).ravel()
    return crop


def fass_crop(face: Face) -> np.ndarray:
    """32x32 grey with the irises fixed, masked and equalised (Shan et al., section 4.1)."""
    return _masked_and_equalised(_eyes_fixed(face, FASS_EYES, 32))


def fass_attribute_crop(face: Face) -> np.ndarray:
    """The same, but fixed by five points. Across people, irises alone leave the mouth adrift, and move with gaze."""
    inner = cv2.cvtColor(network_crop(face)[3:61, 3:61], cv2.COLOR_BGR2GRAY)
    return _masked_and_equalised(cv2.resize(inner, (32, 32), interpolation=cv2.INTER_AREA))


def cca_crop(face: Face) -> np.ndarray:
    """64x64 grey with the irises fixed (Hu et al., section 3.1), equalised."""
    return cv2.equalizeHist(_eyes_fixed(face, CCA_EYES, CCA_SIDE))


def portrait(face: Face, max_width: float) -> Face:
    """The face upright in a picture of its own: real pixels only, and shrunk if wider than `max_width`."""
    reach = 0.7 * face.region.side
    limit = face.image_bgr.shape[1::-1]
    start = np.clip(face.centre_xy - reach, 0, np.subtract(limit, 1)).astype(int)
    end = np.clip(face.centre_xy + reach, start + 1, limit).astype(int)
    size = np.ceil((end - start) * min(1.0, max_width / face.width)).astype(int)
    part = face.image_bgr[start[1] : end[1], start[0] : end[0]]
    image = cv2.resize(part, size.tolist(), interpolation=cv2.INTER_AREA)
    cut = face.moved(resizing(size / (end - start), start), image)
    if not face.quarters_turned:
        return cut
    upright, matrix = quarter_turn(image, face.quarters_turned)
    return cut.moved(matrix, upright)
