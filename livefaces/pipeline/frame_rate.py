"""How many frames a second are being processed."""

import time
from collections import deque

_FRAMES_AVERAGED = 30
_STEADY_FOR_S = 0.5


class FrameRate:
    """`per_second` changes twice a second, so that it can be read. It is None until it is known."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=_FRAMES_AVERAGED)
        self._changed_at = float("-inf")
        self.per_second: float | None = None

    def tick(self) -> None:
        """Counts a frame."""
        self._times.append(now := time.perf_counter())
        if len(self._times) > 2 and now - self._changed_at > _STEADY_FOR_S:
            self.per_second, self._changed_at = (len(self._times) - 1) / (now - self._times[0]), now
