"""From a detection to a face's landmarks, whichever way up it is, and also when the picture's edge cuts it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from livefaces.vision.face import Face, Region
from livefaces.vision.mediapipe_models import Detection, find_landmarks

# The landmark model's log-odds that it sees a face.
CONVINCING_PRESENCE = 13.0
"""Nearly every clear face reaches this, and none that is fitted upside down or on its side."""
LENIENT_PRESENCE = -3.0
_STRICT_PRESENCE, _HOPELESS_PRESENCE = 8.0, -8.0
_ROUGH_PASS_ALLOWANCE = 11.0
"""The first pass is framed by the detector's box, and scores lower for that."""
EVERY_TURN = (2, 1, 3)
"""In quarters, the likeliest first."""
_TURN_ADVANTAGE = 5.0
_NEAR_THE_EDGE = _WELL_FRAMED = 0.1
_ORNAMENT_WIDTHS, _WORN_WITHIN_WIDTHS = 0.5, 1.5
_DOUBTFUL_SCORE, _CERTAIN_SCORE = 0.55, 0.75
"""The detector's scores between which the presence that is asked for falls from strict to lenient."""


def is_convincing(face: Face) -> bool:
    return face.presence >= CONVINCING_PRESENCE


def is_ornament(face: Face, others: Iterable[Face]) -> bool:
    """Whether a doubtful face is a small thing worn beside a clear one, such as an earring or a badge."""
    return not is_convincing(face) and any(
        is_convincing(other)
        and face.width < _ORNAMENT_WIDTHS * other.width
        and np.linalg.norm(face.centre_xy - other.centre_xy) < _WORN_WITHIN_WIDTHS * other.width
        for other in others
    )


def turns_to_try(found: Sequence[Face]) -> Sequence[int]:
    """Every way up for a picture's first face. Once one shows which way is up, only upside down is worth its cost."""
    return EVERY_TURN[:1] if found else EVERY_TURN


def needed_presence(detection: Detection) -> float:
    """The presence that confirms a detection. The less sure the detector is, the surer the landmark model must be."""
    return float(np.interp(detection.score, (_DOUBTFUL_SCORE, _CERTAIN_SCORE), (_STRICT_PRESENCE, LENIENT_PRESENCE)))


def confirm(
    image_bgr: np.ndarray,
    detection: Detection,
    min_presence: float | None = None,
    turns: Sequence[int] = (),
    is_hasty: bool = False,
) -> Face | None:
    """Landmarks for a detection, unless the landmark model sees no face there.

    Args:
        min_presence: By default, `needed_presence`.
        turns: The quarter turns to try if no convincing face is seen. See `turns_to_try`.
        is_hasty: Whether a first pass that leaves no doubt of the face will do. A second one places it more exactly.
    """
    min_presence = needed_presence(detection) if min_presence is None else min_presence
    face = _in_two_passes(image_bgr, detection.region, min_presence, is_hasty=is_hasty)
    if face and is_convincing(face):
        return face
    completed = _completed_by_mirror(image_bgr, detection)
    if completed is None and (face or turns == EVERY_TURN):
        return turned_upright(image_bgr, face.region if face else detection.region, face, turns) or face
    return completed or face


def turned_upright(image_bgr: np.ndarray, region: Region, doubtful: Face | None, turns: Sequence[int]) -> Face | None:
    """The face in the region if it is clearly one on its side or upside down.

    The landmark model fits an upright face to it anyway, and two strangers fitted so look alike.
    """
    least = max(CONVINCING_PRESENCE, doubtful.presence + _TURN_ADVANTAGE) if doubtful else CONVINCING_PRESENCE
    for quarters in turns:
        if face := _in_two_passes(image_bgr, replace(region, tilt_rad=region.tilt_rad + quarters * np.pi / 2), least):
            return face
    return None


def _completed_by_mirror(image_bgr: np.ndarray, detection: Detection) -> Face | None:
    """A face that the picture's side cuts, if an eye shows. Mirrored at the edge, half a face is a whole one."""
    (left, _, right, _), size_wh = detection.xyxy, image_bgr.shape[1::-1]
    reach = _NEAR_THE_EDGE * (right - left)
    is_at_left, is_at_right = left < reach, right > size_wh[0] - reach
    if is_at_left == is_at_right:
        return None
    on_edge = Region((0 if is_at_left else size_wh[0], detection.region.centre_xy[1]), detection.region.side)
    tries = (
        _in_two_passes(image_bgr, one, CONVINCING_PRESENCE, cv2.BORDER_REFLECT) for one in (detection.region, on_edge)
    )
    face = next(filter(None, tries), None)
    shows_an_eye = face and ((face.five_points[:2] >= 0) & (face.five_points[:2] < size_wh)).all(axis=1).any()
    return face if shows_an_eye else None


def _was_well_framed(face: Face, region: Region) -> bool:
    off_centre = math.dist(face.region.centre_xy, region.centre_xy) / region.side
    return max(off_centre, abs(face.region.side / region.side - 1) / 2) < _WELL_FRAMED


def _in_two_passes(
    image_bgr: np.ndarray,
    region: Region,
    min_presence: float,
    border: int = cv2.BORDER_CONSTANT,
    is_hasty: bool = False,
) -> Face | None:
    """Landmarks whose second pass is framed by the first one's, as it is when a face is being followed."""
    rough = find_landmarks(image_bgr, region, max(_HOPELESS_PRESENCE, min_presence - _ROUGH_PASS_ALLOWANCE), border)
    if is_hasty and rough and is_convincing(rough) and _was_well_framed(rough, region):
        return rough
    return rough and find_landmarks(image_bgr, rough.region, min_presence, border)
