"""Writing visits to the history, in a thread of its own so that a slow disk costs no frame."""

import logging
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from livefaces.errors import LivefacesError, UnusableInput
from livefaces.identity.visit_pictures import as_stored
from livefaces.pipeline.visit import Visit
from livefaces.storage.gallery import Gallery
from livefaces.storage.history import History, StoredVisit
from livefaces.vision.face import Face

KEEP_DAYS, KEEP_MEGABYTES = 14.0, 2000
_MOST_DAYS, _DAY_S = 36_500, 86_400
_PICTURES_A_VISIT = 3
_WRITE_EVERY_S, _PRUNE_EVERY_S = 2.0, 60.0
_MOST_WAITING = 500

logger = logging.getLogger(__name__)


def check_keep_days(days: float) -> None:
    if not 0 < days <= _MOST_DAYS:
        raise UnusableInput(f"Visits can be kept for more than 0 and at most {_MOST_DAYS} days, not {days}.")


@dataclass(frozen=True)
class _Note:
    """A visit as it was at one moment."""

    visit: StoredVisit
    faces: Sequence[Face]


class HistoryWriter:
    """Any number of cameras tell it of their visits. Closing it writes what is left."""

    def __init__(self, home: Path, keep_days: float | None = None, keep_megabytes: int = KEEP_MEGABYTES) -> None:
        is_stated, keep_days = keep_days is not None, KEEP_DAYS if keep_days is None else keep_days
        check_keep_days(keep_days)
        self._history, self._gallery = History(home), Gallery(home)
        self._keep_s, self._most_bytes = keep_days * _DAY_S, keep_megabytes * 10**6
        # The default must not cut short what the user once asked to keep for longer.
        self._history.keep_at_most(self._keep_s if is_stated else _MOST_DAYS * _DAY_S)
        self._waiting: dict[str, _Note] = {}
        self._written: dict[str, _Note] = {}
        self._lock, self._wake, self._is_closed = threading.Lock(), threading.Event(), False
        self.problem: str | None = None
        """Why visits are not being stored, while they are not."""
        self._thread = threading.Thread(target=self._keep_writing, daemon=True)
        self._thread.start()

    def note(self, visits: Iterable[Visit], is_open: bool, at_once: bool) -> None:
        """Takes these visits as they are now. They are written within two seconds, or `at_once`."""
        for visit in visits:
            first, last = (visit.wall_at_zero + time_s for time_s in (visit.first_s, visit.last_s))
            row = StoredVisit(visit.id, visit.camera, visit.name, first, last, is_open, visit.is_live, visit.is_unclear)
            faces = visit.pictures()[:_PICTURES_A_VISIT]
            with self._lock:
                self._waiting[visit.id] = _Note(row, faces)
                if len(self._waiting) > _MOST_WAITING:
                    del self._waiting[next(iter(self._waiting))]
        if at_once:
            self._wake.set()

    def close(self) -> None:
        """Raises if the last visits could not be stored."""
        self._is_closed = True
        self._wake.set()
        self._thread.join()
        self._write_waiting()

    def _keep_writing(self) -> None:
        pruned_at = float("-inf")
        while not self._is_closed:
            try:
                self._write_waiting()
                if time.perf_counter() - pruned_at > _PRUNE_EVERY_S:
                    self._history.prune(self._most_bytes)
                    pruned_at = time.perf_counter()
                self.problem = None
            except LivefacesError as error:
                if self.problem is None:
                    logger.warning("Visits are not being stored. %s", error)
                self.problem = str(error)
            self._wake.wait(_WRITE_EVERY_S)
            self._wake.clear()

    def _write_waiting(self) -> None:
        with self._lock:
            notes = list(self._waiting.values())
        for note in notes:
            self._write(note)
            with self._lock:
                if self._waiting.get(note.visit.visit) is note:
                    del self._waiting[note.visit.visit]

    def _write(self, note: _Note) -> None:
        visit, before = note.visit, self._written.get(note.visit.visit)
        has_new_name = visit.name is not None and (before is None or before.visit.name is None)
        if has_new_name and visit.name and not self._gallery.has(visit.name):  # removed a moment ago
            self._history.remove([visit.visit])
        else:
            if before is None:
                self._history.add(visit, self._keep_s)
            has_new_faces = before is None or list(before.faces) != list(note.faces)
            self._history.update(visit, [as_stored(face) for face in note.faces if has_new_faces], has_new_name)
        if visit.is_open:
            self._written[visit.visit] = note
        else:
            self._written.pop(visit.visit, None)
