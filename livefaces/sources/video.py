"""Video files, and the opening of anything that FFmpeg decodes."""

import threading
from collections.abc import Iterator
from pathlib import Path

import cv2

from livefaces.errors import LivefacesError
from livefaces.sources.frame import Frame

MAX_FRAME_PIXELS = 7680 * 4320
_OPEN_MS, _READ_MS = 10_000, 5000
"""Opening waits for a key frame, which some cameras send only every few seconds."""


def ffmpeg_path(path: Path) -> str:
    """Absolute, so that FFmpeg cannot take a name such as `tcp:clip.mp4` for an address."""
    text = str(path.absolute())
    try:
        text.encode()
    except UnicodeEncodeError:  # OpenCV would crash on it
        raise LivefacesError(f"The name of {path} is not valid UTF-8. Rename it.") from None
    return text


def open_with_ffmpeg(address: str) -> cv2.VideoCapture:
    """OpenCV applies a phone's rotation metadata by itself."""
    options = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _OPEN_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, _READ_MS]
    # Each further decoding thread would hold back one frame of a stream.
    capture = cv2.VideoCapture(address, cv2.CAP_FFMPEG, [*options, cv2.CAP_PROP_N_THREADS, 1])
    if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_FRAME_PIXELS:
        raise LivefacesError("The video's frames are larger than 8K (7680x4320). Scale it down first.")
    return capture


class VideoFile:
    """Every frame, at the time that the file gives it."""

    live = mirrored = False
    trouble = None

    def __init__(self, capture: cv2.VideoCapture, name: str) -> None:
        self._capture, self.name = capture, name
        self._decoding = threading.Lock()
        self._first = capture.read()[1]
        if self._first is None:
            raise LivefacesError(f"No picture can be decoded from {name}: it is damaged, or not a video or photo.")
        fps = capture.get(cv2.CAP_PROP_FPS)
        self.fps = fps if 0.01 <= fps <= 240 else 30.0
        self.description = f"{name}: {self._first.shape[1]}x{self._first.shape[0]}, {self.fps:.3g} fps"

    @classmethod
    def open(cls, path: Path) -> "VideoFile":
        if not path.is_file():
            raise LivefacesError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
        return cls(open_with_ffmpeg(ffmpeg_path(path)), str(path))

    def __iter__(self) -> Iterator[Frame]:
        image, index, time_s = self._first, 0, 0.0
        stamp_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        while image is not None:
            yield Frame(image, round(time_s, 6), index, self.name)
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
