"""A visit's faces as the history stores them, and back."""

import cv2
import numpy as np

from livefaces.sources.photos import read_photo
from livefaces.storage.history import StoredPicture
from livefaces.vision.conditions import EMBEDDING_SIZE, embedding
from livefaces.vision.face import MESH_POINTS, Face

_JPEG_QUALITY, _STORED_TYPE = 92, np.dtype("<f2")


def as_stored(face: Face) -> StoredPicture:
    jpeg = cv2.imencode(".jpg", face.image_bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
    return StoredPicture(jpeg, face.landmarks.astype("<f4").tobytes(), stored_embedding(face))


def as_face(picture: StoredPicture) -> Face:
    return Face(read_photo(picture.jpeg), np.frombuffer(picture.landmarks, "<f4").reshape(MESH_POINTS, 3))


def stored_embedding(face: Face) -> bytes:
    return embedding(face).astype(_STORED_TYPE).tobytes()


def from_stored(stored: bytes) -> np.ndarray | None:
    """A stored embedding, or None if it is not the present network's."""
    is_current = isinstance(stored, bytes) and len(stored) == EMBEDDING_SIZE * _STORED_TYPE.itemsize
    return np.frombuffer(stored, _STORED_TYPE).astype(np.float32) if is_current else None
