"""A guided enrolment at one of the server's cameras."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from livefaces.errors import LivefacesError, Remedy
from livefaces.identity.admitting import Enrolled
from livefaces.identity.guided import GuidedCapture
from livefaces.sources.frame import Frame
from livefaces.supervisor import note_failure, supervise
from livefaces.vision.face import Face

_UNWATCHED_S = 10.0
"""An enrolment that nobody asks about for this long is cancelled, so that it cannot enrol whoever comes next."""


@dataclass(frozen=True)
class EnrolmentState:
    state: Literal["guiding", "storing", "enrolled", "refused", "cancelled"]
    message: str
    progress: float = 0.0
    """From 0 to 1."""
    remedy: Remedy | None = None


_JOB, _FAILED = "A guided enrolment", EnrolmentState("refused", "The server failed, and its log says why. Try again.")


class GuidedEnrolment:
    """The camera's thread gives it frames until the face has been good for a moment. Then it enrols."""

    def __init__(self, enrol: Callable[[Sequence[Face]], Enrolled]) -> None:
        self._enrol, self._capture, self._lock = enrol, GuidedCapture(), threading.Lock()
        self._state, self._asked_at = EnrolmentState("guiding", "Look at the camera."), time.perf_counter()

    @property
    def is_going_on(self) -> bool:
        return self._state.state == "storing" or (self._state.state == "guiding" and not self._is_unwatched())

    def state(self) -> EnrolmentState:
        if self._is_unwatched():
            self.cancel()
        self._asked_at = time.perf_counter()
        return self._state

    def cancel(self) -> None:
        with self._lock:
            if self._state.state == "guiding":
                self._state, self._capture = EnrolmentState("cancelled", "Nothing was stored."), GuidedCapture()

    def take_now(self) -> None:
        """Enrols the best so far, under the usual checks."""
        with self._lock:
            if self._state.state == "guiding":
                self._finish()

    def consider(self, frame: Frame) -> None:
        if self._is_unwatched():
            self.cancel()
        with self._lock:
            if self._state.state == "guiding":
                try:
                    guidance = self._capture.consider(frame)
                except Exception as error:  # the camera goes on without it
                    self._state = _FAILED
                    note_failure(_JOB, error)
                    return
                self._state = EnrolmentState("guiding", guidance.instruction, round(min(guidance.progress, 1.0), 2))
                if guidance.is_done:
                    self._finish()

    def _is_unwatched(self) -> bool:
        return time.perf_counter() - self._asked_at > _UNWATCHED_S

    def _finish(self) -> None:
        capture, self._capture, self._state = self._capture, GuidedCapture(), EnrolmentState("storing", "Storing…", 1.0)
        supervise(_JOB, partial(self._store, capture))

    def _store(self, capture: GuidedCapture) -> None:
        try:
            enrolled = self._enrol(capture.views())
            self._state = EnrolmentState("enrolled", " ".join([f"Enrolled {enrolled.name}.", *enrolled.warnings]), 1.0)
        except LivefacesError as error:
            self._state = EnrolmentState("refused", str(error), remedy=error.remedy)
        except Exception:
            self._state = _FAILED
            raise
