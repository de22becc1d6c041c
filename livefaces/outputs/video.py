"""Saving the annotated picture as a video."""

import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import IO, Protocol

import cv2
import numpy as np

from livefaces.errors import Unavailable, UnusableInput
from livefaces.quiet import quieten_opencv
from livefaces.sources.capture import ffmpeg_path
from livefaces.storage.home import open_private

_H264 = "avc1"
_CODECS = {
    ".mp4": (_H264, "mp4v"),
    ".mov": (_H264, "mp4v"),
    ".mkv": (_H264, "mp4v"),
    ".avi": ("MJPG",),
    ".webm": ("VP80",),
}
"""In order of preference: browsers play only the first of each."""
_LONGEST_OUTAGE_S = 1.0
_RESERVE_BYTES, _RESERVE_BYTES_A_FRAME = 1 << 20, 32
"""Room kept for what the encoder still holds, and for the index that ends the file."""


class _Encoder(Protocol):
    def write(self, picture: np.ndarray, /) -> object: ...
    def release(self) -> None: ...


class VideoOutput:
    """With `by_time`, for a live source, pictures are repeated or dropped so that the video keeps the true pace.

    Encoders say nothing when the disk is full, and a file without its index does not play. So room for the ending is
    held in a second, nameless file, and when that cannot keep ahead of the video, the video is ended in good order.
    """

    def __init__(self, path: Path, fps: float, by_time: bool) -> None:
        if path.suffix.lower() not in _CODECS:
            raise UnusableInput(f"The name of a video must end in one of {', '.join(_CODECS)}, unlike {path}.")
        self._path, self._by_time = path, by_time
        self._fps = round(fps, 2)  # MPEG-4 refuses a rate that needs a finer clock
        self._encoder: _Encoder | None = None
        self._reserve: IO[bytes] | None = None
        self._size_wh, self._written_s, self._frames, self._reserved_at = (0, 0), 0.0, 0, -1

    def write(self, picture: np.ndarray, time_s: float) -> None:
        """Adds a picture. Raises, with the video so far whole, if there is no room for more."""
        if self._encoder is None:
            height, width = picture.shape[:2]
            self._size_wh, self._written_s = (max(2, width - width % 2), max(2, height - height % 2)), time_s
            open_private(self._path, "wb").close()  # FFmpeg keeps the mode of a file that is there
            self._keep_room()
            self._encoder = _open_encoder(self._path, self._fps, self._size_wh)
        picture = _fitted(picture, self._size_wh)
        self._written_s = max(self._written_s, time_s - _LONGEST_OUTAGE_S)
        for _ in range(round((time_s - self._written_s) * self._fps) + 1 if self._by_time else 1):
            self._keep_room()
            self._encoder.write(picture)
            self._written_s, self._frames = self._written_s + 1 / self._fps, self._frames + 1

    def close(self) -> None:
        """Ends the file, and raises if it does not play."""
        if self._reserve is not None:
            self._reserve.close()
        encoder, self._encoder, self._reserve = self._encoder, None, None
        if encoder is not None:
            encoder.release()
            if not cv2.VideoCapture(ffmpeg_path(self._path), cv2.CAP_FFMPEG).grab():
                raise Unavailable(f"{self._path} could not be written. Check that the disk has room.")

    def _keep_room(self) -> None:
        if (size := self._path.stat().st_size) == self._reserved_at:
            return
        wanted = _RESERVE_BYTES + self._size_wh[0] * self._size_wh[1] + self._frames * _RESERVE_BYTES_A_FRAME
        try:
            self._reserve = self._reserve or tempfile.TemporaryFile(buffering=0, dir=self._path.parent)  # noqa: SIM115
            # The second part shows that the video may still grow, also where the size of one file is limited.
            self._reserve.seek(0)
            is_held = self._reserve.write(bytes(wanted)) == wanted
            self._reserve.seek(size + wanted)
            has_room = is_held and self._reserve.write(bytes(wanted)) == wanted
            self._reserve.truncate(wanted)
        except OSError:
            has_room = False
        if not has_room:
            self.close()
            raise Unavailable(f"There is no more room for {self._path}. It ends after {self._frames} frames.")
        self._reserved_at = size


def _fitted(picture: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    """The picture at the video's size, with black bars if the source has changed its shape."""
    (height, width), (wanted_width, wanted_height) = picture.shape[:2], size_wh
    if 0 <= width - wanted_width <= 1 and 0 <= height - wanted_height <= 1:
        return np.ascontiguousarray(picture[:wanted_height, :wanted_width])
    scale = min(wanted_width / width, wanted_height / height)
    matrix = [[scale, 0, (wanted_width - scale * width) / 2], [0, scale, (wanted_height - scale * height) / 2]]
    return cv2.warpAffine(picture, np.array(matrix), size_wh)


def _open_encoder(path: Path, fps: float, size_wh: tuple[int, int]) -> _Encoder:
    quieten_opencv()
    for codec in _CODECS[path.suffix.lower()]:
        if codec == _H264 and _has_x264():
            return _FfmpegProgram(path, fps, size_wh)
        writer = cv2.VideoWriter(ffmpeg_path(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), fps, size_wh)
        if writer.isOpened():
            return writer
        open_private(path, "wb").close()  # OpenCV deletes a file that it could not start
    raise Unavailable(f"Cannot write a video to {path}.")


@cache
def _has_x264() -> bool:
    """Whether an `ffmpeg` that writes H.264 is installed. OpenCV's Linux wheel has no such encoder."""
    listing = ["ffmpeg", "-hide_banner", "-encoders"]
    return bool(shutil.which("ffmpeg")) and b"libx264" in subprocess.run(listing, capture_output=True).stdout


class _FfmpegProgram:
    def __init__(self, path: Path, fps: float, size_wh: tuple[int, int]) -> None:
        raw = ["-f", "rawvideo", "-pix_fmt", "bgr24", "-s", "{}x{}".format(*size_wh), "-r", str(fps), "-i", "-"]
        coding = ["-c:v", "libx264", "-preset", "veryfast", "-tune", "zerolatency", "-pix_fmt", "yuv420p"]
        self._path = path
        # In a session of its own, so that Ctrl-C leaves it to us to end the file.
        self._process = subprocess.Popen(
            ["ffmpeg", "-v", "quiet", "-y", *raw, *coding, ffmpeg_path(path)],
            stdin=subprocess.PIPE,
            start_new_session=True,
        )

    def write(self, picture: np.ndarray) -> None:
        assert self._process.stdin is not None
        try:
            self._process.stdin.write(picture.data)
        except OSError:
            raise Unavailable(f"ffmpeg stopped writing {self._path}. Check that the disk has room.") from None

    def release(self) -> None:
        self._process.communicate()
        if self._process.returncode:
            raise Unavailable(f"ffmpeg could not finish {self._path}. Check that the disk has room.")
