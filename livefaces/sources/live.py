"""Cameras and streams: only the newest frame is handed over, and a lost source is reopened."""

import atexit
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from weakref import WeakSet

import numpy as np

from livefaces.errors import LivefacesError, Unavailable
from livefaces.sources.capture import Capture, describe_mode, frame_rate, grabbed, retrieved
from livefaces.sources.correction import NO_CORRECTION, Correction
from livefaces.sources.diagnosis import LoginRefused
from livefaces.sources.frame import Frame
from livefaces.supervisor import supervise

STALLED_S = 1.5
WARM_UP_S = 4.0
"""A camera that has just been opened may give nothing, or black, for this long."""
_BREAK_S = 5.0
"""A shorter wait may just be a slow stream, whose names are confirmed rather than forgotten."""
_RETRY_S, _AFTER_A_BAD_FRAME_S, _TICK_S = 0.5, 0.02, 0.1
_DROPS_BEFORE_RESTING, _COVERED_S = 3, 60.0
_AFTER_A_REFUSED_LOGIN_S, _LONGEST_LOGIN_WAIT_S = 125.0, 3600.0
"""Cameras lock an account after about five wrong logins, and each try costs two. The wait doubles."""
_PAUSES_REMEMBERED, _STALLED_PAUSES = 4, 2.5
"""A slow camera has stalled only after this many times its longest recent pause."""
_AGAIN = "Trying again."
_SAMPLED_ROWS = np.s_[::16]


class LiveSource:
    """A thread empties the driver's buffer, so that the picture never lags however slow its reader is.

    The caller opens `capture`, because macOS asks for permission only on the main thread. Without one, the source
    starts in an outage, and is opened when it can be.
    """

    live, may_be_read_ahead = True, False

    def __init__(
        self,
        reopen: Callable[[], Capture],
        name: str,
        camera: str = "",
        *,
        is_camera: bool,
        capture: Capture | None,
        correction: Correction = NO_CORRECTION,
    ) -> None:
        self.name, self.camera, self.mirrored = name, camera or name, is_camera
        self._reopen, self._is_camera, self._correction = reopen, is_camera, correction
        self.fps, self.description = 30.0, name
        self.started_at = self._arrived_at = time.perf_counter()
        self._newest: Frame | None = None
        self._index = self._dropped_in_a_row = 0
        self._is_after_break, self._last_rows = False, np.zeros(0)
        self._cause = f"{name} sends no pictures. {_AGAIN}"
        self._pauses_s = deque[float](maxlen=_PAUSES_REMEMBERED)
        self._arrival, self._closed = threading.Condition(), threading.Event()
        try:
            first = self._warmed_up(capture) if capture else None
        except LivefacesError:
            if capture:
                capture.release()
            raise
        if first is not None:
            self.started_at = self._arrived_at = time.perf_counter()
            self._newest = Frame(correction.apply(first), 0.0, 0, name, self.camera, time.time())
        self._capture = capture
        self._thread = supervise("A camera's reader", self._keep_reading, self._closed)
        _reading.add(self)

    @property
    def trouble(self) -> str | None:
        """What is wrong, while no pictures arrive."""
        patience_s = max(STALLED_S, _STALLED_PAUSES * max(self._pauses_s.copy(), default=0))
        return self._cause if time.perf_counter() - self._arrived_at > patience_s else None

    def poll(self) -> Iterator[Frame | None]:
        """Frames, and None ten times a second while there is none, so that a window stays alive."""
        while not self._closed.is_set():
            with self._arrival:
                self._dropped_in_a_row = 0
                self._arrival.wait_for(lambda: self._newest is not None, timeout=_TICK_S)
                frame, self._newest = self._newest, None
                if frame and self._is_after_break:
                    frame, self._is_after_break = replace(frame, afresh=True), False
            yield frame

    def __iter__(self) -> Iterator[Frame]:
        return filter(None, self.poll())

    def close(self, wait_s: float | None = 0.5) -> None:
        """Stops reading. A stalled read ends only at its own time-out, which is not waited for."""
        self._closed.set()
        self._thread.join(wait_s)

    def _warmed_up(self, capture: Capture) -> np.ndarray:
        """The first real picture of a capture that has just been opened. Raises if there is none."""
        picture, give_up_at = None, time.perf_counter() + WARM_UP_S
        while not self._closed.is_set():
            picture = retrieved(capture) if grabbed(capture) else None
            is_ready = picture is not None and picture[_SAMPLED_ROWS].any()
            if is_ready or not self._is_camera or time.perf_counter() > give_up_at:
                break
            self._closed.wait(_AFTER_A_BAD_FRAME_S)
        if picture is None:
            raise Unavailable(f"{self.name} opens but sends no pictures. Check that no other program is using it.")
        self.fps = frame_rate(capture, slowest=1)
        device = getattr(capture, "device_name", "")
        self.description = f"{self.name}{f' ({device})' if device else ''}: {describe_mode(capture, picture)}"
        return picture

    def _keep_reading(self) -> None:
        capture, self._capture = self._capture, None
        login_wait_s = _AFTER_A_REFUSED_LOGIN_S
        while capture or not self._closed.is_set():
            wait_s, is_repeating_anew = _RETRY_S, False
            try:
                if capture is None:
                    capture, self._is_after_break = self._reopen(), True
                    is_repeating_anew = not self._take(self._warmed_up(capture))
                login_wait_s = _AFTER_A_REFUSED_LOGIN_S
                self._read_until_it_fails(capture, is_repeating_anew)
            except LoginRefused as error:
                wait_s, login_wait_s = login_wait_s, min(2 * login_wait_s, _LONGEST_LOGIN_WAIT_S)
                self._cause = f"{error} The next try is in {wait_s / 60:.0f} minutes, so that it does not lock up."
            except LivefacesError as error:
                self._cause = f"{error} {_AGAIN}"
            finally:
                if capture:
                    capture.release()
            capture = None
            self._pauses_s.clear()
            self._closed.wait(wait_s)

    def _read_until_it_fails(self, capture: Capture, is_repeating_anew: bool) -> None:
        began_at = changed_at = grabbed_at = time.perf_counter()
        while not self._closed.is_set() and time.perf_counter() - grabbed_at <= STALLED_S:
            # If opening it again has not ended a repeated picture, the lens is probably covered.
            is_covered = is_repeating_anew and changed_at == began_at
            if time.perf_counter() - changed_at > (_COVERED_S if is_covered else STALLED_S):
                return
            if is_grabbed := grabbed(capture):
                grabbed_at = time.perf_counter()
            if is_grabbed and self._skips_frame():
                changed_at = time.perf_counter()
            elif is_grabbed and (picture := retrieved(capture)) is not None:
                changed_at = time.perf_counter() if self._take(picture) else changed_at
            elif is_grabbed or self._is_camera:  # one bad frame is no outage, but a stream that has ended is
                self._closed.wait(_AFTER_A_BAD_FRAME_S)
            else:
                return

    def _skips_frame(self) -> bool:
        """Whether the reader is so far behind that this frame is not worth turning into a picture."""
        with self._arrival:
            if self._dropped_in_a_row < _DROPS_BEFORE_RESTING:
                return False
            self._newest = None
            self._count_arrival()
            return True

    def _take(self, picture: np.ndarray) -> bool:
        """Hands a picture over, unless it is the last one again, as from an unplugged camera: noise never repeats."""
        if self._is_camera and np.array_equal(picture[_SAMPLED_ROWS], self._last_rows):
            self._cause = f"{self.name} repeats one picture, as if it is covered or unplugged. {_AGAIN}"
            return False
        self._last_rows, self._cause = picture[_SAMPLED_ROWS].copy(), f"{self.name} sends no pictures. {_AGAIN}"
        self._hand_over(picture)
        return True

    def _hand_over(self, picture: np.ndarray) -> None:
        picture = self._correction.apply(picture)
        with self._arrival:
            if self._newest is not None:
                self._dropped_in_a_row += 1
            self._count_arrival()
            time_s = round(self._arrived_at - self.started_at, 6)
            self._newest = Frame(picture, time_s, self._index, self.name, self.camera, time.time())
            self._arrival.notify()

    def _count_arrival(self) -> None:
        now = time.perf_counter()
        if not self._is_after_break and now - self._arrived_at <= _BREAK_S:
            self._pauses_s.append(now - self._arrived_at)
        self._is_after_break |= now - self._arrived_at > _BREAK_S
        self._index, self._arrived_at = self._index + 1, now


_reading: WeakSet[LiveSource] = WeakSet()


@atexit.register
def _stop_reading() -> None:
    """Waits for every reader. One that came back from OpenCV while Python shuts down would abort the process."""
    for wait_s in (0, None):
        for source in list(_reading):
            source.close(wait_s)
