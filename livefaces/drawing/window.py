"""The window, and knowing beforehand whether one can be opened."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager

import cv2
import numpy as np

TITLE = "livefaces"
ENTER, ESCAPE, BACKSPACE, LEFT, RIGHT = "enter", "escape", "backspace", "left", "right"
# OpenCV passes on each platform's own codes: X11's, then Windows' and macOS's.
_NAMED_KEYS = {
    **dict.fromkeys((10, 13, 0xFF0D, 0xFF8D), ENTER),
    **dict.fromkeys((27, 0xFF1B), ESCAPE),
    **dict.fromkeys((8, 127, 0xFF08), BACKSPACE),
    **dict.fromkeys((0xFF51, 0x250000, 0xF702), LEFT),
    **dict.fromkeys((0xFF53, 0x270000, 0xF703), RIGHT),
}
_LARGEST_WH, _SMALLEST_MAC_WH = (1600, 900), (1280, 800)
_PICTURES_UNTIL_RESIZED, _SMALLEST_HEIGHT = 3, 60
_SHARE_OF_THE_SCREEN = 0.85
"""It leaves room for the title bar and the desktop's own bars."""


class WindowClosed(Exception):
    """The user closed the window, or asked to quit."""


def display_problem() -> str | None:
    """Why no window can be opened, or None. Qt aborts without a display, so another process tries first."""
    if os.environ.get("LIVEFACES_NO_DISPLAY"):
        return "There is no display: LIVEFACES_NO_DISPLAY is set."
    if sys.platform != "linux":
        return None if _trial_opens() else "There is no display: this session has no desktop."
    if not os.environ.get("DISPLAY"):
        wayland = " OpenCV's window needs XWayland." if os.environ.get("WAYLAND_DISPLAY") else ""
        return f"There is no display: DISPLAY is not set.{wayland}"
    os.environ["QT_QPA_PLATFORM"] = "xcb"  # the only one in OpenCV's wheel, whatever a Wayland desktop asks for
    if not _trial_opens():
        return (
            f"No window opens on display {os.environ['DISPLAY']}. Check it, and that libsm6 and libxext6 are installed."
        )
    return None


def _trial_opens() -> bool:
    trial = [sys.executable, "-P", "-c", "import cv2, os; cv2.namedWindow('trial'); os._exit(0)"]
    return subprocess.run(trial, capture_output=True).returncode == 0


def _is_open() -> bool:
    if sys.platform == "darwin":  # Cocoa calls a minimised window invisible too
        return True
    try:
        return cv2.getWindowProperty(TITLE, cv2.WND_PROP_VISIBLE) >= 1
    except cv2.error:  # how Qt answers once its last window has gone
        return False


def _screen_wh() -> tuple[int, int]:
    """The screen's size, which OpenCV does not tell."""
    if sys.platform == "win32":
        return ctypes.windll.user32.GetSystemMetrics(0), ctypes.windll.user32.GetSystemMetrics(1)
    if sys.platform == "darwin":
        return _SMALLEST_MAC_WH
    x11 = ctypes.CDLL("libX11.so.6")  # OpenCV's own window needs it too
    x11.XOpenDisplay.restype = ctypes.c_void_p
    if not (display := ctypes.c_void_p(x11.XOpenDisplay(None))):
        return _LARGEST_WH
    size_wh = x11.XDisplayWidth(display, 0), x11.XDisplayHeight(display, 0)
    x11.XCloseDisplay(display)
    return size_wh


class Window:
    """One window, which opens with its first picture."""

    def __init__(self) -> None:
        self._natural_wh: tuple[int, int] | None = None
        self._scale, self._shown = 1.0, 0
        self._click_xy: tuple[int, int] | None = None

    def room_for(self, natural_wh: tuple[int, int]) -> float:
        """By how much a picture of this size must be scaled to fill the window. A new size resizes the window."""
        if natural_wh != self._natural_wh:
            cv2.namedWindow(TITLE, cv2.WINDOW_NORMAL | cv2.WINDOW_GUI_NORMAL | cv2.WINDOW_KEEPRATIO)
            cv2.setMouseCallback(TITLE, self._note_click)
            room_wh = np.minimum(_LARGEST_WH, _SHARE_OF_THE_SCREEN * np.array(_screen_wh()))
            scale = float(min(max(1.0, self._scale), *(room_wh / natural_wh)))
            cv2.resizeWindow(TITLE, round(natural_wh[0] * scale), round(natural_wh[1] * scale))
            self._natural_wh, self._scale, self._shown = natural_wh, scale, 0
        elif self._shown >= _PICTURES_UNTIL_RESIZED and _is_open():
            _, _, width, height = cv2.getWindowImageRect(TITLE)
            fitting = min(height, width * natural_wh[1] / natural_wh[0])
            # Rounding alone must not change it, or the picture would shrink a pixel at a time.
            if fitting > _SMALLEST_HEIGHT and abs(fitting - self._scale * natural_wh[1]) > 2:
                self._scale = fitting / natural_wh[1]
        return self._scale

    def show(self, picture: np.ndarray, is_fitted: bool = False) -> None:
        """`is_fitted` says that it was drawn at the scale that `room_for` gave."""
        if not is_fitted:
            self.room_for((picture.shape[1], picture.shape[0]))
        self._shown += 1
        cv2.imshow(TITLE, picture)

    def key(self, wait_s: float = 0) -> str | None:
        """A character or one of the named keys, if one is pressed in that time."""
        code = cv2.waitKeyEx(max(1, round(1000 * wait_s)))
        if self._natural_wh is not None and not _is_open():
            raise WindowClosed
        return _NAMED_KEYS.get(code) or (chr(code) if 0 < code < 256 and chr(code).isprintable() else None)

    def click(self) -> tuple[int, int] | None:
        """Where in the picture the user has clicked since this was last asked."""
        click_xy, self._click_xy = self._click_xy, None
        return click_xy

    def _note_click(self, event: int, x: int, y: int, _flags: int, _data: object) -> None:
        if event == cv2.EVENT_LBUTTONDOWN:
            self._click_xy = x, y

    def close(self) -> None:
        if self._natural_wh is not None:
            cv2.destroyAllWindows()
            cv2.waitKey(1)  # the window goes only when events are handled


@contextmanager
def window_if_possible(wanted: bool) -> Iterator[Window | None]:
    """A window, or None if it is not wanted or there is no display."""
    with closing(Window()) as window:
        yield window if wanted and not display_problem() else None
