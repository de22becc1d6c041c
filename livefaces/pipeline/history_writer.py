"""Writing visits to the history, in a thread of its own so that a slow disk costs no frame."""

import logging
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from livefaces.errors import LivefacesError
from livefaces.identity.visit_pictures import as_stored
from livefaces.pipeline.clips import ClipBuffer
from livefaces.pipeline.rerun import Rerun
from livefaces.pipeline.visit import Visit
from livefaces.sources.timing import VideoTiming
from livefaces.storage.database import BRIEF_WAIT_S
from livefaces.storage.history import History, VisitReport
from livefaces.storage.retention import Retention
from livefaces.supervisor import supervise
from livefaces.vision.face import Face

_PICTURES_A_VISIT = 3
_WRITE_EVERY_S, _TIDY_EVERY_S = 2.0, 60.0
_MOST_WAITING = 500

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Note:
    """A visit as it was at one moment."""

    report: VisitReport
    faces: Sequence[Face]


class HistoryWriter:
    """Any number of cameras tell it of their visits. It changes nothing until it is started."""

    def __init__(self, home: Path, retention: Retention, video: VideoTiming | None = None) -> None:
        self._home, self._history, self._retention = home, History(home, BRIEF_WAIT_S), retention
        History(home).retention()  # a damaged history is refused at the start, not at the first visit
        self.rerun = Rerun(History(home), video) if video else None
        self._waiting: dict[str, _Note] = {}
        self._written: dict[str, _Note] = {}
        self._lock, self._wake, self._closed = threading.Lock(), threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None
        self.problem: LivefacesError | None = None
        """Why visits are not being stored, while they are not."""

    def start(self) -> None:
        """Stores the retention that was asked for, and starts to write. Call it once the command has started well."""
        if self._thread:
            return
        if self._retention != Retention() and (count := History(self._home).set_retention(self._retention)):
            logger.warning("The new limit on the history deletes %d stored visit(s).", count)
        self._thread = supervise("The history's writer", self._keep_writing, self._closed)

    def note(self, visits: Iterable[Visit], is_open: bool, clips: ClipBuffer | None = None) -> None:
        """Takes these visits as they are now. Open ones are written within two seconds."""
        for visit in (one for one in visits if not self.rerun or self.rerun.stores(one)):
            times = visit.wall_at_zero + visit.first_s, visit.wall_at_zero + visit.last_s
            report = VisitReport(visit.id, visit.camera, visit.person, *times, is_open, visit.is_live, visit.is_unclear)
            if self.rerun:
                report = replace(report, video=self.rerun.timing.fingerprint, position=round(visit.first_s, 3))
            clip = clips.take(visit, is_open) if clips else None
            with self._lock:
                unwritten = self._waiting.get(visit.id)
                report = replace(report, clip=clip or (unwritten.report.clip if unwritten else None))
                self._waiting[visit.id] = _Note(report, visit.pictures()[:_PICTURES_A_VISIT])
                if len(self._waiting) > _MOST_WAITING:
                    logger.warning("Visit %s could not be stored, and is lost.", lost := next(iter(self._waiting)))
                    del self._waiting[lost]

    def write_soon(self) -> None:
        self._wake.set()

    def close(self) -> None:
        """Writes what is left. Raises if that cannot be stored."""
        self._closed.set()
        self._wake.set()
        if self._thread:
            self._thread.join()
        self._write_waiting()
        if self.rerun:
            self.rerun.finish()

    def _keep_writing(self) -> None:
        tidied_at = float("-inf")
        while not self._closed.is_set():
            try:
                # Tidying comes first, because it may be what makes room.
                if time.perf_counter() - tidied_at > _TIDY_EVERY_S:
                    self._history.tidy()
                    tidied_at = time.perf_counter()
                self._write_waiting()
                self.problem = None
            except LivefacesError as error:
                if self.problem is None:
                    logger.warning("Visits are not being stored. %s", error)
                self.problem = error
            self._wake.wait(_WRITE_EVERY_S)
            self._wake.clear()

    def _write_waiting(self) -> None:
        with self._lock:
            notes = dict(self._waiting)
        if not notes:
            return
        self._history.store([self._report(note) for note in notes.values()])
        with self._lock:
            self._waiting = {id_: note for id_, note in self._waiting.items() if notes.get(id_) is not note}
        self._written = {id_: note for id_, note in (self._written | notes).items() if note.report.is_open}

    def _report(self, note: _Note) -> VisitReport:
        """What must be stored, given what has been. A visit starts anew when its person has been removed."""
        before = self._written.get(note.report.visit)
        if before is None or before.report.arrived != note.report.arrived:
            return replace(note.report, pictures=list(map(as_stored, note.faces)))
        has_new_faces = list(before.faces) != list(note.faces)
        pictures = [as_stored(face) for face in note.faces if has_new_faces]
        clip = None if note.report.clip is before.report.clip else note.report.clip
        return replace(note.report, is_new=False, pictures=pictures, clip=clip)
