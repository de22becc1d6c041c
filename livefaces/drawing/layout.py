"""Placing cards and panels inside the picture, off the faces and off each other."""

import math
from collections.abc import Iterator, Sequence

Box = tuple[int, int, int, int]
"""x, y, width, height."""
Size = tuple[int, int]
BELOW, ABOVE, RIGHT, LEFT = SIDES = range(4)


def shared_area(a: Box, b: Box) -> int:
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    return max(width, 0) * max(height, 0)


def covered(box: Box, others: Sequence[Box]) -> int:
    return sum(shared_area(box, other) for other in others)


def inside(x: int, y: int, size_wh: Size, picture_wh: Size) -> Box:
    """The box at this corner, pushed into the picture."""
    return max(0, min(x, picture_wh[0] - size_wh[0])), max(0, min(y, picture_wh[1] - size_wh[1])), *size_wh


def beside(face: Box, size_wh: Size, picture_wh: Size, side: int) -> Box:
    """The place on one side of a face."""
    (x, y, width, height), gap = face, max(3, picture_wh[1] // 100)
    middle = x + (width - size_wh[0]) // 2
    corners = {
        BELOW: (middle, y + height + gap),
        ABOVE: (middle, y - gap - size_wh[1]),
        RIGHT: (x + width + gap, y),
        LEFT: (x - gap - size_wh[0], y),
    }
    return inside(*corners[side], size_wh, picture_wh)


def around(face: Box, size_wh: Size, picture_wh: Size) -> Iterator[Box]:
    """Places near a face and on it, those at its chin first."""
    x, y, width, height = face
    for down in (height, height - size_wh[1], -size_wh[1], 0, height - 2 * size_wh[1], height + size_wh[1]):
        for across in ((width - size_wh[0]) // 2, 0, width - size_wh[0], width, -size_wh[0]):
            yield inside(x + across, y + down, size_wh, picture_wh)


def is_nearest(box: Box, face: Box, others: Sequence[Box]) -> bool:
    """Whether no other face is nearer to a box, by their edges or by their middles."""
    gap, apart = _distances(box, face)
    return all(
        gap <= other_gap and apart <= other_apart for other_gap, other_apart in (_distances(box, one) for one in others)
    )


def _distances(a: Box, b: Box) -> tuple[float, float]:
    across, down = abs(a[0] + a[2] / 2 - b[0] - b[2] / 2), abs(a[1] + a[3] / 2 - b[1] - b[3] / 2)
    return math.hypot(max(0, across - (a[2] + b[2]) / 2), max(0, down - (a[3] + b[3]) / 2)), math.hypot(across, down)
