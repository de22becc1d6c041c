"""The history of visits, each with its best few pictures, kept for a limited time."""

import json
import sqlite3
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from livefaces.errors import LivefacesError, NotFound, UnusableInput
from livefaces.storage.clips import Clip, delete_clips, store_clip
from livefaces.storage.database import BRIEF_WAIT_S, WAIT_FOR_A_LOCK_S, Database
from livefaces.storage.groups import existing_group
from livefaces.storage.people import current_person, find_person, people_matching
from livefaces.storage.periods import Period
from livefaces.storage.retention import Clock, Retention, delete_visits, kept_since, tidy
from livefaces.storage.schema import GALLERY, HISTORY

SILENT_FOR_S = 10.0
"""A visit that is still marked open, but has not been written for this long, was cut off by a kill."""
_VISITS = """SELECT visits.id, camera, name, arrived, last_seen, open_until > :now, is_live, is_unclear, named_by,
             position FROM visits LEFT JOIN people ON people.id = person WHERE kept_from > :kept_since"""
_SHORTEST_ID, _ALWAYS = 4, Period()
_RECENT_VISITS = 5000
"""A visit that is still open, or whose events still wait for a receiver, is among this many of the latest."""


class StoredVisit(NamedTuple):
    """One person's stay before one camera. Times are seconds since 1970, and the three flags are 0 or 1."""

    visit: str
    camera: str
    name: str | None
    arrived: float
    last_seen: float
    is_open: int
    is_live: int
    is_unclear: int
    named_by: str | None
    position: float | None


@dataclass(frozen=True)
class StoredPicture:
    """A head as a JPEG, with its 468 x 3 float32 landmarks and its embedding as float16."""

    jpeg: bytes = field(repr=False)
    landmarks: bytes = field(repr=False)
    embedding: bytes = field(repr=False)


@dataclass(frozen=True)
class VisitReport:
    """What a camera says of a visit at one moment."""

    visit: str
    camera: str
    person: int | None
    arrived: float
    last_seen: float
    is_open: bool = False
    is_live: bool = False
    is_unclear: bool = False
    is_new: bool = True
    """Whether it is to be added. Otherwise a visit that has been deleted stays so."""
    pictures: Sequence[StoredPicture] = ()
    """With none, the stored ones stay."""
    clip: Clip | None = None
    video: str | None = None
    position: float | None = None


class History:
    """The visits stored under `home`. An expired visit is never shown, and `tidy` deletes it."""

    def __init__(self, home: Path, wait_s: float = WAIT_FOR_A_LOCK_S) -> None:
        self.database = Database(home, wait_s)
        self.path = self.database.path(HISTORY)

    def store(self, reports: Sequence[VisitReport]) -> None:
        """Adds visits or brings them up to date, in one transaction. A name that was given by hand stays."""
        files = (GALLERY, HISTORY) if any(report.person or report.clip for report in reports) else (HISTORY,)
        with self.database.transaction(*files, create=[HISTORY]) as db:
            (clock := Clock.read(db)).store(db)
            if db.execute("SELECT days FROM retention").fetchone()[0]:
                for report in reports:
                    _store(db, report, clock.now)

    def visits(
        self,
        *,
        period: Period = _ALWAYS,
        group: str | None = None,
        before: str | None = None,
        name: str | None = None,
        unknown: bool = False,
        camera: str | None = None,
        search: str | None = None,
        limit: int | None = None,
    ) -> list[StoredVisit]:
        """The visits that pass every given filter, the newest first. `before` is a visit's id, for paging.

        `search` is any part of a name, whatever its case or accents.
        """
        with self.database.transaction(GALLERY, HISTORY) as db:
            members = json.dumps([*existing_group(db, group)[1]]) if group else None
            found = json.dumps(people_matching(db, search)) if search else None
            person = None if name is None else (find_person(db, name) or (0,))[0]
            filters = {
                "last_seen >= :since": period.since,
                "arrived < :until": period.until,
                "person IN (SELECT value FROM json_each(:members))": members,
                "visits.id < :before": before,
                "person = :person": person,
                "person IN (SELECT value FROM json_each(:found))": found,
                "camera = :camera": camera,
                "name IS NULL": unknown or None,
            }
            conditions = "".join(f" AND {sql}" for sql, value in filters.items() if value is not None)
            values = vars(period) | {"before": before, "person": person, "camera": camera, "limit": limit or -1}
            return _visits(
                db, f"{conditions} ORDER BY visits.id DESC LIMIT :limit", values | {"found": found, "members": members}
            )

    def visit(self, id_: str) -> StoredVisit:
        """The visit with this id, or the only one whose id ends so."""
        if not (id_.isascii() and id_.isalnum() and len(id_) >= _SHORTEST_ID):
            raise NotFound(f"There is no visit {id_!a}. `livefaces visits list` shows their ids.")
        with self.database.transaction(GALLERY, HISTORY) as db:
            found = _visits(db, " AND visits.id = :id", {"id": id_.upper()})
            found = found or _visits(db, " AND visits.id GLOB '*' || :id LIMIT 2", {"id": id_.upper()})
        if not found:
            raise NotFound(f"There is no visit {id_}. `livefaces visits list` shows their ids.")
        if len(found) > 1:
            raise UnusableInput(f"Several visits end in {id_}. Give more of the id.")
        return found[0]

    def unnamed_but_for(self, id_: str) -> list[str]:
        """The visits that have no name, or have theirs only from being named along with this one."""
        query = "SELECT id FROM visits WHERE kept_from > ? AND (person IS NULL OR named_with = ?)"
        with self.database.transaction(HISTORY) as db:
            return [other for (other,) in db.execute(query, (kept_since(db), id_))]

    def pictures(self, id_: str) -> list[StoredPicture]:
        """A visit's pictures, the best first."""
        with self.database.transaction(HISTORY) as db:
            rows = db.execute("SELECT jpeg, landmarks, embedding FROM pictures WHERE visit = ? ORDER BY place", (id_,))
            return [StoredPicture(*row) for row in rows]

    def clip(self, id_: str, most_frames: int = -1) -> list[bytes]:
        """The JPEG frames of a visit's clip, if it has one."""
        query = "SELECT jpeg FROM clips JOIN clip_frames USING (visit) WHERE visit = ? ORDER BY place LIMIT ?"
        with self.database.transaction(HISTORY) as db:
            return [jpeg for (jpeg,) in db.execute(query, (id_, most_frames))]

    def refusals(self) -> dict[str, int]:
        """For each visit that was said not to be someone's, that person."""
        with self.database.transaction(HISTORY) as db:
            return dict(db.execute("SELECT id, refused FROM visits WHERE refused IS NOT NULL"))

    def embeddings(self, ids: Sequence[str]) -> dict[str, bytes]:
        """The embedding of each visit's best picture, where it has one."""
        query = "SELECT visit, embedding FROM pictures WHERE visit IN (SELECT value FROM json_each(?)) AND place = 0"
        with self.database.transaction(HISTORY) as db:
            return dict(db.execute(query, (json.dumps(ids),)))

    def store_embeddings(self, embeddings: Mapping[str, bytes]) -> None:
        """Keeps rebuilt embeddings of visits' best pictures."""
        with self.database.transaction(HISTORY, write=True) as db:
            query = "UPDATE pictures SET embedding = ?2 WHERE visit = ?1 AND place = 0"
            db.executemany(query, embeddings.items())

    def remove(self, ids: Sequence[str] | None) -> int:
        """Deletes these visits, or with None all of them, and returns how many."""
        condition = "1" if ids is None else "id IN (SELECT value FROM json_each(:ids))"
        return delete_visits(self.database, condition, {"ids": json.dumps(ids)})

    def retention(self) -> Retention:
        with self.database.transaction(HISTORY) as db:
            return Retention(*db.execute("SELECT days, megabytes FROM retention").fetchone())

    def set_retention(self, retention: Retention) -> int:
        """Changes the limits that are given, for stored visits too. Returns how many visits that deletes."""
        with self.database.transaction(HISTORY, create=[HISTORY]) as db:
            before = db.execute("SELECT count(*) FROM visits WHERE kept_from > ?", (kept_since(db),)).fetchone()[0]
            update = "UPDATE retention SET days = coalesce(?, days), megabytes = coalesce(?, megabytes)"
            db.execute(update, (retention.days, retention.megabytes))
        self.tidy()
        with self.database.transaction(HISTORY) as db:
            return max(0, before - db.execute("SELECT count(*) FROM visits").fetchone()[0])

    def tidy(self) -> None:
        tidy(self.database)

    def tidy_if_possible(self) -> None:
        """What every command does first. One that has no business with visits must not fail or wait for them."""
        with suppress(LivefacesError):
            tidy(Database(self.database.home, BRIEF_WAIT_S))

    def check_health(self) -> None:
        self.database.check_integrity(HISTORY)


def recent_corrections(db: sqlite3.Connection) -> dict[str, int | None]:
    """The person of each recent visit that was named or unnamed by hand."""
    query = "SELECT id, person FROM (SELECT * FROM visits ORDER BY id DESC LIMIT ?) WHERE named_by != 'camera'"
    return dict(db.execute(query, (_RECENT_VISITS,)))


def _visits(db: sqlite3.Connection, conditions: str, values: Mapping[str, object]) -> list[StoredVisit]:
    rows = db.execute(_VISITS + conditions, {**values, "now": time.time(), "kept_since": kept_since(db)})
    return list(map(StoredVisit._make, rows))


def _store(db: sqlite3.Connection, report: VisitReport, now: float) -> None:
    person = None if report.person is None else current_person(db, report.person)
    was_just_removed = report.person is not None and person is None
    is_corrected = "SELECT 1 FROM visits WHERE id = ? AND named_by != 'camera'"
    if was_just_removed and db.execute(is_corrected, (report.visit,)).fetchone():
        return  # the user has said that it is not theirs, which the camera has yet to hear
    if report.is_new or was_just_removed:
        for table, column in (("pictures", "visit"), ("visits", "id")):
            db.execute(f"DELETE FROM {table} WHERE {column} = ?", (report.visit,))
        delete_clips(db, [(report.visit,)])
    if was_just_removed:
        return
    open_until = time.time() + SILENT_FOR_S if report.is_open else 0
    values = vars(report) | {"person": person, "now": now, "open_until": open_until}
    if report.is_new:
        db.execute(
            """INSERT INTO visits
               (id, camera, arrived, last_seen, open_until, is_live, is_unclear, kept_from, video, position)
               VALUES (:visit, :camera, :arrived, 0, 0, 0, 0, :now, :video, :position)""",
            values,
        )
    db.execute(
        """UPDATE visits SET person = :person, named_by = iif(:person, 'camera', NULL)
           WHERE id = :visit AND coalesce(named_by, 'camera') = 'camera'""",
        values,
    )
    is_stored = db.execute(
        """UPDATE visits SET last_seen = :last_seen, open_until = :open_until, is_live = :is_live,
           is_unclear = :is_unclear WHERE id = :visit""",
        values,
    ).rowcount
    if is_stored and report.clip:
        store_clip(db, report.visit, report.camera, report.clip)
    if is_stored and report.pictures:
        db.execute("DELETE FROM pictures WHERE visit = ?", (report.visit,))
        db.executemany(
            "INSERT INTO pictures (visit, place, embedding, landmarks, jpeg) VALUES (?, ?, ?, ?, ?)",
            [
                (report.visit, place, one.embedding, one.landmarks, one.jpeg)
                for place, one in enumerate(report.pictures)
            ],
        )
