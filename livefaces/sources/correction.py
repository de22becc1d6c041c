"""Putting right a camera's picture that is squeezed or turned."""

import re
from dataclasses import dataclass

import cv2
import numpy as np

from livefaces.errors import UnusableInput

_ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
MOST_STRETCH = 4


def parse_aspect(aspect: str) -> float:
    """Width over height, from such as "4:3"."""
    sides = re.fullmatch(r"\s*(\d{1,5}(?:\.\d+)?)\s*[:x/]\s*(\d{1,5}(?:\.\d+)?)\s*", aspect)
    if sides and float(sides[2]) and 1 / MOST_STRETCH <= (ratio := float(sides[1]) / float(sides[2])) <= MOST_STRETCH:
        return ratio
    raise UnusableInput(f"An aspect is a shape such as 4:3 or 16:9, from 1:4 to 4:1, unlike {aspect[:40]!a}.")


@dataclass(frozen=True)
class Correction:
    """What is done to every frame: it is stretched to its true `aspect`, and then turned clockwise by `rotate`."""

    rotate: int = 0
    aspect: str | None = None

    def __post_init__(self) -> None:
        if self.rotate and self.rotate not in _ROTATIONS:
            raise UnusableInput(f"A picture can be rotated by 90, 180 or 270 degrees clockwise, not by {self.rotate}.")
        if self.aspect is not None:
            parse_aspect(self.aspect)

    def apply(self, image: np.ndarray) -> np.ndarray:
        if self.aspect is not None:
            (height, width), ratio = image.shape[:2], parse_aspect(self.aspect)
            # The side that was squeezed grows, so that no detail is lost.
            if (size_wh := (max(width, round(height * ratio)), max(height, round(width / ratio)))) != (width, height):
                image = cv2.resize(image, size_wh)
        return cv2.rotate(image, _ROTATIONS[self.rotate]) if self.rotate else image


NO_CORRECTION = Correction()
