"""A person's colours, and the noise that their textures are painted with. Colours are sRGB from 0 to 255."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from facesim.anatomy.bundled.makehuman import Person
from facesim.anatomy.geometry import fade

_TONES = (0.0, 0.3, 0.55, 0.8, 1.0)
_SKINS = ((230, 194, 179), (211, 169, 148), (180, 134, 107), (128, 87, 65), (84, 57, 46))
_LIPS = ((198, 130, 128), (184, 117, 113), (163, 98, 86), (120, 70, 62), (88, 52, 50))
_HAIRS = ((164, 126, 82), (104, 68, 44), (66, 47, 36), (46, 34, 28), (27, 23, 22))
_IRISES = ((98, 128, 150), (92, 106, 82), (96, 66, 42), (66, 42, 28), (52, 33, 24))
_GREY, _RED, _BLOND = (166, 162, 156), (128, 72, 46), (178, 152, 114)


@dataclass(frozen=True)
class Colouring:
    skin: np.ndarray
    lips: np.ndarray
    hair: np.ndarray
    iris: np.ndarray


def colouring_of(person: Person) -> Colouring:
    hair, iris = 0.35 + 0.65 * person.skin_tone + np.array([0.0, -0.04])
    skin, fair, greying = ramp(person.skin_tone, _TONES, _SKINS), 0.0, 0.0
    random = np.random.default_rng([person.identity, 1])
    if person.identity:
        hair, iris = person.skin_tone * 1.3 + random.uniform(-0.15, 0.5, 2)
        skin *= 1 + random.uniform(-1, 1) * np.array([-0.012, 0.016, -0.03])  # from pink to olive
        fair, greying = float(random.random() < 0.45 - 1.3 * person.skin_tone), random.normal(0, 8)
    young_hair = mix(ramp(hair, _TONES, _HAIRS), _RED if random.random() < 0.35 else _BLOND, 0.85 * fair)
    paler = 0.25 * person.sex + 0.3 * fade(30, 90, person.age)
    return Colouring(
        skin=skin,
        lips=mix(ramp(person.skin_tone, _TONES, _LIPS), skin * 0.9, paler),
        hair=mix(young_hair, _GREY, fade(38, 78, person.age + greying)),
        iris=ramp(iris, _TONES, _IRISES),
    )


def mix(first: ArrayLike, second: ArrayLike, share: ArrayLike) -> np.ndarray:
    """Colours (..., 3) part of the way (...) from the first to the second."""
    start = np.asarray(first, np.float32)
    return start + (np.asarray(second, np.float32) - start) * np.asarray(share, np.float32)[..., None]


def ramp(position: ArrayLike, stops: ArrayLike, colours: ArrayLike) -> np.ndarray:
    """The colours (..., 3) at positions (...) along a gradient."""
    channels = [np.interp(np.asarray(position), np.asarray(stops), channel) for channel in np.transpose(colours)]
    return np.stack(channels, axis=-1)


def noise(random: np.random.Generator, shape: tuple[int, ...], cell: float | tuple[float, float]) -> np.ndarray:
    """Smooth noise (row, column) of about unit size, with blobs `cell` pixels high and wide."""
    coarse = random.standard_normal(np.ceil(np.divide(shape[:2], cell)).astype(int) + 1, np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def stroke(canvas: np.ndarray, points: np.ndarray, value: float, width: int = 1) -> None:
    """Draw a smooth line through points (point, 2), given as x and y in pixels, on a uint8 canvas."""
    cv2.polylines(canvas, [np.round(points * 16).astype(np.int32)], False, (float(value),), width, cv2.LINE_AA, 4)


def as_texture(colours: np.ndarray) -> np.ndarray:
    return np.clip(colours + 0.5, 0, 255).astype(np.uint8)
