"""A face's card: a plate with its name, and under it a small tag for each thing that the face shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from livefaces.attributes.reading import AttributeResult
from livefaces.drawing.layout import ABOVE, BELOW, SIDES, Box, Size, around, beside, covered
from livefaces.drawing.text import INK, PALE, Colour, Span, Sprite, name_plate, panel, shortened, text_width

GREEN, AMBER, GREY, RED = (130, 214, 74), (66, 190, 250), (205, 198, 190), (70, 60, 232)
COLOURS = {"known": GREEN, "checking": GREY, "unknown": AMBER}
_NOTHING_THERE = {"no", "none", "nothing", "without", "off", "neutral", "front"}
_PLATE_EMS, _DETAILED_EMS, _LONGEST_NAME_EMS = 7.8, 12, 13
_TAG_ROWS, _DETAILED_TAG_ROWS = 2, 5
_GAP = 2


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
    def threshold(self) -> float | None: ...
    @property
    def live(self) -> bool | None: ...
    @property
    def attributes(self) -> Mapping[str, AttributeResult]: ...


def tags(result: Labelled, details: bool, mirrored: bool) -> list[str]:
    """What is there. With `details`, also what is not, and the score against its threshold."""
    labels = {name: found.label for name, found in result.attributes.items() if found.label}
    shown = [_worded(name, label, mirrored) for name, label in labels.items() if details or _is_there(name, label)]
    if details and result.score is not None:
        needed = "" if result.threshold is None else f" of {result.threshold:.2f} needed"
        return [f"{result.score:.2f}{needed}", *shown]
    return shown


def _is_there(attribute: str, label: str) -> bool:
    return label.lower() not in {*_NOTHING_THERE, *(f"no{joint}{attribute.lower()}" for joint in ("", " ", "-", "_"))}


def _worded(attribute: str, label: str, mirrored: bool) -> str:
    if attribute == "pose":  # an arrow is right in a mirror too, where "left" would be ambiguous
        left, right = "→←" if mirrored else "←→"
        return "facing " + {"left": left, "right": right, "up": "↑", "down": "↓"}.get(label, label)
    if attribute in ("expression", "gender"):
        return label
    if not _is_there(attribute, label):
        return f"no {attribute}"
    return attribute if label.lower() in ("yes", attribute.lower()) else f"{attribute}: {label}"


@dataclass
class Card:
    """One track's card. Its room is set aside whatever the tags are, so it moves only with its face."""

    size: int
    """The height of its letters."""
    details: bool
    side: int = BELOW
    width: int = 0
    tag_rows: int = 0

    def draw(
        self, picture: np.ndarray, result: Labelled, words: Sequence[str], face: Box, faces: list[Box], taken: list[Box]
    ) -> Box | None:
        """Draws the card off every face and every `taken` place, and returns its room. It may have none."""
        picture_wh = picture.shape[1], picture.shape[0]
        plate, tag_height = self._plate(result, picture_wh[0]), self._tag("x").size_wh[1] + _GAP
        most_rows = _DETAILED_TAG_ROWS if self.details else _TAG_ROWS
        choices = [(rows, side) for rows in range(most_rows, -1, -1) for side in (self.side, *SIDES)]
        # It stays on its side for as long as it has room there for as many tags as it had.
        staying = [(rows, self.side) for rows in range(most_rows, self.tag_rows - 1, -1)] if self.tag_rows else []
        for rows, side in staying + choices:
            room = beside(face, (self.width, plate.size_wh[1] + rows * tag_height), picture_wh, side)
            if not covered(room, faces + taken):
                self.tag_rows, self.side = rows, side
                self._paste(picture, room, plate, words, tag_height)
                return room
        return self._draw_apart(picture, plate, COLOURS[result.status], face, faces, taken, picture_wh)

    def _plate(self, result: Labelled, picture_width: int) -> Sprite:
        title = result.name or ("Unknown" if result.status == "unknown" else "Checking…")
        longest = min(_LONGEST_NAME_EMS * self.size, picture_width * 2 // 3)
        name = shortened(Span(title, self.size, INK, bold=True), longest)
        mark = Span("•" if result.live else " ", self.size, INK)
        usual = round(self.size * (_DETAILED_EMS if self.details else _PLATE_EMS))
        self.width = max(self.width, usual, text_width(name) + 2 * self.size)
        return name_plate(name, mark, self.width, COLOURS[result.status])

    def _tag(self, word: str) -> Sprite:
        return panel(((shortened(Span(word, self.size - 3, PALE), self.width - self.size),),), tight=True)

    def _paste(self, picture: np.ndarray, room: Box, plate: Sprite, words: Sequence[str], tag_height: int) -> None:
        left, top, width, height = room
        plate_height = plate.size_wh[1]
        plate.paste(picture, left, top + height - plate_height if self.side == ABOVE else top)
        x = row = 0
        for tag in map(self._tag, words):
            if x + tag.size_wh[0] > width:
                x, row = 0, row + 1
            if row < self.tag_rows:
                offset = plate_height + row * tag_height
                y = top + height - offset - tag_height if self.side == ABOVE else top + offset + _GAP
                tag.paste(picture, left + x, y)
            x += tag.size_wh[0] + _GAP

    def _draw_apart(
        self,
        picture: np.ndarray,
        plate: Sprite,
        colour: Colour,
        face: Box,
        faces: list[Box],
        taken: list[Box],
        picture_wh: Size,
    ) -> Box | None:
        """In a crowd, the plate goes further off, on a line. A close-up that fills the picture gives up a corner."""
        self.tag_rows, places = 0, list(around(face, plate.size_wh, picture_wh))
        room = next((place for place in places if not covered(place, faces + taken)), None)
        if room is None and len(faces) == 1:
            room = min(places[-len(SIDES) :], key=lambda corner: covered(corner, faces + taken))
        if room and len(faces) > 1:
            chin, middle = (face[0] + face[2] // 2, face[1] + face[3]), (room[0] + room[2] // 2, room[1] + room[3] // 2)
            cv2.line(picture, chin, middle, colour, 1, cv2.LINE_AA)
        if room:
            plate.paste(picture, *room[:2])
        return room
