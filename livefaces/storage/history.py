"""The visit history: one SQLite file of visits, each with its best few pictures, kept for a limited time."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from livefaces.errors import NotFound, UnusableInput
from livefaces.storage.database import PADDING, Database

VERSION = 1
SILENT_FOR_S = 30.0
"""A visit that is still marked open, but has not been written for this long, was cut off by a kill."""
_SCHEMA = (
    # Times are seconds since 1970. Ids sort by arrival.
    """CREATE TABLE visits (
        id TEXT PRIMARY KEY, camera TEXT NOT NULL, name TEXT, arrived REAL NOT NULL, last_seen REAL NOT NULL,
        open_until REAL NOT NULL, is_live INTEGER NOT NULL, is_unclear INTEGER NOT NULL, expires REAL NOT NULL
    ) WITHOUT ROWID""",
    # A visit's id comes after the padding too, so pictures are found through the index alone.
    f"""CREATE TABLE pictures (
        {PADDING}, visit TEXT NOT NULL, place INTEGER NOT NULL, looks BLOB NOT NULL, landmarks BLOB NOT NULL,
        jpeg BLOB NOT NULL)""",
    "CREATE INDEX pictures_by_visit ON pictures (visit, place)",
)
_COLUMNS = "id, camera, name, arrived, last_seen, open_until > :now, is_live, is_unclear"
_KEPT = "expires > :now"
_SHORTEST_ID = 4
_FREED_SHARE = 0.1
"""Past the size cap, this share of the visits goes at once, so that it does not happen at every visit."""


class StoredVisit(NamedTuple):
    """One person's stay before one camera. Times are seconds since 1970."""

    visit: str
    camera: str
    name: str | None
    arrived: float
    last_seen: float
    is_open: bool
    is_live: bool
    is_unclear: bool


@dataclass(frozen=True)
class StoredPicture:
    """A head as a JPEG, with its 468 x 3 float32 landmarks and the small network's features as float16."""

    jpeg: bytes = field(repr=False)
    landmarks: bytes = field(repr=False)
    looks: bytes = field(repr=False)


@dataclass(frozen=True)
class Presence:
    """When one enrolled person was seen in a period."""

    name: str
    first_seen: float
    last_seen: float
    visits: int


class History:
    """The visits stored under `home`. An expired visit is never shown, and `prune` deletes it."""

    def __init__(self, home: Path) -> None:
        self.path = home / "visits.sqlite"
        self._database = Database(self.path, "visit history", VERSION, _SCHEMA, "Move it aside to start a new one.")

    def add(self, visit: StoredVisit, keep_s: float) -> None:
        with self._database.transaction(write=True) as db:
            times = visit.arrived, visit.last_seen, _open_until(visit)
            values = (
                visit.visit,
                visit.camera,
                visit.name,
                *times,
                visit.is_live,
                visit.is_unclear,
                visit.arrived + keep_s,
            )
            db.execute("INSERT OR IGNORE INTO visits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values)

    def update(self, visit: StoredVisit, pictures: Sequence[StoredPicture] = (), with_name: bool = False) -> None:
        """Brings a stored visit up to date. One that has been deleted stays so, and a name that was given stays."""
        with self._database.transaction(write=True) as db:
            changed = db.execute(
                """UPDATE visits SET last_seen = ?, open_until = ?, is_live = ?, is_unclear = ?,
                   name = coalesce(name, ?) WHERE id = ?""",
                (
                    visit.last_seen,
                    _open_until(visit),
                    visit.is_live,
                    visit.is_unclear,
                    visit.name if with_name else None,
                    visit.visit,
                ),
            )
            if changed.rowcount and pictures:
                db.execute("DELETE FROM pictures WHERE visit = ?", (visit.visit,))
                db.executemany(
                    "INSERT INTO pictures (visit, place, looks, landmarks, jpeg) VALUES (?, ?, ?, ?, ?)",
                    [(visit.visit, place, one.looks, one.landmarks, one.jpeg) for place, one in enumerate(pictures)],
                )

    def visits(
        self,
        *,
        since: float | None = None,
        before: str | None = None,
        name: str | None = None,
        unknown: bool = False,
        camera: str | None = None,
        limit: int | None = None,
    ) -> list[StoredVisit]:
        """The visits that pass every given filter, the newest first. `before` is a visit's id, for paging."""
        values = {"now": time.time(), "since": since, "before": before, "name": name, "camera": camera}
        filters = {
            "since": "last_seen >= :since",
            "before": "id < :before",
            "name": "name = :name",
            "camera": "camera = :camera",
        }
        conditions = [_KEPT, *(sql for key, sql in filters.items() if values[key] is not None)]
        if unknown:
            conditions.append("name IS NULL")
        query = f"SELECT {_COLUMNS} FROM visits WHERE {' AND '.join(conditions)} ORDER BY id DESC LIMIT :limit"
        with self._database.transaction() as db:
            return [_stored(row) for row in db.execute(query, values | {"limit": -1 if limit is None else limit})]

    def visit(self, id_: str) -> StoredVisit:
        """The visit with this id, or the only one whose id ends so."""
        if not (id_.isascii() and id_.isalnum() and len(id_) >= _SHORTEST_ID):
            raise NotFound(f"There is no visit {id_!a}. `livefaces visits list` shows their ids.")
        values = {"now": time.time(), "id": id_.upper()}
        with self._database.transaction() as db:
            rows = db.execute(f"SELECT {_COLUMNS} FROM visits WHERE {_KEPT} AND id = :id", values).fetchall()
            ending = f"SELECT {_COLUMNS} FROM visits WHERE {_KEPT} AND id GLOB '*' || :id LIMIT 2"
            rows = rows or db.execute(ending, values).fetchall()
        if not rows:
            raise NotFound(f"There is no visit {id_}. `livefaces visits list` shows their ids.")
        if len(rows) > 1:
            raise UnusableInput(f"Several visits end in {id_}. Give more of the id.")
        return _stored(rows[0])

    def presences(self, since: float | None = None) -> list[Presence]:
        """The first and last sighting of everyone who came under a name."""
        query = f"""SELECT name, min(arrived), max(last_seen), count(*) FROM visits
                    WHERE {_KEPT} AND name IS NOT NULL AND last_seen >= :since GROUP BY name"""
        with self._database.transaction() as db:
            return [Presence(*row) for row in db.execute(query, {"now": time.time(), "since": since or 0})]

    def pictures(self, id_: str) -> list[StoredPicture]:
        """A visit's pictures, the best first."""
        with self._database.transaction() as db:
            rows = db.execute("SELECT jpeg, landmarks, looks FROM pictures WHERE visit = ? ORDER BY place", (id_,))
            return [StoredPicture(*row) for row in rows]

    def looks(self, ids: Sequence[str]) -> dict[str, bytes]:
        """The features of each visit's best picture, where it has one."""
        with self._database.transaction() as db:
            rows = (
                db.execute("SELECT visit, looks FROM pictures WHERE visit = ? AND place = 0", (id_,)) for id_ in ids
            )
            return dict(row for found in rows for row in found)

    def name_visits(self, ids: Sequence[str], name: str) -> None:
        with self._changing() as db:
            db.executemany("UPDATE visits SET name = ?, is_unclear = 0 WHERE id = ?", [(name, id_) for id_ in ids])

    def rename(self, old: str, new: str) -> None:
        if self.path.exists():
            with self._changing() as db:
                db.execute("UPDATE visits SET name = ? WHERE name = ?", (new, old))

    def forget(self, name: str) -> None:
        """Deletes every visit of one person."""
        if self.path.exists():
            with self._changing() as db:
                _delete(db, "name = ?", name)

    def remove(self, ids: Sequence[str] | None) -> int:
        """Deletes these visits, or with None all of them, and returns how many."""
        if not self.path.exists():
            return 0
        with self._changing() as db:
            return _delete(db, "1") if ids is None else sum(_delete(db, "id = ?", id_) for id_ in ids)

    def keep_at_most(self, keep_s: float) -> None:
        """Makes every stored visit expire at most this long after it began."""
        with self._database.transaction(write=True) as db:
            db.execute("UPDATE visits SET expires = arrived + :keep WHERE expires > arrived + :keep", {"keep": keep_s})

    def prune(self, most_bytes: int | None = None) -> None:
        """Deletes the visits that have expired, and the oldest while the history is larger than `most_bytes`."""

        def is_too_large(db: sqlite3.Connection) -> bool:
            query = """SELECT (page_count - freelist_count) * page_size
                       FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
            return most_bytes is not None and db.execute(query).fetchone()[0] > most_bytes

        with self._database.transaction() as db:
            if (
                not is_too_large(db)
                and not db.execute("SELECT 1 FROM visits WHERE expires <= ?", (time.time(),)).fetchone()
            ):
                return
        with self._changing() as db:
            _delete(db, "expires <= ?", time.time())
            while is_too_large(db) and (count := db.execute("SELECT count(*) FROM visits").fetchone()[0]):
                _delete(db, "id IN (SELECT id FROM visits ORDER BY id LIMIT ?)", 1 + int(count * _FREED_SHARE))

    def check_health(self) -> None:
        self._database.check_integrity()

    @contextmanager
    def _changing(self) -> Iterator[sqlite3.Connection]:
        """A transaction after which no stale copy of a deleted or changed row is left."""
        with self._database.transaction(write=True) as db:
            yield db
            if db.total_changes:
                db.execute("CREATE TEMP TABLE kept AS SELECT * FROM visits")
                db.execute("DELETE FROM visits")
                db.execute("INSERT INTO visits SELECT * FROM kept")
                db.execute("REINDEX pictures_by_visit")


def _open_until(visit: StoredVisit) -> float:
    return time.time() + SILENT_FOR_S if visit.is_open else 0


def _stored(row: tuple) -> StoredVisit:
    visit, camera, name, arrived, last_seen, is_open, is_live, is_unclear = row
    return StoredVisit(visit, camera, name, arrived, last_seen, bool(is_open), bool(is_live), bool(is_unclear))


def _delete(db: sqlite3.Connection, condition: str, *values: object) -> int:
    db.execute(f"DELETE FROM pictures WHERE visit IN (SELECT id FROM visits WHERE {condition})", values)
    return db.execute(f"DELETE FROM visits WHERE {condition}", values).rowcount
