"""Finding every face in one picture, whatever its size."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from livefaces.vision.face import Face, Region, overlap
from livefaces.vision.mediapipe_models import Detection, detect, find_landmarks

SAME_FACE_OVERLAP = 0.5
_SURE_DETECTION = 0.6
_SMALL_PICTURE = 320
_WIDE_ZOOM = 2.2
_TILE_STEP = 0.85
"""Tiles lie this share of their side apart, so that a face on a seam is whole in one of them."""

# The landmark model's log-odds that it sees a face.
LENIENT_PRESENCE = -3.0
_STRICT_PRESENCE, _HOPELESS_PRESENCE = 8.0, -8.0
_UNDETECTED_PRESENCE = 2.0
_ROUGH_PASS_ALLOWANCE = 11.0
"""The first pass is framed by the detector's box, and scores lower for that."""
_DOUBTFUL_SCORE, _CERTAIN_SCORE = 0.55, 0.75

_TIGHT_CROP_ASPECTS, _TIGHT_CROP_ZOOMS, _SMALLEST_TIGHT_CROP = (0.7, 1.4), (1.5, 1.2, 1.9), 16
_SMALLEST_SHARE_OF_VIEW = 1 / 15
_CROWD = 10
_TILE_SHARE = 0.5625  # so that two tiles cover 16:9
MAX_FACES_IN_PHOTO = 200
FINEST_VIEW = 720
"""A view finds faces down to a sixteenth of its side, so views are split until they are about this small."""


def whole_view(image_bgr: np.ndarray, zoom_out: float = 1.0) -> Region:
    """The square that just holds the picture."""
    height, width = image_bgr.shape[:2]
    return Region(((width - 1) / 2, (height - 1) / 2), max(height, width) * zoom_out)


def wide_view(image_bgr: np.ndarray) -> Region:
    """The picture with a margin around it, without which a face that fills it is not found."""
    return whole_view(image_bgr, _WIDE_ZOOM)


def tile_levels(image_bgr: np.ndarray) -> Iterator[list[Region]]:
    """Ever finer sets of views that cover the picture. A face too small for one set is whole in the next."""
    height, width = image_bgr.shape[:2]
    side = float(max(height, width))

    def centres(length: int) -> np.ndarray:
        if length <= side:
            return np.array([length / 2])
        return np.linspace(side / 2, length - side / 2, int(np.ceil((length - side) / (_TILE_STEP * side))) + 1)

    while side > _SMALL_PICTURE:
        side *= _TILE_SHARE
        yield [Region((x, y), side) for y in centres(height) for x in centres(width)]


def confirm(image_bgr: np.ndarray, detection: Detection, min_presence: float | None = None) -> Face | None:
    """Landmarks for a detection, unless the landmark model sees no face there."""
    if min_presence is None:  # the less sure the detector, the surer the landmark model must be
        min_presence = float(
            np.interp(detection.score, (_DOUBTFUL_SCORE, _CERTAIN_SCORE), (_STRICT_PRESENCE, LENIENT_PRESENCE))
        )
    rough = find_landmarks(image_bgr, detection.region, max(_HOPELESS_PRESENCE, min_presence - _ROUGH_PASS_ALLOWANCE))
    # The second pass is framed by the first one's landmarks, as it is when a face is being followed.
    return rough and find_landmarks(image_bgr, rough.region, min_presence)


def is_new(xyxy: np.ndarray, known: Iterable[Face]) -> bool:
    """Whether a box is not that of a face already found."""
    return all(overlap(xyxy, face.xyxy) < SAME_FACE_OVERLAP for face in known)


def find_faces(image_bgr: np.ndarray) -> list[Face]:
    """All faces, from left to right."""
    faces: list[Face] = []

    def look(views: list[Region]) -> list[Detection]:
        detections = [found for view in views for found in detect(image_bgr, view)]
        for detection in sorted(detections, key=lambda found: -found.score):
            if len(faces) < MAX_FACES_IN_PHOTO and is_new(detection.xyxy, faces):
                face = confirm(image_bgr, detection)
                if face is not None and is_new(face.xyxy, faces):
                    faces.append(face)
        return detections

    views, levels = [whole_view(image_bgr)], tile_levels(image_bgr)
    if views[0].side < _SMALL_PICTURE:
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
    return sorted(faces, key=lambda face: face.centre_xy[0])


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
    return list(islice(filter(None, (confirm(image_bgr, *guess) for guess in large + whole)), 1))


def find_subject(image_bgr: np.ndarray) -> Face | None:
    """The face that a data set's photo is of: large, and near the centre."""
    view = whole_view(image_bgr)

    def prominence(face: Face) -> float:
        return face.width - float(np.linalg.norm(face.centre_xy - view.centre_xy))

    return max(find_faces(image_bgr), key=prominence, default=None)
