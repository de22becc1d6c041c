"""Text and panels as cached sprites: Pillow shapes any script once, and each frame only blends."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np
from matplotlib import font_manager, ft2font
from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]
"""Blue, green, red."""
WHITE, PALE, INK = (255, 255, 255), (226, 220, 214), (30, 24, 20)
_GROUND_OPACITY, _BASELINE = 215, 0.76


@dataclass(frozen=True)
class Span:
    text: str
    size: int
    colour: Colour = WHITE
    bold: bool = False


@dataclass(frozen=True, eq=False)
class Sprite:
    """Colour already multiplied by its opacity, and how much of the picture shows through."""

    colour: np.ndarray
    through: np.ndarray

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.colour.shape[1], self.colour.shape[0]

    def paste(self, picture: np.ndarray, x: int, y: int) -> None:
        width, height = self.size_wh
        area = picture[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
        if area.size:
            part = np.s_[max(-y, 0) : max(-y, 0) + area.shape[0], max(-x, 0) : max(-x, 0) + area.shape[1]]
            cv2.add(cv2.multiply(area, self.through[part], scale=1 / 255), self.colour[part], dst=area)


@cache
def _characters(font_path: str) -> frozenset[int]:
    with suppress(RuntimeError, OSError):  # systems keep files of every kind among their fonts
        font = ft2font.FT2Font(font_path)
        return frozenset(font.get_charmap()) if font.scalable else frozenset()
    return frozenset()


@cache
def _usual_font(bold: bool) -> str:
    return font_manager.findfont(
        font_manager.FontProperties(family=["DejaVu Sans"], weight="bold" if bold else "normal")
    )


@lru_cache(maxsize=256)
def _font_path(text: str, bold: bool) -> str:
    """DejaVu Sans, which matplotlib ships, or else the installed font that has most of the characters."""
    wanted, usual = set(map(ord, text)), _usual_font(bold)
    if wanted <= _characters(usual):
        return str(usual)
    installed = sorted(font_manager.findSystemFonts(), key=lambda path: ("Sans" not in path, path))
    complete = next((path for path in installed if wanted <= _characters(path)), None)
    return complete or max([str(usual), *installed], key=lambda path: len(wanted & _characters(path)))


@lru_cache(maxsize=32)
def _font(path: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)


@lru_cache(maxsize=1024)
def _lettering(text: str, size: int, bold: bool) -> Image.Image:
    font = _font(_font_path(text, bold), size)
    mask = Image.new("L", (max(1, round(font.getlength(text)) + 1), round(size * 1.35)))
    ImageDraw.Draw(mask).text((0, round(size * 1.03)), text, 255, font, anchor="ls")
    return mask


def text_width(span: Span) -> int:
    return _lettering(span.text, span.size, span.bold).width


def shortened(span: Span, max_width: int) -> Span:
    text = span.text
    while len(text) > 1 and (width := text_width(span)) > max_width:
        text = text[: min(len(text) - 1, len(text) * max_width // width)]
        span = Span(f"{text}…", span.size, span.colour, span.bold)
    return span


@lru_cache(maxsize=256)
def panel(lines: Sequence[Sequence[Span]], ground: Colour = INK, tight: bool = False) -> Sprite:
    """Lines on a rounded ground. The dark one is translucent."""
    pad = max(span.size for line in lines for span in line) // (3 if tight else 2)
    masks = [[_lettering(span.text, span.size, span.bold) for span in line] for line in lines]
    heights = [max(mask.height for mask in line) for line in masks]
    width = max(sum(mask.width + pad for mask in line) for line in masks) + pad
    image, y = (
        Image.new("RGBA", (width, sum(heights) + pad), (*ground, _GROUND_OPACITY if ground == INK else 255)),
        pad // 2,
    )
    for line, line_masks, height in zip(lines, masks, heights, strict=True):
        x = pad
        for span, mask in zip(line, line_masks, strict=True):
            image.paste((*span.colour, 255), (x, y + round((height - mask.height) * _BASELINE)), mask)
            x += mask.width + pad
        y += height
    return _as_sprite(image, pad)


@lru_cache(maxsize=1024)
def lettered(span: Span) -> Sprite:
    """Text on no ground."""
    opacity = cv2.cvtColor(np.asarray(_lettering(span.text, span.size, span.bold)), cv2.COLOR_GRAY2BGR)
    return Sprite((opacity * np.divide(span.colour, 255)).astype(np.uint8), 255 - opacity)


@lru_cache(maxsize=128)
def name_plate(name: Span, mark: Span, ground: Colour) -> Sprite:
    """A plate as wide as a name, with any mark after it."""
    pad, (left, right) = name.size // 2, (_lettering(span.text, span.size, span.bold) for span in (name, mark))
    image = Image.new("RGBA", (width := left.width + right.width + 2 * pad, left.height + pad), (*ground, 255))
    image.paste((*name.colour, 255), (pad, pad // 2), left)
    image.paste((*mark.colour, 255), (width - pad - right.width, pad // 2), right)
    return _as_sprite(image, pad)


def _as_sprite(image: Image.Image, radius: int) -> Sprite:
    pixels = np.asarray(image)
    opacity = cv2.cvtColor(
        cv2.multiply(pixels[..., 3], _rounded(*image.size, radius), scale=1 / 255), cv2.COLOR_GRAY2BGR
    )
    return Sprite(cv2.multiply(pixels[..., :3], opacity, scale=1 / 255), 255 - opacity)


def _rounded(width: int, height: int, radius: int) -> np.ndarray:
    mask = np.zeros((height, width), np.uint8)
    mask[radius : height - radius] = mask[:, radius : width - radius] = 255
    for x in (radius, width - 1 - radius):
        for y in (radius, height - 1 - radius):
            cv2.circle(mask, (x, y), radius, (255,), -1, cv2.LINE_AA)
    return mask
