"""How usable a face is: what enrolment asks of the person."""

from dataclasses import dataclass

import cv2
import numpy as np

from livefaces.vision.crops import network_crop, sface_crop
from livefaces.vision.face import Face, once_per_face


@dataclass(frozen=True)
class Measures:
    """What can be measured of a face's picture without knowing whose it is."""

    width: float
    """In source pixels."""
    turn_deg: float
    inside: float
    """The share of the face that lies inside the picture, with the brows, eyes, nose and mouth counting half."""
    brightness: float
    """The bright parts of the face, from 0 to 255. A mean would take dark skin for poor light."""
    sharpness: float
    """Fine detail as a share of all contrast, so that it does not depend on the light."""
    eye_opening: float
    """The eyes' height over their width."""
    texture: float
    """The share of all edges that the faint ones make up. Blocks, burnt-out skin and drawings have none."""


@dataclass(frozen=True)
class Flaw:
    message: str
    """The measured value and the remedy."""
    fatal: bool
    severity: float
    """Above 0 when short of good, and 1 at the limit of what is usable."""


# Each measure's value from which it is good, and beyond which it is unusable.
_LIMITS = (
    ("width", 60, 28, "The face is {:.0f} px wide (good from {}). Move closer."),
    ("turn_deg", 22, 55, "The head is turned {:.0f} degrees (good up to {}). Look straight at the camera."),
    (
        "inside",
        0.93,
        0.55,
        "Only {:.0%} of the face is in the picture (good from {:.0%}). Move to the middle.",
    ),
    ("brightness", 50, 16, "Too dark: brightness {:.0f} of 255 (good from {}). Add light in front."),
    ("sharpness", 0.095, 0.045, "Blurred: sharpness {:.3f} (good from {}). Hold still, or clean the lens."),
    ("eye_opening", 0.16, -1, "The eyes look closed: opening {:.2f} (good from {}). Open them."),
    ("texture", 0.07, 0.015, "Pixelated, overexposed or drawn: texture {:.3f} (good from {}). Use a plain photo."),
)
_FAINT_EDGES = 0.6
_LIDS = [[159, 145], [386, 374]]
_FEATURES = [46, 52, 55, 285, 282, 276, 33, 133, 362, 263, 4, 61, 291, 17]  # brows, eyes, nose and mouth


@once_per_face
def texture(face: Face) -> float:
    """See `Measures.texture`."""
    inner = cv2.cvtColor(sface_crop(face)[38:104, 28:84], cv2.COLOR_BGR2GRAY)
    edges = np.concatenate(
        [cv2.absdiff(inner[1:], inner[:-1]).ravel(), cv2.absdiff(inner[:, 1:], inner[:, :-1]).ravel()]
    )
    edges.sort(kind="stable")
    return float(edges[: int(len(edges) * _FAINT_EDGES)].sum() / (edges.sum() + 1))


@once_per_face
def measure(face: Face) -> Measures:
    """Everything that `flaws` judges."""
    inner = cv2.cvtColor(network_crop(face), cv2.COLOR_BGR2GRAY).astype(np.float32)[16:60, 14:50]
    smooth = cv2.GaussianBlur(inner, (0, 0), 0.7)  # so that sensor noise does not pass for detail
    detail = smooth - cv2.GaussianBlur(inner, (0, 0), 1.4)
    xy = face.landmarks[:, :2]
    eye_width = np.linalg.norm(xy[[33, 362]] - xy[[133, 263]], axis=1).sum()
    eye_height = np.linalg.norm(np.diff(xy[_LIDS], axis=1), axis=2).sum()
    inside = np.asarray(((xy >= 0) & (xy < face.image_bgr.shape[1::-1])).all(axis=1))
    return Measures(
        width=round(face.width),
        turn_deg=float(np.hypot(*face.yaw_pitch_deg)),
        inside=float(inside.mean() + inside[_FEATURES].mean()) / 2,
        brightness=float(np.partition(inner, -inner.size // 10, axis=None)[-inner.size // 10]),
        sharpness=float(detail.std() / (smooth.std() + 1)),
        eye_opening=float(eye_height / eye_width),
        texture=texture(face),
    )


def flaws(measures: Measures) -> list[Flaw]:
    """What falls short of good, the worst first."""
    found = []
    for measure_name, good, unusable, message in _LIMITS:
        value = getattr(measures, measure_name)
        if (severity := (value - good) / (unusable - good)) > 0:
            found.append(Flaw(message.format(value, good), severity > 1, severity))
    return sorted(found, key=lambda flaw: -flaw.severity)
