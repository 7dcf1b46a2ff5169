"""What floats over the stage: the colours' legend, hints, names and notices."""

from functools import lru_cache

import numpy as np
from PIL import Image

from facesim import facs
from facesim.viewer.canvas import ACCENT, DIM, FAINT, PANEL, TEXT, Box, Canvas, Colour
from facesim.viewer.controls import title_of
from facesim.viewer.measures import Scale

_HINTS = ("Drag the skin to pull it", "Drag beside the face to turn it", "Scroll to zoom")


def legend(canvas: Canvas, stage: Box, scale: Scale) -> None:
    card = Box(stage.x + 14, stage.bottom - 82, 220, 68)
    canvas.fill(card, PANEL, 9, 0.9)
    canvas.text(card.x + 12, card.y + 16, scale.title, size=12)
    ramp = Box(card.x + 12, card.y + 30, card.width - 24, 9)
    canvas.picture(ramp, _ramp(scale, canvas.pixels(ramp)[2:]))
    for share, tick in zip(np.linspace(0, 1, len(scale.ticks)), scale.ticks, strict=True):
        canvas.text(ramp.x + share * ramp.width, card.y + 52, tick, DIM, 11, align=share)


@lru_cache(8)
def _ramp(scale: Scale, size: tuple[int, int]) -> Image.Image:
    colours = scale.colours(np.linspace(scale.low, scale.high, size[0]))
    return Image.fromarray((255 * colours[None].repeat(size[1], axis=0)).astype(np.uint8))


def hints(canvas: Canvas, stage: Box) -> None:
    for k, hint in enumerate(_HINTS[::-1]):
        canvas.text(stage.right - 16, stage.bottom - 22 - 19 * k, hint, DIM, 12, align=1)


def notice(canvas: Canvas, stage: Box, words: str, colour: Colour = TEXT) -> None:
    words = canvas.shortened(words, stage.width - 60)
    width = canvas.width_of(words) + 32
    card = Box(stage.centre[0] - width / 2, stage.y + 14, width, 34)
    canvas.fill(card, PANEL, 17, 0.94)
    canvas.text(*card.centre, words, colour, align=0.5)


def label(canvas: Canvas, point: np.ndarray, title: str, detail: str = "") -> None:
    """A card beside the pointer, kept inside the canvas."""
    width, height = max(canvas.width_of(title), canvas.width_of(detail, 12)) + 24, 50 if detail else 30
    x, y = np.minimum(point + [18, 20], [canvas.box.width - width - 6, canvas.box.height - height - 6])
    canvas.fill(Box(x, y, width, height), (10, 11, 14), 8, 0.94)
    canvas.text(x + 12, y + 15, title)
    if detail:
        canvas.text(x + 12, y + 34, detail, DIM, 12)


def muscle_label(canvas: Canvas, point: np.ndarray, muscle: str, level: float) -> None:
    name, _, side = muscle.rpartition("_")
    units = [unit for unit, (_, muscles) in facs.ACTION_UNITS.items() if name in muscles]
    unit = [
        f"{unit} {title_of(unit).lower()}" for unit in sorted(units, key=lambda u: len(facs.ACTION_UNITS[u][1]))[:1]
    ]
    label(canvas, point, f"{title_of(name)}, {side}", ", ".join([*unit, f"activation {level:.2f}"]))


def fibre_lines(canvas: Canvas, paths: list[np.ndarray]) -> None:
    canvas.lines(paths, (20, 150, 135), 0.8)


def tether(canvas: Canvas, ends: np.ndarray) -> None:
    canvas.lines([ends], ACCENT)
    for radius, colour in ((6, ACCENT), (3, PANEL)):
        canvas.disc(ends[0, 0], ends[0, 1], radius, colour)


def video(canvas: Canvas, box: Box, picture: np.ndarray | None) -> None:
    canvas.fill(box, (12, 13, 16))
    if picture is None:
        canvas.text(*box.centre, "No picture here", FAINT, align=0.5)
    else:
        across, down = (box[2:] - np.array(picture.shape[1::-1]) / canvas.scale) / 2
        canvas.picture(box.inset(across, down), Image.fromarray(picture))
