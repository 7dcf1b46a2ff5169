"""The skin's texture: its zones of colour, pores and freckles, lips, brows and hairline."""

import cv2
import numpy as np

from facesim.anatomy import contours
from facesim.anatomy.bundled.atlas import SHAPE, spread, template, texel_of
from facesim.anatomy.bundled.colouring import Colouring, mix, noise, stroke
from facesim.anatomy.bundled.hair import hairstyle_of, painted_hair
from facesim.anatomy.bundled.makehuman import Person
from facesim.anatomy.bundled.skin import landmarks_on
from facesim.anatomy.geometry import curve_through, fade

_BLOOD = np.array([1.0, 0.85, 0.86], np.float32)
_PIGMENT = np.array([0.86, 0.80, 0.74], np.float32)
_SHADOWED = np.array([0.84, 0.80, 0.84], np.float32)
_STUBBLE = np.array([0.80, 0.85, 0.90], np.float32)


def paint_skin(person: Person, colouring: Colouring) -> np.ndarray:
    """sRGB from 0 to 255, (row, column, 3), float32."""
    random = np.random.default_rng([person.identity, 2])
    colours = spread(colouring.skin * _zones(person)) * blemishes(person, random)
    colours = mix(colours, _lip_colours(colouring, random), _lip_cover())
    brow = 0.72 * colouring.hair * min(1.0, 0.62 * float(colouring.skin.mean() / colouring.hair.mean()))
    colours = mix(colours, brow, _brow_cover(person, random))
    if person.identity and random.random() < 0.4 and _beard(person).any():
        colours = mix(colours, 0.85 * colouring.hair, _beard_cover(person, random))
    return mix(colours, *painted_hair(colouring.hair, hairstyle_of(person)))


def _patch(centre: tuple[float, ...], radii: tuple[float, ...]) -> np.ndarray:
    """A soft patch on both sides of the template, given in millimetres, (vertex,)."""
    x, y, z = template().vertices.T * 1000
    return np.exp(-(((np.column_stack([np.abs(x), y, z]) - centre) / radii) ** 2).sum(axis=1))


def _beard(person: Person) -> np.ndarray:
    x, y, z = np.abs(template().vertices[:, 0]), *template().vertices.T[1:]
    top = np.interp(x, [0, 0.02, 0.035, 0.06, 0.072], [-0.052, -0.054, -0.066, -0.05, -0.02])
    region = fade(0.004, -0.008, y - top) * fade(-0.145, -0.125, y) * fade(-0.075, -0.05, z)
    return region * fade(0.45, 1, person.sex) * fade(14, 24, person.age)


def _beard_cover(person: Person, random: np.random.Generator) -> np.ndarray:
    """A short beard, all over the jaw or only about the mouth, (row, column)."""
    reach = 0.036 if random.random() < 0.35 else 0.2
    thick = spread(_beard(person) * fade(reach, reach - 0.012, np.abs(template().vertices[:, 0])))
    thick *= random.uniform(0.55, 1) * (1 - np.minimum(2 * cv2.GaussianBlur(_lip_cover(), (0, 0), 5), 1))
    return thick**0.5 * fade(1.2, 2.8, 2.4 * thick + 0.7 * noise(random, SHAPE, (4.5, 1.5)))


def _zones(person: Person) -> np.ndarray:
    """Factors on the skin's colour, (vertex, 3)."""
    plan, aged = template().layout, fade(25, 85, person.age)
    flush = (
        (0.62 - 0.2 * person.sex) * _patch((43, -33, 5), (22, 19, 40))
        + 0.5 * _patch((0, -35, 40), (17, 14, 22))
        + 0.8 * _patch((82, -18, -78), (11, 36, 22))
        + 0.25 * _patch((0, -101, 22), (18, 12, 30))
        + 0.6 * fade(2.5, 0.5, plan.lid_ring)
    )
    hollows = (0.45 + 0.3 * aged) * _patch((22, -9, 12), (12, 6, 20)) + 0.4 * _patch((15, 1, 13), (6, 8, 20))
    lids = (0.65 - 0.25 * person.sex) * _patch((34, 7, 12), (17, 5.5, 20)) + 0.3 * _patch((29, -70, 16), (5, 6, 20))
    upper = fade(-0.004, 0.0, template().vertices[:, 1])
    lash_line = (
        fade(2.3, 1.0, plan.lid_ring) * fade(0.018, 0.025, np.abs(template().vertices[:, 0])) * (0.22 + 0.5 * upper)
    )
    tints = (
        (_BLOOD, flush),
        (_SHADOWED, hollows),
        (_PIGMENT, 0.5 * lids),
        (_SHADOWED, 0.5 * lids),
        (_STUBBLE, 0.6 * _beard(person)),
    )
    return np.prod([tint ** amount[:, None] for tint, amount in tints], axis=0) * (1 - lash_line)[:, None]


def blemishes(person: Person, random: np.random.Generator) -> np.ndarray:
    """Factors on the skin's colour (row, column, 3), with detail at every scale that optical flow looks at."""
    weathered = 0.55 + 0.45 * fade(8, 25, person.age) + 0.6 * fade(30, 85, person.age)
    strength = spread(
        weathered * (0.3 + 0.7 * fade(-0.17, -0.125, template().vertices[:, 1]))
    )  # the neck's texels are long
    blood = sum(size * noise(random, SHAPE, cell) for size, cell in ((0.1, 60), (0.09, 16), (0.08, 5)))
    pigment = sum(size * noise(random, SHAPE, cell) for size, cell in ((0.035, 60), (0.04, 18), (0.055, 7), (0.08, 3)))
    pigment += 0.3 * np.maximum(noise(random, SHAPE, 1.7) - 0.7, 0) * (1 + 3.5 * spread(_beard(person)))  # pores

    spots = np.zeros(SHAPE, np.uint8)
    for count, radius, darkness in ((2600, 2.0, 55), (420, 3.2, 65), (26, 2.8, 190)):
        for x, y, size, depth in random.uniform([0, 0, 0.5, 0.4], [SHAPE[1], SHAPE[0], 1.2, 1], (count, 4)):
            cv2.circle(
                spots, (int(x * 16), int(y * 16)), int(16 * radius * size), (darkness * depth,), -1, cv2.LINE_AA, 4
            )
    pigment += cv2.GaussianBlur(spots, (0, 0), 0.9) * np.float32(1.7 / 255)
    return 1 + strength[..., None] * (np.asarray(blood)[..., None] * (_BLOOD - 1) + pigment[..., None] * (_PIGMENT - 1))


def _lip_cover() -> np.ndarray:
    plan, x = template().layout, template().vertices[:, 0]
    taper = (x / 0.026) ** 2
    border = np.where(plan.lip_side > 0, 5.15 - 2.6 * taper**1.3, 4.85 - 2.2 * taper)
    softness = np.where(plan.lip_side > 0, 0.7, 0.85)
    return fade(-1, 1, spread(np.clip((border - plan.lip_ring) / softness, -6, 6)))


def _lip_colours(colouring: Colouring, random: np.random.Generator) -> np.ndarray:
    plan = template().layout
    shade = np.where(plan.lip_side > 0, 0.98, 0.99)[:, None] * _BLOOD ** (0.3 * fade(3, 0, plan.lip_ring))[:, None]
    furrows = 0.024 * noise(random, SHAPE, (14, 2.2)) + 0.02 * noise(random, SHAPE, 7)
    return spread(colouring.lips * shade) * (1 + furrows[..., None])


def _brow_cover(person: Person, random: np.random.Generator) -> np.ndarray:
    """Single hairs over a soft ground, (row, column)."""
    landmarks = landmarks_on(template())
    bushy = person.sex * fade(8, 20, person.age) + (random.uniform(-0.3, 0.3) if person.identity else 0)
    canvas = np.zeros((2 * SHAPE[0], 2 * SHAPE[1]), np.uint8)
    for side in ("left", "right"):
        top, bottom = (
            texel_of(landmarks[list(line[side])[::-1]]) for line in (contours.BROW_TOP, contours.BROW_BOTTOM)
        )
        along = random.beta(1.3, 1.45, int(480 + 360 * bushy))
        across = np.clip(random.normal(0, 0.5, len(along)), -1.2, 1.2)
        spine = 0.42 * top + 0.58 * bottom
        heading = curve_through(spine, along + 0.01) - curve_through(spine, along)
        heading /= np.linalg.norm(heading, axis=1, keepdims=True)
        half_width = (11 + 5 * bushy) * np.interp(along, [0, 0.15, 0.6, 1], [0.9, 1.1, 0.9, 0.35])
        roots = curve_through(spine, 0.96 * along - 0.04) + np.outer(
            across * half_width + 8 + 3 * bushy - 7 * along**3, [0, 1]
        )
        # Hairs stand up at the brow's head; farther out they lie down and lean towards its middle.
        rise = 0.75 * fade(0.25, -0.05, along) + 0.2 + 0.3 * across + random.normal(0, 0.11, len(along))
        for root, ahead, angle, length in zip(roots, heading, rise, random.uniform(5, 9, len(along)), strict=True):
            angles = angle - np.array([0, 0.15, 0.35])
            steps = length * (np.outer(np.cos(angles), ahead) - np.outer(np.sin(angles), [0, 1]))
            stroke(canvas, 2 * np.cumsum([root, *steps], axis=0), random.uniform(120, 255))
    hairs = cv2.resize(canvas, SHAPE[::-1], interpolation=cv2.INTER_AREA) / np.float32(255)
    return np.clip(0.95 * hairs + 0.35 * cv2.GaussianBlur(hairs, (0, 0), 4), 0, 0.95)
