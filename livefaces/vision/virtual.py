"""Virtual samples: many plausible views of a person from one capture (Shan et al., section 4.1)."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from livefaces.vision.face import Face
from livefaces.vision.makeup import made_up

_GREY = (127, 127, 127)


@dataclass(frozen=True)
class Variety:
    """How many samples to make, and how far they stray. Zero turns a kind of change off."""

    count: int
    geometry: float = 1.0
    light: float = 1.0
    makeup: int = 0
    """How many of the samples, the last ones, wear drawn makeup."""
    mirrors: bool = False
    """Whether every second crop is mirrored."""


def virtual_samples(face: Face, variety: Variety) -> list[Face]:
    """The face itself, then its variations. The same face always gives the same samples."""
    rng = np.random.default_rng(0)
    samples = [face, face] if variety.mirrors else [face]  # the second crop will be the mirror image
    for index in range(len(samples), variety.count):
        sample = made_up(face, rng) if index >= variety.count - variety.makeup else face
        if variety.light:
            sample = relit(sample, rng.normal(0, 0.5) + np.pi * rng.integers(2), rng.uniform(0, variety.light), rng)
        samples.append(_misaligned(sample, variety.geometry, rng))
    return samples


def relit(face: Face, direction_rad: float, strength: float, rng: np.random.Generator) -> Face:
    """Light from one direction, with a shadow edge of random softness, and sensor noise."""
    height, width = face.image_bgr.shape[:2]
    x, y = face.five_points[2]
    across = (np.arange(width, dtype=np.float32) - x) * np.cos(direction_rad)
    down = (np.arange(height, dtype=np.float32) - y) * np.sin(direction_rad)
    along = (across.astype(np.float32) + down.astype(np.float32)[:, None]) / np.float32(face.width)
    shadow = (1 + np.tanh(rng.uniform(2, 12) * (along + rng.uniform(-0.12, 0.12)))) / 2
    noise = rng.standard_normal((height, width), np.float32) * np.float32(3 * strength)
    gain = cv2.cvtColor(1 - np.float32(0.9 * strength) * shadow, cv2.COLOR_GRAY2BGR)
    lit = face.image_bgr * gain + noise[..., None]
    return face.in_picture(lit.clip(0, 255).astype(np.uint8))


def _misaligned(face: Face, amount: float, rng: np.random.Generator) -> Face:
    """The face with its landmarks a little off, which shifts, turns and scales every crop cut by them."""
    turn_deg, zoom, shift_x, shift_y = rng.normal(size=4) * amount * (2.0, 0.025, 0.012, 0.012)
    matrix = cv2.getRotationMatrix2D(face.five_points[2].tolist(), turn_deg, 1 + zoom)
    matrix[:, 2] += np.array([shift_x, shift_y]) * face.width
    return face.moved(matrix, face.image_bgr)


def with_varied_borders(samples: Sequence[Face]) -> list[Face]:
    """The samples with black, grey or their own colour beyond the edge, so cut-off faces are not alike for it."""
    varied = list(samples[:2])
    for index, sample in enumerate(samples[2:]):
        varied.append(_bordered(sample, cv2.mean(sample.image_bgr)[:3] if index % 4 in (0, 1) else _GREY))
    return varied


def _bordered(face: Face, colour_bgr: Sequence[float]) -> Face:
    margin = round(face.width / 2)
    image = cv2.copyMakeBorder(face.image_bgr, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=colour_bgr)
    return face.moved(np.array([[1.0, 0, margin], [0, 1, margin]]), image)
