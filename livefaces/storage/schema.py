"""The two SQLite files of a home, and their tables.

`secure_delete` zeroes deleted rows, but not the stale copies that stay in a page when its rows move to another.
Rewriting a whole file would remove those, but takes seconds. So a large row starts with a page of padding, which
pushes all that it holds into overflow pages, and those leave no copies. Small tables are rewritten instead.
"""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

PAGE_BYTES = 4096
KEEP_DAYS, KEEP_MEGABYTES = 14.0, 2000
DAY_S = 86_400
_PADDING = f"padding BLOB NOT NULL DEFAULT (zeroblob({PAGE_BYTES}))"


@dataclass(frozen=True)
class Format:
    """One file. No two tables of a home share a name, so a query need not say which file it means."""

    file_name: str
    title: str
    version: int
    if_damaged: str
    """What the user can do then."""
    schema: Sequence[str]

    def create(self, db: sqlite3.Connection, alias: str) -> None:
        for statement in self.schema:
            db.execute(statement.format(db=alias))
        db.execute(f"PRAGMA {alias}.user_version = {self.version}")


GALLERY = Format(
    "gallery.sqlite",
    "gallery",
    3,
    "Move it aside, then restore a backup, import an export or enrol again.",
    (
        # Ids are random, so that a visit can never come to refer to someone else, even in another gallery.
        """CREATE TABLE {db}.people (
            id INTEGER PRIMARY KEY, name TEXT NOT NULL, folded TEXT NOT NULL, added TEXT NOT NULL,
            last_capture INTEGER NOT NULL DEFAULT 0, from_visit TEXT)""",
        "CREATE INDEX {db}.people_by_name ON people (folded)",
        """CREATE TABLE {db}.memberships (
            person INTEGER, folded TEXT, title TEXT NOT NULL, PRIMARY KEY (person, folded)) WITHOUT ROWID""",
        # What someone has said of a person's day: present or excused.
        """CREATE TABLE {db}.marks (
            person INTEGER, day TEXT, status TEXT NOT NULL, PRIMARY KEY (person, day)) WITHOUT ROWID""",
        "CREATE TABLE {db}.merged_people (id INTEGER PRIMARY KEY, into_person INTEGER NOT NULL)",
        # Neither an id nor a person's number is ever reused, so a repeated removal cannot hit another capture.
        """CREATE TABLE {db}.captures (
            id INTEGER PRIMARY KEY AUTOINCREMENT, person INTEGER NOT NULL, number INTEGER NOT NULL,
            added TEXT NOT NULL, origin TEXT)""",
        "CREATE INDEX {db}.captures_by_person ON captures (person, number)",
        f"""CREATE TABLE {{db}}.capture_views (
            capture INTEGER PRIMARY KEY REFERENCES captures ON DELETE CASCADE, {_PADDING},
            checksum INTEGER NOT NULL, landmarks BLOB NOT NULL, png BLOB NOT NULL)""",
        f"""CREATE TABLE {{db}}.templates (
            capture INTEGER NOT NULL REFERENCES captures ON DELETE CASCADE, model TEXT NOT NULL, recipe TEXT NOT NULL,
            {_PADDING}, checksum INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (capture, model))""",
        "CREATE TABLE {db}.revision (token INTEGER NOT NULL)",
        "INSERT INTO {db}.revision VALUES (0)",
    ),
)

HISTORY = Format(
    "visits.sqlite",
    "visit history",
    2,
    "Move it aside to start a new one.",
    (
        # Times are seconds since 1970, and ids sort by arrival. `named_by` is camera, hand, along or undone.
        # `named_with` is the visit that it was named along with, and `refused` the person it was said not to be.
        # `video` is the fingerprint of the file that it was found in, if any, and `position` the second in that file.
        """CREATE TABLE {db}.visits (
            id TEXT PRIMARY KEY, camera TEXT NOT NULL, person INTEGER, named_by TEXT, named_with TEXT, refused INTEGER,
            arrived REAL NOT NULL, last_seen REAL NOT NULL, open_until REAL NOT NULL, is_live INTEGER NOT NULL,
            is_unclear INTEGER NOT NULL, kept_from REAL NOT NULL, video TEXT, position REAL) WITHOUT ROWID""",
        # A visit's id comes after the padding too, so pictures are found through the index alone.
        f"""CREATE TABLE IF NOT EXISTS {{db}}.pictures (
            {_PADDING}, visit TEXT NOT NULL, place INTEGER NOT NULL, embedding BLOB NOT NULL, landmarks BLOB NOT NULL,
            jpeg BLOB NOT NULL)""",
        "CREATE INDEX IF NOT EXISTS {db}.pictures_by_visit ON pictures (visit, place)",
        """CREATE TABLE {db}.clips (
            visit TEXT PRIMARY KEY, camera TEXT NOT NULL, starts REAL NOT NULL, ends REAL NOT NULL) WITHOUT ROWID""",
        "CREATE INDEX {db}.clips_by_time ON clips (camera, starts)",
        "CREATE TABLE {db}.clip_people (visit TEXT, person INTEGER, PRIMARY KEY (visit, person)) WITHOUT ROWID",
        f"""CREATE TABLE {{db}}.clip_frames (
            {_PADDING}, visit TEXT NOT NULL, place INTEGER NOT NULL, jpeg BLOB NOT NULL)""",
        "CREATE INDEX {db}.clip_frames_by_visit ON clip_frames (visit, place)",
        # `pruned_until` is the end of the latest visit that a limit has deleted.
        "CREATE TABLE {db}.retention (days REAL NOT NULL, megabytes INTEGER NOT NULL, pruned_until REAL NOT NULL)",
        f"INSERT INTO {{db}}.retention VALUES ({KEEP_DAYS}, {KEEP_MEGABYTES}, 0)",
        "CREATE TABLE {db}.clock (offset_s REAL NOT NULL, steady_s REAL NOT NULL, doubted_since_s REAL)",
    ),
)


def rewrite(db: sqlite3.Connection, table: str) -> None:
    """Writes a small table and its indexes anew, which leaves no stale copy of a deleted or changed row."""
    db.execute(f"CREATE TEMP TABLE rewritten AS SELECT * FROM {table}")
    db.execute(f"DELETE FROM {table}")
    db.execute(f"INSERT INTO {table} SELECT * FROM rewritten")
    db.execute("DROP TABLE rewritten")
