"""How a picture is framed and finished: its background, colour, mask and luminance."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ImageColor

from facesim.errors import FacesimError, unknown_name
from facesim.files import PathLike
from facesim.rendering.light import Light

BACKGROUND = (186, 192, 199)
TRANSPARENT = "transparent"
SIDES = (16, 4096)
"""The least and the most pixels along a picture's side."""
USUAL_SIZE = (640, 480)

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


class Framing(NamedTuple):
    """On a head of usual size [m]."""

    focus: float
    """The height that the camera looks at."""
    width: float
    """The least that it takes in across."""
    height: float
    reach: float = 0.0
    """How far before the neck its middle lies, which the camera follows as the bust turns."""


FRAMINGS = {
    "head": Framing(-0.013, 0.225, 0.31),
    "face": Framing(-0.026, 0.165, 0.225, 0.04),
    "eyes": Framing(0.008, 0.14, 0.075, 0.075),
    "mouth": Framing(-0.08, 0.11, 0.095, 0.09),
}


@dataclass(frozen=True)
class Look:
    """The options of `render` that say how a pose is drawn."""

    size: tuple[int, int] | None = None
    yaw: float = 0.0
    light: Light | None = None
    framing: str | float = "head"
    """One of FRAMINGS, or a factor by which the head is enlarged."""
    hair: bool = True
    background: str | tuple[int, int, int] | None = None
    grey: bool = False
    oval: bool = False
    luminance: tuple[float, ...] | None = None
    """The mean grey level of what is not background, and perhaps its standard deviation, from 0 to 255."""
    photo: PathLike | None = None
    """A photograph that is moved in place of drawing the head."""

    def __post_init__(self) -> None:
        if not all(SIDES[0] <= side <= SIDES[1] for side in self.pixels):
            raise FacesimError(
                f"size {self.pixels[0]}x{self.pixels[1]} is out of range: give {SIDES[0]} to {SIDES[1]} pixels a side"
            )
        if not np.isfinite(self.yaw):
            raise FacesimError(f"yaw {self.yaw} is not a finite number; give degrees")
        wanted = self.luminance
        if wanted is not None and not (len(wanted) in (1, 2) and all(0 < number < 255 for number in wanted)):
            raise FacesimError("the luminance is a mean grey level and perhaps a standard deviation, each 1 to 254")
        if self.photo and (self.size or self.yaw or self.light or self.framing != "head" or not self.hair):
            raise FacesimError("a photo keeps its own size, framing, angle, light and hair; to change those, rig it")
        _ = self.view, self.backdrop

    @property
    def pixels(self) -> tuple[int, int]:
        return USUAL_SIZE if self.size is None else (self.size[0], self.size[1])

    @property
    def drawing(self) -> tuple[object, ...]:
        """Equal for looks that differ only in how they are finished."""
        return self.pixels, self.yaw, self.light or Light(), self.framing, self.hair, self.photo

    @property
    def view(self) -> Framing:
        if isinstance(self.framing, str):
            if self.framing not in FRAMINGS:
                raise unknown_name("framing", self.framing, FRAMINGS)
            return FRAMINGS[self.framing]
        if not 1 <= self.framing <= 8:
            raise FacesimError(f"framing {self.framing:g} is out of range: give a factor from 1 to 8")
        focus, width, height, _ = FRAMINGS["head"]
        return Framing(focus, width / self.framing, height / self.framing)

    @property
    def backdrop(self) -> tuple[int, ...] | None:
        """RGB, or None if it is transparent."""
        if self.background is None:
            return (round(self.luminance[0]),) * 3 if self.luminance else BACKGROUND
        text = self.background if isinstance(self.background, str) else ",".join(map(str, self.background))
        text = text.replace(" ", "").lower()
        if text == TRANSPARENT:
            return None
        try:
            colour = ImageColor.getrgb(f"rgb({text})" if text.replace(",", "").isdecimal() else text)
        except ValueError:
            colour = (256, 0, 0)
        if len(colour) != 3 or max(colour) > 255:
            raise FacesimError(
                f"unknown background {text!r}: give transparent, a colour's name, #808080 or 128,128,128"
            )
        return colour

    @property
    def is_plain(self) -> bool:
        """Whether the picture is finished once it is drawn."""
        return self.backdrop == BACKGROUND and not (self.grey or self.oval or self.luminance)


class Finish:
    """Finishes the frames of one clip. They share the first one's change of luminance, so that nothing flickers."""

    def __init__(self, look: Look) -> None:
        self._look = look
        self._levels: tuple[float, float] | None = None

    def __call__(self, drawn: np.ndarray, outline: np.ndarray) -> np.ndarray:
        """RGB, or RGBA on a transparent background, (row, column, 3 or 4), uint8.

        `drawn` is RGBA with premultiplied colours, and `outline` (point, 2) runs round the face at rest [px].
        """
        look = self._look
        colours, cover = figure_of(drawn, outline if look.oval else None)
        if look.grey:
            colours = (colours @ _LUMA)[..., None].repeat(3, axis=2)
        if look.luminance:
            self._levels = self._levels or _levels_for(colours[cover > 0.5], *look.luminance)
            colours = (colours * self._levels[0] + self._levels[1]).clip(0, 255)
        if look.backdrop is None:
            return (np.dstack([colours * (cover > 0)[..., None], 255 * cover]) + 0.5).astype(np.uint8)
        behind = np.array(look.backdrop, np.float32)
        behind = behind @ _LUMA if look.grey else behind
        return (behind + (colours - behind) * cover[..., None] + 0.5).astype(np.uint8)


def figure_of(drawn: np.ndarray, outline: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Its own colours (row, column, 3), and the share of each pixel that it covers within any oval."""
    cover = drawn[..., 3] / np.float32(255)
    colours = np.minimum(drawn[..., :3] / np.maximum(cover, np.float32(1e-3))[..., None], 255)
    return colours, cover if outline is None else cover * _oval(outline, cover.shape)


def luminance_of(colours: np.ndarray) -> tuple[float, float]:
    """The mean and the standard deviation of the grey levels of pixels (pixel, 3)."""
    grey = colours @ _LUMA
    return float(grey.mean()), float(grey.std())


def _levels_for(colours: np.ndarray, mean: float, deviation: float | None = None) -> tuple[float, float]:
    """The gain and the offset that give pixels (pixel, 3) this luminance, in spite of clipping."""
    gain, offset = 1.0, 0.0
    for _ in range(12 if len(colours) else 0):
        now = luminance_of((colours * gain + offset).clip(0, 255))
        factor = mean / max(now[0], 1) if deviation is None else deviation / max(now[1], 1)
        gain, offset = gain * factor, (offset - now[0]) * factor + mean
    return gain, offset


def _oval(outline: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(row, column), 1 within the ellipse that best fits an outline, and falling to 0 over a pixel at its edge."""
    (x, y), (first, second), degrees = cv2.fitEllipseDirect(outline.astype(np.float32))
    cos, sin = np.cos(np.radians(degrees)).item(), np.sin(np.radians(degrees)).item()
    down, across = np.arange(shape[0], dtype=np.float32)[:, None] - y, np.arange(shape[1], dtype=np.float32) - x
    radius = np.hypot((cos * across + sin * down) * 2 / first, (cos * down - sin * across) * 2 / second)
    return np.clip(0.5 + (0.97 - radius) * (first + second) / 4, 0, 1)
