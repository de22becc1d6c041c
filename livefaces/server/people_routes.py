"""The routes for enrolled people, and for naming the faces in an upload."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, File, Form, Path, Query, Response

from livefaces.errors import NotFound
from livefaces.identity.admitting import Enrolled
from livefaces.results import FrameResult
from livefaces.server.routing import TheService, replies_with
from livefaces.storage.gallery import Person
from livefaces.storage.names import clean_name

MOST_PHOTOS = 20
_LARGEST_ID = 2**63 - 1

router = APIRouter(tags=["people"])


@dataclass(frozen=True)
class CaptureEntry:
    """`number` counts a person's captures from 1, and `id` finds the picture."""

    number: int
    id: int
    added: str


@dataclass(frozen=True)
class PersonDetail:
    name: str
    captures: list[CaptureEntry]


@dataclass(frozen=True)
class ListedPerson(Person):
    picture: int
    """The id of their first capture."""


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
    return [ListedPerson(**vars(one), picture=firsts[one.name]) for one in gallery.people() if one.name in firsts]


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
        return service.recognizer.enroll(clean_name(name), image, face=face, replace=replace, force=force)


@router.get("/people/{name:path}")
def show_person(service: TheService, name: str) -> PersonDetail:
    """One person's captures."""
    gallery = service.recognizer.gallery
    listed = enumerate(zip(gallery.capture_ids(name), gallery.capture_dates(name), strict=False), start=1)
    return PersonDetail(clean_name(name), [CaptureEntry(number, id_, added) for number, (id_, added) in listed])


@router.patch("/people/{name:path}", status_code=HTTPStatus.NO_CONTENT)
def rename(
    service: TheService,
    name: str,
    new_name: Annotated[str, Body()],
    merge: Annotated[bool, Body(description="Join them to the person who has that name.")] = False,
) -> None:
    """Rename a person, or merge them into another. Their visits follow."""
    if merge:
        service.recognizer.gallery.merge(name, new_name)
    else:
        service.recognizer.gallery.rename(name, new_name)
    service.recognizer.watch.fresh()


@router.delete("/people/{name:path}", status_code=HTTPStatus.NO_CONTENT)
def remove(
    service: TheService, name: str, capture: Annotated[int | None, Query(description="Only this number.")] = None
) -> None:
    """Delete a person with their visits, or one of their captures, for good."""
    service.recognizer.gallery.remove(name, capture)
    service.recognizer.watch.fresh()


@router.get("/captures/{id}/picture", **replies_with("image/png"))
def capture_picture(service: TheService, id: Annotated[int, Path(ge=0, le=_LARGEST_ID)]) -> Response:
    """A capture's best view."""
    if (capture := service.recognizer.gallery.capture(id)) is None:
        raise NotFound(f"There is no capture {id}.")
    return Response(capture.pictures()[0], media_type="image/png")
