"""One camera of a server: its thread, its state, and its picture for whoever is watching."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import cv2

from livefaces.drawing.overlay import Extras, Overlay
from livefaces.errors import Conflict, LivefacesError
from livefaces.identity.watch import GalleryWatch
from livefaces.pipeline.frame_rate import FrameRate
from livefaces.pipeline.session import Session
from livefaces.results import Analysis
from livefaces.server.guided import GuidedEnrolment
from livefaces.supervisor import supervise

_STUCK_S, _RESTART_S = 15.0, 2.0
_JPEG_QUALITY = 80

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Visitor:
    """Someone who has arrived and not yet left."""

    visit: str
    name: str | None
    unclear: bool


@dataclass(frozen=True)
class CameraState:
    name: str
    state: Literal["starting", "up", "down"]
    problem: str | None
    fps: float | None
    frames: int
    """How many it has processed since the server started."""
    dropped: int
    """How many it was too slow for."""
    present: list[Visitor]


class CameraWorker:
    """Runs a session until it is stopped, and starts another if one fails."""

    def __init__(self, name: str, open_session: Callable[[], Session], watch: GalleryWatch) -> None:
        self.name, self._open_session, self._gallery = name, open_session, watch
        self.enrolment: GuidedEnrolment | None = None
        """The guided enrolment that is going on here, or the last one."""
        self._latest: Analysis | None = None
        self._problem: str | None = None
        self._present: list[tuple[str, int | None, bool]] = []
        self._rate, self._frames, self._dropped, self._ticked_at = FrameRate(), 0, 0, time.perf_counter()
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

    def state(self) -> CameraState:
        problem = "It has stopped answering." if time.perf_counter() - self._ticked_at > _STUCK_S else self._problem
        state: Literal["starting", "up", "down"] = "down" if problem else "up" if self._latest else "starting"
        fps = round(self._rate.per_second, 1) if state == "up" and self._rate.per_second else None
        present = [
            Visitor(visit, name := self._gallery.directory.name_of(visit, person), is_unclear and name is None)
            for visit, person, is_unclear in self._present
        ]
        return CameraState(self.name, state, problem, fps, self._frames, self._dropped, present)

    def picture(self, width: int) -> bytes:
        """The newest frame with its overlay, as a JPEG. The viewer's own thread draws it, once for all who ask."""
        with self._drawing:
            frames, analysis = self._frames, self._latest
            if analysis is None:
                raise Conflict(self._problem or f"{self.name} has sent no picture yet.")
            if self._drawn[:2] != (frames, width):
                self._drawn = frames, width, self._draw(analysis, width)
            return self._drawn[2]

    def _draw(self, analysis: Analysis, width: int) -> bytes:
        image = analysis.frame.image_bgr
        scale = min(1.0, width / image.shape[1])
        faces = [
            replace(face, box=(round(scale * x), round(scale * y), round(scale * across), round(scale * down)))
            for face in analysis.result.faces
            for x, y, across, down in [face.box]
        ]
        picture = self._overlay.draw(cv2.resize(image, None, fx=scale, fy=scale), faces, Extras())
        return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()

    def _keep_watching(self) -> None:
        while not self._stopping.is_set():
            try:
                self._watch()
            except LivefacesError as error:
                if str(error) != self._problem:
                    logger.warning("%s: %s Starting it again.", self.name, error)
                self._problem = str(error)
            except Exception as error:
                self._problem = f"{type(error).__name__} in its pipeline."
                raise
            finally:
                self._latest, self._present, self._ticked_at = None, [], time.perf_counter()
            self._stopping.wait(_RESTART_S)

    def _watch(self) -> None:
        with self._open_session() as session:
            for analysis in session.analyses():
                if analysis:
                    self._count(analysis)
                    self._latest = analysis
                    if self.enrolment:
                        self.enrolment.consider(analysis.frame)
                elif session.outage:
                    self._latest = None  # its names may no longer be true
                self._present = [(one.id, one.person, one.is_unclear) for one in session.visits.present]
                self._problem, self._ticked_at = session.outage, time.perf_counter()
                if self._stopping.is_set():
                    return

    def _count(self, analysis: Analysis) -> None:
        self._rate.tick()
        self._frames += 1
        if self._latest:
            self._dropped += analysis.frame.index - self._latest.frame.index - 1
