"""What visits need to know of each face in a frame."""

from dataclasses import dataclass

import numpy as np

from livefaces.vision.face import Face


@dataclass(frozen=True, eq=False)
class Observation:
    """One track in one frame."""

    track: int
    box: tuple[int, int, int, int]
    embedding: np.ndarray
    """The track's mean embedding."""
    contrast: float
    """That of the face's pixels, which tells a face from its reflection."""
    name: str | None
    """The name that the face has earned, and that its result shows."""
    match: str | None
    """The name that the views so far pass for. It counts if no more views come."""
    is_stranger: bool
    """The face has been seen well enough to say that it is nobody who is enrolled."""
    is_live: bool
    is_visitor: bool | None
    """Whether it is known to be no portrait. It is None in a track's first frame, when no motion can show."""
    fresh_face: Face | None
    """The face, in a frame in which it was measured."""
