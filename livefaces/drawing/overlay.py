"""Drawing a result on its frame. It decides nothing."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from livefaces.attributes.reading import AttributeResult
from livefaces.drawing.layout import Box, place_anywhere, place_beside
from livefaces.drawing.text import INK, PALE, WHITE, Colour, Span, Sprite, panel, shortened, text_width
from livefaces.vision import crops
from livefaces.vision.face import Face

GREEN, AMBER, GREY, RED = (130, 214, 74), (66, 190, 250), (205, 198, 190), (70, 60, 232)
_COLOURS = {"known": GREEN, "checking": GREY, "unknown": AMBER}


class Labelled(Protocol):
    """What is drawn of a face: these fields of a `FaceResult`, which can in turn draw itself."""

    @property
    def track(self) -> int: ...
    @property
    def box(self) -> Box: ...
    @property
    def status(self) -> str: ...
    @property
    def name(self) -> str | None: ...
    @property
    def score(self) -> float | None: ...
    @property
    def attributes(self) -> Mapping[str, AttributeResult]: ...


@dataclass
class Extras:
    """What is drawn beside the faces."""

    status: str = ""
    recording: bool = False
    message: str = ""
    keys: Sequence[tuple[str, str]] = ()
    landmarks: bool = False
    crops: bool = False


class Overlay:
    """Draws the frames of one video. It remembers where each label was, so that it does not jump."""

    def __init__(self, mirrored: bool) -> None:
        self._mirrored = mirrored
        self._sides: dict[int, int] = {}
        self.labels: list[Box] = []
        """Where the last picture's labels and panels are."""

    def draw(
        self, image_bgr: np.ndarray, results: Sequence[Labelled], extras: Extras, faces: Sequence[Face] = ()
    ) -> np.ndarray:
        """A new picture. It is mirrored before anything is written on it."""
        picture = cv2.flip(image_bgr, 1) if self._mirrored else image_bgr.copy()
        height, width = picture.shape[:2]
        size = _text_size(picture)
        boxes = [self._shown(result.box, width) for result in results]
        for result, box in zip(results, boxes, strict=True):
            _draw_corners(picture, box, _COLOURS[result.status], size)
        if extras.landmarks:
            self._draw_landmarks(picture, faces, size)
        if extras.crops and faces:
            _draw_crops(picture, faces, size)
        fixed = list(_fixed_panels(extras, width, height, size))
        self.labels = [(x, y, *sprite.size_wh) for sprite, x, y in fixed]
        sides, self._sides = self._sides, {}
        for result, box in zip(results, boxes, strict=True):
            self._draw_label(picture, result, box, boxes, size, sides.get(result.track, 0))
        for sprite, x, y in fixed:
            sprite.paste(picture, x, y)
        return picture

    def draw_progress(self, picture: np.ndarray, box: Box, colour: Colour, done: float) -> None:
        """A face's box on a drawn picture, with a bar under it filled from 0 to 1."""
        (x, y, width, height), size = self._shown(box, picture.shape[1]), _text_size(picture)
        _draw_corners(picture, (x, y, width, height), colour, size)
        if done > 0:
            for share, shade in ((1, INK), (min(done, 1), colour)):
                cv2.line(
                    picture,
                    (x, y + height + size),
                    (x + round(width * share), y + height + size),
                    shade,
                    size // 2,
                )

    def _shown(self, box: Box, width: int) -> Box:
        return (width - box[0] - box[2], *box[1:]) if self._mirrored else box

    def _draw_label(
        self, picture: np.ndarray, result: Labelled, box: Box, boxes: list[Box], size: int, side: int
    ) -> None:
        picture_wh, colour = (picture.shape[1], picture.shape[0]), _COLOURS[result.status]
        title = result.name or ("Unknown" if result.status == "unknown" else "Checking…")
        heading = [shortened(Span(title, size + size // 7, INK, bold=True), min(14 * size, picture_wh[0] * 2 // 3))]
        if result.name and result.score is not None:
            heading.append(Span(f"{result.score:.2f}", size - 1, INK))
        full = panel((tuple(heading), *self._attribute_lines(result, size - 1)), colour)
        if placed := place_beside(box, full.size_wh, picture_wh, self.labels, boxes, side):
            sprite, (place, self._sides[result.track]) = full, placed
        else:  # a lone close-up may be covered in part; in a crowd, only the name is shown
            sprite = full if len(boxes) == 1 else panel((tuple(heading),), colour)
            beside = place_beside(box, sprite.size_wh, picture_wh, self.labels, boxes, side)
            if (free := beside[0] if beside else place_anywhere(box, sprite.size_wh, picture_wh, self.labels)) is None:
                return
            place = free
            if not beside and len(boxes) > 1:
                ends = (
                    (box[0] + box[2] // 2, box[1] + box[3]),
                    (place[0] + place[2] // 2, place[1] + place[3] // 2),
                )
                cv2.line(picture, *ends, colour, 1, cv2.LINE_AA)
        self.labels.append(place)
        sprite.paste(picture, *place[:2])

    def _attribute_lines(self, result: Labelled, size: int) -> list[tuple[Span, ...]]:
        words = [self._worded(name, found.label) for name, found in result.attributes.items() if found.label]
        lines: list[list[Span]] = []
        for span in (shortened(Span(word, size, PALE), 13 * size) for word in words):
            if lines and sum(map(text_width, (*lines[-1], span))) < 11.5 * size:
                lines[-1] += [Span("·", size, GREY), span]
            else:
                lines.append([span])
        return [tuple(line) for line in lines]

    def _worded(self, attribute: str, label: str) -> str:
        if label in ("yes", "no"):
            return attribute if label == "yes" else f"no {attribute}"
        if attribute == "pose":  # an arrow is right in a mirror too, where "left" would be ambiguous
            left, right = "→←" if self._mirrored else "←→"
            return "facing " + {"left": left, "right": right, "up": "↑", "down": "↓"}.get(label, label)
        return label if attribute in ("expression", "gender") else f"{attribute}: {label}"

    def _draw_landmarks(self, picture: np.ndarray, faces: Sequence[Face], size: int) -> None:
        for face in faces:
            for x, y in face.landmarks[:, :2].round().astype(int).tolist():
                cv2.circle(
                    picture,
                    (picture.shape[1] - 1 - x if self._mirrored else x, y),
                    size // 20,
                    (255, 235, 120),
                    -1,
                )


def _text_size(picture: np.ndarray) -> int:
    height, width = picture.shape[:2]
    return max(11, round(14 * (min(height, width * 3 / 4) / 480) ** 0.8))


def _draw_corners(picture: np.ndarray, box: Box, colour: Colour, size: int) -> None:
    x, y, width, height = box
    right, bottom, arm = x + width, y + height, max(4, min(width, height) // 5)
    corners = [
        np.array([(corner_x + dx, corner_y), (corner_x, corner_y), (corner_x, corner_y + dy)])
        for corner_x, dx in ((x, arm), (right, -arm))
        for corner_y, dy in ((y, arm), (bottom, -arm))
    ]
    cv2.rectangle(picture, (x, y), (right, bottom), colour, 1)
    cv2.polylines(picture, corners, False, colour, max(2, size // 5))


def _fixed_panels(extras: Extras, width: int, height: int, size: int) -> list[tuple[Sprite, int, int]]:
    margin, panels = size // 2, []
    if extras.status:
        panels.append((panel(((Span(extras.status, size - 1, PALE),),)), margin, margin))
    if extras.recording:
        badge = panel(((Span("● REC", size - 1, WHITE, bold=True),),), RED)
        panels.append((badge, width - margin - badge.size_wh[0], margin))
    if extras.keys:
        keys = panel(tuple((Span(key, size, AMBER, bold=True), Span(action, size)) for key, action in extras.keys))
        panels.append((keys, width - margin - keys.size_wh[0], 3 * size))
    if extras.message:
        wrapped = textwrap.wrap(extras.message, max(10, int(width / size / 0.68)), max_lines=4)
        banner = panel(tuple((shortened(Span(line, size + 1), width - 3 * size),) for line in wrapped))
        panels.append((banner, (width - banner.size_wh[0]) // 2, height - margin - banner.size_wh[1]))
    return panels


def _draw_crops(picture: np.ndarray, faces: Sequence[Face], size: int) -> None:
    """Down the left edge: what the networks, CCA and FASS are given."""
    side = 4 * size
    for row, face in enumerate(faces):
        greys = (cv2.cvtColor(crop(face), cv2.COLOR_GRAY2BGR) for crop in (crops.cca_crop, crops.fass_crop))
        strip = np.hstack([cv2.resize(crop, (side, side)) for crop in (crops.network_crop(face), *greys)])
        Sprite(strip, np.zeros_like(strip)).paste(picture, size // 2, 3 * size + row * (side + 2))
