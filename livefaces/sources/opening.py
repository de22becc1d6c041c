"""From what a user names to a source of frames."""

import os
from functools import partial
from pathlib import Path

import cv2

from livefaces.errors import UnusableInput
from livefaces.sources.addresses import is_url, redact
from livefaces.sources.camera import DEFAULT_RESOLUTION, open_camera
from livefaces.sources.live import LiveSource
from livefaces.sources.video import VideoFile, open_stream

Source = VideoFile | LiveSource
Where = str | os.PathLike[str] | int | None
"""A video file, a stream's address, or a camera's number."""


def open_source(
    source: Where = None,
    camera: int | str | None = None,
    resolution_wh: tuple[int, int] = DEFAULT_RESOLUTION,
    *,
    name: str = "",
    wait: bool = False,
) -> Source:
    """A video file or stream, or else a camera, by default the first. Iterate it for frames, then close it.

    Args:
        name: What its frames give as their camera.
        wait: Whether a camera or stream that is down is waited for, rather than refused.
    """
    if source is not None and camera is not None:
        raise UnusableInput("Give a camera or a source, not both.")
    if source is None or isinstance(source, int):
        which = str(source or camera or 0)
        opening = partial(open_camera, which, resolution_wh)
        return LiveSource(opening, f"camera {which}", name, is_camera=True, capture=None if wait else opening())
    if not is_url(address := os.fspath(source)):
        return VideoFile.open(Path(source), name)
    capture = None if wait else open_stream(address)
    if capture and address.lower().startswith("http") and capture.get(cv2.CAP_PROP_FRAME_COUNT) > 1:  # a served file
        return VideoFile(capture, redact(address), name)
    return LiveSource(partial(open_stream, address), redact(address), name, is_camera=False, capture=capture)
