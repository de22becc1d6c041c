"""Visits' clips inside a transaction. A clip shows the whole scene, so it knows everyone who was in it."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from livefaces.storage.people import current_person

FRAMES_A_SECOND, LONGEST_S = 3, 15.0
_UNSEEN_S = 2.0
"""Someone may show in the scene for this long before their face is found, and after it is lost."""


@dataclass(frozen=True, eq=False)
class Clip:
    """JPEG frames, evenly spaced. Times are seconds since 1970."""

    starts: float
    ends: float
    frames: Sequence[bytes] = field(repr=False)
    people: frozenset[int]
    """Those who were recognised in it."""


def store_clip(db: sqlite3.Connection, visit: str, camera: str, clip: Clip) -> None:
    """Gives a visit its clip, unless someone in it has just been removed."""
    people = [current_person(db, person) for person in clip.people]
    if not all(people):
        return
    delete_clips(db, [(visit,)])
    db.execute("INSERT INTO clips VALUES (?, ?, ?, ?)", (visit, camera, clip.starts, clip.ends))
    db.executemany("INSERT OR IGNORE INTO clip_people VALUES (?, ?)", [(visit, person) for person in people])
    frames = [(visit, place, jpeg) for place, jpeg in enumerate(clip.frames)]
    db.executemany("INSERT INTO clip_frames (visit, place, jpeg) VALUES (?, ?, ?)", frames)


def delete_clips(db: sqlite3.Connection, visits: Sequence[tuple[str]]) -> None:
    for table in ("clip_frames", "clip_people", "clips"):
        db.executemany(f"DELETE FROM {table} WHERE visit = ?", visits)


def remember_who_was_in_clips(db: sqlite3.Connection, visits: Sequence[tuple[str]]) -> None:
    """Notes the people of visits that are about to go in the clips that overlap those visits."""
    ids = json.dumps([id_ for (id_,) in visits])
    _note_people(db, "visits.id IN (SELECT value FROM json_each(:ids))", {"ids": ids})


def abandon_clips_of(db: sqlite3.Connection, person: int) -> None:
    """Hides every clip that shows a person. `tidy` then deletes the frames, a few at a time."""
    _note_people(db, "person = :person", {"person": person})
    db.execute("DELETE FROM clips WHERE visit IN (SELECT visit FROM clip_people WHERE person = ?)", (person,))
    db.execute("DELETE FROM clip_people WHERE visit NOT IN (SELECT visit FROM clips)")


def _note_people(db: sqlite3.Connection, condition: str, values: Mapping[str, object]) -> None:
    db.execute(
        f"""INSERT OR IGNORE INTO clip_people SELECT clips.visit, person FROM visits JOIN clips USING (camera)
            WHERE {condition} AND person IS NOT NULL AND ends >= arrived - {_UNSEEN_S}
            AND starts BETWEEN arrived - {_UNSEEN_S + LONGEST_S} AND last_seen + {_UNSEEN_S}""",
        values,
    )
