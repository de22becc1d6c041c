"""The camera's picture with instructions, for enrolment and teaching."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing

from livefaces.drawing.cards import AMBER, GREEN
from livefaces.drawing.overlay import Extras, Overlay
from livefaces.drawing.window import ESCAPE, Window, WindowClosed
from livefaces.errors import Unavailable, UnusableInput
from livefaces.sources.frame import Frame
from livefaces.sources.opening import Source
from livefaces.vision.guidance import Guidance

_GIVE_UP_TICKS = 100
_LOG_EVERY_S = 1.0

logger = logging.getLogger(__name__)


class Preview:
    """Shows a guided enrolment in a window or, without one, logs its instructions."""

    def __init__(self, source: Source, title: str, window: Window | None) -> None:
        self._source, self._title, self._window = source, title, window
        self._overlay, self._logged, self._logged_s = Overlay(source.mirrored), "", float("-inf")

    def guide(self, consider: Callable[[Frame], Guidance]) -> Iterator[tuple[Frame, Guidance, str | None]]:
        """Each frame with its guidance and any key pressed, until the guidance is done or the user cancels."""
        logger.info("%s", self._source.description)
        try:
            with closing(self._source):
                for frame in self._frames():
                    guidance = consider(frame)
                    self.show(frame, guidance)
                    yield frame, guidance, self._key()
                    if guidance.is_done:
                        return
        except WindowClosed:
            raise UnusableInput("Cancelled. Nothing was stored.") from None

    def show(self, frame: Frame, guidance: Guidance) -> None:
        if self._window is None:
            if guidance.instruction != self._logged and frame.time_s - self._logged_s > _LOG_EVERY_S:
                self._logged, self._logged_s = guidance.instruction, frame.time_s
                logger.info("%s", guidance.instruction)
            return
        extras = Extras(f"{self._title} · q cancels", message=guidance.instruction)
        scale = self._window.room_for(frame.image_bgr.shape[1::-1])
        picture = self._overlay.draw(frame.image_bgr, (), extras, [guidance.face] if guidance.face else [], scale)
        if guidance.face:
            colour = GREEN if guidance.progress > 0 else AMBER
            self._overlay.draw_progress(picture, guidance.face.box, colour, guidance.progress)
        self._window.show(picture, is_fitted=True)

    def _frames(self) -> Iterator[Frame]:
        waited = 0
        for frame in self._source.poll():
            waited = 0 if frame else waited + 1
            if frame:
                yield frame
            elif waited > _GIVE_UP_TICKS:
                raise Unavailable(f"{self._source.name} has stopped sending pictures.")
            else:
                self._key()

    def _key(self) -> str | None:
        key = self._window.key() if self._window else None
        if key in ("q", ESCAPE):
            raise WindowClosed
        return key
