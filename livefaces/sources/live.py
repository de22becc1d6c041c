"""Cameras and streams: only the newest frame is handed over, and a lost source is reopened."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np

from livefaces.errors import LivefacesError, Unavailable
from livefaces.sources.frame import Frame

STALLED_S = 1.5
_BREAK_S = 5.0
"""A shorter wait may just be a slow stream, whose names are confirmed rather than forgotten."""
_RETRY_S = 0.5
_FIRST_FRAME_TRIES = 20


def read_bgr(capture: cv2.VideoCapture) -> np.ndarray | None:
    """The next picture as 8-bit BGR, also from a grey or infrared camera."""
    read, image = capture.read()
    if not read or image is None or not image.size:
        return None
    if image.dtype != np.uint8:
        image = cv2.normalize(image, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    if image.ndim == 2 or image.shape[2] == 1:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    return image if image.shape[2] == 3 else cv2.cvtColor(image, cv2.COLOR_BGRA2BGR)


class LiveSource:
    """A thread empties the driver's buffer, so that the picture never lags however slow its reader is.

    The caller opens `capture`, because macOS asks for permission only on the main thread. Without one, the source
    starts in an outage, and is opened when it can be.
    """

    live = True

    def __init__(
        self,
        reopen: Callable[[], cv2.VideoCapture],
        name: str,
        camera: str = "",
        *,
        is_camera: bool,
        capture: cv2.VideoCapture | None,
    ) -> None:
        self.name, self.camera, self.mirrored = name, camera or name, is_camera
        self._reopen, self._is_camera = reopen, is_camera
        self.fps, self.description = 30.0, name
        self.started_at = self._arrived_at = time.perf_counter()
        self._newest: Frame | None = None
        self._cause = "sends no pictures"
        self._arrival, self._closed = threading.Condition(), threading.Event()
        first = np.zeros(0)
        if capture is not None:
            first = self._first_picture(capture)
            self.started_at = self._arrived_at = time.perf_counter()
            self._newest = Frame(first, 0.0, 0, name, self.camera, time.time())
        arguments = capture or cv2.VideoCapture(), first
        self._thread = threading.Thread(target=self._keep_reading, args=arguments, daemon=True)
        self._thread.start()

    def _first_picture(self, capture: cv2.VideoCapture) -> np.ndarray:
        # Some cameras give empty frames while they warm up.
        pictures = (read_bgr(capture) for _ in range(_FIRST_FRAME_TRIES if self._is_camera else 1))
        first = next((picture for picture in pictures if picture is not None), None)
        if first is None:
            capture.release()
            raise Unavailable(f"{self.name} opens but sends no pictures. Check that no other program is using it.")
        fps = capture.get(cv2.CAP_PROP_FPS)
        self.fps = fps if 1 <= fps <= 240 else 30.0
        self.description = f"{self.name}: {describe_mode(capture, first)}"
        return first

    @property
    def trouble(self) -> str | None:
        stalled = time.perf_counter() - self._arrived_at > STALLED_S
        return f"{self.name} {self._cause}. Trying again." if stalled else None

    def poll(self) -> Iterator[Frame | None]:
        """Frames, and None ten times a second while there is none, so that a window stays alive."""
        while not self._closed.is_set():
            with self._arrival:
                self._arrival.wait_for(lambda: self._newest is not None, timeout=0.1)
                frame, self._newest = self._newest, None
            yield frame

    def __iter__(self) -> Iterator[Frame]:
        return filter(None, self.poll())

    def close(self) -> None:
        self._closed.set()
        self._thread.join(timeout=0.5)  # a stalled read ends only at its own time-out

    def _keep_reading(self, capture: cv2.VideoCapture, last: np.ndarray) -> None:
        index, changed_at, reopened = 0, time.perf_counter(), False
        while not self._closed.is_set():
            image, now = read_bgr(capture), time.perf_counter()
            # An unplugged camera may repeat its last frame; a real sensor's noise never repeats.
            repeated = self._is_camera and image is not None and np.array_equal(image[::16], last[::16])
            if image is None or (repeated and now - changed_at > STALLED_S):
                self._cause = "repeats one picture" if repeated else "sends no pictures"
                capture.release()
                if not self._closed.wait(_RETRY_S):
                    with suppress(LivefacesError):
                        capture, reopened = self._reopen(), True
                continue
            index, last, changed_at = index + 1, image, changed_at if repeated else now
            afresh, reopened = reopened or now - self._arrived_at > _BREAK_S, False
            self._hand_over(
                Frame(image, round(now - self.started_at, 6), index, self.name, self.camera, time.time(), afresh)
            )
        capture.release()

    def _hand_over(self, frame: Frame) -> None:
        with self._arrival:
            dropped_a_break = self._newest is not None and self._newest.afresh
            self._newest = replace(frame, afresh=True) if dropped_a_break else frame
            self._arrived_at = time.perf_counter()
            self._arrival.notify()


def describe_mode(capture: cv2.VideoCapture, picture: np.ndarray) -> str:
    """What the device really delivers, which need not be what was asked of it."""
    code = (int(capture.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little")
    codec = f" {code.decode().strip()}" if code.strip().isalnum() else ""
    fps = capture.get(cv2.CAP_PROP_FPS)
    return f"{picture.shape[1]}x{picture.shape[0]}{codec}" + (f", {fps:.3g} fps" if 0 < fps <= 240 else "")
