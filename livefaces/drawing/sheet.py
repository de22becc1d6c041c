"""Sheets of pictures: what was learnt from a person's captures, and a visit."""

import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from livefaces.attributes.attribute import Attribute
from livefaces.attributes.pictures import is_of_pixels, mean_and_directions
from livefaces.drawing.text import INK, PALE, Span, panel, shortened
from livefaces.vision.face import Face
from livefaces.vision.models import FeatureModel

_SMALL_TILE = 72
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


def attribute_sheet(attributes: Sequence[Attribute]) -> np.ndarray:
    """Draws each label's mean and main directions."""
    sections = []
    for attribute in attributes:
        kind = "as faces" if is_of_pixels(attribute) else f"as grids of their {attribute.cue} features"
        for place, label in enumerate(attribute.labels):
            pictures = mean_and_directions(attribute, place, _COLUMNS - 1)
            what = (
                "the mean, then the main directions" if len(pictures) > 1 else "the mean, which is its whole subspace"
            )
            sections.append(_section(f"{attribute.name}, {label}: {what}, {kind}", pictures, side=_SMALL_TILE))
    return np.vstack(sections)


def pair_sheet(pictures: Sequence[np.ndarray], height: int) -> np.ndarray:
    """Two photos' faces, one above the other."""
    side = height // 2 - _HEADING - 2 * _GAP
    titles = "The bare photo", "The other photo"
    sheet = np.vstack(
        [_section(title, [one], side=side, columns=1) for title, one in zip(titles, pictures, strict=True)]
    )
    return cv2.copyMakeBorder(sheet, 0, height - len(sheet), 0, 0, cv2.BORDER_CONSTANT, value=INK)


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
