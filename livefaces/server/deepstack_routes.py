"""DeepStack's five face routes, which Double Take, Viseron and Agent DVR speak."""

import logging
import math
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Depends, File, Form, Request
from starlette.datastructures import UploadFile

from livefaces.errors import Conflict, UnusableInput
from livefaces.server.gate import require_sign_in
from livefaces.server.people_routes import check_photo_count
from livefaces.server.routing import AT_WORK, TheService
from livefaces.sources.pictures import read_picture
from livefaces.storage.names import STRANGER
from livefaces.vision.finder import find_faces

_ORIGIN = "deepstack"
_CONFIDENCE_AT_THRESHOLD = 0.8
"""The most that any client asks for by default."""

logger = logging.getLogger(__name__)

Image = Annotated[bytes, File()]
MinConfidence = Annotated[float, Form(description="It can only make the answer stricter.")]


async def _signed_in(request: Request, api_key: Annotated[str | None, Form(description="The token.")] = None) -> None:
    require_sign_in(request, request.app.state.access, api_key)


async def _every_file(request: Request) -> list[bytes]:
    """Clients name the fields as they like: image, image1, image2."""
    return [await value.read() for _, value in (await request.form()).multi_items() if isinstance(value, UploadFile)]


router = APIRouter(tags=["deepstack"], dependencies=[Depends(_signed_in)])


@router.post("", dependencies=AT_WORK)
@router.post("/", dependencies=AT_WORK, include_in_schema=False)
def detect(image: Image, min_confidence: MinConfidence = 0) -> dict[str, Any]:
    """The faces in a photo."""
    found = [(face.box, 0.5 + 0.5 * math.tanh(face.presence / 2)) for face in find_faces(read_picture(image))]
    kept = [_prediction(box, confidence) for box, confidence in found if not confidence < min_confidence]
    return {"success": True, "predictions": kept}


@router.post("/recognize", dependencies=AT_WORK)
def recognize(service: TheService, image: Image, min_confidence: MinConfidence = 0) -> dict[str, Any]:
    """The faces with their names. A stranger is "unknown", with a confidence of 0."""
    predictions = []
    for face in service.recognizer.snapshot_pipeline().identify(image).faces:
        confidence = float(np.interp(face.score or 0, (face.threshold or 0, 1), (_CONFIDENCE_AT_THRESHOLD, 1)))
        name, confidence = (face.name, confidence) if face.name and confidence >= min_confidence else (STRANGER, 0)
        predictions.append(_prediction(face.box, confidence) | {"userid": name})
    return {"success": True, "predictions": predictions}


@router.post("/register", dependencies=AT_WORK)
def register(
    service: TheService, userid: Annotated[str, Form()], photos: Annotated[list[bytes], Depends(_every_file)]
) -> dict[str, Any]:
    """Add a capture from every file that passes the usual checks. The rest are skipped: an error would end training."""
    check_photo_count(photos)
    if not photos:
        raise UnusableInput("Send at least one photo.")
    name, skipped = service.recognizer.gallery.spelling(userid), []
    for photo in photos:
        try:
            service.recognizer.enroll(name, photo, origin=_ORIGIN)
        except (Conflict, UnusableInput) as error:
            skipped.append(str(error))
    if skipped:
        logger.warning("%d photo(s) from a DeepStack client were skipped. Its reply says why.", len(skipped))
    service.want_the_best_model()
    message = "face added" if len(skipped) < len(photos) else f"photo skipped: {skipped[0]}"
    return {"success": True, "message": message, "skipped": skipped}


@router.post("/list")
def list_faces(service: TheService) -> dict[str, Any]:
    """The names of those who can be recognised."""
    return {"success": True, "faces": [one.name for one in service.recognizer.gallery.people() if one.captures]}


@router.post("/delete")
def delete(service: TheService, userid: Annotated[str, Form()]) -> dict[str, Any]:
    """Delete the captures that came by `/register`. Clients do this to retrain, so the person and their visits stay."""
    service.recognizer.remove_captures_from(_ORIGIN, userid)
    return {"success": True}


def _prediction(box: tuple[int, int, int, int], confidence: float) -> dict[str, Any]:
    x, y, width, height = box
    return {"confidence": round(confidence, 4), "x_min": x, "y_min": y, "x_max": x + width, "y_max": y + height}
