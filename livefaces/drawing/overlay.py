"""Drawing a result on its frame. It decides nothing."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from livefaces.drawing.cards import AMBER, COLOURS, RED, Card, Labelled, tags
from livefaces.drawing.layout import Box, covered
from livefaces.drawing.text import INK, PALE, WHITE, Colour, Span, Sprite, lettered, panel, shortened
from livefaces.vision import crops
from livefaces.vision.face import Face

Anchor = tuple[float, float]
"""How far across and down the picture a panel stands, from 0 to 1."""
_CORNERS: Sequence[Anchor] = ((0, 0), (1, 0), (0, 1), (1, 1))
_EDGES: Sequence[Anchor] = ((0.5, 1), (0.5, 0), *_CORNERS, (0, 0.5), (1, 0.5))
_LANDMARK_COLOUR = (255, 235, 120)
_CROP_ROWS, _MESSAGE_LINES, _LETTER_EMS = 4, 4, 0.68


@dataclass
class Extras:
    """What is drawn beside the faces."""

    status: str = ""
    recording: bool = False
    message: str = ""
    keys: Sequence[tuple[str, str]] = ()
    landmarks: bool = False
    crops: bool = False
    details: bool = False
    """Every attribute and the score, rather than only what is there."""
    picked: int | None = None
    """The track that the user has clicked."""
    why: bool = False
    """Whether the panel that explains a face is open beside the picture."""
    captured: Sequence[np.ndarray] = ()
    """The views of someone who has just been enrolled."""


class Overlay:
    """Draws the frames of one video. It remembers where each card and panel was, so that they do not jump."""

    def __init__(self, mirrored: bool) -> None:
        self._mirrored, self._scale = mirrored, 1.0
        self._cards: dict[int, Card] = {}
        self._anchors: dict[str, Anchor] = {}
        self.labels: list[Box] = []
        """Where the last picture's panels and cards are."""

    def draw(
        self,
        image_bgr: np.ndarray,
        results: Sequence[Labelled],
        extras: Extras,
        faces: Sequence[Face] = (),
        scale: float = 1.0,
    ) -> np.ndarray:
        """A new picture. It is scaled and mirrored before anything is written on it, so that text is sharp."""
        picture, self._scale = cv2.resize(image_bgr, None, fx=scale, fy=scale), scale
        if self._mirrored:
            cv2.flip(picture, 1, picture)
        size, width = _text_size(picture), picture.shape[1]
        boxes = [self.shown(one.box, width) for one in results or faces]
        for result, box in zip(results, boxes, strict=False):
            _draw_outline(picture, box, WHITE if result.track == extras.picked else COLOURS[result.status], size)
        if extras.landmarks:
            self._draw_landmarks(picture, faces, size)
        self.labels = []
        for name, sprite, anchors in _panels(extras, faces, width, size):
            self._draw_panel(picture, name, sprite, anchors, boxes)
        before, self._cards = self._cards, {}
        for result, box in zip(results, boxes, strict=False):
            card = before.get(result.track)
            if card is None or (card.size, card.details) != (size, extras.details):
                card = Card(size, extras.details)
            self._cards[result.track] = card
            words = tags(result, extras.details, self._mirrored)
            self.labels.append(card.draw(picture, result, words, box, boxes, self.labels))
        return picture

    def draw_progress(self, picture: np.ndarray, box: Box, colour: Colour, done: float) -> None:
        """A face's box on a drawn picture, with a bar under it filled from 0 to 1."""
        (x, y, width, height), size = self.shown(box, picture.shape[1]), _text_size(picture)
        _draw_outline(picture, (x, y, width, height), colour, size)
        for share, shade in ((1, INK), (min(done, 1), colour)) if done > 0 else ():
            cv2.line(picture, (x, y + height + size), (x + round(width * share), y + height + size), shade, size // 2)

    def shown(self, box: Box, picture_width: int) -> Box:
        """Where a box of the source is in the drawn picture."""
        x, y, width, height = (round(self._scale * one) for one in box)
        return picture_width - x - width if self._mirrored else x, y, width, height

    def _draw_panel(
        self, picture: np.ndarray, name: str, sprite: Sprite, anchors: Sequence[Anchor], faces: list[Box]
    ) -> None:
        margin = _text_size(picture) // 2
        spare = np.subtract(picture.shape[1::-1], sprite.size_wh) - 2 * margin

        def room(anchor: Anchor) -> Box:
            x, y = (margin + spare * anchor).round().astype(int).tolist()
            return x, y, *sprite.size_wh

        choices = self._anchors.get(name, anchors[0]), *anchors
        self._anchors[name] = min(choices, key=lambda anchor: covered(room(anchor), faces + self.labels))
        self.labels.append(chosen := room(self._anchors[name]))
        sprite.paste(picture, *chosen[:2])

    def _draw_landmarks(self, picture: np.ndarray, faces: Sequence[Face], size: int) -> None:
        for x, y in (
            point for face in faces for point in (self._scale * face.landmarks[:, :2]).round().astype(int).tolist()
        ):
            cv2.circle(
                picture, (picture.shape[1] - 1 - x if self._mirrored else x, y), size // 20, _LANDMARK_COLOUR, -1
            )


def _text_size(picture: np.ndarray) -> int:
    height, width = picture.shape[:2]
    return max(12, round(14 * (min(height, width * 3 / 4) / 480) ** 0.8))


def _draw_outline(picture: np.ndarray, box: Box, colour: Colour, size: int) -> None:
    """The box's corners, edged in dark so that they show on a white wall too."""
    x, y, width, height = box
    arm, thickness = max(4, min(width, height) // 5), max(2, size // 7)
    corners = [
        np.array([(corner_x + dx, corner_y), (corner_x, corner_y), (corner_x, corner_y + dy)])
        for corner_x, dx in ((x, arm), (x + width, -arm))
        for corner_y, dy in ((y, arm), (y + height, -arm))
    ]
    cv2.polylines(picture, corners, False, INK, thickness + 2)
    cv2.polylines(picture, corners, False, colour, thickness)


def _panels(
    extras: Extras, faces: Sequence[Face], width: int, size: int
) -> Iterator[tuple[str, Sprite, Sequence[Anchor]]]:
    """Each panel with the places that it may take, the preferred first."""
    if extras.status:
        yield "status", panel(((Span(extras.status, size - 1, PALE),),)), _CORNERS
    if extras.recording:
        yield "recording", panel(((Span("● REC", size - 1, WHITE, bold=True),),), RED), ((1, 0), *_CORNERS)
    if extras.message:
        wrapped = textwrap.wrap(extras.message, max(10, int(width / size / _LETTER_EMS)), max_lines=_MESSAGE_LINES)
        yield "message", panel(tuple((shortened(Span(line, size + 1), width - 3 * size),) for line in wrapped)), _EDGES
    if extras.keys:
        lines = tuple((Span(key, size - 1, AMBER, bold=True), Span(action, size - 1)) for key, action in extras.keys)
        yield "keys", panel(lines), ((1, 0.5), *_EDGES)
    if extras.crops and faces:
        yield "crops", _crop_strips(faces[:_CROP_ROWS], size), ((0, 0.5), *_EDGES)
    if len(extras.captured):
        views = np.hstack([cv2.resize(view, (5 * size, 5 * size)) for view in extras.captured])
        yield "captured", Sprite(views, np.zeros_like(views)), _EDGES


def _crop_strips(faces: Sequence[Face], size: int) -> Sprite:
    """What the networks, CCA and FASS are given, a row for each face."""
    rows = [np.full((3 * size // 2, 3 * (side := 4 * size), 3), INK, np.uint8)]
    for place, caption in enumerate(("network", "CCA", "FASS")):
        lettered(Span(caption, size - 3, PALE)).paste(rows[0], place * side + size // 4, size // 4)
    for face in faces:
        greys = (cv2.cvtColor(crop(face), cv2.COLOR_GRAY2BGR) for crop in (crops.cca_crop, crops.fass_crop))
        rows.append(np.hstack([cv2.resize(crop, (side, side)) for crop in (crops.network_crop(face), *greys)]))
    return Sprite(strips := np.vstack(rows), np.zeros_like(strips))
