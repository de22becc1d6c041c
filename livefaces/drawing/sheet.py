"""Sheets of pictures: what was learnt from a person's captures, and a visit."""

import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from livefaces.drawing.text import INK, PALE, Span, panel, shortened
from livefaces.vision.face import Face
from livefaces.vision.models import FeatureModel

_TILE, _GAP, _COLUMNS, _HEADING = 96, 6, 10, 34


def person_sheet(name: str, captures: Mapping[int, Face], model: FeatureModel, pixels: FeatureModel) -> np.ndarray:
    """Draws every capture with its number, and the latest one's virtual samples and eigenfaces.

    Only a subspace of pixels can be drawn as faces.
    """
    template = pixels.template([latest := captures[max(captures)]])
    axes = np.vstack([template["vector"], template["basis"]]).reshape(-1, 32, 32)
    eigenfaces = [(128 + 127 * axis / max(np.abs(axis).max(), 1e-9)).astype(np.uint8) for axis in axes[1:]]
    mean = (255 * axes[0] / axes[0].max()).astype(np.uint8)
    sections = {
        f"Virtual samples, as the {model.name} model sees them": model.sample_crops(latest)[: 2 * _COLUMNS],
        "Mean and leading eigenfaces of the person's subspace, on the paper's 32x32 pixels": [
            mean,
            *eigenfaces[:9],
        ],
    }
    numbered = _section(f"{name}: captures", [face.image_bgr for face in captures.values()], numbers=list(captures))
    return np.vstack([numbered, *(_section(title, pictures) for title, pictures in sections.items())])


def enrolment_sheet(name: str, views: Sequence[Face], model: FeatureModel) -> np.ndarray:
    """Draws a new capture's views and its virtual samples."""
    capture = _section(f"Enrolled {name}. Any key closes this.", [face.image_bgr for face in views])
    samples = model.sample_crops(views[0])[: 2 * _COLUMNS]
    return np.vstack([capture, _section("Virtual samples: the capture moved, relit and made up", samples)])


def visit_sheet(title: str, pictures: Sequence[np.ndarray]) -> np.ndarray:
    return _section(title, pictures, side=2 * _TILE, columns=3)


def _section(
    title: str, pictures: Sequence[np.ndarray], numbers: Sequence[int] = (), side: int = _TILE, columns: int = _COLUMNS
) -> np.ndarray:
    step, rows = side + _GAP, math.ceil(len(pictures) / columns)
    sheet = np.full((_HEADING + rows * step + _GAP, columns * step + _GAP, 3), INK, np.uint8)
    panel(((shortened(Span(title, 15, PALE), columns * side),),)).paste(sheet, 0, 4)
    for index, picture in enumerate(pictures):
        scale = side / max(picture.shape[:2])
        tile = np.atleast_3d(cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
        y, x = _HEADING + index // columns * step, _GAP + index % columns * step
        sheet[y : y + tile.shape[0], x : x + tile.shape[1]] = tile
        if numbers:
            panel(((Span(str(numbers[index]), 13, bold=True),),)).paste(sheet, x + 2, y + 2)
    return sheet
