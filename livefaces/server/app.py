"""The HTTP application: its routes, its page, signing in, and how errors become replies."""

from http import HTTPStatus
from importlib.metadata import version
from importlib.resources import files
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, Form, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from livefaces.errors import Conflict, LivefacesError, NotFound, Unavailable
from livefaces.server import camera_routes, deepstack_routes, people_routes, visit_routes
from livefaces.server.access import LASTS_S, Access
from livefaces.server.config import Config
from livefaces.server.gate import DEEPSTACK, Gate, client_of, cookie_name, refusal
from livefaces.server.routing import PROBLEMS, TheService
from livefaces.server.service import Health, Service

_STATUSES = {NotFound: HTTPStatus.NOT_FOUND, Conflict: HTTPStatus.CONFLICT, Unavailable: HTTPStatus.SERVICE_UNAVAILABLE}
_PAGE_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_NO_TELEMETRY = {"auto_configure": False, "tracing": False, "metrics": False, "logs": False}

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
    app.state.service, app.state.access = service, access
    declared = [Depends(HTTPBearer(auto_error=False))]  # for the document: the gate does the checking
    for router in (people_routes.router, visit_routes.router, camera_routes.router):
        app.include_router(router, prefix="/api", dependencies=declared, responses=PROBLEMS)
    failures = {status: {"description": one["description"]} for status, one in PROBLEMS.items()}
    app.include_router(deepstack_routes.router, prefix=DEEPSTACK, dependencies=declared, responses=failures)
    app.include_router(_own)
    app.exception_handler(HTTPException)(refusal)
    app.exception_handler(LivefacesError)(_explained)
    app.exception_handler(RequestValidationError)(_invalid)
    return Gate(app, access, config.host, config.allowed_hosts)


@_own.get("/health", responses={503: {"model": Health}})
def health(service: TheService, response: Response) -> Health:
    """Open to all, and names nobody. The status is 503 while the server cannot do its job."""
    if (found := service.health()).status == "failing":
        response.status_code = HTTPStatus.SERVICE_UNAVAILABLE
    return found


@_own.get("/sign-in", include_in_schema=False)
async def sign_in_by_link(request: Request, code: str = "") -> Response:
    if not request.app.state.access.is_valid("link", code):
        raise HTTPException(HTTPStatus.UNAUTHORIZED, "That link has expired, or is incomplete.")
    return _signed_in(request)


@_own.post("/sign-in", include_in_schema=False)
async def sign_in_by_token(request: Request, token: Annotated[str, Form()] = "") -> Response:
    request.app.state.access.require_token(token, client_of(request))
    return _signed_in(request)


@_own.post("/sign-out", include_in_schema=False)
async def sign_out(request: Request) -> Response:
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
    response, cookie = RedirectResponse("./", HTTPStatus.SEE_OTHER), request.app.state.access.new_pass("cookie")
    is_secure = request.scope["scheme"] == "https" or request.headers.get("x-forwarded-proto") == "https"
    # Lax, since a strict cookie is not sent at the end of a link that was followed from another program.
    response.set_cookie(
        cookie_name(request), cookie, LASTS_S["cookie"], secure=is_secure, httponly=True, samesite="lax"
    )
    return response


def _explained(request: Request, error: LivefacesError) -> Response:
    cause = str(error).encode(errors="backslashreplace").decode()
    if request.scope["path"].startswith(DEEPSTACK):  # its clients show the cause only if the status is 200
        return JSONResponse({"success": False, "error": cause})
    status = _STATUSES.get(type(error), HTTPStatus.UNPROCESSABLE_ENTITY)
    return JSONResponse({"error": cause, "remedy": error.remedy}, status)


def _invalid(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own reply would quote the input, which may be the token."""
    causes = (f"{'.'.join(map(str, one['loc'][1:] or one['loc']))}: {one['msg']}." for one in error.errors()[:3])
    return refusal(request, HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, " ".join(causes)))
