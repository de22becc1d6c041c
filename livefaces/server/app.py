"""The HTTP application: its routes, its page, signing in, and how errors become replies."""

import asyncio
import re
from http import HTTPStatus
from importlib.metadata import version
from importlib.resources import files
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, FastAPI, Form, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from livefaces.errors import Conflict, LivefacesError, NotFound, Unavailable
from livefaces.server import (
    attendance_routes,
    camera_routes,
    deepstack_routes,
    naming_routes,
    people_routes,
    visit_routes,
)
from livefaces.server.access import Access
from livefaces.server.config import Config
from livefaces.server.gate import DEEPSTACK, Gate, client_of, cookie_name, cookie_of, refusal
from livefaces.server.passes import LASTS_S
from livefaces.server.routing import PROBLEMS, TheService
from livefaces.server.service import Health, Service

_STATUSES = {NotFound: HTTPStatus.NOT_FOUND, Conflict: HTTPStatus.CONFLICT, Unavailable: HTTPStatus.SERVICE_UNAVAILABLE}
_PAGE_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_NO_TELEMETRY = {"auto_configure": False, "tracing": False, "metrics": False, "logs": False}

_REQUESTS_AT_WORK = 2
_ADVICE_FOR_A_TERMINAL = re.compile(r" `livefaces [^`]*`[^.]*\.")

_own = APIRouter()


def create_app(service: Service, access: Access, config: Config) -> Gate:
    # FastAPI's own documentation pages load their scripts from elsewhere, so only the OpenAPI document is served.
    app = FastAPI(
        title="livefaces",
        version=version("livefaces"),
        openapi_url="/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        telemetry=_NO_TELEMETRY,  # type: ignore[arg-type]
    )
    app.state.service, app.state.access, app.state.config = service, access, config
    app.state.at_work = asyncio.Semaphore(_REQUESTS_AT_WORK)
    declared = [Depends(HTTPBearer(auto_error=False))]  # for the document: the gate does the checking
    for routes in (people_routes, visit_routes, naming_routes, attendance_routes, camera_routes):
        app.include_router(routes.router, prefix="/api", dependencies=declared, responses=PROBLEMS)
    failures = {status: {"description": one["description"]} for status, one in PROBLEMS.items()}
    app.include_router(deepstack_routes.router, prefix=DEEPSTACK, dependencies=declared, responses=failures)
    app.include_router(_own)
    app.exception_handler(HTTPException)(refusal)
    app.exception_handler(LivefacesError)(_explained)
    app.exception_handler(RequestValidationError)(_invalid)
    return Gate(app, access, config)


@_own.get("/health", responses={503: {"model": Health}})
async def health(service: TheService, response: Response) -> Health:
    """Open to all, and names nobody. The status is 503 while the server cannot do its job."""
    # In a thread apart from the other routes', which may all be taken.
    if (found := await asyncio.to_thread(service.health)).status == "failing":
        response.status_code = HTTPStatus.SERVICE_UNAVAILABLE
    return found


@_own.get("/sign-in", include_in_schema=False)
async def sign_in_by_link(request: Request, code: str = "") -> Response:
    passes = request.app.state.access.passes
    if passes.end("link", code):
        return _signed_in(request)
    if passes.holds("cookie", cookie_of(request)):
        return RedirectResponse("./", HTTPStatus.SEE_OTHER)
    raise HTTPException(HTTPStatus.UNAUTHORIZED, "That link has been used, has expired, or is incomplete.")


@_own.post("/sign-in", include_in_schema=False)
async def sign_in_by_token(request: Request, token: Annotated[str, Form()] = "") -> Response:
    request.app.state.access.require_token(token, client_of(request))
    return _signed_in(request)


@_own.post("/sign-out", include_in_schema=False)
async def sign_out(request: Request) -> Response:
    request.app.state.access.passes.end("cookie", cookie_of(request))
    response = RedirectResponse("./", HTTPStatus.SEE_OTHER)
    response.delete_cookie(cookie_name(request))
    return response


@_own.get("/", include_in_schema=False)
@_own.get("/page/{file}", include_in_schema=False)
def page(file: str = "index.html") -> Response:
    shipped = {entry.name: entry for entry in (files("livefaces.server") / "page").iterdir()}
    if file not in shipped:
        raise NotFound("There is no such file.")
    return Response(shipped[file].read_bytes(), media_type=_PAGE_TYPES[file.rpartition(".")[2]])


def _signed_in(request: Request) -> Response:
    passes, config = request.app.state.access.passes, request.app.state.config
    passes.end("cookie", cookie_of(request))
    response, cookie = RedirectResponse("./", HTTPStatus.SEE_OTHER), passes.issue("cookie")
    is_secure = request.scope["scheme"] == "https" or request.headers.get("x-forwarded-proto") == "https"
    # A strict cookie is not sent at the end of a link from another program, nor a lax one into another site's frame.
    same_site: Literal["none", "lax"] = "none" if is_secure and config.allow_framing else "lax"
    response.set_cookie(
        cookie_name(request), cookie, LASTS_S["cookie"], secure=is_secure, httponly=True, samesite=same_site
    )
    return response


def _explained(request: Request, error: LivefacesError) -> Response:
    cause = _ADVICE_FOR_A_TERMINAL.sub("", str(error).encode(errors="backslashreplace").decode())
    status = _STATUSES.get(type(error), HTTPStatus.UNPROCESSABLE_ENTITY)
    if request.scope["path"].startswith(DEEPSTACK):
        is_ours = status == HTTPStatus.SERVICE_UNAVAILABLE
        return JSONResponse({"success": False, "error": cause}, status if is_ours else HTTPStatus.BAD_REQUEST)
    return JSONResponse({"error": cause, "remedy": error.remedy, "matches": error.matches}, status)


def _invalid(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own reply would quote the input, which may be the token."""
    causes = (f"{'.'.join(map(str, one['loc'][1:] or one['loc']))}: {one['msg']}." for one in error.errors()[:3])
    return refusal(request, HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, " ".join(causes)))
