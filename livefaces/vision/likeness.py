"""Comparing a face with itself a moment earlier, on thumbnails, for a hundredth of the cost of recognition.

In samples of YMU, NUAA, Pointing'04 and Yale, no two people correlate by more than 0.84 as a whole, or by more
than 0.87 around the eyes. One person in consecutive frames is nearly always above 0.9.
"""

import cv2
import numpy as np

from livefaces.vision.face import Face

_EYES = np.s_[:12]
_SCALE = 0.5625
"""Thumbnail pixels to a pixel of the networks' crop."""
_TO_THE_INNER_FACE = np.array([[0, 0, 12], [0, 0, 17]])
_NOISE_LEVELS, _NOISE_SHARE_OF_CONTRAST = 3.5, 0.14
_SAME_FACE, _SAME_EYES = 0.85, 0.88
"""Correlations of two thumbnails."""


def thumbnail(face: Face) -> np.ndarray:
    """24x24 grey of the inner face."""
    matrix = face.alignment * (2 * _SCALE) - _TO_THE_INNER_FACE
    sampled = cv2.warpAffine(face.image_bgr, matrix, (48, 48), borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(cv2.cvtColor(sampled, cv2.COLOR_BGR2GRAY), (24, 24), interpolation=cv2.INTER_AREA)


def slid(face: Face, before: np.ndarray) -> Face:
    """The landmarks moved to where the thumbnail `before` now lies: one Lucas-Kanade step, good for small moves."""
    slopes = np.array([cv2.Sobel(before, cv2.CV_32F, *order, scale=1 / 8).ravel() for order in ((1, 0), (0, 1))])
    change = cv2.subtract(before, thumbnail(face), dtype=cv2.CV_32F).ravel()
    step = cv2.solve(slopes @ slopes.T, slopes @ change[:, None])[1].ravel()
    return face.shifted(*(cv2.invertAffineTransform(face.alignment)[:, :2] @ step / _SCALE).tolist())


def is_still(now: np.ndarray, before: np.ndarray) -> bool:
    """Whether the difference is no more than noise, also for a face so dim that all its features are faint."""
    return cv2.mean(cv2.absdiff(now, before))[0] < min(
        _NOISE_LEVELS, _NOISE_SHARE_OF_CONTRAST * cv2.meanStdDev(before)[1].item()
    )


def may_be_another(now: np.ndarray, before: np.ndarray) -> bool:
    """Whether this could be someone else. The eyes alone can vouch for a face whose mouth has just been covered."""
    return correlation(now, before) < _SAME_FACE and correlation(now[_EYES], before[_EYES]) < _SAME_EYES


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    """The correlation of their detail only, since all faces share their broad shading."""
    first, second = (cv2.subtract(x, cv2.blur(x, (5, 5)), dtype=cv2.CV_32F) for x in (a, b))
    return float(np.vdot(first, second) / (cv2.norm(first) * cv2.norm(second) + 1e-6))
