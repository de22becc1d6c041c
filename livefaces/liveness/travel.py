"""Whether a face has moved through the picture, as a visitor does and a portrait does not."""

import numpy as np

from livefaces.vision.face import Face
from livefaces.vision.likeness import correlation, thumbnail
from livefaces.vision.tracker import Sighting

_FAR_ENOUGH_WIDTHS, _FAR_ENOUGH_PIXELS = 0.02, 1.5
"""Someone who stands still sways this much within a second or so."""
_CLEARLY_BETTER = 0.08
_LIKE_ITSELF = 0.5
_NO_PICTURE = np.zeros((0, 0, 3), np.uint8)


class Travel:
    """Remembers where a face was first seen, and how it looked there."""

    def __init__(self) -> None:
        self._first: tuple[Face, np.ndarray] | None = None
        self.has_moved = False

    def see(self, sighting: Sighting) -> None:
        if self.has_moved:
            return
        face = sighting.face
        if self._first is None:
            self._first = face.in_picture(_NO_PICTURE), sighting.latest_thumbnail
        first_place, first_look = self._first
        shift = np.linalg.norm(face.five_points - first_place.five_points, axis=1).mean()
        if shift < max(_FAR_ENOUGH_WIDTHS * face.width, _FAR_ENOUGH_PIXELS):
            return
        # Landmarks also slide when something passes in front of a portrait, but then its pixels stay where they were.
        here = correlation(sighting.latest_thumbnail, first_look)
        there = correlation(thumbnail(first_place.in_picture(face.image_bgr)), first_look)
        self.has_moved = here > max(there + _CLEARLY_BETTER, _LIKE_ITSELF)
        if max(here, there) < _LIKE_ITSELF:  # it has changed too much to tell, so start again
            self._first = None
