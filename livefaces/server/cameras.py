"""One camera of a server: its thread, its state, and its picture for whoever is watching."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import cv2

from livefaces.areas import Areas
from livefaces.drawing.overlay import Extras, Overlay
from livefaces.errors import Conflict, LivefacesError
from livefaces.pipeline.events import Event
from livefaces.pipeline.frame_rate import FrameRate
from livefaces.pipeline.session import Session
from livefaces.recognizer import Recognizer
from livefaces.results import Analysis
from livefaces.server.guided import GuidedEnrolment
from livefaces.storage.cameras import CameraSettings
from livefaces.supervisor import supervise

_STUCK_S, _RESTART_S, _WHILE_PAUSED_S = 15.0, 2.0, 0.1
_JPEG_QUALITY = 80
_RECENT_FRAMES, _BEHIND_SHARE = 50, 0.15
"""A camera is behind while it drops more than this share of its recent frames."""
Status = Literal["starting", "up", "down", "paused"]
_Stay = tuple[str, int | None, bool]
"""A visit's id, its person, and whether it is unclear."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Visitor:
    """Someone who has arrived."""

    visit: str
    name: str | None
    unclear: bool


@dataclass(frozen=True)
class CameraState:
    name: str
    state: Status
    problem: str | None
    fps: float | None
    frames: int
    """How many it has processed since the server started."""
    dropped: int
    """How many it was too slow for."""
    is_behind: bool
    """The machine cannot keep up with it."""
    present: list[Visitor]
    last_visitor: Visitor | None
    """Whoever has arrived last since the server started."""
    size: tuple[int, int] | None
    """The picture's width and height."""
    drawn: Areas
    """Where faces do not count, as set on the page."""
    configured: Areas
    """The same from the configuration. Both apply."""


class CameraWorker:
    """Runs a session until it is stopped or paused, and starts another if one fails."""

    def __init__(
        self,
        name: str,
        open_session: Callable[[], Session],
        recognizer: Callable[[], Recognizer],
        configured: Areas,
        settings: CameraSettings,
    ) -> None:
        self.name, self._open_session, self._recognizer, self._configured = name, open_session, recognizer, configured
        self.settings = settings
        """A change applies from the next frame."""
        self.enrolment: GuidedEnrolment | None = None
        """The guided enrolment that is going on here, or the last one."""
        self._latest: Analysis | None = None
        self._problem: str | None = None
        self._present: list[_Stay] = []
        self._last: _Stay | None = None
        self._rate, self._frames, self._dropped, self._ticked_at = FrameRate(), 0, 0, time.perf_counter()
        self._recently_dropped = deque([0] * _RECENT_FRAMES, _RECENT_FRAMES)
        self._overlay, self._drawing = Overlay(mirrored=False), threading.Lock()
        self._drawn: tuple[int, int, bytes] = -1, 0, b""
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        self._thread = supervise("A camera's pipeline", self._keep_watching, self._stopping)

    def stop(self, wait_s: float) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join(max(0.0, wait_s))

    def hear(self, event: Event, person: int | None) -> None:
        """Keeps track of the last visitor."""
        if event.event == "arrived" or (self._last and self._last[0] == event.visit):
            self._last = event.visit, person, event.unclear

    def state(self) -> CameraState:
        problem = "It has stopped answering." if time.perf_counter() - self._ticked_at > _STUCK_S else self._problem
        latest, last, dropped = self._latest, self._last, sum(self._recently_dropped.copy())
        state: Status = "paused" if self.settings.is_paused else "down" if problem else "up" if latest else "starting"
        return CameraState(
            self.name,
            state,
            problem if state == "down" else None,
            round(self._rate.per_second, 1) if state == "up" and self._rate.per_second else None,
            self._frames,
            self._dropped,
            state == "up" and dropped / (dropped + _RECENT_FRAMES) > _BEHIND_SHARE,
            list(map(self._visitor, self._present)),
            self._visitor(last) if last else None,
            (latest.frame.image_bgr.shape[1], latest.frame.image_bgr.shape[0]) if latest else None,
            self.settings.areas,
            self._configured,
        )

    def picture(self, width: int) -> bytes:
        """The newest frame with its overlay, as a JPEG. The viewer's own thread draws it, once for all who ask."""
        with self._drawing:
            frames, analysis = self._frames, self._latest
            if self.settings.is_paused:
                raise Conflict(f"{self.name} is paused.")
            if analysis is None:
                raise Conflict(self._problem or f"{self.name} has sent no picture yet.")
            if self._drawn[:2] != (frames, width):
                self._drawn = frames, width, self._draw(analysis, width)
            return self._drawn[2]

    def _visitor(self, stay: _Stay) -> Visitor:
        visit, person, is_unclear = stay
        name = self._recognizer().watch.directory.name_of(visit, person)
        return Visitor(visit, name, is_unclear and name is None)

    def _draw(self, analysis: Analysis, width: int) -> bytes:
        image = analysis.frame.image_bgr
        scale = min(1.0, width / image.shape[1])
        picture = self._overlay.draw(image, analysis.result.faces, Extras(), scale=scale)
        return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()

    def _keep_watching(self) -> None:
        while not self._stopping.is_set():
            try:
                if not self.settings.is_paused:
                    self._watch()
                self._problem = None
            except LivefacesError as error:
                if str(error) != self._problem:
                    logger.warning("%s: %s Starting it again.", self.name, error)
                self._problem = str(error)
            except Exception as error:
                self._problem = f"{type(error).__name__} in its pipeline."
                raise
            finally:
                self._latest, self._present, self._ticked_at = None, [], time.perf_counter()
            self._stopping.wait(_RESTART_S if self._problem else _WHILE_PAUSED_S)

    def _watch(self) -> None:
        with self._open_session() as session:
            self._apply_settings(session)
            for analysis in session.analyses():
                if analysis:
                    self._count(analysis)
                    self._latest = analysis
                    if self.enrolment:
                        self.enrolment.consider(analysis.frame, session.pipeline.areas)
                elif session.outage:
                    self._latest = None  # its names may no longer be true
                self._present = [(one.id, one.person, one.is_unclear) for one in session.visits.present]
                self._problem, self._ticked_at = session.outage, time.perf_counter()
                if self._stopping.is_set() or self.settings.is_paused:
                    return
                self._apply_settings(session)

    def _apply_settings(self, session: Session) -> None:
        if session.pipeline.model is not (recognizer := self._recognizer()).index.model:
            session.pipeline = recognizer.pipeline(session.pipeline.next_track)
        session.pipeline.areas = self._configured.with_those_of(self.settings.areas)

    def _count(self, analysis: Analysis) -> None:
        self._rate.tick()
        self._frames += 1
        if self._latest:
            self._recently_dropped.append(dropped := analysis.frame.index - self._latest.frame.index - 1)
            self._dropped += dropped
