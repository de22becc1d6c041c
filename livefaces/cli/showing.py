"""Showing one picture in a window, or saving it."""

from contextlib import closing, suppress
from pathlib import Path

import cv2
import numpy as np

from livefaces.cli.terminal import say
from livefaces.drawing.window import Window, WindowClosed, display_problem
from livefaces.storage.home import default_home, open_private, unused_path
from livefaces.storage.outputs import check_outputs


def show_or_save(picture: np.ndarray, save: Path | None, overwrite: bool, stem: str) -> None:
    """Saves a PNG if asked, or under `stem` if there is no display. Otherwise shows it until a key is pressed."""
    if save is None and (problem := display_problem()):
        say(f"{problem} Saving the picture instead.")
        save = unused_path(stem, ".png")
    if save:
        check_outputs([save], (), default_home(), overwrite)
        with open_private(save, "wb") as file:
            file.write(cv2.imencode(".png", picture)[1].tobytes())
        say(f"Saved {save.absolute()}")
        return
    say("Press any key in the window to close it.")
    with closing(Window()) as window, suppress(WindowClosed):
        window.show(picture)
        while window.key(0.1) is None:
            pass
