"""The history as people read it: lists of visits, attendance, and CSV."""

import csv
import io
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from pathlib import Path

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from livefaces.errors import UnusableInput
from livefaces.storage.gallery import Gallery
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
    return {
        "visit": visit.visit,
        "camera": visit.camera,
        "name": visit.name,
        "arrived": _local(int(visit.arrived)),
        "left": None if visit.is_open else _local(int(visit.last_seen)),
        "seconds": round(visit.last_seen - visit.arrived, 1),
        "live": visit.is_live or None,
        "unclear": visit.is_unclear and visit.name is None,
    }


def attendance(home: Path, since: float | None) -> list[AttendanceRow]:
    """Everyone who is enrolled, by name, with when they were first and last seen."""
    seen = {one.name: one for one in History(home).presences(since)}
    return [
        AttendanceRow(
            name=person.name,
            present=one is not None,
            first_seen=_local(int(one.first_seen)) if one else None,
            last_seen=_local(int(one.last_seen)) if one else None,
            visits=one.visits if one else 0,
        )
        for person, one in ((person, seen.get(person.name)) for person in Gallery(home).people())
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
