"""Cutting a turned and scaled piece out of a picture."""

import math

import cv2
import numpy as np

_SAMPLING_SUFFICES = 0.7
"""warpAffine samples and does not average, which loses nothing down to this scale."""


def similarity(source_xy: np.ndarray, target_xy: np.ndarray) -> np.ndarray:
    """The (2, 3) turn, scale and shift that maps (n, 2) points onto others with least squared error."""
    # As complex numbers it is a line fit, and for a few points plain Python is several times faster than NumPy.
    source, target = ([complex(x, y) for x, y in points.tolist()] for points in (source_xy, target_xy))
    middle, along, spread = sum(source) / len(source), 0j, 0.0
    for point, goal in zip(source, target, strict=True):
        along += (point - middle).conjugate() * goal
        spread += abs(point - middle) ** 2
    factor = along / (spread or math.nan)
    shift = sum(target) / len(target) - factor * middle
    return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])


def resizing(scale_xy: np.ndarray, origin_xy: np.ndarray) -> np.ndarray:
    """The (2, 3) map of pixel centres when the part of a picture from `origin_xy` on is resized."""
    return np.column_stack([np.diag(scale_xy), (0.5 - origin_xy) * scale_xy - 0.5])


def quarter_turn(image: np.ndarray, quarters: int) -> tuple[np.ndarray, np.ndarray]:
    """The picture turned anticlockwise by whole quarters, and the (2, 3) matrix that maps its points there."""
    turned = np.ascontiguousarray(np.rot90(image, quarters))
    old_centre, new_centre = ((np.array(picture.shape[1::-1]) - 1) / 2 for picture in (image, turned))
    matrix = cv2.getRotationMatrix2D((0, 0), 90 * quarters, 1).round()
    matrix[:, 2] = new_centre - matrix[:, :2] @ old_centre
    return turned, matrix


def warp(image: np.ndarray, matrix: np.ndarray, size: int, *, border: int) -> np.ndarray:
    """A square of `size` pixels, averaged where it shrinks. `border` is OpenCV's, for what lies outside."""
    scale = math.hypot(matrix[0, 0], matrix[0, 1])
    if scale < _SAMPLING_SUFFICES:
        image, matrix = _shrunk(image, matrix, size, scale)
    return cv2.warpAffine(image, matrix, (size, size), flags=cv2.INTER_LINEAR, borderMode=border)


def _shrunk(image: np.ndarray, matrix: np.ndarray, size: int, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """The part that the warp will read, halved until sampling it is enough, with the matrix to match."""
    halvings = math.ceil(math.log2(_SAMPLING_SUFFICES / scale))
    step, spans = 2**halvings, []
    for (across, down, origin), limit in zip(
        cv2.invertAffineTransform(matrix).tolist(), image.shape[1::-1], strict=True
    ):
        middle, reach = origin + (across + down) * size / 2, (abs(across) + abs(down)) * size / 2
        start = int(min(max(middle - reach - step, 0), max(limit - step, 0)))
        spans.append((start, int(min(max(middle + reach + 2 * step - start, step), limit - start)) // step * step))
    (left, width), (top, height) = spans
    if not (width and height):
        return image, matrix
    part = image[top : top + height, left : left + width]
    for _ in range(halvings):  # OpenCV averages by exactly two many times faster than by any other factor
        part = cv2.resize(part, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    half = (step - 1) / 2
    return part, matrix @ np.array([[step, 0, left + half], [0, step, top + half], [0, 0, 1]])
