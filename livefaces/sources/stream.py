"""A network camera's address as a capture, whether it sends a stream or one picture at a time."""

import time

import cv2

from livefaces.errors import Unavailable
from livefaces.sources.addresses import shown_address, usable_address
from livefaces.sources.capture import Wrapper, open_with_ffmpeg
from livefaces.sources.certificates import trust_usual_authorities

POLL_EVERY_S = 0.15


class Stream(Wrapper):
    """An HTTP address that ends after one picture gives stills, and is asked again as if it were a video."""

    _capture: cv2.VideoCapture

    def __init__(self, address: str) -> None:
        self._address = usable_address(address)
        scheme = self._address.partition(":")[0].lower()
        self._is_http = scheme in ("http", "https")
        advice = "the address, the password and the network"
        if scheme in ("https", "rtsps", "rtmps"):
            trust_usual_authorities()
            advice += ", and that its certificate is trusted"
        self._connect()
        if not self._capture.isOpened():
            raise Unavailable(f"Cannot open {shown_address(address)} (check {advice}).")

    def served_file(self) -> cv2.VideoCapture | None:
        """The capture, if the address is that of a whole video on a server."""
        return self._capture if self._is_http and self._capture.get(cv2.CAP_PROP_FRAME_COUNT) > 1 else None

    def grab(self) -> bool:
        if not (is_grabbed := self._capture.grab()) and self._is_http and self._grabs == 1:
            self._capture.release()
            time.sleep(max(0, self._connected_at + POLL_EVERY_S - time.perf_counter()))
            self._connect()
            is_grabbed = self._capture.grab()
        if is_grabbed:
            self._grabs += 1
        return is_grabbed

    def _connect(self) -> None:
        self._connected_at, self._grabs = time.perf_counter(), 0
        self._capture = open_with_ffmpeg(self._address)
