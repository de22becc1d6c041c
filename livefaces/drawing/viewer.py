"""The window of `run`, `replay` and `demo`: its pace and its keys."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from livefaces.drawing import why
from livefaces.drawing.layout import shared_area
from livefaces.drawing.overlay import Extras, Overlay
from livefaces.drawing.why import WhyPanel
from livefaces.drawing.window import BACKSPACE, ENTER, ESCAPE, LEFT, RIGHT, Window, WindowClosed
from livefaces.results import Analysis, FaceResult
from livefaces.storage.names import MAX_NAME_LENGTH
from livefaces.vision.face import Face
from livefaces.vision.finder import find_faces

_MESSAGE_S, _LONGEST_PACED_S = 4.0, 4.0
Action = tuple[str, Callable[[], None]]
"""What the list of keys says, and what the key does."""


class Viewer:
    """`paced` is for a file, which would otherwise rush by. `stopped` tells of Ctrl-C while the viewer waits."""

    def __init__(self, overlay: Overlay, extras: Extras, paced: bool, stopped: Callable[[], bool]) -> None:
        self._overlay, self._extras, self._paced, self._stopped = overlay, extras, paced, stopped
        self._window = Window()
        self._paused = self._stepping = False
        self._message_until, self._due_at = 0.0, 0.0
        self.analysis: Analysis | None = None
        self._why: WhyPanel | None = None
        self._picture_width = 0
        self.on_frame: Callable[[Analysis], None] | None = None
        """Called with each frame before it is drawn."""
        self.actions: dict[str, Action] = {
            "space": ("pause or go on", self._pause),
            "n": ("next frame, when paused", self.step),
            "a": ("show all attributes, and scores", lambda: self._toggle("details")),
            "l": ("show landmarks", lambda: self._toggle("landmarks")),
            "c": ("show crops", lambda: self._toggle("crops")),
        }

    @property
    def is_paused(self) -> bool:
        return self._paused

    def offer_why(self, panel: WhyPanel) -> None:
        self._why = panel
        self.actions["w"] = "show why, for the largest face or the one clicked", lambda: self._toggle("why")

    def tell(self, message: str, captured: Sequence[np.ndarray] = ()) -> None:
        self._extras.message, self._extras.captured = message, captured
        self._message_until = time.perf_counter() + _MESSAGE_S

    def go_on(self) -> None:
        """Lets the next frame come, also while paused."""
        self._stepping = True

    def show(self, analysis: Analysis) -> None:
        """Shows a frame, and returns when the next frame is due, and not while paused."""
        last, self.analysis = self.analysis, analysis
        self._stepping = False
        if self._paced and last and 0 < analysis.frame.time_s - last.frame.time_s < _LONGEST_PACED_S:
            # A slow frame delays the video; it never makes the following ones rush.
            self._due_at = max(
                self._due_at + min(analysis.frame.time_s - last.frame.time_s, 1), time.perf_counter() - 0.1
            )
            while (wait_s := self._due_at - time.perf_counter()) > 0.002 and not self._paused:
                self._handle(self._window.key(wait_s))
        else:
            self._due_at = time.perf_counter()
        if time.perf_counter() > self._message_until > 0:
            self._extras.message, self._extras.captured, self._message_until = "", (), 0.0
        if self.on_frame:
            self.on_frame(analysis)
        self._draw()
        self._handle(self._window.key())
        while self._paused and not self._stepping and not self._stopped():
            self._draw()
            self._handle(self._window.key(0.1))

    def show_trouble(self, trouble: str) -> None:
        """Shows the last picture, dimmed and without its names, which may no longer be true."""
        if self.analysis:
            extras = Extras(recording=self._extras.recording, message=trouble)
            self._show(self.analysis, self.analysis.frame.image_bgr // 3, (), extras, ())
        if self._window.key() in ("q", ESCAPE):
            raise WindowClosed

    def ask(self, question: str) -> str | None:
        """A line typed into the window, or None after Escape."""
        text = ""
        while not self._stopped():
            self.tell(f"{question} {text}_   (Enter to accept, Esc to cancel)")
            self._draw()
            key = self._window.key(0.25)
            if key in (ENTER, ESCAPE):
                self.tell("")
                return text if key == ENTER else None
            if key == BACKSPACE:
                text = text[:-1]
            elif key and len(key) == 1:
                # OpenCV's Qt window reports every letter in lower case.
                text = (text + (key.upper() if text[-1:] in " -" else key))[:MAX_NAME_LENGTH]
        return None

    def close(self) -> None:
        self._window.close()

    def _draw(self) -> None:
        assert self.analysis is not None
        frame, faces, extras = self.analysis.frame, self.analysis.faces, self._extras
        if not faces and self.analysis.result.faces and (extras.landmarks or extras.crops):
            faces = find_faces(frame.image_bgr)  # a recording does not keep landmarks
        if self._paused:
            extras = replace(extras, status=f"Paused at frame {frame.index} · n steps, space goes on")
        self._show(self.analysis, frame.image_bgr, self.analysis.result.faces, extras, faces)

    def _show(
        self,
        analysis: Analysis,
        image: np.ndarray,
        results: Sequence[FaceResult],
        extras: Extras,
        faces: Sequence[Face],
    ) -> None:
        """Draws at the window's own size, with the panel beside the picture if it is open."""
        panel, (height, width) = self._why if extras.why else None, image.shape[:2]
        enlarged = max(1.0, why.HEIGHT / height) if panel else 1.0  # a small picture would make the panel unreadable
        natural_wh = (
            round(enlarged * (width + (height * why.WIDTH / why.HEIGHT if panel else 0))),
            round(enlarged * height),
        )
        picture = self._overlay.draw(image, results, extras, faces, enlarged * self._window.room_for(natural_wh))
        self._picture_width = picture.shape[1]
        self._window.show(panel.beside(picture, analysis, extras.picked) if panel else picture, is_fitted=True)

    def picked_face(self) -> Face | None:
        """The face that the user has clicked, if it is still in view."""
        assert self.analysis is not None
        in_view = zip(self.analysis.result.faces, self.analysis.faces, strict=False)
        return next((face for result, face in in_view if result.track == self._extras.picked), None)

    def _pick(self, click_xy: tuple[int, int]) -> None:
        assert self.analysis is not None
        boxes = {face.track: self._overlay.shown(face.box, self._picture_width) for face in self.analysis.result.faces}
        self._extras.picked = next((track for track, box in boxes.items() if shared_area(box, (*click_xy, 1, 1))), None)

    def _handle(self, key: str | None) -> None:
        if (click_xy := self._window.click()) and self._why:
            self._pick(click_xy)
        if key is None:
            return
        key = _SYNONYMS.get(key.lower(), key.lower())
        if key == "q":
            raise WindowClosed
        if key == "h":
            listed = [(name, text) for name, (text, _) in self.actions.items()]
            self._extras.keys = () if self._extras.keys else (*listed, ("h", "list the keys"), ("q", "quit"))
        elif key in self.actions:
            self.actions[key][1]()

    def _pause(self) -> None:
        self._paused = not self._paused

    def step(self) -> None:
        self._paused = self._stepping = True

    def _toggle(self, extra: str) -> None:
        setattr(self._extras, extra, not getattr(self._extras, extra))


_SYNONYMS: Mapping[str, str] = {
    " ": "space",
    "p": "space",
    ".": "n",
    RIGHT: "n",
    LEFT: "b",
    ",": "b",
    "?": "h",
    ESCAPE: "q",
}
