"""The views of a face as the gallery stores them, and back."""

import io
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from livefaces.storage.gallery import Capture
from livefaces.vision.crops import portrait
from livefaces.vision.face import MESH_POINTS, Face

CAPTURE_WIDTH = 160
"""The face's width in a stored capture, at most: twice what any crop reads, to leave room for later models."""
MAX_VIEWS = 5
_MAX_CAPTURE_SIDE, _SMALLEST_FACE = 1024, 8


def as_capture(name: str, views: Sequence[Face]) -> Capture:
    """The head in each view as a PNG, with its landmarks."""
    kept = [portrait(face, CAPTURE_WIDTH) for face in views[:MAX_VIEWS]]
    pngs = b"".join(cv2.imencode(".png", face.image_bgr)[1].tobytes() for face in kept)
    return Capture(name, pngs, b"".join(face.landmarks.astype("<f4").tobytes() for face in kept))


def as_views(capture: Capture) -> list[Face]:
    """The face in each view of a capture. Raises ValueError or OSError for bytes that `as_capture` did not make."""
    meshes = np.frombuffer(capture.landmarks, "<f4").reshape(-1, MESH_POINTS, 3)
    if not 1 <= len(meshes) == len(pngs := capture.pictures()) <= MAX_VIEWS:
        raise ValueError("a capture's pictures and landmarks do not belong together")
    return [_face(png, landmarks) for png, landmarks in zip(pngs, meshes, strict=True)]


def _face(png: bytes, landmarks: np.ndarray) -> Face:
    with Image.open(io.BytesIO(png), formats=["PNG"]) as image:
        if max(image.size) > _MAX_CAPTURE_SIDE:
            raise ValueError(f"a capture is larger than {_MAX_CAPTURE_SIDE} px")
        face = Face(cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR), landmarks)
    if not (np.abs(landmarks) < 2 * _MAX_CAPTURE_SIDE).all() or min(face.box[2:]) < _SMALLEST_FACE:
        raise ValueError("a capture's landmarks lie outside it")
    return face
