"""A network camera's address as a capture, whether it sends a stream or one picture at a time."""

import threading
import time
from typing import Any

import cv2
import numpy as np

from livefaces.errors import UnusableInput
from livefaces.sources.addresses import usable_address
from livefaces.sources.capture import Wrapper, open_with_ffmpeg
from livefaces.sources.certificates import trust_usual_authorities
from livefaces.sources.diagnosis import why_not_open
from livefaces.supervisor import supervise

POLL_EVERY_S = 0.15
_SAMPLED = np.s_[::24, ::24, 1]
_CUT_LEVELS, _CUT_FACTOR = 2.0, 4.0
"""A cut changes the picture by this many grey levels on average, and by this many times its usual change."""
_CHECK_SHAPE_EVERY_S = 10.0
_KEY_FRAME = ord("I")


class Stream(Wrapper):
    """An HTTP address that ends after one picture gives stills, and is asked again as if it were a video.

    OpenCV stretches every frame to the size of the first. A new size comes with a cut at a key frame, so after such a
    cut a second connection looks at the size. If that has changed, this stream ends, and is opened anew.
    """

    _capture: cv2.VideoCapture
    _check: threading.Thread | None = None

    def __init__(self, address: str) -> None:
        self._address = usable_address(address)
        scheme = self._address.partition(":")[0].lower()
        self._is_http = scheme in ("http", "https")
        if scheme in ("https", "rtsps", "rtmps"):
            trust_usual_authorities()
        self._connect()
        if not self._capture.isOpened():
            raise why_not_open(self._address)
        self._sample, self._usual_change = np.zeros(0, np.int16), float("inf")
        self._has_cut, self._has_new_shape, self._checked_at = False, False, float("-inf")

    def served_file(self) -> cv2.VideoCapture | None:
        """The capture, if the address is that of a whole video on a server."""
        return self._capture if self._is_http and self._capture.get(cv2.CAP_PROP_FRAME_COUNT) > 1 else None

    def grab(self) -> bool:
        if self._has_new_shape:
            return False
        if not (is_grabbed := self._capture.grab()) and self._is_http and self._grabs == 1:
            self._capture.release()
            time.sleep(max(0, self._connected_at + POLL_EVERY_S - time.perf_counter()))
            self._connect()
            is_grabbed = self._capture.grab()
        if is_grabbed:
            self._grabs += 1
        return is_grabbed

    def retrieve(self) -> tuple[bool, Any]:
        is_read, image = self._capture.retrieve()
        if is_read and not self._capture.get(cv2.CAP_PROP_FRAME_COUNT) > 1:
            self._watch_for_a_cut(image[_SAMPLED].astype(np.int16))
        return is_read, image

    def release(self) -> None:
        self._capture.release()
        if self._check:  # a thread that came back from OpenCV while Python shuts down would abort the process
            self._check.join()

    def _watch_for_a_cut(self, sample: np.ndarray) -> None:
        if self._grabs > 1 and sample.shape == self._sample.shape:
            change = float(np.abs(sample - self._sample).mean())
            is_key_frame = self._capture.get(cv2.CAP_PROP_FRAME_TYPE) == _KEY_FRAME
            self._has_cut |= is_key_frame and change > _CUT_LEVELS + _CUT_FACTOR * self._usual_change
            self._usual_change = change
        self._sample = sample
        if self._has_cut and time.perf_counter() - self._checked_at > _CHECK_SHAPE_EVERY_S:
            self._has_cut, self._checked_at, size = False, time.perf_counter(), _size(self._capture)
            self._check = supervise("Checking a stream's shape", lambda: self._compare_with_a_new_connection(size))

    def _compare_with_a_new_connection(self, size: tuple[float, float]) -> None:
        try:
            second = open_with_ffmpeg(self._address)
        except UnusableInput:  # it has become too large, which opening it anew reports
            self._has_new_shape = True
        else:
            self._has_new_shape = second.isOpened() and _size(second) != size
            second.release()

    def _connect(self) -> None:
        self._connected_at, self._grabs = time.perf_counter(), 0
        self._capture = open_with_ffmpeg(self._address)


def _size(capture: cv2.VideoCapture) -> tuple[float, float]:
    return capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
