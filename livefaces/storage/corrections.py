"""Naming a visit by hand and taking that back, each as one transaction across people, captures and visits."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

from livefaces.errors import NotFound
from livefaces.storage.database import Database
from livefaces.storage.gallery import Capture, TemplateKind, add_capture, drop_person
from livefaces.storage.people import Who, existing_person, find_person, person_called, revise
from livefaces.storage.retention import kept_since
from livefaces.storage.schema import GALLERY, HISTORY


@dataclass(frozen=True)
class Unnamed:
    """What was taken back. `name` is None if the visit had none."""

    name: str | None
    captures: int = 0
    other_visits: int = 0


def store_naming(
    database: Database,
    visit: str,
    name: str,
    capture: tuple[Capture, TemplateKind, bytes] | None = None,
    along: Sequence[str] = (),
    checked_at: int | None = None,
) -> int:
    """Gives a visit to a person, after taking back any other name. Returns how many were named `along` with it.

    A visit gives at most one capture, so naming it again adds nothing. One that the user has said is not this person's
    is never named along.
    """
    with database.transaction(GALLERY, HISTORY, create=[GALLERY]) as db:
        revise(db, checked_at)
        if (owner := _owner(db, visit)) and owner != find_person(db, name):
            _take_back(db, visit, *owner)
        person = person_called(db, name, from_visit=visit)
        _name_by_hand(db, [visit], person)
        if capture and not db.execute("SELECT 1 FROM captures WHERE origin = ?", (visit,)).fetchone():
            add_capture(db, person, *capture, origin=visit)
        return db.executemany(
            """UPDATE visits SET person = :person, named_by = 'along', named_with = :visit
               WHERE id = :other AND person IS NULL AND refused IS NOT :person""",
            [{"visit": visit, "person": person, "other": other} for other in along],
        ).rowcount


def store_namings(database: Database, visits: Sequence[str], name: str) -> int:
    """Gives those of these visits that have no name to a person, without enrolling. Returns how many."""
    with database.transaction(GALLERY, HISTORY, create=[GALLERY]) as db:
        unnamed = "SELECT id FROM visits WHERE id IN (SELECT value FROM json_each(?)) AND person IS NULL"
        if not (ids := [id_ for (id_,) in db.execute(unnamed, (json.dumps(visits),))]):
            return 0
        revise(db)
        return _name_by_hand(db, ids, person_called(db, name, from_visit=ids[0]))


def _name_by_hand(db: sqlite3.Connection, visits: Sequence[str], person: int) -> int:
    update = "UPDATE visits SET person = ?, named_by = 'hand', named_with = NULL, refused = NULL WHERE id = ?"
    return db.executemany(update, [(person, visit) for visit in visits]).rowcount


def store_refusal(database: Database, visit: str, who: Who) -> None:
    """Notes that an unnamed visit is not this person's, so that it is neither offered nor named as theirs."""
    with database.transaction(GALLERY, HISTORY, write=True) as db:
        update = "UPDATE visits SET refused = ?, named_by = 'undone' WHERE id = ? AND person IS NULL"
        db.execute(update, (existing_person(db, who)[0], visit))
        revise(db)


def store_unnaming(database: Database, visit: str) -> Unnamed:
    """Takes back a visit's name, the capture that came from it, and the visits that were named along with it."""
    with database.transaction(GALLERY, HISTORY, write=True) as db:
        if (owner := _owner(db, visit)) is None:
            return Unnamed(None)
        revise(db)
        return _take_back(db, visit, *owner)


def _owner(db: sqlite3.Connection, visit: str) -> tuple[int, str] | None:
    query = """SELECT people.id, name FROM visits LEFT JOIN people ON people.id = person
               WHERE visits.id = ? AND kept_from > ?"""
    if (row := db.execute(query, (visit, kept_since(db))).fetchone()) is None:
        raise NotFound(f"The visit {visit} has been deleted.")
    return row if row[0] else None


def _take_back(db: sqlite3.Connection, visit: str, person: int, name: str) -> Unnamed:
    values, undo = (
        {"visit": visit, "person": person},
        "UPDATE visits SET person = NULL, named_by = 'undone', named_with = NULL",
    )
    captures = db.execute("DELETE FROM captures WHERE origin = :visit", values).rowcount
    db.execute(f"{undo}, refused = :person WHERE id = :visit", values)
    others = db.execute(f"{undo} WHERE named_with = :visit", values).rowcount
    # Someone who exists only through this naming goes too. The camera can have named them by no other capture.
    is_only_this = """SELECT 1 FROM people WHERE id = :person AND from_visit = :visit AND last_capture = :captures
                      AND NOT EXISTS (SELECT 1 FROM memberships WHERE person = :person)
                      AND NOT EXISTS (SELECT 1 FROM marks WHERE person = :person)
                      AND NOT EXISTS (SELECT 1 FROM visits WHERE person = :person AND named_by != 'camera')"""
    if db.execute(is_only_this, values | {"captures": captures}).fetchone():
        others += db.execute(f"{undo} WHERE person = :person", values).rowcount
        drop_person(db, person)
    return Unnamed(name, captures, others)
