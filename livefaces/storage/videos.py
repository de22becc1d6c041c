"""The visits that were found in a video file, so that running it again can replace them."""

from typing import NamedTuple

from livefaces.storage.database import Database
from livefaces.storage.retention import Clock, kept_since
from livefaces.storage.schema import GALLERY, HISTORY

_REFER_TO_A_VISIT = (
    "visits.id visits.named_with pictures.visit clips.visit clip_people.visit clip_frames.visit "
    "captures.origin people.from_visit"
)


class VideoVisit(NamedTuple):
    """A visit in a file. `starts_s` and `ends_s` are positions in it."""

    visit: str
    arrived: float
    starts_s: float
    ends_s: float
    is_corrected: int


def visits_in_video(database: Database, video: str) -> list[VideoVisit]:
    query = """SELECT id, arrived, position, position + last_seen - arrived, coalesce(named_by, 'camera') != 'camera'
               FROM visits WHERE video = ? AND kept_from > ?"""
    with database.transaction(HISTORY) as db:
        return list(map(VideoVisit._make, db.execute(query, (video, kept_since(db)))))


def move_visits(database: Database, moves: dict[str, tuple[str, float]]) -> None:
    """Gives each visit a new id and moves it by some seconds, with all that refers to it. It is kept anew."""
    with database.transaction(GALLERY, HISTORY, write=True) as db:
        for old, (new, by_s) in moves.items():
            values = {"old": old, "new": new, "by": by_s, "now": Clock.read(db).now}
            db.execute("UPDATE clips SET starts = starts + :by, ends = ends + :by WHERE visit = :old", values)
            update = "UPDATE visits SET arrived = arrived + :by, last_seen = last_seen + :by, kept_from = :now"
            db.execute(f"{update} WHERE id = :old", values)
            for table, column in (one.split(".") for one in _REFER_TO_A_VISIT.split() if new != old):
                db.execute(f"UPDATE {table} SET {column} = :new WHERE {column} = :old", values)
