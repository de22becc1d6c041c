"""The routes for what is happening now: cameras, their pictures, guided enrolment, and events."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Sequence
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, Query, Response
from fastapi.responses import StreamingResponse

from livefaces.errors import Conflict, NotFound
from livefaces.identity.admitting import Enrolled
from livefaces.pipeline.events import Event
from livefaces.server.cameras import CameraState
from livefaces.server.guided import EnrolmentState, GuidedEnrolment
from livefaces.server.routing import Force, TheService, replies_with
from livefaces.server.service import Service
from livefaces.vision.face import Face

_EVENTS_WAITING, _LOOK_EVERY_S, _KEEP_ALIVE_EVERY_LOOKS = 200, 0.05, 200

router = APIRouter(tags=["cameras"])


@router.get("/cameras")
async def list_cameras(service: TheService) -> list[CameraState]:
    """Each camera's state, and who is before it."""
    return [camera.state() for camera in service.cameras.values()]


@router.get("/cameras/{camera}/picture", **replies_with("image/jpeg"))
def camera_picture(service: TheService, camera: str, width: Annotated[int, Query(ge=160, le=3840)] = 960) -> Response:
    """The newest frame with its overlay, at most this wide."""
    return Response(service.camera(camera).picture(width), media_type="image/jpeg")


@router.post("/cameras/{camera}/sitting", status_code=HTTPStatus.CREATED)
def start_sitting(
    service: TheService,
    camera: str,
    name: Annotated[str, Body()],
    force: Force = False,
) -> EnrolmentState:
    """Start a guided enrolment. Ask for its state at least every ten seconds, or it is cancelled."""
    worker, name = service.camera(camera), service.recognizer.gallery.spelling(name)
    if worker.state().state != "up":
        raise Conflict(f"{camera} sends no pictures. Choose another camera, or upload a photo.")
    if worker.enrolment and worker.enrolment.is_going_on:
        raise Conflict(f"Someone is being enrolled at {camera}. Wait for that to end.")

    def enrol(views: Sequence[Face]) -> Enrolled:
        return service.recognizer.enroll_views(name, views, force=force)

    worker.enrolment = GuidedEnrolment(enrol)
    return worker.enrolment.state()


@router.get("/cameras/{camera}/sitting")
def sitting_state(service: TheService, camera: str) -> EnrolmentState:
    """What the person should do, or how the enrolment ended."""
    return _enrolment(service, camera).state()


@router.post("/cameras/{camera}/sitting/take")
def take_now(service: TheService, camera: str) -> EnrolmentState:
    """Enrol the best picture so far, without waiting for a flawless one."""
    enrolment = _enrolment(service, camera)
    enrolment.take_now()
    return enrolment.state()


@router.delete("/cameras/{camera}/sitting", status_code=HTTPStatus.NO_CONTENT)
def cancel_sitting(service: TheService, camera: str) -> None:
    _enrolment(service, camera).cancel()


@router.get("/events", **replies_with("text/event-stream"))
async def events(service: TheService) -> Response:
    """Server-sent events: each `data` line is an arrival, a naming or a departure, as JSON."""

    async def stream() -> AsyncIterator[str]:
        waiting, looks = deque[Event](maxlen=_EVENTS_WAITING), 0
        with service.listening(waiting.append):
            while waiting or not service.stopping.is_set():
                if looks % _KEEP_ALIVE_EVERY_LOOKS == 0:
                    yield ": listening\n\n"
                while waiting:
                    yield f"data: {waiting.popleft().to_json()}\n\n"
                looks += 1
                await asyncio.sleep(_LOOK_EVERY_S)

    return StreamingResponse(stream(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


def _enrolment(service: Service, camera: str) -> GuidedEnrolment:
    if (enrolment := service.camera(camera).enrolment) is None:
        raise NotFound(f"Nobody is being enrolled at {camera}.")
    return enrolment
