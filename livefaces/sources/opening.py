"""From what a user names to a source of frames."""

import os
from functools import partial
from pathlib import Path

from livefaces.errors import UnusableInput
from livefaces.sources.addresses import is_url, shown_address, usable_address
from livefaces.sources.camera import DEFAULT_RESOLUTION, open_camera, open_camera_first
from livefaces.sources.correction import NO_CORRECTION, Correction
from livefaces.sources.live import LiveSource
from livefaces.sources.stream import Stream
from livefaces.sources.video import VideoFile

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
    correction: Correction = NO_CORRECTION,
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
        capture = None if wait else open_camera_first(which, resolution_wh)
        reopen = partial(open_camera, which, resolution_wh)
        return LiveSource(reopen, f"camera {which}", name, is_camera=True, capture=capture, correction=correction)
    if not is_url(address := os.fspath(source)):
        return VideoFile.open(Path(source), name, correction)
    usable_address(address)  # a mistake in it is not worth waiting for
    stream, shown = None if wait else Stream(address), shown_address(address)
    if stream and (served := stream.served_file()):
        return VideoFile(served, shown, name, correction)
    return LiveSource(partial(Stream, address), shown, name, is_camera=False, capture=stream, correction=correction)
