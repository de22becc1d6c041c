"""A face in a picture, and the geometry that its landmarks give."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np

from livefaces.vision.warp import similarity

# Indices into MediaPipe's face mesh. Left and right are the picture's.
LEFT_EYE_CORNERS, RIGHT_EYE_CORNERS = [33, 133], [362, 263]
NOSE_TIP, LEFT_MOUTH, RIGHT_MOUTH = 4, 61, 291
FOREHEAD, CHIN, LEFT_CHEEK, RIGHT_CHEEK = 10, 152, 234, 454
MESH_POINTS = 468
FRAMING = 1.5
"""The landmark model was trained on squares this many times the size of the face."""
NETWORK_POINTS = np.array([[20.03, 24.96], [43.52, 24.83], [31.85, 38.32], [22.20, 52.08], [41.65, 51.97]])
"""Where the five points belong in the 64x64 crop of the project's own networks."""


@dataclass(frozen=True)
class Region:
    """A square in a picture, which may be tilted and may reach outside it."""

    centre_xy: tuple[float, float]
    side: float
    tilt_rad: float = 0.0

    def to_square(self, size: int) -> np.ndarray:
        """The (2, 3) matrix that maps this region onto an upright square of `size` pixels."""
        cos, sin = np.cos(self.tilt_rad), np.sin(self.tilt_rad)
        linear = np.array([[cos, sin], [-sin, cos]]) * size / self.side
        return np.column_stack([linear, (size - 1) / 2 - linear @ self.centre_xy])


@dataclass(frozen=True, eq=False)
class Face:
    """A face in a picture. `landmarks` is (468, 3): x and y in pixels, and depth on the same scale.

    `irises` is (2, 2) and present only once a crop has needed it.
    """

    image_bgr: np.ndarray
    landmarks: np.ndarray
    irises: np.ndarray | None = None
    presence: float = float("inf")
    """The landmark model's log-odds that this is a face."""

    @cached_property
    def from_pixels(self) -> dict[object, Any]:
        """What `once_per_face` has worked out."""
        return {}

    @cached_property
    def xyxy(self) -> np.ndarray:
        """The landmarks' bounds, which reach outside the picture for a cut-off face."""
        x, y = self.landmarks[:, 0], self.landmarks[:, 1]
        return np.array([x.min(), y.min(), x.max(), y.max()], dtype=float)

    @property
    def box(self) -> tuple[int, int, int, int]:
        """x, y, width and height, inside the picture."""
        height, width = self.image_bgr.shape[:2]
        left, top, right, bottom = (int(v) for v in self.xyxy.round().clip(0, [width, height] * 2))
        return left, top, right - left, bottom - top

    @cached_property
    def quarters_turned(self) -> int:
        """How far the face is turned clockwise, to the nearest quarter: 0 when upright and 2 when upside down."""
        return round(self.region.tilt_rad / (np.pi / 2)) % 4

    @property
    def width(self) -> float:
        """From cheek to cheek, also for a face on its side."""
        across, down = self.xyxy[2:] - self.xyxy[:2]
        return float(down if self.quarters_turned in (1, 3) else across)

    @property
    def centre_xy(self) -> np.ndarray:
        return (self.xyxy[:2] + self.xyxy[2:]) / 2

    @cached_property
    def five_points(self) -> np.ndarray:
        """(5, 2): the eyes, the nose and the corners of the mouth."""
        xy = self.landmarks[:, :2].astype(float)
        left, right = xy[LEFT_EYE_CORNERS].sum(0) / 2, xy[RIGHT_EYE_CORNERS].sum(0) / 2
        return np.array([left, right, xy[NOSE_TIP], xy[LEFT_MOUTH], xy[RIGHT_MOUTH]])

    @cached_property
    def alignment(self) -> np.ndarray:
        """The (2, 3) map from the picture to the 64x64 crop."""
        return similarity(self.five_points, NETWORK_POINTS)

    @cached_property
    def region(self) -> Region:
        """Where the landmark model should look for this face next, framed as it was trained."""
        dx, dy = self.five_points[1] - self.five_points[0]
        x, y = self.centre_xy
        return Region((x, y), FRAMING * float((self.xyxy[2:] - self.xyxy[:2]).max()), float(np.arctan2(dy, dx)))

    @cached_property
    def yaw_pitch_deg(self) -> tuple[float, float]:
        """How far the face points to the picture's right, and upwards."""
        across = self.landmarks[RIGHT_CHEEK] - self.landmarks[LEFT_CHEEK]
        down = self.landmarks[CHIN] - self.landmarks[FOREHEAD]
        yaw = np.arctan2(across[2], np.hypot(across[0], across[1]))
        pitch = np.arctan2(-down[2], np.hypot(down[0], down[1]))
        return float(np.degrees(yaw)), float(np.degrees(pitch))

    def in_picture(self, image_bgr: np.ndarray) -> "Face":
        """The same landmarks on other pixels, keeping the geometry already worked out."""
        face = Face(image_bgr, self.landmarks)
        vars(face).update(vars(self), image_bgr=image_bgr, from_pixels={})
        return face

    def shifted(self, step_xy: np.ndarray) -> "Face":
        """The same pixels, with the landmarks moved by a step."""
        return Face(self.image_bgr, self.landmarks + np.array([*step_xy, 0], np.float32), presence=self.presence)

    def moved(self, matrix: np.ndarray, image_bgr: np.ndarray) -> "Face":
        """The same face in `image_bgr`, into which the (2, 3) similarity `matrix` maps its points."""
        linear, shift = matrix[:, :2].T, matrix[:, 2]
        depth = self.landmarks[:, 2] * np.hypot(*linear[0])
        landmarks = np.column_stack([self.landmarks[:, :2] @ linear + shift, depth]).astype(np.float32)
        return Face(image_bgr, landmarks, None if self.irises is None else self.irises @ linear + shift, self.presence)


Value = TypeVar("Value")


def once_per_face(work: Callable[[Face], Value]) -> Callable[[Face], Value]:
    """Keeps a function's result with the face, as identity, attributes and quality ask for the same things."""

    @wraps(work)
    def remembered(face: Face) -> Value:
        if work not in face.from_pixels:
            face.from_pixels[work] = work(face)
        return face.from_pixels[work]

    return remembered


def overlap(a_xyxy: np.ndarray, b_xyxy: np.ndarray) -> float:
    """The share of the smaller box that the other covers."""
    (al, at, ar, ab), (bl, bt, br, bb) = a_xyxy.tolist(), b_xyxy.tolist()
    shared = max(0.0, min(ar, br) - max(al, bl)) * max(0.0, min(ab, bb) - max(at, bt))
    return shared / max(1.0, min((ar - al) * (ab - at), (br - bl) * (bb - bt)))
