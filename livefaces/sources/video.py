"""Video files, and the opening of anything that FFmpeg decodes."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from livefaces.errors import NotFound, Unavailable, UnusableInput
from livefaces.quiet import quieten_opencv
from livefaces.sources.addresses import redact
from livefaces.sources.frame import Frame

MAX_FRAME_PIXELS = 7680 * 4320
_OPEN_MS, _READ_MS = 10_000, 5000
"""Opening waits for a key frame, which some cameras send only every few seconds."""


def ffmpeg_path(path: Path) -> str:
    """The path as FFmpeg takes it: absolute, so that a name such as `tcp:clip.mp4` is not an address."""
    text = str(path.absolute())
    try:
        text.encode()
    except UnicodeEncodeError:  # OpenCV would crash on it
        raise UnusableInput(f"The name of {path} is not valid UTF-8. Rename it.") from None
    return text


def open_with_ffmpeg(address: str) -> cv2.VideoCapture:
    """A capture of a file or an address. OpenCV applies a phone's rotation metadata by itself."""
    quieten_opencv()
    options = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _OPEN_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, _READ_MS]
    # Each further decoding thread would hold back one frame of a stream.
    capture = cv2.VideoCapture(address, cv2.CAP_FFMPEG, [*options, cv2.CAP_PROP_N_THREADS, 1])
    if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_FRAME_PIXELS:
        raise UnusableInput("The video's frames are larger than 8K (7680x4320). Scale it down first.")
    return capture


def open_stream(address: str) -> cv2.VideoCapture:
    capture = open_with_ffmpeg(address)
    if not capture.isOpened():
        raise Unavailable(f"Cannot open {redact(address)} (check the address, the password and the network).")
    return capture


class VideoFile:
    """Every frame, at the time that the file gives it."""

    live = mirrored = False
    trouble = None

    def __init__(self, capture: cv2.VideoCapture, name: str, camera: str = "", path: Path | None = None) -> None:
        self._capture, self.name, self.camera, self._path = capture, name, camera or name, path
        self._decoding = threading.Lock()
        self._first = capture.read()[1]
        if self._first is None:
            raise UnusableInput(f"No picture can be decoded from {name}: it is damaged, or not a video or photo.")
        fps = capture.get(cv2.CAP_PROP_FPS)
        self.fps = fps if 0.01 <= fps <= 240 else 30.0
        self.description = f"{name}: {self._first.shape[1]}x{self._first.shape[0]}, {self.fps:.3g} fps"

    @classmethod
    def open(cls, path: Path, camera: str = "") -> "VideoFile":
        if not path.is_file():
            raise UnusableInput(f"{path} is not a file.") if path.exists() else NotFound(f"{path} does not exist.")
        return cls(open_with_ffmpeg(ffmpeg_path(path)), str(path), camera, path.absolute())

    def __iter__(self) -> Iterator[Frame]:
        image, index, time_s = self._first, 0, 0.0
        opened_at = time.time()
        stamp_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        while image is not None:
            reread = partial(_frame_of, self._path, index) if self._path else None
            yield Frame(image, round(time_s, 6), index, self.name, self.camera, opened_at + time_s, reread=reread)
            with self._decoding:
                image, next_s = self._capture.read()[1], self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            # Joined files start their stamps again, and some frames have none, which reads as zero.
            is_stamped = next_s > stamp_s and (stamp_s > 0 or index == 0)
            time_s += next_s - stamp_s if is_stamped else 1 / self.fps
            index, stamp_s = index + 1, next_s

    def poll(self) -> Iterator[Frame | None]:
        return iter(self)

    def close(self) -> None:
        with self._decoding:  # another thread may be reading ahead
            self._capture.release()


def _frame_of(path: Path, index: int) -> np.ndarray:
    """One frame's picture, decoded from the file's start: seeking is not exact in every format."""
    with closing(VideoFile.open(path)) as video:
        for frame in islice(video, index, None):
            return frame.image_bgr
    raise NotFound(f"{path} no longer has a frame {index}.")
