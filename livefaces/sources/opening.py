"""From what a user names to a source of frames."""

from pathlib import Path

import cv2

from livefaces.errors import LivefacesError
from livefaces.sources.addresses import is_url, redact
from livefaces.sources.camera import DEFAULT_RESOLUTION, open_camera
from livefaces.sources.live import LiveSource
from livefaces.sources.video import VideoFile, open_with_ffmpeg

Source = VideoFile | LiveSource


def open_source(
    source: str | Path | None = None,
    camera: int | str | None = None,
    resolution_wh: tuple[int, int] = DEFAULT_RESOLUTION,
) -> Source:
    """A video file or stream, or else a camera, by default the first. Iterate it for frames, then close it."""
    if source is not None and camera is not None:
        raise LivefacesError("Give a camera or a source, not both.")
    if source is None:
        which = str(camera or 0)
        capture = open_camera(which, resolution_wh)
        return LiveSource(capture, lambda: open_camera(which, resolution_wh), f"camera {which}", is_camera=True)
    if not is_url(address := str(source)):
        return VideoFile.open(Path(source))
    capture = open_with_ffmpeg(address)
    if not capture.isOpened():
        raise LivefacesError(f"Cannot open {redact(address)} (check the address, the password and the network).")
    if address.lower().startswith("http") and capture.get(cv2.CAP_PROP_FRAME_COUNT) > 1:  # a file on a server
        return VideoFile(capture, redact(address))
    return LiveSource(capture, lambda: open_with_ffmpeg(address), redact(address), is_camera=False)
