"""Noticing a picture that a recorder has stored at half its width, in which nobody can be named."""

import logging

import cv2
import numpy as np

from livefaces.vision.conditions import quality
from livefaces.vision.confirming import is_convincing
from livefaces.vision.crops import portrait
from livefaces.vision.face import Face
from livefaces.vision.mediapipe_models import find_landmarks
from livefaces.vision.warp import resizing

_STRETCH, _TRIAL_WIDTH, _SMALLEST_WIDTH = np.array([1.8, 1.0]), 64, 30
_QUALITY_GAIN, _PRESENCE_GAIN = 0.03, 8.0
"""Nine in ten of NUAA's and LFW's faces at half width gain this much, and none does as filmed."""
_MOST_TRIALS = 20

logger = logging.getLogger(__name__)


class SqueezeCheck:
    """Stretches the first few doubtful faces of a source, and warns once if that makes one of them clear."""

    def __init__(self) -> None:
        self._trials_left = _MOST_TRIALS

    def consider(self, face: Face, source: str) -> None:
        if self._trials_left <= 0 or is_convincing(face) or face.width < _SMALLEST_WIDTH:
            return
        self._trials_left -= 1
        if _is_squeezed(face):
            self._trials_left = 0
            advice = "Give a video its true shape, as with --aspect 4:3. A photo must be stretched first."
            logger.warning(
                "Faces look squeezed%s, so they may go unnamed. %s", f" in {source}" if source else "", advice
            )


def _is_squeezed(face: Face) -> bool:
    small = portrait(face, _TRIAL_WIDTH)
    wide = cv2.resize(small.image_bgr, None, fx=_STRETCH[0], fy=_STRETCH[1])
    rough = find_landmarks(wide, small.moved(resizing(_STRETCH, np.zeros(2)), wide).region, face.presence)
    stretched = rough and find_landmarks(wide, rough.region, face.presence + _PRESENCE_GAIN)
    return stretched is not None and quality(stretched) > quality(face) + _QUALITY_GAIN
