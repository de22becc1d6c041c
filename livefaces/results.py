"""What the pipeline says about a frame, and its JSON form."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Status = Literal["known", "unknown", "checking"]


@dataclass(frozen=True)
class AttributeResult:
    label: str | None
    """None when unsure."""
    confidence: float
    """The chance that the likeliest label is right."""


@dataclass(frozen=True)
class FaceResult:
    track: int
    """The same number for as long as a face is followed. In a photo, faces count from 1 at the left."""
    box: tuple[int, int, int, int]
    """x, y, width and height in pixels of the upright, unmirrored source."""
    status: Status
    name: str | None
    score: float | None
    """Likeness to the named person or else the nearest one, from -1 to 1. None if there was no comparison."""
    attributes: Mapping[str, AttributeResult]

    def to_dict(self) -> dict[str, Any]:
        attributes = {name: vars(attribute).copy() for name, attribute in self.attributes.items()}
        return {**vars(self), "box": list(self.box), "attributes": attributes}


@dataclass(frozen=True)
class FrameResult:
    source: str
    frame: int
    time: float
    """Seconds since the source's first frame."""
    model: str
    faces: tuple[FaceResult, ...]

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "faces": [face.to_dict() for face in self.faces]}

    def to_json(self) -> str:
        """One line of ASCII, so that no name or path can disturb a terminal or a line-based reader."""
        return json.dumps(self.to_dict())
