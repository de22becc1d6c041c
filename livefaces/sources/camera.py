"""Finding a camera by number, name or device path, and opening it."""

import logging
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import cv2

from livefaces.errors import Unavailable, UnusableInput
from livefaces.quiet import quieten_opencv
from livefaces.sources.addresses import shown_path
from livefaces.sources.capture import Wrapper, describe_mode, grabbed, retrieved

DEFAULT_RESOLUTION = (640, 480)
"""Every camera holds 30 frames a second at this size, even one that ignores the request for MJPG."""
# Named, so that the numbers of the listing and of the opening belong to one API. On Windows, DirectShow opens
# at once where Media Foundation can take many seconds.
_BACKEND = {"darwin": cv2.CAP_AVFOUNDATION, "win32": cv2.CAP_DSHOW}.get(sys.platform, cv2.CAP_V4L2)
ACCESS_REMEDY = {
    "darwin": "Allow your terminal under System Settings > Privacy & Security > Camera, then run this again.",
    "win32": "Close other programs that use it, and allow desktop apps under Settings > Privacy > Camera.",
}.get(sys.platform, "Plug it in, close other programs that use it, and check that you are in the `video` group.")

ASKS_PERMISSION = sys.platform == "darwin"
"""macOS fails the first opening while its prompt is up."""
_PERMISSION_S, _ASK_EVERY_S = 30.0, 0.5
_COMMON_SIZES = ((640, 480), (1280, 720), (1920, 1080))

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Camera:
    number: int
    name: str


class OpenCamera(Wrapper):
    """A capture that knows its camera's name."""

    def __init__(self, capture: cv2.VideoCapture, device_name: str) -> None:
        super().__init__(capture)
        self.device_name = device_name


def list_cameras() -> list[Camera]:
    """The cameras, numbered as OpenCV opens them. OpenCV 5.0, which older Macs get, cannot list any."""
    quieten_opencv()
    if not hasattr(cv2.videoio_registry, "enumerateDevices"):
        return []
    found = (Camera(info.cam_idx, info.cam_name) for info in cv2.videoio_registry.enumerateDevices(_BACKEND))
    return sorted(found, key=lambda camera: camera.number)


def open_camera(which: str, resolution_wh: tuple[int, int] = DEFAULT_RESOLUTION) -> OpenCamera:
    """Opens a camera. A name is looked up at every opening, as numbers change when a camera is plugged in again."""
    cameras = list_cameras()
    for device in _devices(which, cameras):  # Linux lists a second, picture-less device under each camera's name
        capture = cv2.VideoCapture(device, _BACKEND)
        if capture.isOpened():
            # DirectShow forgets the format when the size changes after it. V4L2 falls back if it is refused.
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, resolution_wh[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, resolution_wh[1])
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            return OpenCamera(capture, next((camera.name for camera in cameras if camera.number == device), ""))
    raise Unavailable(f"Cannot open camera {shown_path(which)}; `livefaces doctor` lists cameras. {ACCESS_REMEDY}")


def open_camera_first(which: str, resolution_wh: tuple[int, int]) -> OpenCamera:
    """Opens a camera for the first time, giving the user a while to answer the system's prompt."""
    give_up_at, has_told = time.perf_counter() + (_PERMISSION_S if ASKS_PERMISSION else 0), False
    while True:
        try:
            return open_camera(which, resolution_wh)
        except Unavailable:
            if time.perf_counter() >= give_up_at:
                raise
        if not has_told:
            logger.warning("Waiting up to %.0f s for the camera. If macOS asks, allow access to it.", _PERMISSION_S)
        has_told = True
        time.sleep(_ASK_EVERY_S)


def camera_modes(camera: Camera) -> list[str]:
    """What the camera delivers when asked for each common size. OpenCV cannot list its modes."""
    modes = []
    for resolution_wh in _COMMON_SIZES:
        capture = open_camera(str(camera.number), resolution_wh)
        if grabbed(capture) and (picture := retrieved(capture)) is not None:
            modes.append(describe_mode(capture, picture))
        capture.release()
    return list(dict.fromkeys(modes))


def _devices(which: str, cameras: list[Camera]) -> list[int | str]:
    if which.isdecimal() and len(which) < 4:
        return [int(which)]
    if which.startswith("/") and Path(which).is_char_device():
        return [which]
    named = [camera for camera in cameras if which.casefold() in camera.name.casefold()]
    if len(names := sorted({camera.name for camera in named})) > 1 and which not in names:
        raise UnusableInput(f'"{which}" could be any of: {", ".join(names)}. Give more of the name.')
    return [camera.number for camera in named if len(names) == 1 or camera.name == which]
