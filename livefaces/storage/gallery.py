"""The gallery: one SQLite file of people, their captures, and the templates derived from those.

This module holds bytes and knows nothing of faces, so listing and removing people needs no model.
"""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from livefaces.errors import Conflict, NotFound, Unavailable, UnusableInput
from livefaces.storage.formats import check_version
from livefaces.storage.home import default_home, open_private
from livefaces.storage.names import clean_name

VERSION = 1
_SCHEMA = (
    # Ids are never reused, so a template built for a removed capture cannot land on another.
    """CREATE TABLE captures (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, enrolled TEXT NOT NULL,
        checksum INTEGER NOT NULL, landmarks BLOB NOT NULL, png BLOB NOT NULL)""",
    "CREATE INDEX captures_by_name ON captures (name, enrolled)",
    """CREATE TABLE templates (
        capture INTEGER NOT NULL REFERENCES captures ON DELETE CASCADE, model TEXT NOT NULL,
        recipe TEXT NOT NULL, checksum INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (capture, model))""",
    "CREATE TABLE revision (token INTEGER NOT NULL)",
    "INSERT INTO revision VALUES (0)",
    f"PRAGMA user_version = {VERSION}",
)


@dataclass(frozen=True)
class Person:
    """Someone who is enrolled."""

    name: str
    captures: int
    enrolled: str
    """When the first capture was added, in ISO 8601 UTC."""


@dataclass(frozen=True)
class Capture:
    """A picture of a face with its 468 x 3 little-endian float32 landmarks."""

    name: str
    png: bytes = field(repr=False)
    landmarks: bytes = field(repr=False)


@dataclass(frozen=True)
class TemplateKind:
    """A feature model's name, and a revision that changes whenever its templates must be rebuilt."""

    model: str
    revision: str


class Gallery:
    """The people enrolled under `home` (by default `LIVEFACES_HOME`, or the platform's user data folder).

    Each method is one transaction, so any number of threads and processes may share a gallery.
    """

    def __init__(self, home: Path | str | None = None) -> None:
        self.home = default_home() if home is None else Path(home)
        self.path = self.home / "gallery.sqlite"

    def people(self) -> list[Person]:
        """Everyone enrolled, by name."""
        with self._transaction() as db:
            rows = db.execute("SELECT name, count(*), min(enrolled) FROM captures GROUP BY name ORDER BY name")
            return [Person(self._text(name), count, self._text(enrolled)) for name, count, enrolled in rows]

    def require(self, name: str) -> str:
        """The name as it is stored. Raises NotFound if nobody has it."""
        with self._transaction() as db:
            return _existing(db, name)

    def rename(self, old: str, new: str) -> None:
        """Changes a person's name to one that nobody has."""
        new = clean_name(new)
        with self._transaction(write=True) as db:
            old = _existing(db, old)
            if new != old and _has(db, new):
                raise Conflict(f'"{new}" is already in the gallery. Choose another name, or merge the two.')
            db.execute("UPDATE captures SET name = ? WHERE name = ?", (new, old))
        self._scrub()

    def merge(self, name: str, into: str) -> None:
        """Gives one person's captures to another name that is in the gallery, and drops the first name."""
        with self._transaction(write=True) as db:
            name, into = _existing(db, name), _existing(db, into)
            if name == into:
                raise UnusableInput(f'"{name}" cannot be merged into itself.')
            db.execute("UPDATE captures SET name = ? WHERE name = ?", (into, name))
        self._scrub()

    def remove(self, name: str, capture: int | None = None) -> None:
        """Deletes a person, or their capture of this number, so that no byte of it stays in the file."""
        with self._transaction(write=True) as db:
            ids = _capture_ids(db, name)
            if capture is not None and not 1 <= capture <= len(ids):
                raise NotFound(f'"{clean_name(name)}" has no capture {capture}: they have {len(ids)}.')
            doomed = ids if capture is None else [ids[capture - 1]]
            db.executemany("DELETE FROM captures WHERE id = ?", [(id_,) for id_ in doomed])
        self._scrub()

    def capture_dates(self, name: str) -> list[str]:
        """When each of a person's captures was added, in ISO 8601 UTC. They are numbered from 1 in this order."""
        with self._transaction() as db:
            rows = db.execute("SELECT enrolled FROM captures WHERE name = ? ORDER BY id", (_existing(db, name),))
            return [self._text(enrolled) for (enrolled,) in rows]

    def add(self, entries: Iterable[tuple[Capture, bytes]], kind: TemplateKind, replace: Iterable[str] = ()) -> None:
        """Stores captures with their templates, all or none, after deleting the names in `replace`."""
        with self._transaction(write=True) as db:
            deleted = db.executemany("DELETE FROM captures WHERE name = ?", [(name,) for name in replace]).rowcount
            for capture, template in entries:
                added = db.execute(
                    "INSERT INTO captures VALUES (NULL, ?, strftime('%Y-%m-%dT%H:%M:%SZ'), ?, ?, ?)",
                    (clean_name(capture.name), _checksum(capture), capture.landmarks, capture.png),
                )
                _put_templates(db, kind, {added.lastrowid or 0: template})
        if deleted > 0:
            self._scrub()

    def capture_ids(self, name: str | None = None) -> list[int]:
        with self._transaction() as db:
            if name is None:
                return [row[0] for row in db.execute("SELECT id FROM captures ORDER BY id")]
            return _capture_ids(db, name)

    def capture(self, capture_id: int) -> Capture | None:
        """A capture by its id, or None if it has been removed since the id was read."""
        with self._transaction() as db:
            query = "SELECT name, png, landmarks, checksum FROM captures WHERE id = ?"
            row = db.execute(query, (capture_id,)).fetchone()
        if row is None:
            return None
        capture = Capture(self._text(row[0]), row[1], row[2])
        if not (isinstance(row[1], bytes) and isinstance(row[2], bytes) and _checksum(capture) == row[3]):
            raise Unavailable(f'A capture of "{capture.name}" is damaged. Enrol them again.', remedy="replace")
        return capture

    def templates(self, kind: TemplateKind) -> list[tuple[int, str, bytes | None]]:
        """Each capture's id, name and template, which is None where it is missing, outdated or damaged."""
        with self._transaction() as db:
            rows = db.execute(
                """SELECT id, name, data, templates.checksum FROM captures INDEXED BY captures_by_name
                   LEFT JOIN templates ON capture = id AND model = ? AND recipe = ? ORDER BY name, enrolled, id""",
                (kind.model, kind.revision),
            )
            return [
                (id_, self._text(name), data if isinstance(data, bytes) and zlib.crc32(data) == crc else None)
                for id_, name, data, crc in rows
            ]

    def store_templates(self, kind: TemplateKind, templates: Mapping[int, bytes]) -> None:
        """Keeps rebuilt templates. The revision stays, since the people have not changed."""
        with self._transaction(write=True, changes_people=False) as db:
            _put_templates(db, kind, templates)

    def revision(self) -> int:
        """A number that changes with every change to the people or their captures."""
        with self._transaction() as db:
            return (db.execute("SELECT token FROM revision").fetchone() or (0,))[0]

    def check_health(self) -> None:
        """Reads the whole file, and raises at the first damage."""
        with self._transaction() as db:
            if (verdict := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
        for capture_id in self.capture_ids():
            self.capture(capture_id)

    def _text(self, value: object) -> str:
        if not isinstance(value, str):
            raise self._damaged("a name or date is not text")
        return value

    def _damaged(self, cause: object) -> Unavailable:
        return Unavailable(
            f"The gallery {self.path} is damaged: {cause}. Move it aside, then import an export or enrol again."
        )

    def _scrub(self) -> None:
        # secure_delete zeroes deleted rows, but not the stale copies that page splits leave behind.
        with self._connection(self.path) as db:
            db.execute("VACUUM")

    @contextmanager
    def _connection(self, path: Path | str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
                db.execute("PRAGMA secure_delete = ON")
                db.execute("PRAGMA foreign_keys = ON")
                db.execute("PRAGMA trusted_schema = OFF")
                yield db
        except (sqlite3.Error, UnicodeDecodeError, MemoryError) as error:
            code = getattr(error, "sqlite_errorname", "")
            if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                remedy = "Check that the disk has room."
            elif code.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_BUSY")):
                remedy = "Check its permissions, and that no other program holds it."
            else:
                raise self._damaged(error) from None
            raise Unavailable(f"Cannot use the gallery {self.path}: {error}. {remedy}") from None

    @contextmanager
    def _transaction(self, write: bool = False, changes_people: bool = True) -> Iterator[sqlite3.Connection]:
        if write and not self.path.exists():
            open_private(self.path, "ab").close()  # SQLite gives its journal the same mode
        with self._connection(self.path if self.path.exists() else ":memory:") as db:
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if db.execute("SELECT 1 FROM sqlite_master").fetchone():
                check_version("gallery", self.path, db.execute("PRAGMA user_version").fetchone()[0], VERSION)
            elif write:
                _create(db)
            else:  # a reader sees an empty gallery, and writes nothing
                with self._connection(":memory:") as empty:
                    yield _create(empty)
                return
            yield db
            if write and changes_people:
                db.execute("UPDATE revision SET token = random()")
            db.execute("COMMIT")


def _create(db: sqlite3.Connection) -> sqlite3.Connection:
    for statement in _SCHEMA:
        db.execute(statement)
    return db


def _checksum(capture: Capture) -> int:
    return zlib.crc32(capture.png, zlib.crc32(capture.landmarks))


def _has(db: sqlite3.Connection, name: str) -> bool:
    return db.execute("SELECT 1 FROM captures WHERE name = ?", (name,)).fetchone() is not None


def _existing(db: sqlite3.Connection, name: str) -> str:
    if not _has(db, name := clean_name(name)):
        raise NotFound(f'Nobody called "{name}" is in the gallery. `livefaces gallery list` shows who is.')
    return name


def _capture_ids(db: sqlite3.Connection, name: str) -> list[int]:
    return [id_ for (id_,) in db.execute("SELECT id FROM captures WHERE name = ? ORDER BY id", (_existing(db, name),))]


def _put_templates(db: sqlite3.Connection, kind: TemplateKind, templates: Mapping[int, bytes]) -> None:
    db.executemany(
        "INSERT OR REPLACE INTO templates SELECT id, ?, ?, ?, ? FROM captures WHERE id = ?",
        [(kind.model, kind.revision, zlib.crc32(data), data, id_) for id_, data in templates.items()],
    )
