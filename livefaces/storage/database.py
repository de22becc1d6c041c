"""An owner-only SQLite file whose deletions leave no trace.

`secure_delete` zeroes deleted rows, but not the stale copies that stay in a page when its rows move to another.
Rewriting the whole file would remove those, but takes seconds. So a large row starts with a page of padding, which
pushes all that it holds into overflow pages, and those never move. Small tables and indexes are rebuilt instead.
"""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from livefaces.errors import Unavailable
from livefaces.storage.formats import check_version
from livefaces.storage.home import open_private

_PAGE_BYTES = 4096
PADDING = f"padding BLOB NOT NULL DEFAULT (zeroblob({_PAGE_BYTES}))"
"""The column that comes before anything personal in a large row."""
_WAIT_FOR_A_LOCK_S = 60
_PRAGMAS = (
    f"page_size = {_PAGE_BYTES}",
    "secure_delete = ON",
    "temp_store = MEMORY",
    "foreign_keys = ON",
    "trusted_schema = OFF",
)


@dataclass(frozen=True)
class Database:
    """Each `transaction` has a connection of its own, so any number of threads and processes may share the file."""

    path: Path
    title: str
    version: int
    schema: Sequence[str]
    if_damaged: str
    """What the user can do then."""
    upgrade: Callable[[sqlite3.Connection], None] | None = None
    """Brings an older file up to `version`, before it is first written. Older files are read as they are."""

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """All of the block's changes, or none. Reading a file that is not there gives empty tables, and makes none."""
        try:
            is_there = self.path.exists()
        except OSError as error:
            raise Unavailable(f"Cannot use the {self.title} {self.path}: {error.strerror}.") from None
        if write and not is_there:
            open_private(self.path, "ab").close()  # SQLite gives its journal the same mode
        with self._connection(self.path if write or is_there else ":memory:") as db:
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if db.execute("SELECT 1 FROM sqlite_master").fetchone():
                found = db.execute("PRAGMA user_version").fetchone()[0]
                check_version(self.title, self.path, found, self.version)
                if write and found < self.version and self.upgrade:
                    self.upgrade(db)
                    db.execute(f"PRAGMA user_version = {self.version}")
            elif write:
                self._create(db)
            else:
                with self._connection(":memory:") as empty:
                    yield self._create(empty)
                return
            yield db
            db.execute("COMMIT")

    def check_integrity(self) -> None:
        with self.transaction() as db:
            if (verdict := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                raise self.damaged(verdict)

    def text(self, value: object) -> str:
        """A value that must be text."""
        if not isinstance(value, str):
            raise self.damaged("a name or date is not text")
        return value

    def damaged(self, cause: object) -> Unavailable:
        return Unavailable(f"The {self.title} {self.path} is damaged: {cause}. {self.if_damaged}")

    def _create(self, db: sqlite3.Connection) -> sqlite3.Connection:
        for statement in (*self.schema, f"PRAGMA user_version = {self.version}"):
            db.execute(statement)
        return db

    @contextmanager
    def _connection(self, path: Path | str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(path, timeout=_WAIT_FOR_A_LOCK_S, isolation_level=None)) as db:
                for pragma in _PRAGMAS:
                    db.execute(f"PRAGMA {pragma}")
                yield db
        except (sqlite3.Error, UnicodeDecodeError, MemoryError) as error:
            code = getattr(error, "sqlite_errorname", "")
            if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                remedy = "Nothing was changed. Check that the disk has room."
            elif code.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_BUSY")):
                remedy = "Check its permissions, and that no other program holds it."
            else:
                raise self.damaged(error) from None
            raise Unavailable(f"Cannot use the {self.title} {self.path}: {error}. {remedy}") from None
