"""The pictures behind results, held within a memory budget so that a long list of results stays small."""

import threading
import weakref
from collections import deque
from collections.abc import Callable

import numpy as np

from livefaces.errors import NotFound

BUDGET_BYTES = 256 << 20
_FEWEST, _MOST = 2, 1000
Reread = Callable[[], np.ndarray]
"""Reads a picture again from its file."""


class HeldPicture:
    """A picture in memory, or the means to read it again once it has been let go."""

    def __init__(self, image_bgr: np.ndarray, reread: Reread | None = None) -> None:
        self._image_bgr: np.ndarray | None = image_bgr
        self._reread, self.size_bytes = reread, image_bgr.nbytes

    def image_bgr(self) -> np.ndarray:
        if (image_bgr := self._image_bgr) is not None:
            return image_bgr
        if self._reread is None:
            raise NotFound(
                f"This result's picture has been let go: only the latest {BUDGET_BYTES >> 20} MB are held. "
                "Keep `result.image_bgr` itself to have it for longer."
            )
        return self._reread()

    def let_go(self) -> None:
        self._image_bgr = None


class PictureBudget:
    """Lets the older pictures of one series of results go. It keeps no picture alive by itself."""

    def __init__(self) -> None:
        self._held: deque[weakref.ref[HeldPicture]] = deque()
        self._counting = threading.Lock()

    def count(self, picture: HeldPicture) -> HeldPicture:
        """Adds the newest picture, and returns it."""
        room = min(max(BUDGET_BYTES // picture.size_bytes, _FEWEST), _MOST)
        with self._counting:
            self._held.append(weakref.ref(picture))
            while len(self._held) > room:
                if oldest := self._held.popleft()():
                    oldest.let_go()
        return picture
