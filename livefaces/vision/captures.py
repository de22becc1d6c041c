"""A face as the gallery stores it, and back."""

import io

import cv2
import numpy as np
from PIL import Image

from livefaces.storage.gallery import Capture
from livefaces.vision.crops import portrait
from livefaces.vision.face import MESH_POINTS, Face

CAPTURE_WIDTH = 160
"""The face's width in a stored capture, at most: twice what any crop reads, to leave room for later models."""
_MAX_CAPTURE_SIDE = 1024


def as_capture(name: str, face: Face) -> Capture:
    """The head's pixels as a PNG, with its landmarks."""
    kept = portrait(face, CAPTURE_WIDTH)
    return Capture(name, cv2.imencode(".png", kept.image_bgr)[1].tobytes(), kept.landmarks.astype("<f4").tobytes())


def as_face(capture: Capture) -> Face:
    """The face in a capture. Raises ValueError or OSError for bytes that `as_capture` could not have made."""
    with Image.open(io.BytesIO(capture.png), formats=["PNG"]) as image:
        if max(image.size) > _MAX_CAPTURE_SIDE:
            raise ValueError(f"a capture is larger than {_MAX_CAPTURE_SIDE} px")
        image_bgr = cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)
    face = Face(image_bgr, np.frombuffer(capture.landmarks, "<f4").reshape(MESH_POINTS, 3))
    if not (np.abs(face.landmarks) < 2 * _MAX_CAPTURE_SIDE).all() or min(face.box[2:]) < 8:
        raise ValueError("a capture's landmarks lie outside it")
    return face
