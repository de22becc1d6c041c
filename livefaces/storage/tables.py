"""The history as people read it: lists of visits, attendance, and CSV."""

import csv
import io
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from livefaces.errors import UnusableInput
from livefaces.storage.history import History, StoredVisit

_UNIT_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DAYS_AGO = {"today": 0, "yesterday": 1}
_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\uff1d", "\uff0b", "\uff0d", "\uff20")


class VisitRow(TypedDict):
    """One visit. Times are ISO 8601 in the local zone, and `left` is null while it lasts."""

    visit: str
    camera: str
    name: str | None
    arrived: str
    left: str | None
    seconds: float
    live: bool | None
    unclear: bool
    named_by: str | None
    """How it got its name: by the `camera`, by `hand`, or `along` with another visit."""


class AttendanceRow(TypedDict):
    """One enrolled person in a period. The times are null for someone who was absent."""

    name: str
    present: bool
    first_seen: str | None
    last_seen: str | None
    visits: int


def parse_when(text: str) -> float:
    """Seconds since 1970 from "today", "yesterday", a span such as "2h", a time of day, or an ISO date and time."""
    word = text.strip().lower()
    if span := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])", word):
        return time.time() - float(span[1]) * _UNIT_S[span[2]]
    try:
        if word in _DAYS_AGO:
            word = str(date.today() - timedelta(_DAYS_AGO[word]))
        elif re.fullmatch(r"\d\d?:\d\d", word):
            word = f"{date.today()} {word:0>5}"
        return datetime.fromisoformat(word.upper()).timestamp()
    except (ValueError, OverflowError, OSError):
        raise UnusableInput(
            f"{text[:40]!a} is not a time. Write today, yesterday, 2h, 7d, 08:30, 2027-01-31 or 2027-01-31T08:30."
        ) from None


def visit_row(visit: StoredVisit) -> VisitRow:
    id_, camera, name, arrived, last_seen, is_open, is_live, is_unclear, named_by = visit
    return {
        "visit": id_,
        "camera": camera,
        "name": name,
        "arrived": _local(int(arrived)),
        "left": None if is_open else _local(int(last_seen)),
        "seconds": round(last_seen - arrived, 1),
        "live": True if is_live else None,
        "unclear": name is None and is_unclear == 1,
        "named_by": None if name is None else named_by,
    }


def visits(history: History, since: str | None, name: str | None, unknown: bool) -> list[VisitRow]:
    """The stored visits, the oldest first."""
    if name is not None and unknown:
        raise UnusableInput("Ask for one name's visits or for the unknown ones, not both.")
    found = history.visits(since=parse_when(since) if since else None, name=name, unknown=unknown)
    return list(map(visit_row, reversed(found)))


def attendance(history: History, since: str | None) -> list[AttendanceRow]:
    """Everyone in the gallery, by name, with when they were first and last seen."""
    return [
        AttendanceRow(
            name=name,
            present=count > 0,
            first_seen=None if first_seen is None else _local(int(first_seen)),
            last_seen=None if last_seen is None else _local(int(last_seen)),
            visits=count,
        )
        for name, first_seen, last_seen, count in history.presences(parse_when(since) if since else None)
    ]


def as_csv(rows: Iterable[Mapping[str, object]], columns: Sequence[str]) -> bytes:
    """UTF-8 CSV with a heading. A cell that a spreadsheet would run as a formula gets an apostrophe."""
    writer = csv.writer(text := io.StringIO())
    writer.writerow(columns)
    writer.writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(_STARTS_A_FORMULA) else cell for cell in row.values()]
        for row in rows
    )
    return text.getvalue().encode(errors="backslashreplace")


def _local(wall_time: int) -> str:
    minute, second = divmod(wall_time, 60)
    start = _local_minute(minute)
    return f"{start[:17]}{second:02}{start[19:]}"


@lru_cache(maxsize=64)
def _local_minute(minute: int) -> str:
    """Working out the zone is most of the cost of a long list, and its times come in order."""
    return datetime.fromtimestamp(60 * minute).astimezone().isoformat()
