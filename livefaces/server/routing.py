"""What the routes share."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Body, Depends, Query, Request, Response
from pydantic import Field
from pydantic_core import to_json

from livefaces.errors import Remedy, Unavailable
from livefaces.server.service import Service
from livefaces.storage.periods import Period
from livefaces.storage.tables import as_csv

MOST_LISTED, _LONGEST_QUEUE_S = 10_000, 45.0


@dataclass(frozen=True)
class Problem:
    """Why a request was refused. `remedy` names the field that would get past it, if one would."""

    error: str
    remedy: Remedy | None
    matches: str | None = None
    """The other name that a refused face already has."""


async def _service(request: Request) -> Service:
    return request.app.state.service


async def _at_work(request: Request) -> AsyncIterator[None]:
    """Lets only a few requests decode or recognise at once, so that they cannot starve the cameras."""
    turns: asyncio.Semaphore = request.app.state.at_work
    try:
        await asyncio.wait_for(turns.acquire(), _LONGEST_QUEUE_S)
    except TimeoutError:
        raise Unavailable("The server is busy with other photos. Try again in a moment.") from None
    try:
        yield
    finally:
        turns.release()


When = Annotated[str | None, Query(description="Such as today, monday, 2h, 08:30 or 2027-01-31.")]


async def _period(
    since: When = None, until: When = None, on: Annotated[str | None, Query(description="A day.")] = None
) -> Period:
    return Period.parse(since, until, on)


ThePeriod = Annotated[Period, Depends(_period)]
AT_WORK = [Depends(_at_work, scope="function")]
PersonId = Annotated[int, Field(ge=1, le=2**53)]
TheService = Annotated[Service, Depends(_service)]
Force = Annotated[bool, Body(description="Enrol a face that clashes with the gallery.")]
PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": description}
    for status, description in {
        400: "The request cannot be parsed.",
        401: "The token is missing or wrong.",
        403: "The request's Host or Origin is foreign.",
        404: "There is no such person, capture, visit or camera.",
        408: "The upload is too slow.",
        409: "It clashes with what is there.",
        413: "The upload is too large.",
        422: "A field or picture cannot be used.",
        429: "Too many wrong tokens.",
        503: "The stored data is out of reach, or the server is busy.",
    }.items()
}


def replies_with(media_type: str) -> dict[str, Any]:
    """The arguments that declare a route whose reply is not JSON."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


def json_reply(content: object) -> Response:
    """For a long list that is plain JSON already. FastAPI would check every row again."""
    return Response(to_json(content), media_type="application/json")


def csv_reply(columns: Sequence[str], rows: Iterable[Iterable[object]], stem: str) -> Response:
    """A download."""
    name = f'filename="{stem}.csv"' if stem.isascii() else f"filename*=UTF-8''{quote(stem)}.csv"
    return Response(
        as_csv(columns, rows), headers={"Content-Disposition": f"attachment; {name}"}, media_type="text/csv"
    )
