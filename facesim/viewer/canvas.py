"""Flat shapes and text on a picture. Lengths are in points, of `scale` pixels each."""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]

PANEL, RAISED, HOVERED, LINE = (22, 24, 29), (38, 42, 50), (54, 59, 70), (44, 48, 57)
TEXT, DIM, FAINT = (232, 235, 240), (160, 167, 180), (118, 125, 139)
ACCENT, ALERT = (86, 214, 190), (245, 88, 88)

_FINE = 4  # shapes and letters are drawn this many times larger, then averaged down


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    def holds(self, point: np.ndarray) -> bool:
        return bool(self.x <= point[0] < self.right and self.y <= point[1] < self.bottom)

    def inset(self, across: float, down: float) -> "Box":
        return Box(self.x + across, self.y + down, self.width - 2 * across, self.height - 2 * down)

    def columns(self, count: int, gap: float) -> list["Box"]:
        width = (self.width - gap * (count - 1)) / count
        return [Box(self.x + k * (width + gap), self.y, width, self.height) for k in range(count)]

    def share(self, point: np.ndarray) -> np.ndarray:
        """How far across and down a point lies, each from 0 to 1."""
        return np.clip((point - self[:2]) / self[2:], 0, 1)


class Canvas:
    def __init__(self, pixels: tuple[int, int], scale: float) -> None:
        self.image, self.scale = Image.new("RGB", pixels, PANEL), scale
        self.box = Box(0, 0, pixels[0] / scale, pixels[1] / scale)

    def pixels(self, box: Box) -> tuple[int, int, int, int]:
        """Left, top, width and height."""
        left, top = round(box.x * self.scale), round(box.y * self.scale)
        return left, top, max(round(box.width * self.scale), 1), max(round(box.height * self.scale), 1)

    def fill(self, box: Box, colour: Colour, radius: float = 0, opacity: float = 1) -> None:
        left, top, width, height = self.pixels(box)
        mask = _rounded(width, height, round(radius * self.scale), opacity) if radius or opacity < 1 else None
        self.image.paste(colour, (left, top, left + width, top + height), mask)

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        self.fill(Box(x - radius, y - radius, 2 * radius, 2 * radius), colour, radius)

    def text(
        self,
        x: float,
        y: float,
        words: str,
        colour: Colour = TEXT,
        size: float = 13,
        align: float = 0,
        bold: bool = False,
    ) -> float:
        """Write words centred on the height `y`, and give their width. `align` is 0 for left, 1 for right."""
        mask = _lettering(words, size * self.scale, bold)
        self.image.paste(
            colour, (round(x * self.scale - align * mask.width), round(y * self.scale - mask.height / 2)), mask
        )
        return mask.width / self.scale

    def width_of(self, words: str, size: float = 13) -> float:
        return _lettering(words, size * self.scale, False).width / self.scale

    def shortened(self, words: str, width: float, size: float = 13) -> str:
        """The words, with as much of their middle left out as it takes to fit."""
        shown, kept = words, len(words)
        while kept > 4 and (excess := self.width_of(shown, size) / max(width, 1)) > 1:
            kept = min(int(kept / excess), kept - 1)
            shown = f"{words[: kept // 2]}...{words[len(words) - kept // 2 :]}"
        return shown

    def picture(self, box: Box, image: Image.Image) -> None:
        self.image.paste(image, self.pixels(box)[:2])

    def lines(self, paths: Sequence[np.ndarray], colour: Colour, opacity: float = 1, filled: bool = False) -> None:
        """Thin lines through points, each (point, 2), or the polygons that they bound."""
        if not len(paths):
            return
        every = np.concatenate(paths) * self.scale
        corner = np.floor(every.min(axis=0).clip(0)).astype(int) - 2
        size = np.ceil(np.minimum(every.max(axis=0), self.image.size)).astype(int) + 3 - corner
        mask = np.zeros(size[::-1].clip(1), np.uint8)
        fixed = [np.round(16 * (path * self.scale - corner - 0.5)).astype(np.int32) for path in paths]
        if filled:
            cv2.fillPoly(mask, fixed, round(255 * opacity), cv2.LINE_AA, 4)
        else:
            cv2.polylines(mask, fixed, False, round(255 * opacity), max(int(self.scale), 1), cv2.LINE_AA, 4)
        self.image.paste(colour, tuple(corner.tolist()), Image.fromarray(mask))


@lru_cache(1024)
def _rounded(width: int, height: int, radius: int, opacity: float) -> Image.Image:
    radius = max(min(radius, width // 2, height // 2), 0)
    x, y = (np.maximum(np.abs(np.arange(n) + 0.5 - n / 2) - (n / 2 - radius), 0) for n in (width, height))
    cover = np.clip(radius + 0.5 - np.hypot(x, y[:, None]), 0, 1) if radius else np.ones((height, width))
    return Image.fromarray((255 * opacity * cover).astype(np.uint8))


@lru_cache(2048)
def _lettering(words: str, pixels: float, bold: bool) -> Image.Image:
    font, height = _font(round(pixels * _FINE), words.isascii()), 2 * round(0.8 * pixels)
    mask = Image.new("L", ((int(font.getlength(words)) // _FINE + 2) * _FINE, height * _FINE))
    baseline = round(height / 2 + 0.35 * pixels) * _FINE
    weight = pixels * _FINE * (0.028 if bold else 0.006)
    ImageDraw.Draw(mask).text((_FINE // 2, baseline), words, 255, font, "ls", stroke_width=weight)
    return mask.reduce(_FINE)


@cache
def _font(pixels: int, plain: bool) -> ImageFont.FreeTypeFont:
    """Pillow's own typeface has no accents; Matplotlib's has."""
    if plain:
        font = ImageFont.load_default(pixels)
        assert isinstance(font, ImageFont.FreeTypeFont)
        return font
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", round(0.92 * pixels))
