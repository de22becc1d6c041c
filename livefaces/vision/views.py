"""The squares of a picture that the detector is shown."""

from collections.abc import Iterator

import numpy as np

from livefaces.vision.face import Region

SMALL_PICTURE = 320
FINEST_VIEW = 720
"""A view finds faces down to a sixteenth of its side, so views are split until they are about this small."""
_WIDE_ZOOM = 2.2
_TILE_SHARE = 0.5625  # so that two tiles cover 16:9
_TILE_STEP = 0.85
"""Tiles lie this share of their side apart, so that a face on a seam is whole in one of them."""


def whole_view(image_bgr: np.ndarray, zoom_out: float = 1.0) -> Region:
    """The square that just holds the picture."""
    height, width = image_bgr.shape[:2]
    return Region(((width - 1) / 2, (height - 1) / 2), max(height, width) * zoom_out)


def wide_view(image_bgr: np.ndarray) -> Region:
    """The picture with a margin around it, without which a face that fills it is not found."""
    return whole_view(image_bgr, _WIDE_ZOOM)


def tile_levels(image_bgr: np.ndarray) -> Iterator[list[Region]]:
    """Ever finer sets of views that cover the picture. A face too small for one set is whole in the next."""
    height, width = image_bgr.shape[:2]
    side = float(max(height, width))

    def centres(length: int) -> np.ndarray:
        if length <= side:
            return np.array([length / 2])
        return np.linspace(side / 2, length - side / 2, int(np.ceil((length - side) / (_TILE_STEP * side))) + 1)

    while side > SMALL_PICTURE:
        side *= _TILE_SHARE
        yield [Region((x, y), side) for y in centres(height) for x in centres(width)]
