"""Bringing the files of earlier releases up to date. Each step runs inside one transaction."""

import math
import sqlite3

from livefaces.storage.people import add_person
from livefaces.storage.schema import DAY_S, GALLERY, HISTORY, KEEP_DAYS, KEEP_MEGABYTES, PAGE_BYTES


def migrate_gallery(db: sqlite3.Connection, alias: str, version: int) -> None:
    """From versions 1 and 2, in which each capture held its person's name. Version 1's templates are outdated."""
    db.execute("DROP TABLE revision")
    for table in ("templates", "captures"):
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    GALLERY.create(db, alias)
    people: dict[str, int] = {}
    for id_, name, added in db.execute("SELECT id, name, enrolled FROM old_captures ORDER BY id").fetchall():
        people[name] = person = people.get(name) or add_person(db, name, added)
        db.execute("UPDATE people SET last_capture = last_capture + 1 WHERE id = ?", (person,))
        db.execute(
            "INSERT INTO captures SELECT ?, id, last_capture, ?, NULL FROM people WHERE id = ?", (id_, added, person)
        )
        db.execute(
            """INSERT INTO capture_views (capture, checksum, landmarks, png)
               SELECT id, checksum, landmarks, png FROM old_captures WHERE id = ?""",
            (id_,),
        )
        if version > 1:
            db.execute("INSERT INTO templates SELECT * FROM old_templates WHERE capture = ?", (id_,))
        db.execute("DELETE FROM old_captures WHERE id = ?", (id_,))  # so that the next one takes its pages
    db.execute("DELETE FROM sqlite_sequence WHERE name = 'captures'")
    db.execute("UPDATE sqlite_sequence SET name = 'captures' WHERE name = 'old_captures'")
    for table in ("templates", "captures"):
        db.execute(f"DROP TABLE old_{table}")


def migrate_history(db: sqlite3.Connection, alias: str) -> None:
    """From version 1, in which a visit held a name and its own expiry. The pictures stay where they are."""
    db.execute("ALTER TABLE visits RENAME TO old_visits")
    db.execute("ALTER TABLE pictures RENAME COLUMN looks TO embedding")
    HISTORY.create(db, alias)
    # A rename that failed halfway could leave a name that the gallery lacks. It becomes a person with no capture.
    strays = "SELECT DISTINCT name FROM old_visits WHERE name IS NOT NULL AND name NOT IN (SELECT name FROM people)"
    for (name,) in db.execute(strays).fetchall():
        add_person(db, name)
    keep_s = db.execute("SELECT round(max(expires - arrived), 3) FROM old_visits").fetchone()[0] or KEEP_DAYS * DAY_S
    db.execute(
        """INSERT INTO visits
           SELECT old.id, camera, people.id, iif(people.id IS NULL, NULL, 'camera'), NULL, NULL, arrived, last_seen,
                  open_until, is_live, is_unclear, expires - ?, NULL, NULL
           FROM old_visits AS old LEFT JOIN people USING (name)""",
        (keep_s,),
    )
    db.execute("DROP TABLE old_visits")
    # The size cap was not stored. A history that is past the usual one must have had a higher one.
    megabytes = db.execute(f"PRAGMA {alias}.page_count").fetchone()[0] * PAGE_BYTES / 10**6
    cap = KEEP_MEGABYTES if megabytes < KEEP_MEGABYTES else math.ceil(2 * megabytes)
    db.execute("UPDATE retention SET days = ?, megabytes = ?", (keep_s / DAY_S, cap))
