"""The routes for enrolled people, and for naming the faces in an upload."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, File, Form, Path, Query, Response

from livefaces.errors import NotFound
from livefaces.identity.admitting import Enrolled
from livefaces.results import FrameResult
from livefaces.server.routing import TheService, replies_with
from livefaces.storage.gallery import CaptureEntry, Person

MOST_PHOTOS = 20
CaptureId = Annotated[int, Path(ge=0, le=2**63 - 1)]

router = APIRouter(tags=["people"])


@dataclass(frozen=True)
class PersonDetail:
    name: str
    captures: list[CaptureEntry]


@dataclass(frozen=True)
class ListedPerson(Person):
    picture: int | None
    """The id of their first capture, if they have one."""


@router.post("/identify")
def identify(service: TheService, image: Annotated[bytes, File(description="A photo.")]) -> FrameResult:
    """Name the faces in a photo. Nothing is stored."""
    with service.at_work:
        return service.recognizer.snapshot_pipeline().identify(image)


@router.get("/people")
def list_people(service: TheService) -> list[ListedPerson]:
    """Everyone enrolled, by name."""
    gallery = service.recognizer.gallery
    firsts = gallery.first_captures()
    return [ListedPerson(**vars(one), picture=firsts.get(one.id)) for one in gallery.people()]


@router.post("/people", status_code=HTTPStatus.CREATED)
def enrol(
    service: TheService,
    name: Annotated[str, Form()],
    image: Annotated[list[bytes], File(description="One or more photos.", max_length=MOST_PHOTOS)],
    face: Annotated[int | None, Form(description="Which of several faces, from the left.")] = None,
    replace: Annotated[bool, Form(description="Drop the person's earlier captures.")] = False,
    force: Annotated[bool, Form(description="Enrol a face that clashes with the gallery.")] = False,
) -> Enrolled:
    """Add a capture of a person from each photo: all of them, or none."""
    with service.at_work:
        return service.recognizer.enroll(name, image, face=face, replace=replace, force=force)


@router.get("/people/{name:path}")
def show_person(service: TheService, name: str) -> PersonDetail:
    """One person's captures."""
    gallery = service.recognizer.gallery
    return PersonDetail(gallery.require(name), gallery.captures(name))


@router.patch("/people/{name:path}", status_code=HTTPStatus.NO_CONTENT)
def rename(
    service: TheService,
    name: str,
    new_name: Annotated[str, Body()],
    merge: Annotated[bool, Body(description="Join them to the person who has that name.")] = False,
    force: Annotated[bool, Body(description="Merge two people who do not look alike.")] = False,
) -> None:
    """Rename a person, or merge them into another. Their visits follow."""
    if merge:
        service.recognizer.merge(name, new_name, force=force)
    else:
        service.recognizer.rename(name, new_name)


@router.delete("/people/{name:path}", status_code=HTTPStatus.NO_CONTENT)
def remove(
    service: TheService, name: str, capture: Annotated[int | None, Query(description="Only this number.")] = None
) -> None:
    """Delete a person with their visits, or one of their captures, for good."""
    service.recognizer.remove(name, capture)


@router.delete("/captures/{id}", status_code=HTTPStatus.NO_CONTENT)
def remove_capture(service: TheService, id: CaptureId) -> None:
    """Delete a capture for good. Its person stays, and one that is already gone is passed over."""
    service.recognizer.remove_capture(id)


@router.get("/captures/{id}/picture", **replies_with("image/png"))
def capture_picture(service: TheService, id: CaptureId) -> Response:
    """A capture's best view."""
    if (capture := service.recognizer.gallery.capture(id)) is None:
        raise NotFound(f"There is no capture {id}.")
    return Response(capture.pictures()[0], media_type="image/png")
