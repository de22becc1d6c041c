"""The routes for the history of visits."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Query, Response

from livefaces.errors import NotFound
from livefaces.identity.naming import Named, by_person, check_visit
from livefaces.server.routing import Force, TheService, csv_reply, replies_with
from livefaces.storage import tables
from livefaces.storage.corrections import Unnamed
from livefaces.storage.history import StoredVisit
from livefaces.storage.tables import AttendanceRow, VisitRow

_MOST_LISTED, _STRANGERS_GROUPED = 10_000, 1000

router = APIRouter(tags=["visits"])


When = Annotated[str | None, Query(description="Such as today, 2h, 7d or 2027-01-31.")]


def _since(since: When = None) -> float | None:
    return tables.parse_when(since) if since else None


Since = Annotated[float | None, Depends(_since)]


@dataclass
class _Filters:
    service: TheService
    since: Since
    name: str | None = None
    unknown: Annotated[bool, Query(description="Only strangers.")] = False
    camera: str | None = None

    def visits(self, before: str | None = None, limit: int | None = None) -> list[StoredVisit]:
        return self.service.history.visits(
            since=self.since,
            before=before,
            name=self.name or None,
            unknown=self.unknown,
            camera=self.camera or None,
            limit=limit,
        )


Filters = Annotated[_Filters, Depends()]


class VisitDetail(VisitRow):
    """`nearest` is a suggestion for a stranger's visit, and `is_near_miss` says whether it is a likely one."""

    pictures: int
    nearest: str | None
    is_near_miss: bool


@router.get("/visits")
def list_visits(
    filters: Filters,
    before: Annotated[str | None, Query(description="The last visit of the page before.")] = None,
    limit: Annotated[int, Query(ge=1, le=_MOST_LISTED)] = 100,
) -> list[VisitRow]:
    """The stored visits, the newest first."""
    return [tables.visit_row(visit) for visit in filters.visits(before, limit)]


@router.get("/visits.csv", **replies_with("text/csv"))
def visits_as_csv(filters: Filters) -> Response:
    """All that match, the oldest first."""
    return csv_reply(map(tables.visit_row, reversed(filters.visits())), list(VisitRow.__annotations__), "visits")


@router.get("/attendance")
def attendance(service: TheService, since: When = None) -> list[AttendanceRow]:
    """Everyone enrolled: when they were first and last seen, or that they were absent."""
    return service.recognizer.attendance(since=since)


@router.get("/attendance.csv", **replies_with("text/csv"))
def attendance_as_csv(service: TheService, since: When = None) -> Response:
    return csv_reply(attendance(service, since), list(AttendanceRow.__annotations__), "attendance")


@router.get("/strangers")
def strangers(service: TheService, since: Since) -> list[list[VisitRow]]:
    """The latest thousand visits without a name, in groups that look like one person."""
    visits = service.history.visits(since=since, unknown=True, limit=_STRANGERS_GROUPED)
    return [[tables.visit_row(visit) for visit in group] for group in by_person(service.history, visits)]


@router.get("/visits/{visit}")
def show_visit(service: TheService, visit: str) -> VisitDetail:
    """One visit, with the nearest name if it is a stranger's."""
    found, recognizer = service.history.visit(visit), service.recognizer
    with service.at_work:
        check = (
            None
            if found.name
            else check_visit(recognizer.index, recognizer.watch.fresh(), service.history, found.visit)
        )
    return VisitDetail(
        **tables.visit_row(found),
        pictures=len(service.history.pictures(found.visit)),
        nearest=check.nearest if check else None,
        is_near_miss=check is not None and not check.is_unlike,
    )


@router.get("/visits/{visit}/pictures/{number}", **replies_with("image/jpeg"))
def visit_picture(service: TheService, visit: str, number: int) -> Response:
    """One of a visit's pictures. The best is number 1."""
    pictures = service.history.pictures(service.history.visit(visit).visit)
    if not 1 <= number <= len(pictures):
        raise NotFound(f"That visit has no picture {number}.")
    return Response(pictures[number - 1].jpeg, media_type="image/jpeg")


@router.post("/visits/{visit}/name")
def name_visit(
    service: TheService,
    visit: str,
    name: Annotated[str, Body()],
    enroll: Annotated[bool, Body(description="False names only this visit, and adds no capture.")] = True,
    force: Force = False,
) -> Named:
    """Give any visit a name. Its face is enrolled, and the unnamed visits that match get the name too."""
    with service.at_work:
        return service.recognizer.name_visit(visit, name, enroll=enroll, force=force)


@router.delete("/visits/{visit}/name")
def unname_visit(service: TheService, visit: str) -> Unnamed:
    """Take back a visit's name, the capture that came from it, and the visits that were named along with it."""
    return service.recognizer.unname_visit(visit)


@router.delete("/visits/{visit}", status_code=HTTPStatus.NO_CONTENT)
def remove_visit(service: TheService, visit: str) -> None:
    """Delete a visit with its pictures, for good."""
    service.recognizer.remove_visits([service.history.visit(visit).visit])


@router.post("/visit-removals", status_code=HTTPStatus.NO_CONTENT)
def remove_visits(service: TheService, visits: Annotated[list[str], Body(embed=True, max_length=_MOST_LISTED)]) -> None:
    """Delete several visits at once, by their whole ids. One that is already gone is passed over."""
    service.recognizer.remove_visits([visit for visit in visits if visit.isascii()])
