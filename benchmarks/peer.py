"""The loop that a user would write with OpenCV alone: YuNet and SFace on every frame, and no attributes."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from livefaces.subspaces.reconstruction import unit_length
from livefaces.vision.crops import SFACE_POINTS
from livefaces.vision.download import SFACE
from livefaces.vision.warp import similarity

OPENCVS_THRESHOLD = 0.363


@contextmanager
def default_threads() -> Iterator[None]:
    """The peer gets OpenCV's own thread pool, which livefaces turns off."""
    cv2.setNumThreads(-1)
    yield
    cv2.setNumThreads(1)


class Peer:
    def __init__(self, models: Path, people: Iterable[np.ndarray]) -> None:
        detector = str(models / "face_detection_yunet_2023mar_int8bq.onnx")
        self._detector = cv2.FaceDetectorYN.create(detector, "", (320, 320), 0.7)
        self._sface = cv2.dnn.readNetFromONNX(str(models / SFACE.file_name))  # FaceRecognizerSF fails on this file
        self._gallery = np.array([vector for picture in people for vector in self.describe(picture)[:1]])

    def named(self, image_bgr: np.ndarray) -> int:
        """How many different people it names."""
        scores = [self._gallery @ vector for vector in self.describe(image_bgr) if len(self._gallery)]
        return len({int(own.argmax()) for own in scores if own.max() > OPENCVS_THRESHOLD})

    def describe(self, image_bgr: np.ndarray) -> list[np.ndarray]:
        """A unit vector for each face, the largest first."""
        self._detector.setInputSize(image_bgr.shape[1::-1])
        found, vectors = self._detector.detect(image_bgr)[1], []
        for face in () if found is None else sorted(found, key=lambda face: -face[2]):
            crop = cv2.warpAffine(image_bgr, similarity(face[4:14].reshape(5, 2), SFACE_POINTS), (112, 112))
            self._sface.setInput(cv2.dnn.blobFromImage(crop, swapRB=True), "data")
            vectors.append(unit_length(self._sface.forward()[0]))
        return vectors
