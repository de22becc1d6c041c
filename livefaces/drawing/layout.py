"""Placing cards and panels inside the picture, off the faces and off each other."""

from collections.abc import Iterator, Sequence

Box = tuple[int, int, int, int]
"""x, y, width, height."""
Size = tuple[int, int]
BELOW, ABOVE, RIGHT, LEFT = SIDES = range(4)
_STEPS_ACROSS, _STEPS_DOWN = range(-6, 7), range(-12, 13)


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
    """Places ever further from the face's chin, and last the picture's corners."""
    x, y = face[0] + (face[2] - size_wh[0]) // 2, face[1] + face[3]
    steps = [(i * size_wh[0] // 2, j * (size_wh[1] + 2)) for i in _STEPS_ACROSS for j in _STEPS_DOWN]
    for dx, dy in sorted(steps, key=lambda step: step[0] ** 2 + step[1] ** 2):
        yield inside(x + dx, y + dy, size_wh, picture_wh)
    yield from (inside(x, y, size_wh, picture_wh) for y in (picture_wh[1], 0) for x in (0, picture_wh[0]))
