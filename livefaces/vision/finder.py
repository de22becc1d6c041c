"""Finding every face in one picture, whatever its size."""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from livefaces.vision.confirming import EVERY_TURN, LENIENT_PRESENCE, confirm, is_convincing, is_ornament, turns_to_try
from livefaces.vision.face import Face, Region, overlap
from livefaces.vision.mediapipe_models import Detection, detect
from livefaces.vision.views import FINEST_VIEW, SMALL_PICTURE, tile_levels, whole_view, wide_view
from livefaces.vision.warp import quarter_turn

MAX_FACES_IN_PHOTO = 200
SAME_FACE_OVERLAP = 0.5
_SURE_DETECTION = 0.6
_CROWD = 10
_SMALL_PICTURE_ZOOM = 1.6
_SMALLEST_SHARE_OF_VIEW = 1 / 15
_TIGHT_CROP_ASPECTS, _TIGHT_CROP_ZOOMS, _SMALLEST_TIGHT_CROP = (0.7, 1.4), (1.5, 1.2, 1.9), 16
_UNDETECTED_PRESENCE = 2.0
"""What the landmark model must give a tight crop in which the detector sees nothing."""


def is_new(xyxy: np.ndarray, known: Iterable[Face]) -> bool:
    """Whether a box is not that of a face already found."""
    return all(overlap(xyxy, face.xyxy) < SAME_FACE_OVERLAP for face in known)


def find_faces(image_bgr: np.ndarray, is_hasty: bool = False) -> list[Face]:
    """All faces, from left to right. A picture that lies on its side or upside down is searched the right way up.

    With `is_hasty`, a face that leaves no doubt gets one pass of the landmark model rather than two.
    """
    faces = _search(image_bgr, is_hasty)
    if quarters := _quarters_turned(image_bgr, faces):
        upright, matrix = quarter_turn(image_bgr, quarters)
        found = [face.moved(cv2.invertAffineTransform(matrix), image_bgr) for face in _search(upright, is_hasty)]
        faces = found + [face for face in faces if is_convincing(face) and is_new(face.xyxy, found)]
    return sorted(faces, key=lambda face: face.centre_xy[0])


def _quarters_turned(image_bgr: np.ndarray, faces: list[Face]) -> int:
    """By how many quarters the picture is turned clockwise, judged by its clear faces."""
    clear = [face for face in faces if is_convincing(face)]
    for quarters in () if clear else EVERY_TURN:
        zoom = _SMALL_PICTURE_ZOOM if max(image_bgr.shape) < SMALL_PICTURE else 1.0
        for detection in detect(image_bgr, replace(whole_view(image_bgr, zoom), tilt_rad=quarters * np.pi / 2)):
            if (
                detection.score >= _SURE_DETECTION
                and (face := confirm(image_bgr, detection, turns=EVERY_TURN))
                and is_convincing(face)
            ):
                return face.quarters_turned
    turns = [face.quarters_turned for face in clear]
    return 0 if not turns or 0 in turns else turns[0]


def _search(image_bgr: np.ndarray, is_hasty: bool) -> list[Face]:
    """The faces that show when the picture is taken to be upright."""
    faces: list[Face] = []

    def look(views: list[Region]) -> list[Detection]:
        detections = [found for view in views for found in detect(image_bgr, view)]
        for detection in sorted(detections, key=lambda found: -found.score):
            if len(faces) < MAX_FACES_IN_PHOTO and is_new(detection.xyxy, faces):
                face = confirm(image_bgr, detection, turns=turns_to_try(faces), is_hasty=is_hasty)
                if face is not None and is_new(face.xyxy, faces):
                    faces.append(face)
        return detections

    views, levels = [whole_view(image_bgr)], tile_levels(image_bgr)
    if views[0].side < SMALL_PICTURE:
        detections = look([*views, wide_view(image_bgr)])
        faces = faces or _tight_crop(image_bgr, detections)
    else:
        while views[-1].side > FINEST_VIEW:  # all at once, so that the view which sees a face best places it
            views += next(levels)
        if not any(found.score >= _SURE_DETECTION for found in look(views)) or not faces:
            look([wide_view(image_bgr)])
        # In a crowd, or once some faces are near the finest view's limit, there may be more.
        if len(faces) > _CROWD or any(face.width < views[-1].side * _SMALLEST_SHARE_OF_VIEW for face in faces):
            look(next(levels, []))
    return [face for face in faces if not is_ornament(face, faces)]


def _tight_crop(image_bgr: np.ndarray, detections: list[Detection]) -> list[Face]:
    """A lenient second look at a small, squarish picture without a clear face, in case it was cut out as one."""
    height, width = image_bgr.shape[:2]
    narrowest, widest = _TIGHT_CROP_ASPECTS
    if not (narrowest < width / height < widest and width >= _SMALLEST_TIGHT_CROP):
        return []
    large = [(found, LENIENT_PRESENCE) for found in detections if found.region.side > 0.6 * width]
    whole = [
        (Detection(np.zeros(4), whole_view(image_bgr, zoom), 0), _UNDETECTED_PRESENCE) for zoom in _TIGHT_CROP_ZOOMS
    ]
    for detection, min_presence in large + whole:
        if face := confirm(image_bgr, detection, min_presence, EVERY_TURN):
            return [face]
    return []


def find_subject(image_bgr: np.ndarray) -> Face | None:
    """The face that a data set's photo is of: large, and near the centre."""
    view = whole_view(image_bgr)

    def prominence(face: Face) -> float:
        return face.width - float(np.linalg.norm(face.centre_xy - view.centre_xy))

    return max(find_faces(image_bgr), key=prominence, default=None)
