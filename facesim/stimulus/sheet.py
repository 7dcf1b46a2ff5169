"""The contact sheet: every stimulus of a set, small, with its name."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from facesim.rendering.video import STILL_SUFFIXES, VIDEO_SUFFIXES
from facesim.vision.footage import open_footage, spread

MOST_TILES = 1000
MOST_COLUMNS = 24
_TILE, _CAPTION, _GAP = 160, 16, 4  # [px]
_CHEQUER = 8  # [px]


def contact_sheet(stimuli: Sequence[tuple[str, list[Path]]], columns: int) -> np.ndarray:
    """RGB (row, column, 3), for each stimulus's name and files. Of too many, an even sample is shown."""
    shown = [(name, _thumbnail(files)) for name, files in spread(stimuli, MOST_TILES, len(stimuli))]
    width, height = np.max([tile.size for _, tile in shown], axis=0) + [_GAP, _GAP + _CAPTION]
    sheet = Image.new("RGB", (columns * width + _GAP, -(-len(shown) // columns) * height + _GAP), "white")
    font = ImageFont.load_default(11)
    for index, (name, tile) in enumerate(shown):
        left, top = _GAP + index % columns * width, _GAP + index // columns * height
        caption = Image.new("RGB", (width - _GAP, _CAPTION), "white")
        ImageDraw.Draw(caption).text((1, 1), name, "black", font)
        sheet.paste(caption, (left, top + height - _GAP - _CAPTION))
        sheet.paste(tile, (left, top))
    return np.asarray(sheet)


def _thumbnail(files: list[Path]) -> Image.Image:
    """Of a clip, the frame that differs most from the first. A mesh gets a blank."""
    if files[0].suffix.lower() in STILL_SUFFIXES:
        small = [_shrunk(Image.open(file)) for file in spread(files, 20, len(files))]
    elif files[0].suffix.lower() in VIDEO_SUFFIXES:
        footage = open_footage(files[0])
        small = [_shrunk(Image.fromarray(frame.rgb)) for frame in spread(footage, 20, footage.count)]
    else:
        return Image.new("RGB", (_TILE, _TILE * 3 // 4), "gainsboro")
    return max(small, key=lambda image: np.abs(np.asarray(image, int) - np.asarray(small[0])).sum())


def _shrunk(image: Image.Image) -> Image.Image:
    """What is transparent shows a chequer."""
    with image:
        image.thumbnail((_TILE, _TILE))
        small = image.convert("RGBA")
    squares = (np.indices(small.size[::-1]) // _CHEQUER).sum(axis=0) % 2
    chequer = Image.fromarray((255 - 40 * squares).astype(np.uint8)).convert("RGBA")
    return Image.alpha_composite(chequer, small).convert("RGB")
