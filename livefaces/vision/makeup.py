"""Makeup drawn on the landmarks, for virtual samples and the demo."""

import cv2
import numpy as np

from livefaces.vision.face import Face

# fmt: off
_OUTLINE = [10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377,
            152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109]
_LIPS = [61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146]
_MOUTH = [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308, 324, 318, 402, 317, 14, 87, 178, 88, 95]
_EYES = [[33, 246, 161, 160, 159, 158, 157, 173, 133, 155, 154, 153, 145, 144, 163, 7],
         [263, 466, 388, 387, 386, 385, 384, 398, 362, 382, 381, 380, 374, 373, 390, 249]]
_LINER = [[130, 247, 161, 160, 159, 158, 157, 173, 133, 155, 154, 153, 145, 144, 110, 25],
          [359, 467, 388, 387, 386, 385, 384, 398, 362, 382, 381, 380, 374, 373, 339, 255]]
_LIDS = [[226, 113, 225, 224, 223, 222, 221, 189, 133, 145, 33],
         [446, 342, 445, 444, 443, 442, 441, 413, 362, 374, 263]]
_BROWS = [[70, 63, 105, 66, 107, 55, 65, 52, 53, 46], [300, 293, 334, 296, 336, 285, 295, 282, 283, 276]]
_CHEEKS = [[117, 101, 205, 187, 123], [346, 330, 425, 411, 352]]
# fmt: on


def made_up(face: Face, rng: np.random.Generator) -> Face:
    """Foundation, blush, eye shadow, liner, brows and lipstick, each in a random shade and strength."""
    image = face.image_bgr.astype(np.float32)

    def area(shapes: list[list[int]], holes: list[list[int]], softness: float, grow: float = 0) -> np.ndarray:
        mask = np.zeros(image.shape[:2], np.uint8)
        for outlines, value in ((shapes, 255), (holes, 0)):
            polygons = [(face.landmarks[outline, :2] * 8).round().astype(np.int32) for outline in outlines]
            cv2.fillPoly(mask, polygons, (value,), cv2.LINE_AA, shift=3)
            if grow and value:
                cv2.polylines(mask, polygons, True, (value,), max(1, round(grow * face.width)), cv2.LINE_AA, 3)
        return cv2.GaussianBlur(mask.astype(np.float32) / 255, (0, 0), softness * face.width)[..., None]

    smooth = cv2.GaussianBlur(image, (0, 0), 0.015 * face.width) * rng.uniform(1.0, 1.15)
    image += (smooth - image) * area([_OUTLINE], [*_EYES, *_BROWS, _LIPS], 0.02) * rng.uniform(0.3, 0.8)
    for mask, tint_bgr in (
        (area(_CHEEKS, [], 0.05), np.array([0.85, 0.78, 1.05])),
        (area(_LIDS, _EYES, 0.012), rng.uniform(0.75, 1, 3) * rng.uniform(0.4, 0.8)),
        (area(_LINER, _EYES, 0.004, grow=0.015), np.full(3, 0.2)),
        (area(_BROWS, [], 0.01), np.full(3, 0.6)),
        (area([_LIPS], [_MOUTH], 0.006), np.array([0.55, 0.35, 1.05]) * rng.uniform(0.7, 1.15, 3)),
    ):
        image *= 1 + mask * rng.uniform(0.4, 1) * (tint_bgr - 1)
    return face.in_picture(image.clip(0, 255).astype(np.uint8))
