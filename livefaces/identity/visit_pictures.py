"""A visit's faces as the history stores them, and back."""

import cv2
import numpy as np

from livefaces.sources.photos import read_photo
from livefaces.storage.history import StoredPicture
from livefaces.vision.conditions import embedding
from livefaces.vision.face import MESH_POINTS, Face

_JPEG_QUALITY = 92


def as_stored(face: Face) -> StoredPicture:
    jpeg = cv2.imencode(".jpg", face.image_bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
    return StoredPicture(jpeg, face.landmarks.astype("<f4").tobytes(), embedding(face).astype("<f2").tobytes())


def as_face(picture: StoredPicture) -> Face:
    return Face(read_photo(picture.jpeg), np.frombuffer(picture.landmarks, "<f4").reshape(MESH_POINTS, 3))


def as_embedding(stored: bytes) -> np.ndarray:
    return np.frombuffer(stored, "<f2").astype(np.float32)
