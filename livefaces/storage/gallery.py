"""The gallery: people, their captures, and the templates derived from those.

This module holds bytes and knows nothing of faces, so listing, renaming and removing people needs no model.
"""

import re
import sqlite3
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from livefaces.errors import Conflict, LivefacesError, NotFound, Unavailable, UnusableInput
from livefaces.storage.clips import abandon_clips_of
from livefaces.storage.database import BRIEF_WAIT_S, Database
from livefaces.storage.history import recent_corrections
from livefaces.storage.home import default_home
from livefaces.storage.names import folded, new_person_name, plain
from livefaces.storage.people import (
    NOW,
    Directory,
    Who,
    add_person,
    existing_person,
    find_person,
    person_called,
    revise,
    revision,
)
from livefaces.storage.retention import EXPIRED_LONG_AGO, tidy
from livefaces.storage.schema import GALLERY, HISTORY, rewrite

_PNG_START, _PNG_END = b"\x89PNG\r\n\x1a\n", b"IEND\xaeB`\x82"


@dataclass(frozen=True)
class Person:
    """Someone who is in the gallery. With no capture they are on the lists, but are never recognised."""

    name: str
    captures: int
    enrolled: str
    """When they were added, in ISO 8601 UTC."""
    id: int
    """It stays the same when they are renamed."""


@dataclass(frozen=True)
class CaptureEntry:
    """One of a person's captures. Neither its `number` among theirs nor its `id` ever passes to another."""

    number: int
    id: int
    added: str
    """In ISO 8601 UTC."""
    origin: str | None
    """The visit that it was taken from, if it was, or "deepstack" if it came by those routes."""


@dataclass(frozen=True)
class Capture:
    """One or more views of a face from one occasion, the best first.

    `png` holds their PNG files one after another, and `landmarks` their 468 x 3 little-endian float32 meshes.
    """

    name: str
    png: bytes = field(repr=False)
    landmarks: bytes = field(repr=False)

    def pictures(self) -> list[bytes]:
        """Each view's PNG file."""
        return re.split(b"(?<=%s)(?=%s)" % (re.escape(_PNG_END), re.escape(_PNG_START)), self.png)

    @property
    def checksum(self) -> int:
        return zlib.crc32(self.png, zlib.crc32(self.landmarks))


@dataclass(frozen=True)
class TemplateKind:
    """A feature model's name, and a revision that changes whenever its templates must be rebuilt."""

    model: str
    revision: str


class StoredGallery:
    """The people under `home` (by default `LIVEFACES_HOME`, or the platform's user data folder).

    Each change is one transaction across people, captures and visits, so any number of threads and processes may share
    a home. A name is found whatever its case or spacing.
    """

    def __init__(self, home: Path | str | None = None) -> None:
        self.home = default_home() if home is None else Path(home)
        self.database = Database(self.home)
        self.path = self.database.path(GALLERY)

    def people(self) -> list[Person]:
        """Everyone, as a dictionary would sort their names."""
        query = "SELECT name, (SELECT count(*) FROM captures WHERE person = people.id), added, id FROM people"
        with self.database.transaction(GALLERY) as db:
            rows = db.execute(query)
            people = [Person(self._text(name), count, self._text(added), id_) for name, count, added, id_ in rows]
        return sorted(people, key=lambda person: (plain(person.name), person.name))

    def directory(self) -> Directory:
        """Who is who now. A history that cannot be read must not cost anyone their name."""
        # Both are read at one moment, or a correction for a person who is missing would pass for their removal.
        with suppress(LivefacesError), Database(self.home, 2 * BRIEF_WAIT_S).transaction(GALLERY, HISTORY) as db:
            return self._directory(db, recent_corrections(db))
        with self.database.transaction(GALLERY) as db:
            return self._directory(db, {})

    def _directory(self, db: sqlite3.Connection, corrections: dict[str, int | None]) -> Directory:
        names = {id_: self._text(name) for id_, name in db.execute("SELECT id, name FROM people")}
        merged = dict(db.execute("SELECT id, into_person FROM merged_people"))
        return Directory({name: id_ for id_, name in names.items()}, names, merged, corrections)

    def first_captures(self) -> dict[int, int]:
        """The id of each person's first capture, by the person's id."""
        with self.database.transaction(GALLERY) as db:
            return dict(db.execute("SELECT person, min(id) FROM captures GROUP BY person"))

    def spelling(self, name: str) -> str:
        """The name as it is stored or, for someone new, as it would be. Raises for a name that nobody may have."""
        with self.database.transaction(GALLERY) as db:
            return found[1] if (found := find_person(db, name)) else new_person_name(name)

    def require(self, name: Who) -> str:
        """The name as it is stored. Raises NotFound if nobody has it."""
        with self.database.transaction(GALLERY) as db:
            return existing_person(db, name)[1]

    def rename(self, old: Who, new: str) -> None:
        """Changes a person's name to one that nobody else has."""
        new = new_person_name(new)
        # A history of an earlier release holds names, so it must be migrated first.
        with self.database.transaction(GALLERY, HISTORY, write=True) as db:
            id_, _ = existing_person(db, old)
            if (holder := find_person(db, new)) and holder[0] != id_:
                raise Conflict(f'"{holder[1]}" is already in the gallery. Choose another name, or merge the two.')
            db.execute("UPDATE people SET name = ?, folded = ? WHERE id = ?", (new, folded(new), id_))
            rewrite(db, "people")
            revise(db)

    def join(self, name: Who, into: Who, checked_at: int | None = None) -> None:
        """Gives one person's captures and visits to another, and drops the first, whatever they look like."""
        with self.database.transaction(GALLERY, HISTORY, write=True) as db:
            revise(db, checked_at)
            (old, name), (new, _) = existing_person(db, name), existing_person(db, into)
            if old == new:
                raise UnusableInput(f'"{name}" cannot be merged into itself.')
            for statement in (
                """UPDATE captures SET person = :new,
                   number = number + (SELECT last_capture FROM people WHERE id = :new) WHERE person = :old""",
                """UPDATE people SET last_capture = (SELECT sum(last_capture) FROM people WHERE id IN (:old, :new)),
                   from_visit = NULL WHERE id = :new""",
                "UPDATE visits SET person = :new WHERE person = :old",
                "UPDATE OR REPLACE clip_people SET person = :new WHERE person = :old",
                "UPDATE OR IGNORE memberships SET person = :new WHERE person = :old",
                "UPDATE OR IGNORE marks SET person = :new WHERE person = :old",
                "UPDATE visits SET refused = :new WHERE refused = :old",
                "UPDATE merged_people SET into_person = :new WHERE into_person = :old",
                "INSERT INTO merged_people VALUES (:old, :new)",
            ):
                db.execute(statement, {"old": old, "new": new})
            drop_person(db, old)

    def remove(self, name: Who, capture: int | None = None) -> None:
        """Deletes a person with their visits, or just their capture of this number. No byte of it stays.

        A capture that has been removed already is passed over. Someone whose last capture goes stays in the gallery.
        """
        with self.database.transaction(GALLERY, HISTORY, write=True) as db:
            id_, name = existing_person(db, name)
            if capture is None:
                abandon_clips_of(db, id_)
                db.execute("UPDATE visits SET kept_from = ? WHERE person = ?", (EXPIRED_LONG_AGO, id_))
                drop_person(db, id_)
            elif 1 <= capture <= db.execute("SELECT last_capture FROM people WHERE id = ?", (id_,)).fetchone()[0]:
                db.execute("DELETE FROM captures WHERE person = ? AND number = ?", (id_, capture))
            else:
                raise NotFound(f'"{name}" has no capture {capture}.')
            revise(db)
        try:
            tidy(self.database)
        except Unavailable as error:
            cause = str(error).replace(" Nothing was changed.", "")
            raise Unavailable(f'"{name}" was removed, but the next command must erase their visits. {cause}') from None

    def remove_capture(self, capture_id: int) -> None:
        """Deletes a capture by its id, if it is still there. Its person stays."""
        with self.database.transaction(GALLERY, write=True) as db:
            if db.execute("DELETE FROM captures WHERE id = ?", (capture_id,)).rowcount:
                revise(db)

    def remove_captures_from(self, origin: str, name: str) -> None:
        """Deletes those of a person's captures that came from this origin, if there is such a person."""
        with self.database.transaction(GALLERY, write=True) as db:
            person = (find_person(db, name) or (None,))[0]
            if db.execute("DELETE FROM captures WHERE person = ? AND origin = ?", (person, origin)).rowcount:
                revise(db)

    def captures(self, name: Who) -> list[CaptureEntry]:
        """A person's captures, by number."""
        with self.database.transaction(GALLERY) as db:
            query = "SELECT number, id, added, origin FROM captures WHERE person = ? ORDER BY number"
            return [CaptureEntry(*row) for row in db.execute(query, existing_person(db, name)[:1])]

    def captures_from(self, origin: str) -> list[int]:
        """The ids of the captures that were taken from a visit."""
        with self.database.transaction(GALLERY) as db:
            return [id_ for (id_,) in db.execute("SELECT id FROM captures WHERE origin = ?", (origin,))]

    def capture_dates(self, name: str) -> list[str]:
        """When each of a person's captures was added, in ISO 8601 UTC."""
        return [capture.added for capture in self.captures(name)]

    def add(
        self,
        entries: Iterable[tuple[Capture, bytes]],
        kind: TemplateKind,
        replace: Iterable[str] = (),
        checked_at: int | None = None,
        as_spelled: bool = False,
        origin: str | None = None,
    ) -> int:
        """Stores captures with their templates, all or none, after deleting the captures of the names in `replace`.

        Returns the new revision. Raises GalleryChanged if the revision is no longer `checked_at`. With `as_spelled`,
        each spelling is a person of its own, as it was in the releases that could export such names.
        """
        with self.database.transaction(GALLERY, create=[GALLERY]) as db:
            new_revision = revise(db, checked_at)

            def exactly(name: str) -> int | None:
                return found[0] if (found := find_person(db, name)) and found[1] == name else None

            db.executemany("DELETE FROM captures WHERE person = ?", [(exactly(name),) for name in replace])
            for capture, template in entries:
                name = capture.name
                person = (exactly(name) or add_person(db, name)) if as_spelled else person_called(db, name)
                add_capture(db, person, capture, kind, template, origin)
            return new_revision

    def capture(self, capture_id: int) -> Capture | None:
        """A capture by its id, or None if it has been removed since the id was read."""
        with self.database.transaction(GALLERY) as db:
            return self._capture(db, capture_id)

    def all_captures(self) -> Iterable[Capture]:
        """Every capture as it is at one moment, in the order in which they were added."""
        with self.database.transaction(GALLERY) as db:
            for (id_,) in db.execute("SELECT id FROM captures ORDER BY id").fetchall():
                if (capture := self._capture(db, id_)) is None:
                    raise self.database.damaged(GALLERY, "a capture has no picture or no person")
                yield capture

    def holds(self, capture: Capture) -> bool:
        """Whether this very capture is stored under its name."""
        query = """SELECT 1 FROM people JOIN captures ON person = people.id JOIN capture_views ON capture = captures.id
                   WHERE folded = ? AND name = ? AND checksum = ? AND png = ?"""
        with self.database.transaction(GALLERY) as db:
            values = folded(capture.name), capture.name, capture.checksum, capture.png
            return db.execute(query, values).fetchone() is not None

    def templates(self, kind: TemplateKind) -> list[tuple[int, str, bytes | None]]:
        """Each capture's id, name and template, which is None where it is missing, outdated or damaged."""
        query = """SELECT captures.id, name, data, checksum FROM captures JOIN people ON people.id = person
                   LEFT JOIN templates ON capture = captures.id AND model = ? AND recipe = ?"""
        with self.database.transaction(GALLERY) as db:
            rows = [
                (id_, self._text(name), data if isinstance(data, bytes) and zlib.crc32(data) == checksum else None)
                for id_, name, data, checksum in db.execute(query, (kind.model, kind.revision))
            ]
        return sorted(rows, key=lambda row: (row[1], row[0]))

    def store_templates(self, kind: TemplateKind, templates: Mapping[int, bytes]) -> None:
        """Keeps rebuilt templates. The revision stays, since the people have not changed."""
        with self.database.transaction(GALLERY, write=True) as db:
            _put_templates(db, kind, templates)

    def revision(self) -> int:
        """A number that changes with every change to the people, their captures, or whose a visit is."""
        with self.database.transaction(GALLERY) as db:
            return revision(db)

    def check_health(self) -> None:
        """Reads the whole file, and raises at the first damage."""
        self.database.check_integrity(GALLERY)
        for _ in self.all_captures():
            pass

    def _capture(self, db: sqlite3.Connection, capture_id: int) -> Capture | None:
        query = """SELECT name, png, landmarks, checksum FROM captures JOIN people ON people.id = person
                   JOIN capture_views ON capture = captures.id WHERE captures.id = ?"""
        if (row := db.execute(query, (capture_id,)).fetchone()) is None:
            return None
        capture = Capture(self._text(row[0]), row[1], row[2])
        if not (isinstance(row[1], bytes) and isinstance(row[2], bytes) and capture.checksum == row[3]):
            raise Unavailable(f'A capture of "{capture.name}" is damaged. Enrol them again.', remedy="replace")
        return capture

    def _text(self, value: object) -> str:
        if not isinstance(value, str):
            raise self.database.damaged(GALLERY, "a name or date is not text")
        return value


def add_capture(
    db: sqlite3.Connection,
    person: int,
    capture: Capture,
    kind: TemplateKind,
    template: bytes,
    origin: str | None = None,
) -> None:
    db.execute("UPDATE people SET last_capture = last_capture + 1 WHERE id = ?", (person,))
    entry = f"INSERT INTO captures (person, number, added, origin) SELECT id, last_capture, {NOW}, ? FROM people"
    id_ = db.execute(f"{entry} WHERE id = ?", (origin, person)).lastrowid or 0
    views = "INSERT INTO capture_views (capture, checksum, landmarks, png) VALUES (?, ?, ?, ?)"
    db.execute(views, (id_, capture.checksum, capture.landmarks, capture.png))
    _put_templates(db, kind, {id_: template})


def drop_person(db: sqlite3.Connection, person: int) -> None:
    """Deletes a person's row and captures. Their visits are the caller's to deal with."""
    for table in ("captures", "memberships", "marks"):
        db.execute(f"DELETE FROM {table} WHERE person = ?", (person,))
    db.execute("DELETE FROM merged_people WHERE into_person = ?", (person,))
    db.execute("DELETE FROM people WHERE id = ?", (person,))
    for table in ("people", "memberships", "marks"):
        rewrite(db, table)


def _put_templates(db: sqlite3.Connection, kind: TemplateKind, templates: Mapping[int, bytes]) -> None:
    db.executemany(
        "INSERT OR REPLACE INTO templates (capture, model, recipe, checksum, data) "
        "SELECT id, ?, ?, ?, ? FROM captures WHERE id = ?",
        [(kind.model, kind.revision, zlib.crc32(data), data, id_) for id_, data in templates.items()],
    )
