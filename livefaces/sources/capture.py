"""Reading pictures from OpenCV's captures, as they really behave."""

import os
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np

from livefaces.errors import UnusableInput
from livefaces.quiet import quieten_opencv
from livefaces.sources.correction import MOST_STRETCH

MAX_FRAME_PIXELS = 7680 * 4320
_OPEN_MS, _READ_MS = 10_000, 5000
"""Opening waits for a key frame, which some cameras send only every few seconds."""


class Capture(Protocol):
    """The part of `cv2.VideoCapture` that sources use."""

    def grab(self) -> bool: ...
    def retrieve(self) -> tuple[bool, Any]: ...
    def get(self, what: int, /) -> float: ...
    def release(self) -> None: ...


class Wrapper:
    """A capture that passes every call on to another. Subclasses change what they must."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture

    def grab(self) -> bool:
        return self._capture.grab()

    def retrieve(self) -> tuple[bool, Any]:
        return self._capture.retrieve()

    def get(self, what: int) -> float:
        return self._capture.get(what)

    def release(self) -> None:
        self._capture.release()


def ffmpeg_path(path: Path) -> str:
    """The path as FFmpeg takes it: absolute, so that a name such as `tcp:clip.mp4` is not an address."""
    text = str(path.absolute())
    try:
        text.encode()
    except UnicodeEncodeError:  # OpenCV would crash on it
        raise UnusableInput(f"The name of {path} is not valid UTF-8. Rename it.") from None
    return text


def open_with_ffmpeg(address: str, *options: int) -> cv2.VideoCapture:
    """A capture of a file or an address. OpenCV applies a phone's rotation metadata by itself."""
    quieten_opencv()
    os.environ.setdefault("OPENCV_FFMPEG_IS_THREAD_SAFE", "1")  # or one slow opening holds up every other
    limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _OPEN_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, _READ_MS]
    # Each further decoding thread would hold back one frame of a stream.
    capture = cv2.VideoCapture(address, cv2.CAP_FFMPEG, [*limits, cv2.CAP_PROP_N_THREADS, 1, *options])
    if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_FRAME_PIXELS:
        raise UnusableInput("The video's frames are larger than 8K (7680x4320). Scale it down first.")
    return capture


def grabbed(capture: Capture) -> bool:
    """Takes the next frame from the device, without turning it into a picture."""
    try:
        return capture.grab()
    except cv2.error:
        return False


def retrieved(capture: Capture) -> np.ndarray | None:
    """The grabbed frame as 8-bit BGR with square pixels, also from a grey or infrared camera, or None.

    `read` would not do: DirectShow's gives a black picture when it fails, and V4L2's raises on an empty buffer.
    """
    try:
        is_read, image = capture.retrieve()
    except cv2.error:
        return None
    if not is_read or image is None or not image.size:
        return None
    if image.dtype != np.uint8:
        image = cv2.normalize(image, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    if image.ndim == 2 or image.shape[2] == 1:
        image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    elif image.shape[2] == 4:
        image = cv2.cvtColor(image, cv2.COLOR_BGRA2BGR)
    return _with_square_pixels(image, capture)


def is_on_its_side(capture: Capture) -> bool:
    """Whether OpenCV turns this video's frames by a quarter, as its metadata asks."""
    return capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90


def _with_square_pixels(image: np.ndarray, capture: Capture) -> np.ndarray:
    """The picture as a player shows it. Recorders and camcorders often store it squeezed."""
    wide, high = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
    if wide <= 0 or high <= 0 or abs(wide / high - 1) < 0.01 or not 1 / MOST_STRETCH <= wide / high <= MOST_STRETCH:
        return image
    across, down = (1.0, wide / high) if is_on_its_side(capture) else (wide / high, 1.0)
    return cv2.resize(image, None, fx=across, fy=down)


def frame_rate(capture: Capture, slowest: float) -> float:
    """The rate that a source claims, or 30 where that is not believable."""
    claimed = capture.get(cv2.CAP_PROP_FPS)
    return claimed if slowest <= claimed <= 240 else 30.0


def describe_mode(capture: Capture, picture: np.ndarray) -> str:
    """What the device really delivers, which need not be what was asked of it."""
    code = (int(capture.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little")
    codec = f" {code.decode().strip()}" if code.strip().isalnum() else ""
    fps = capture.get(cv2.CAP_PROP_FPS)
    return f"{picture.shape[1]}x{picture.shape[0]}{codec}" + (f", {fps:.3g} fps" if 0 < fps <= 240 else "")
