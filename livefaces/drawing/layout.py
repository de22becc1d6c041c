"""Placing labels inside the picture, beside their faces and off each other."""

from collections.abc import Iterator, Sequence

Box = tuple[int, int, int, int]
"""x, y, width, height."""


def shared_area(a: Box, b: Box) -> int:
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    return max(width, 0) * max(height, 0)


def _inside(x: int, y: int, size_wh: tuple[int, int], picture_wh: tuple[int, int]) -> Box:
    return max(0, min(x, picture_wh[0] - size_wh[0])), max(0, min(y, picture_wh[1] - size_wh[1])), *size_wh


def place_beside(
    face: Box,
    size_wh: tuple[int, int],
    picture_wh: tuple[int, int],
    labels: Sequence[Box],
    faces: Sequence[Box],
    side: int,
) -> tuple[Box, int] | None:
    """A free place below, above, right or left of the face, with its side. `side` goes first, so labels stay put."""
    (x, y, width, height), gap = face, max(3, picture_wh[1] // 100)
    middle = x + (width - size_wh[0]) // 2
    corners = (
        (middle, y + height + gap),
        (middle, y - gap - size_wh[1]),
        (x + width + gap, y),
        (x - gap - size_wh[0], y),
    )
    for tried in (side, *range(len(corners))):
        box = _inside(*corners[tried], size_wh, picture_wh)
        covered = sum(shared_area(box, other) / max(1, other[2] * other[3]) for other in faces)
        if covered < 0.1 and not any(shared_area(box, label) for label in labels):
            return box, tried
    return None


def place_anywhere(
    face: Box, size_wh: tuple[int, int], picture_wh: tuple[int, int], labels: Sequence[Box]
) -> Box | None:
    """The free place nearest to the face's chin, even if it covers a face."""

    def places() -> Iterator[Box]:
        x, y = face[0] + (face[2] - size_wh[0]) // 2, face[1] + face[3]
        steps = [(i * size_wh[0] // 2, j * (size_wh[1] + 2)) for i in range(-4, 5) for j in range(-10, 11)]
        for dx, dy in sorted(steps, key=lambda step: step[0] ** 2 + step[1] ** 2):
            yield _inside(x + dx, y + dy, size_wh, picture_wh)

    return next((box for box in places() if not any(shared_area(box, label) for label in labels)), None)
