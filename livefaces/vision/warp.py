"""Cutting a turned and scaled piece out of a picture."""

import cv2
import numpy as np

_SAMPLING_SUFFICES = 0.7
"""warpAffine samples and does not average, which loses nothing down to this scale."""


def similarity(source_xy: np.ndarray, target_xy: np.ndarray) -> np.ndarray:
    """The (2, 3) turn, scale and shift that maps (n, 2) points onto others with least squared error."""
    source, target = source_xy @ (1, 1j), target_xy @ (1, 1j)  # as complex numbers, it is a line fit
    centred = source - source.mean()
    factor = np.vdot(centred, target) / np.vdot(centred, centred)
    shift = target.mean() - factor * source.mean()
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
    scale = float(np.hypot(matrix[0, 0], matrix[0, 1]))
    if scale < _SAMPLING_SUFFICES:
        image, matrix = _shrunk(image, matrix, size, scale)
    return cv2.warpAffine(image, matrix, (size, size), flags=cv2.INTER_LINEAR, borderMode=border)


def _shrunk(image: np.ndarray, matrix: np.ndarray, size: int, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """The part that the warp will read, halved until sampling it is enough, with the matrix to match."""
    back = cv2.invertAffineTransform(matrix)
    corners = np.array([[0, 0], [size, 0], [0, size], [size, size]]) @ back[:, :2].T + back[:, 2]
    halvings = int(np.ceil(np.log2(_SAMPLING_SUFFICES / scale)))
    step, limit = 2**halvings, np.array(image.shape[1::-1])
    start = np.clip(corners.min(0) - step, 0, np.maximum(limit - step, 0)).astype(int)
    extent = np.clip(corners.max(0) + 2 * step - start, step, limit - start).astype(int) // step * step
    if not extent.all():
        return image, matrix
    part = image[start[1] : start[1] + extent[1], start[0] : start[0] + extent[0]]
    for _ in range(halvings):  # OpenCV averages by exactly two many times faster than by any other factor
        part = cv2.resize(part, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    to_part = resizing(np.full(2, 1 / step), start)
    return part, matrix @ np.vstack([cv2.invertAffineTransform(to_part), (0, 0, 1)])
