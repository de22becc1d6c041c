"""The routes for the history of visits."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Query, Response

from livefaces.drawing.animation import animated_webp
from livefaces.errors import NotFound
from livefaces.identity.naming import by_person
from livefaces.identity.visit_pictures import as_face
from livefaces.server.routing import AT_WORK, MOST_LISTED, ThePeriod, TheService, csv_reply, replies_with
from livefaces.storage import tables
from livefaces.storage.history import StoredVisit
from livefaces.storage.tables import VisitRow
from livefaces.vision.conditions import quality

_STRANGERS_GROUPED = 1000

router = APIRouter(tags=["visits"])


@dataclass
class _Filters:
    service: TheService
    period: ThePeriod
    group: str | None = None
    name: str | None = None
    unknown: Annotated[bool, Query(description="Only strangers.")] = False
    camera: str | None = None
    search: Annotated[str | None, Query(max_length=200, description="Any part of a name.")] = None

    def visits(self, before: str | None = None, limit: int | None = None) -> list[StoredVisit]:
        return self.service.history.visits(
            period=self.period,
            group=self.group,
            before=before,
            name=self.name or None,
            unknown=self.unknown,
            camera=self.camera or None,
            search=self.search,
            limit=limit,
        )


Filters = Annotated[_Filters, Depends()]


class VisitDetail(VisitRow):
    """`nearest` is a suggestion for a stranger's visit, and `is_near_miss` says whether it is a likely one."""

    pictures: int
    quality: float
    """That of its best picture, from 0 to 1."""
    has_clip: bool
    nearest: str | None
    nearest_capture: int | None
    is_near_miss: bool


@router.get("/visits")
def list_visits(
    filters: Filters,
    before: Annotated[str | None, Query(description="The last visit of the page before.")] = None,
    limit: Annotated[int, Query(ge=1, le=MOST_LISTED)] = 100,
) -> list[VisitRow]:
    """The stored visits, the newest first."""
    return [tables.visit_row(visit) for visit in filters.visits(before, limit)]


@router.get("/visits.csv", **replies_with("text/csv"))
def visits_as_csv(filters: Filters) -> Response:
    """All that match, the oldest first."""
    rows = (tables.visit_row(visit).values() for visit in reversed(filters.visits()))
    return csv_reply(list(VisitRow.__annotations__), rows, "visits")


@router.get("/strangers")
def strangers(service: TheService, period: ThePeriod) -> list[list[VisitRow]]:
    """The latest thousand visits without a name, in groups that look like one person."""
    visits = service.history.visits(period=period, unknown=True, limit=_STRANGERS_GROUPED)
    return [[tables.visit_row(visit) for visit in group] for group in by_person(service.history, visits)]


@router.get("/visits/{visit}", dependencies=AT_WORK)
def show_visit(service: TheService, visit: str) -> VisitDetail:
    """One visit, with the nearest name if it is a stranger's."""
    found, gallery = service.history.visit(visit), service.recognizer.gallery
    check, pictures = None if found.name else service.check_of(found), service.history.pictures(found.visit)
    theirs = gallery.captures(check.nearest) if check else []
    return VisitDetail(
        **tables.visit_row(found),
        pictures=len(pictures),
        quality=round(quality(as_face(pictures[0])), 3) if pictures else 0,
        has_clip=bool(service.history.clip(found.visit, most_frames=1)),
        nearest=check.nearest if check else None,
        nearest_capture=theirs[0].id if theirs else None,
        is_near_miss=check is not None and not check.is_unlike,
    )


@router.get("/visits/{visit}/pictures/{number}", **replies_with("image/jpeg"))
def visit_picture(service: TheService, visit: str, number: int) -> Response:
    """One of a visit's pictures. The best is number 1."""
    pictures = service.history.pictures(service.history.visit(visit).visit)
    if not 1 <= number <= len(pictures):
        raise NotFound(f"That visit has no picture {number}.")
    return Response(pictures[number - 1].jpeg, media_type="image/jpeg")


@router.get("/visits/{visit}/clip", dependencies=AT_WORK, **replies_with("image/webp"))
def visit_clip(service: TheService, visit: str) -> Response:
    """The whole scene around the arrival, as an animated WebP."""
    if not (frames := service.history.clip(service.history.visit(visit).visit)):
        raise NotFound("That visit has no clip.")
    return Response(animated_webp(frames), media_type="image/webp")


@router.delete("/visits/{visit}", status_code=HTTPStatus.NO_CONTENT)
def remove_visit(service: TheService, visit: str) -> None:
    """Delete a visit with its pictures, for good."""
    service.recognizer.remove_visits([service.history.visit(visit).visit])


@router.post("/visit-removals", status_code=HTTPStatus.NO_CONTENT)
def remove_visits(service: TheService, visits: Annotated[list[str], Body(embed=True, max_length=MOST_LISTED)]) -> None:
    """Delete several visits at once, by their whole ids. One that is already gone is passed over."""
    service.recognizer.remove_visits([visit for visit in visits if visit.isascii()])
