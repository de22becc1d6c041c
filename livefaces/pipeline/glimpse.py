"""What visits need to know of each face in a frame."""

from dataclasses import dataclass

import numpy as np

from livefaces.vision.face import Face

FAINT_CLARITY = 0.6
"""Landmarks that have slipped half off a face seldom give more."""


@dataclass(frozen=True, eq=False)
class Glimpse:
    """One segment in one frame. It is a snapshot, so it holds while the pipeline works ahead."""

    segment: object
    """Equal for as long as there is no doubt that it is the same face."""
    track: int
    since_s: float
    """When the segment was first seen."""
    name: str | None
    is_surely_a_stranger: bool
    """It has been judged on several views, and is not even a near miss."""
    looks: np.ndarray
    """The unit mean of the small identity network's features over the segment."""
    clarity: float
    """That of the segment's clearest view."""
    is_live: bool
    is_visitor: bool
    """It is no portrait on the wall: it lives or, unless life is required, it has moved through the picture."""
    fresh_face: Face | None
    """The face, in the frames in which it was just confirmed to be the segment's."""
