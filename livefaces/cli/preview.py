"""The camera's picture with instructions, for enrolment and teaching."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from livefaces.cli.terminal import say
from livefaces.errors import LivefacesError
from livefaces.outputs.overlay import AMBER, GREEN, Extras, Overlay
from livefaces.outputs.window import ESCAPE, Window, WindowClosed, display_problem
from livefaces.sources.frame import Frame
from livefaces.sources.opening import Source
from livefaces.vision.face import Face

_GIVE_UP_TICKS = 100


class Preview:
    """Without a window, the instructions go to the terminal."""

    def __init__(self, source: Source, window: Window | None, title: str) -> None:
        self._source, self.window, self._title = source, window, title
        self._overlay, self._said, self._said_s = Overlay(source.mirrored), "", -10.0

    def frames(self) -> Iterator[Frame]:
        waited = 0
        for frame in self._source.poll():
            waited = 0 if frame else waited + 1
            if frame:
                yield frame
            elif waited > _GIVE_UP_TICKS:
                raise LivefacesError(f"{self._source.name} has stopped sending pictures.")
            elif self.window:
                self.key()

    def show(self, frame: Frame, face: Face | None, instruction: str, done: float) -> None:
        """`done` fills a bar from 0 to 1."""
        if self.window is None:
            if instruction != self._said and frame.time_s - self._said_s > 1:
                self._said, self._said_s = instruction, frame.time_s
                say(instruction)
            return
        picture = self._overlay.draw(frame.image_bgr, (), Extras(f"{self._title} · q cancels", message=instruction))
        if face:
            self._overlay.draw_progress(picture, face.box, GREEN if done > 0 else AMBER, done)
        self.window.show(picture)

    def key(self) -> str | None:
        key = self.window.key() if self.window else None
        if key in ("q", ESCAPE):
            raise WindowClosed
        return key


@contextmanager
def previewing(source: Source, title: str, no_window: bool) -> Iterator[Preview]:
    say(source.description)
    with closing(Window()) as window, closing(source):
        try:
            yield Preview(source, None if no_window or display_problem() else window, title)
        except WindowClosed:
            raise LivefacesError("Cancelled. Nothing was stored.") from None
