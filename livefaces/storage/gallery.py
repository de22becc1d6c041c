"""The gallery: one SQLite file of people, their captures, and the templates derived from those.

This module holds bytes and knows nothing of faces, so listing and removing people needs no model.
"""

import re
import sqlite3
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from livefaces.errors import Conflict, NotFound, Unavailable, UnusableInput
from livefaces.storage.database import PADDING, Database
from livefaces.storage.history import History
from livefaces.storage.home import default_home
from livefaces.storage.names import clean_name

VERSION = 2
_PNG_START, _PNG_END = b"\x89PNG\r\n\x1a\n", b"IEND\xaeB`\x82"
_TABLES = (
    # Ids are never reused, so a template built for a removed capture cannot land on another.
    f"""CREATE TABLE captures (
        id INTEGER PRIMARY KEY AUTOINCREMENT, {PADDING}, name TEXT NOT NULL, enrolled TEXT NOT NULL,
        checksum INTEGER NOT NULL, landmarks BLOB NOT NULL, png BLOB NOT NULL)""",
    "CREATE INDEX captures_by_name ON captures (name, enrolled)",
    f"""CREATE TABLE templates (
        capture INTEGER NOT NULL REFERENCES captures ON DELETE CASCADE, model TEXT NOT NULL, recipe TEXT NOT NULL,
        {PADDING}, checksum INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (capture, model))""",
)
_SCHEMA = (*_TABLES, "CREATE TABLE revision (token INTEGER NOT NULL)", "INSERT INTO revision VALUES (0)")
_CAPTURE_COLUMNS = "name, enrolled, checksum, landmarks, png"


@dataclass(frozen=True)
class Person:
    """Someone who is enrolled."""

    name: str
    captures: int
    enrolled: str
    """When the first capture was added, in ISO 8601 UTC."""


@dataclass(frozen=True)
class Capture:
    """One or more views of a face from one sitting, the best first.

    `png` holds their PNG files one after another, and `landmarks` their 468 x 3 little-endian float32 meshes.
    """

    name: str
    png: bytes = field(repr=False)
    landmarks: bytes = field(repr=False)

    def pictures(self) -> list[bytes]:
        """Each view's PNG file."""
        return re.split(b"(?<=%s)(?=%s)" % (re.escape(_PNG_END), re.escape(_PNG_START)), self.png)


@dataclass(frozen=True)
class TemplateKind:
    """A feature model's name, and a revision that changes whenever its templates must be rebuilt."""

    model: str
    revision: str


class GalleryChanged(Exception):
    """Someone else wrote to the gallery since it was checked, so the check must be made again."""


class Gallery:
    """The people enrolled under `home` (by default `LIVEFACES_HOME`, or the platform's user data folder).

    Each method is one transaction, so any number of threads and processes may share a gallery.
    """

    def __init__(self, home: Path | str | None = None) -> None:
        self.home = default_home() if home is None else Path(home)
        self.path = self.home / "gallery.sqlite"
        remedy = "Move it aside, then import an export or enrol again."
        self._database = Database(self.path, "gallery", VERSION, _SCHEMA, remedy, _upgrade_from_version_1)

    def people(self) -> list[Person]:
        """Everyone enrolled, by name."""
        with self._database.transaction() as db:
            rows = db.execute("SELECT name, count(*), min(enrolled) FROM captures GROUP BY name ORDER BY name")
            return [
                Person(self._database.text(name), count, self._database.text(enrolled))
                for name, count, enrolled in rows
            ]

    def first_captures(self) -> dict[str, int]:
        """The id of each person's first capture."""
        with self._database.transaction() as db:
            return dict(db.execute("SELECT name, min(id) FROM captures GROUP BY name"))

    def has(self, name: str) -> bool:
        """Whether someone is enrolled under this name."""
        with self._database.transaction() as db:
            return _has(db, clean_name(name))

    def require(self, name: str) -> str:
        """The name as it is stored. Raises NotFound if nobody has it."""
        with self._database.transaction() as db:
            return _existing(db, name)

    def rename(self, old: str, new: str) -> None:
        """Changes a person's name to one that nobody has."""
        new = clean_name(new)
        with self._database.transaction(write=True) as db:
            old = _existing(db, old)
            if new != old and _has(db, new):
                raise Conflict(f'"{new}" is already in the gallery. Choose another name, or merge the two.')
            db.execute("UPDATE captures SET name = ? WHERE name = ?", (new, old))
            _forget_old_names(db)
            History(self.home).rename(old, new)

    def merge(self, name: str, into: str) -> None:
        """Gives one person's captures to another name that is in the gallery, and drops the first name."""
        with self._database.transaction(write=True) as db:
            name, into = _existing(db, name), _existing(db, into)
            if name == into:
                raise UnusableInput(f'"{name}" cannot be merged into itself.')
            db.execute("UPDATE captures SET name = ? WHERE name = ?", (into, name))
            _forget_old_names(db)
            History(self.home).rename(name, into)

    def remove(self, name: str, capture: int | None = None) -> None:
        """Deletes a person with their visits, or just their capture of this number. No byte of it stays."""
        with self._database.transaction(write=True) as db:
            ids = _capture_ids(db, name)
            if capture is not None and not 1 <= capture <= len(ids):
                raise NotFound(f'"{clean_name(name)}" has no capture {capture}: they have {len(ids)}.')
            doomed = ids if capture is None else [ids[capture - 1]]
            db.executemany("DELETE FROM captures WHERE id = ?", [(id_,) for id_ in doomed])
            _forget_old_names(db)
            if doomed == ids:
                History(self.home).forget(clean_name(name))

    def capture_dates(self, name: str) -> list[str]:
        """When each of a person's captures was added, in ISO 8601 UTC. They are numbered from 1 in this order."""
        with self._database.transaction() as db:
            rows = db.execute("SELECT enrolled FROM captures WHERE name = ? ORDER BY id", (_existing(db, name),))
            return [self._database.text(enrolled) for (enrolled,) in rows]

    def add(
        self,
        entries: Iterable[tuple[Capture, bytes]],
        kind: TemplateKind,
        replace: Iterable[str] = (),
        checked_at: int | None = None,
    ) -> int:
        """Stores captures with their templates, all or none, after deleting the names in `replace`.

        Returns the new revision. Raises GalleryChanged if the revision is no longer `checked_at`.
        """
        with self._database.transaction(write=True) as db:
            if checked_at is not None and _revision(db) != checked_at:
                raise GalleryChanged
            deleted = db.executemany("DELETE FROM captures WHERE name = ?", [(name,) for name in replace]).rowcount
            for capture, template in entries:
                added = db.execute(
                    f"INSERT INTO captures ({_CAPTURE_COLUMNS}) VALUES (?, strftime('%Y-%m-%dT%H:%M:%SZ'), ?, ?, ?)",
                    (clean_name(capture.name), _checksum(capture), capture.landmarks, capture.png),
                )
                _put_templates(db, kind, {added.lastrowid or 0: template})
            return _forget_old_names(db) if deleted > 0 else _revise(db)

    def capture_ids(self, name: str | None = None) -> list[int]:
        with self._database.transaction() as db:
            if name is None:
                return [row[0] for row in db.execute("SELECT id FROM captures INDEXED BY captures_by_name ORDER BY id")]
            return _capture_ids(db, name)

    def capture(self, capture_id: int) -> Capture | None:
        """A capture by its id, or None if it has been removed since the id was read."""
        with self._database.transaction() as db:
            query = "SELECT name, png, landmarks, checksum FROM captures WHERE id = ?"
            row = db.execute(query, (capture_id,)).fetchone()
        if row is None:
            return None
        capture = Capture(self._database.text(row[0]), row[1], row[2])
        if not (isinstance(row[1], bytes) and isinstance(row[2], bytes) and _checksum(capture) == row[3]):
            raise Unavailable(f'A capture of "{capture.name}" is damaged. Enrol them again.', remedy="replace")
        return capture

    def holds(self, capture: Capture) -> bool:
        """Whether this very capture is stored under its name."""
        with self._database.transaction() as db:
            query = "SELECT 1 FROM captures WHERE name = ? AND checksum = ? AND png = ?"
            return db.execute(query, (capture.name, _checksum(capture), capture.png)).fetchone() is not None

    def templates(self, kind: TemplateKind) -> list[tuple[int, str, bytes | None]]:
        """Each capture's id, name and template, which is None where it is missing, outdated or damaged."""
        with self._database.transaction() as db:
            rows = db.execute(
                """SELECT id, name, data, templates.checksum FROM captures INDEXED BY captures_by_name
                   LEFT JOIN templates ON capture = id AND model = ? AND recipe = ? ORDER BY name, enrolled, id""",
                (kind.model, kind.revision),
            )
            return [
                (id_, self._database.text(name), data if isinstance(data, bytes) and zlib.crc32(data) == crc else None)
                for id_, name, data, crc in rows
            ]

    def store_templates(self, kind: TemplateKind, templates: Mapping[int, bytes]) -> None:
        """Keeps rebuilt templates. The revision stays, since the people have not changed."""
        with self._database.transaction(write=True) as db:
            _put_templates(db, kind, templates)

    def revision(self) -> int:
        """A number that changes with every change to the people or their captures."""
        with self._database.transaction() as db:
            return _revision(db)

    def check_health(self) -> None:
        """Reads the whole file, and raises at the first damage."""
        self._database.check_integrity()
        for capture_id in self.capture_ids():
            self.capture(capture_id)


def _upgrade_from_version_1(db: sqlite3.Connection) -> None:
    """Version 1 has no padding, and one view in every capture. Its templates are of earlier networks."""
    for statement in (
        "DROP TABLE templates",
        "DROP INDEX captures_by_name",
        "ALTER TABLE captures RENAME TO unpadded",
        *_TABLES,
        f"INSERT INTO captures (id, {_CAPTURE_COLUMNS}) SELECT id, {_CAPTURE_COLUMNS} FROM unpadded",
        "DROP TABLE unpadded",
    ):
        db.execute(statement)


def _forget_old_names(db: sqlite3.Connection) -> int:
    """Ends a change that dropped a name or a capture, and returns the new revision."""
    db.execute("REINDEX captures_by_name")
    return _revise(db)


def _revision(db: sqlite3.Connection) -> int:
    return (db.execute("SELECT token FROM revision").fetchone() or (0,))[0]


def _revise(db: sqlite3.Connection) -> int:
    db.execute("UPDATE revision SET token = random()")
    return _revision(db)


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
        "INSERT OR REPLACE INTO templates (capture, model, recipe, checksum, data) "
        "SELECT id, ?, ?, ?, ? FROM captures WHERE id = ?",
        [(kind.model, kind.revision, zlib.crc32(data), data, id_) for id_, data in templates.items()],
    )
