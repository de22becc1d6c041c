"""What the routes share."""

import codecs
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Body, Depends, Request, Response

from livefaces.errors import Remedy
from livefaces.server.service import Service
from livefaces.storage.tables import as_csv


@dataclass(frozen=True)
class Problem:
    """Why a request was refused. `remedy` names the field that would get past it, if one would."""

    error: str
    remedy: Remedy | None


async def _service(request: Request) -> Service:
    return request.app.state.service


TheService = Annotated[Service, Depends(_service)]
Force = Annotated[bool, Body(description="Enrol a face that clashes with the gallery.")]
PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": description}
    for status, description in {
        400: "The request cannot be parsed.",
        401: "The token is missing or wrong.",
        403: "The request's Host or Origin is foreign.",
        404: "There is no such person, capture, visit or camera.",
        409: "It clashes with what is there.",
        413: "The upload is too large.",
        422: "A field or picture cannot be used.",
        429: "Too many wrong tokens.",
        503: "The stored data is out of reach.",
    }.items()
}


def replies_with(media_type: str) -> dict[str, Any]:
    """The arguments that declare a route whose reply is not JSON."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


def csv_reply(rows: Iterable[Mapping[str, object]], columns: Sequence[str], stem: str) -> Response:
    """A download. It starts with a byte order mark, without which Excel garbles accents."""
    headers = {"Content-Disposition": f'attachment; filename="{stem}.csv"'}
    return Response(codecs.BOM_UTF8 + as_csv(rows, columns), headers=headers, media_type="text/csv")
