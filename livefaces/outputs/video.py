"""Saving the annotated picture as a video."""

from pathlib import Path

import cv2
import numpy as np

from livefaces.errors import UnusableInput
from livefaces.sources.video import ffmpeg_path
from livefaces.storage.home import open_private

_CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG", ".webm": "VP80"}


class VideoOutput:
    """With `by_time`, for a live source, pictures are repeated or dropped so that the video keeps the true pace."""

    def __init__(self, path: Path, fps: float, by_time: bool) -> None:
        if path.suffix.lower() not in _CODECS:
            raise UnusableInput(f"The name of a video must end in one of {', '.join(_CODECS)}, unlike {path}.")
        self._path, self._fps, self._by_time = path, fps, by_time
        self._writer: cv2.VideoWriter | None = None
        self._size_wh, self._written_s = (0, 0), 0.0

    def write(self, picture: np.ndarray, time_s: float) -> None:
        if self._writer is None:
            open_private(self._path, "wb").close()  # FFmpeg keeps the mode of a file that is there
            self._size_wh, self._written_s = (picture.shape[1], picture.shape[0]), time_s
            codec = cv2.VideoWriter.fourcc(*_CODECS[self._path.suffix.lower()])
            self._writer = cv2.VideoWriter(ffmpeg_path(self._path), cv2.CAP_FFMPEG, codec, self._fps, self._size_wh)
            if not self._writer.isOpened():
                raise UnusableInput(f"Cannot write a video to {self._path}.")
        if picture.shape[1::-1] != self._size_wh:
            picture = cv2.resize(picture, self._size_wh)
        self._written_s = max(self._written_s, time_s - 1)  # an outage shows for a second at most
        for _ in range(round((time_s - self._written_s) * self._fps) + 1 if self._by_time else 1):
            self._writer.write(picture)
            self._written_s += 1 / self._fps

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()
