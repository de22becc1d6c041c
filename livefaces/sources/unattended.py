"""Sources for a server: whatever is down is waited for, and a file plays in real time, again and again."""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from livefaces.sources.addresses import is_url, shown_address, usable_address
from livefaces.sources.capture import Capture, Wrapper, ffmpeg_path, frame_rate, open_with_ffmpeg
from livefaces.sources.correction import Correction
from livefaces.sources.live import LiveSource
from livefaces.sources.stream import Stream
from livefaces.sources.video import VideoFile

_CATCH_UP_S = 0.5


class Paced(Wrapper):
    """A capture of something recorded, which gives its frames at their own rate and starts over at the end."""

    def __init__(self, capture: Capture, reopen: Callable[[], Capture]) -> None:
        super().__init__(capture)
        self._reopen, self._due_at = reopen, time.perf_counter()

    def grab(self) -> bool:
        time.sleep(max(0.0, self._due_at - time.perf_counter()))
        self._due_at = max(self._due_at, time.perf_counter() - _CATCH_UP_S) + 1 / frame_rate(self, slowest=1)
        if self._capture.grab():
            return True
        self._capture.release()
        self._capture = self._reopen()
        return self._capture.grab()


def check_source(source: str) -> None:
    """Refuses what no waiting would put right: a mistake in an address, or a file that is no video."""
    if is_url(source):
        usable_address(source)
    else:
        with closing(VideoFile.open(Path(source))):
            pass


def open_unattended(source: str, name: str, correction: Correction) -> LiveSource:
    """A stream, a still picture's address or a file. It starts in an outage, and is opened in its own thread."""

    def connect() -> Capture:
        if not is_url(source):
            return Paced(open_file(), open_file)
        stream = Stream(source)
        return Paced(stream, lambda: open_with_ffmpeg(usable_address(source))) if stream.served_file() else stream

    def open_file() -> Capture:
        return open_with_ffmpeg(ffmpeg_path(Path(source)))

    shown = shown_address(source) if is_url(source) else source
    return LiveSource(connect, shown, name, is_camera=False, capture=None, correction=correction)
