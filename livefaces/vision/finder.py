"""Finding every face in one picture, whatever its size."""

from collections.abc import Iterable

import numpy as np

from livefaces.vision.face import Face, Region, overlap
from livefaces.vision.mediapipe_models import Detection, detect, find_landmarks

SAME_FACE_OVERLAP = 0.5
SURE_DETECTION = 0.6
MAX_FACES_IN_PHOTO = 200
FINEST_VIEW = 720
"""A view finds faces down to a sixteenth of its side, so views are split until they are about this small."""


def whole_view(image_bgr: np.ndarray, zoom_out: float = 1.0) -> Region:
    height, width = image_bgr.shape[:2]
    return Region(((width - 1) / 2, (height - 1) / 2), max(height, width) * zoom_out)


def wide_view(image_bgr: np.ndarray) -> Region:
    """A face that fills the picture is found only with a margin around it."""
    return whole_view(image_bgr, 2.2)


def tiles(image_bgr: np.ndarray, side: float) -> list[Region]:
    """Views that cover the picture, overlapping enough that a face too small for larger views is whole in one."""

    def centres(length: int) -> np.ndarray:
        if length <= side:
            return np.array([length / 2])
        return np.linspace(side / 2, length - side / 2, int(np.ceil((length - side) / (0.85 * side))) + 1)

    height, width = image_bgr.shape[:2]
    return [Region((x, y), side) for y in centres(height) for x in centres(width)]


def confirm(image_bgr: np.ndarray, detection: Detection) -> Face | None:
    """Landmarks for a detection, unless the landmark model sees no face there."""
    # A doubtful detection must be backed by a sure landmark model.
    rough = find_landmarks(image_bgr, detection.region, -5 if detection.score >= SURE_DETECTION else 3)
    # The second pass is framed by the first one's landmarks, as it is when a face is being followed.
    return None if rough is None else find_landmarks(image_bgr, rough.region)


def is_new(xyxy: np.ndarray, known: Iterable[Face]) -> bool:
    return all(overlap(xyxy, face.xyxy) < SAME_FACE_OVERLAP for face in known)


def find_faces(image_bgr: np.ndarray) -> list[Face]:
    """All faces, from left to right."""
    side = float(max(image_bgr.shape[:2]))
    detections = detect(image_bgr, whole_view(image_bgr))
    if side < 320 or not any(found.score >= SURE_DETECTION for found in detections):
        detections += detect(image_bgr, wide_view(image_bgr))
    # Small faces come in groups: once some are near a view's limit, there may be smaller ones.
    while side > FINEST_VIEW or (side > 320 and any(d.region.side < 0.1 * side for d in detections)):
        side *= 0.55
        detections += [found for view in tiles(image_bgr, side) for found in detect(image_bgr, view)]

    faces: list[Face] = []
    for detection in sorted(detections, key=lambda found: -found.score):
        if len(faces) < MAX_FACES_IN_PHOTO and is_new(detection.xyxy, faces):
            face = confirm(image_bgr, detection)
            if face is not None and is_new(face.xyxy, faces):
                faces.append(face)
    return sorted(faces, key=lambda face: face.centre_xy[0])


def find_subject(image_bgr: np.ndarray) -> Face | None:
    """The face that a data set's photo is of: large, and near the centre."""
    view = whole_view(image_bgr)

    def prominence(face: Face) -> float:
        return face.width - float(np.linalg.norm(face.centre_xy - view.centre_xy))

    return max(find_faces(image_bgr), key=prominence, default=None)
