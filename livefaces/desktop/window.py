"""The window, and knowing beforehand whether one can be opened."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager

import cv2
import numpy as np

TITLE = "livefaces"
ENTER, ESCAPE, BACKSPACE, RIGHT = "enter", "escape", "backspace", "right"
# OpenCV passes on each platform's own codes: X11's, then Windows' and macOS's.
_NAMED_KEYS = {
    **dict.fromkeys((10, 13, 0xFF0D, 0xFF8D), ENTER),
    **dict.fromkeys((27, 0xFF1B), ESCAPE),
    **dict.fromkeys((8, 127, 0xFF08), BACKSPACE),
    **dict.fromkeys((0xFF53, 0x270000, 0xF703), RIGHT),
}
_LARGEST_WH = (1600, 900)


class WindowClosed(Exception):
    """The user closed the window, or asked to quit."""


def display_problem() -> str | None:
    """Why no window can be opened, or None. Qt aborts without a display, so on Linux another process tries first."""
    if sys.platform != "linux":
        return None
    if not os.environ.get("DISPLAY"):
        wayland = " OpenCV's window needs XWayland." if os.environ.get("WAYLAND_DISPLAY") else ""
        return f"There is no display: DISPLAY is not set.{wayland}"
    os.environ["QT_QPA_PLATFORM"] = "xcb"  # the only one in OpenCV's wheel, whatever a Wayland desktop asks for
    trial = [sys.executable, "-P", "-c", "import cv2, os; cv2.namedWindow('trial'); os._exit(0)"]
    if subprocess.run(trial, capture_output=True).returncode:
        return (
            f"No window opens on display {os.environ['DISPLAY']}. Check it, and that libsm6 and libxext6 are installed."
        )
    return None


def _is_open() -> bool:
    try:
        return cv2.getWindowProperty(TITLE, cv2.WND_PROP_VISIBLE) >= 1
    except cv2.error:  # how Qt answers once its last window has gone
        return False


class Window:
    def __init__(self) -> None:
        self._shape: tuple[int, ...] | None = None

    def show(self, picture: np.ndarray) -> None:
        if picture.shape != self._shape:
            cv2.namedWindow(TITLE, cv2.WINDOW_NORMAL | cv2.WINDOW_GUI_NORMAL | cv2.WINDOW_KEEPRATIO)
            height, width = picture.shape[:2]
            scale = min(1, _LARGEST_WH[0] / width, _LARGEST_WH[1] / height)
            cv2.resizeWindow(TITLE, round(width * scale), round(height * scale))
            self._shape = picture.shape
        cv2.imshow(TITLE, picture)

    def key(self, wait_s: float = 0) -> str | None:
        """A character or one of the named keys, if one is pressed in that time."""
        code = cv2.waitKeyEx(max(1, round(1000 * wait_s)))
        if self._shape is not None and not _is_open():
            raise WindowClosed
        return _NAMED_KEYS.get(code) or (chr(code) if 0 < code < 256 and chr(code).isprintable() else None)

    def close(self) -> None:
        if self._shape is not None:
            cv2.destroyAllWindows()
            cv2.waitKey(1)  # the window goes only when events are handled


@contextmanager
def window_if_possible(wanted: bool) -> Iterator[Window | None]:
    """A window, or None if it is not wanted or there is no display."""
    with closing(Window()) as window:
        yield window if wanted and not display_problem() else None
