"""The one value that every source yields."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Frame:
    image_bgr: np.ndarray = field(repr=False)
    time_s: float
    index: int = 0
    """The frame's place in its source. A live source skips the numbers of the frames that it drops."""
    source: str = ""
    afresh: bool = False
    """Nothing from earlier frames holds, as after a camera has been reopened."""
    jpeg: bytes | None = field(default=None, repr=False)
    """The bytes that `image_bgr` was decoded from, when the frame is for or from a recording."""
