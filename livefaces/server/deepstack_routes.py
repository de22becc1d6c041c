"""DeepStack's five face routes, which Double Take, Viseron and Agent DVR speak."""

import math
from typing import Annotated, Any

from fastapi import APIRouter, Depends, File, Form, Request
from starlette.datastructures import UploadFile

from livefaces.errors import UnusableInput
from livefaces.server.gate import require_sign_in
from livefaces.server.people_routes import MOST_PHOTOS
from livefaces.server.routing import TheService
from livefaces.sources.pictures import read_picture
from livefaces.storage.names import STRANGER
from livefaces.vision.finder import find_faces

Image = Annotated[bytes, File()]
MinConfidence = Annotated[float, Form(description="It can only make the answer stricter.")]


async def _signed_in(request: Request, api_key: Annotated[str | None, Form(description="The token.")] = None) -> None:
    require_sign_in(request, request.app.state.access, api_key)


async def _every_file(request: Request) -> list[bytes]:
    """Clients name the fields as they like: image, image1, image2."""
    return [await value.read() for _, value in (await request.form()).multi_items() if isinstance(value, UploadFile)]


router = APIRouter(tags=["deepstack"], dependencies=[Depends(_signed_in)])


@router.post("")
def detect(service: TheService, image: Image, min_confidence: MinConfidence = 0) -> dict[str, Any]:
    """The faces in a photo."""
    with service.at_work:
        found = [(face.box, 0.5 + 0.5 * math.tanh(face.presence / 2)) for face in find_faces(read_picture(image))]
    kept = [_prediction(box, confidence) for box, confidence in found if not confidence < min_confidence]
    return {"success": True, "predictions": kept}


@router.post("/recognize")
def recognize(service: TheService, image: Image, min_confidence: MinConfidence = 0) -> dict[str, Any]:
    """The faces with their names. A stranger is "unknown", with a confidence of 0."""
    with service.at_work:
        faces = service.recognizer.snapshot_pipeline().identify(image).faces
    predictions = []
    for face in faces:
        confidence = ((face.score or 0) + 1) / 2
        name, confidence = (face.name, confidence) if face.name and confidence >= min_confidence else (STRANGER, 0)
        predictions.append(_prediction(face.box, confidence) | {"userid": name})
    return {"success": True, "predictions": predictions}


@router.post("/register")
def register(
    service: TheService, userid: Annotated[str, Form()], photos: Annotated[list[bytes], Depends(_every_file)]
) -> dict[str, Any]:
    """Add a capture of a person from every file that is sent, under the usual checks."""
    if len(photos) > MOST_PHOTOS:
        raise UnusableInput(f"Send at most {MOST_PHOTOS} photos at once.")
    with service.at_work:
        service.recognizer.enroll(userid, photos)
    return {"success": True, "message": "face added"}


@router.post("/list")
def list_faces(service: TheService) -> dict[str, Any]:
    """The enrolled names."""
    return {"success": True, "faces": [person.name for person in service.recognizer.gallery.people()]}


@router.post("/delete")
def delete(service: TheService, userid: Annotated[str, Form()]) -> dict[str, Any]:
    """Delete a person with their visits, for good."""
    service.recognizer.remove(userid)
    return {"success": True}


def _prediction(box: tuple[int, int, int, int], confidence: float) -> dict[str, Any]:
    x, y, width, height = box
    return {"confidence": round(confidence, 4), "x_min": x, "y_min": y, "x_max": x + width, "y_max": y + height}
