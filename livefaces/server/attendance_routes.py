"""The routes for attendance, groups and marks."""

import re
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Query, Response

from livefaces.server.routing import MOST_LISTED, PersonId, ThePeriod, TheService, csv_reply, json_reply, replies_with
from livefaces.storage.attendance import AttendanceRow, DaysRow, Sheet, as_table, attendance_sheet
from livefaces.storage.groups import Mark

Who = Annotated[PersonId | str, Body(description="A person's id or name.")]

router = APIRouter(tags=["attendance"])


def _sheet(
    service: TheService,
    period: ThePeriod,
    group: str | None = None,
    late_after: Annotated[str | None, Query(description="A time of day, such as 08:15.")] = None,
    by_day: Annotated[bool, Query(description="A grid of people and days, with totals.")] = False,
) -> Sheet:
    return attendance_sheet(service.history.database, period, group, late_after, by_day)


TheSheet = Annotated[Sheet, Depends(_sheet)]


@router.get("/attendance", response_model=list[AttendanceRow] | list[DaysRow])
def attendance(sheet: TheSheet) -> Response:
    """Everyone in the gallery or in a group, with their status."""
    return json_reply(sheet.rows)


@router.get("/attendance-sheet", response_model=Sheet)
def attendance_with_notes(sheet: TheSheet) -> Response:
    """The same rows, with the period, its time zone, and what a reader should know."""
    return json_reply(vars(sheet))


@router.get("/attendance.csv", **replies_with("text/csv"))
def attendance_as_csv(sheet: TheSheet) -> Response:
    """The file's name has the group and the dates."""
    parts = "attendance", re.sub(r"\W+", "-", sheet.group or "").strip("-"), sheet.first_day, sheet.last_day
    return csv_reply(*as_table(sheet), "_".join(dict.fromkeys(filter(None, parts))))


@router.put("/marks", status_code=HTTPStatus.NO_CONTENT)
def mark(service: TheService, name: Who, mark: Annotated[Mark, Body()], on: Annotated[str, Body()] = "today") -> None:
    """Say that someone was present or excused on a day. `none` takes that back."""
    service.recognizer.mark(name, mark, on=on)


@router.get("/groups")
def list_groups(service: TheService) -> dict[str, list[str]]:
    """Each group's members."""
    return service.recognizer.groups()


@router.post("/groups", status_code=HTTPStatus.NO_CONTENT)
def change_group(
    service: TheService,
    group: Annotated[str, Body()],
    names: Annotated[list[PersonId | str], Body(max_length=MOST_LISTED, description="Ids or names.")],
    remove: Annotated[bool, Body(description="Take them out.")] = False,
) -> None:
    """Put people in a group. A new name becomes a person with no capture."""
    service.recognizer.group(group, names, remove=remove)
