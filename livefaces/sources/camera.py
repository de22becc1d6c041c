"""Finding a camera by number, name or device path, and opening it."""

import sys
from dataclasses import dataclass
from pathlib import Path

import cv2
from cv2_enumerate_cameras import enumerate_cameras

from livefaces.errors import Unavailable, UnusableInput
from livefaces.quiet import quieten_opencv
from livefaces.sources.live import describe_mode, read_bgr

DEFAULT_RESOLUTION = (640, 480)
"""Every camera holds 30 frames a second at this size, even one that ignores the request for MJPG."""
# Named, so that the numbers of the listing and of the opening belong to one API. On Windows, DirectShow opens
# at once where Media Foundation can take many seconds.
_BACKEND = {"darwin": cv2.CAP_AVFOUNDATION, "win32": cv2.CAP_DSHOW}.get(sys.platform, cv2.CAP_V4L2)
ACCESS_REMEDY = {
    "darwin": "Allow your terminal under System Settings > Privacy & Security > Camera, then run this again.",
    "win32": "Close other programs that use it, and allow desktop apps under Settings > Privacy > Camera.",
}.get(sys.platform, "Plug it in, close other programs that use it, and check that you are in the `video` group.")


@dataclass(frozen=True)
class Camera:
    number: int
    name: str
    path: str


def list_cameras() -> list[Camera]:
    found = (Camera(info.index, info.name, info.path or "") for info in enumerate_cameras(_BACKEND))
    return sorted(found, key=lambda camera: camera.number)


def open_camera(which: str, resolution_wh: tuple[int, int] = DEFAULT_RESOLUTION) -> cv2.VideoCapture:
    """Opens a camera. A name is looked up at every opening, as numbers change when a camera is plugged in again."""
    quieten_opencv()
    for device in _devices(which):  # Linux lists a second, picture-less device under each camera's name
        capture = cv2.VideoCapture(device, _BACKEND)
        if capture.isOpened():
            # DirectShow forgets the format when the size changes after it. V4L2 falls back if it is refused.
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, resolution_wh[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, resolution_wh[1])
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            return capture
    raise Unavailable(f"Cannot open camera {which}; `livefaces doctor` lists cameras. {ACCESS_REMEDY}")


def camera_modes(camera: Camera) -> list[str]:
    """What the camera delivers when asked for each common size. OpenCV cannot list its modes."""
    modes = []
    for resolution_wh in ((640, 480), (1280, 720), (1920, 1080)):
        capture = open_camera(str(camera.number), resolution_wh)
        if (picture := read_bgr(capture)) is not None:
            modes.append(describe_mode(capture, picture))
        capture.release()
    return list(dict.fromkeys(modes))


def _devices(which: str) -> list[int | str]:
    if which.isdecimal() and len(which) < 4:
        return [int(which)]
    if which.startswith("/") and Path(which).is_char_device():
        return [which]
    named = [c for c in list_cameras() if which == c.path or which.casefold() in c.name.casefold()]
    if len(names := sorted({camera.name for camera in named})) > 1 and which not in names:
        raise UnusableInput(f'"{which}" could be any of: {", ".join(names)}. Give more of the name.')
    return [camera.number for camera in named if len(names) == 1 or camera.name == which]
