"""Where one person's skin folds, and which strain folds it. Lengths are millimetres on the map of the face."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from facesim.anatomy import contours
from facesim.anatomy.geometry import curve_through

LAYERS = 3
"""Creases that overlap, and answer to different strains, lie in different layers."""


@dataclass(frozen=True)
class Gauge:
    """A chord of the skin, at each station along a crease. The crease deepens as it shortens."""

    span: float | tuple[float, float]
    """Its length, or that at the first station and at the last."""
    onset: float
    """The share of its length that is lost before the skin buckles."""
    full: float
    """The share at which the crease has its stated depth."""
    heading: tuple[float, float] | None = None
    """From the first station and from the last, in degrees from outward to upward. By default it lies across."""
    anchored: bool = False
    """Whether the far end stays with the skull, so that it measures how far the skin slides."""
    path: np.ndarray | None = None
    """Points that the stations lie along, if they are not on the crease, (point, 2)."""


@dataclass(frozen=True)
class Crease:
    path: np.ndarray
    """Points that it runs through, (point, 2)."""
    layer: int
    gauge: Gauge
    depth: float
    """Below zero it is a ridge."""
    walls: tuple[float, float]
    """How far the skin slopes into it, on the left and on the right of its path."""
    sharpness: float = 1.0
    """1 ends in a dark cusp, and 0 is a rounded hollow."""
    at_rest: tuple[float, float] = (0.0, 0.6)
    """The share of its depth that stays in a young face and in an old one."""
    grain: float = 0.0
    """The slope of the fine lines that run beside it."""
    stray: float = 0.3
    """How far it may lie from its twin on the other side."""


def creases_of(landmarks: np.ndarray, seed: int, side: int) -> Iterator[Crease]:
    """Those of one side, 0 or 1, laid out as the left for landmarks (478, 2). The two sides are alike but not equal."""
    own = np.random.default_rng([seed, 1, side])
    for number, region in enumerate((_forehead, _glabella, _nose, _eye, _cheek, _lips, _chin, _neck)):
        person = np.random.default_rng([seed, 0, number])
        depth = person.uniform(0.7, 1.3)
        for crease in region(landmarks, person):
            path = crease.path + own.normal(0, 0.25, crease.path.shape) + own.normal(0, crease.stray, 2)
            yield replace(crease, path=path, depth=crease.depth * depth * own.uniform(0.8, 1.2))


def _near(anchor: np.ndarray, *offsets: ArrayLike) -> np.ndarray:
    return anchor + np.array(offsets)


def _forehead(at: np.ndarray, random: np.random.Generator) -> Iterator[Crease]:
    """Few and thick or many and fine, and straight or arched over each brow."""
    pitch, arch = random.uniform(6.5, 11), random.uniform(0, 3)
    lowest = at[334, 1] + random.uniform(6, 11)
    for y in np.arange(lowest, lowest + random.uniform(24, 34), pitch):
        height = (y - lowest) / 34
        reach, y = random.uniform(48, 62) - 18 * height**2, y + random.normal(0, 0.6)
        inner = -7 if random.random() < 0.75 else random.uniform(4, 14)
        x = np.linspace(inner, reach, 6)
        bend = arch * (1 - 0.6 * height) * -np.cos(np.pi * np.minimum(abs(x) / 33, 1.3)) - 6 * (x / 60) ** 4
        depth = 0.115 * pitch * random.uniform(0.7, 1.2) * (1 - 0.5 * height**2)
        gauge = Gauge(9, random.uniform(0.02, 0.06), 0.32)
        yield Crease(
            np.column_stack([x, y + bend]), 0, gauge, depth, (0.24 * pitch, 0.3 * pitch), 0.9, grain=0.04, stray=0.5
        )
    yield Crease(_near(at[334], (-4, 6), (6, 4.5), (15, -1), (21, -8)), 2, Gauge(9, 0.08, 0.27), 0.3, (1.5, 1.5), 0.7)


def _glabella(at: np.ndarray, random: np.random.Generator) -> Iterator[Crease]:
    """One, two or three furrows between rolls of skin, and the dimple where the corrugator ends above the brow."""
    gauge, x, top = Gauge(16, 0.015, 0.13, (180, 180)), random.uniform(3.5, 7), random.uniform(7, 19)
    flare, single = random.uniform(-1, 4), random.random() < 0.3
    path = _near(at[9], (x + random.uniform(1, 4), -16), (x, -8), (x - 0.5, top / 2 - 3), (x + flare, top))
    yield Crease(path, 1, gauge, 1.2 if single else 1.8, (2.6, 3.4), grain=0.04, stray=0.6)
    middle = 0.65 if single else random.uniform(-0.3, 0.2)
    if middle > 0:
        yield Crease(_near(at[9], (0, -11), (0.3, 0), (0, top + 2)), 1, gauge, middle, (2.4, 2.4), stray=0.1)
    for k in range(random.integers(0, 3)):
        path = _near(at[9] + [x + 6 + 5 * k, 3 + k], (-0.5, -2), (0, 4), (flare, random.uniform(9, 16)))
        yield Crease(path, 1, Gauge(14, 0.05, 0.19), 0.5, (2.4, 2.4), 0.3, (0, 0.2))
    path = _near(at[296] + random.normal(0, 1.5, 2), (-13, 3), (-6, 7), (4, 8))
    yield Crease(path, 2, Gauge(24, 0.02, 0.15, (180, 180)), random.uniform(0.5, 1.5), (5, 3.5), 0, (0, 0))


def _nose(at: np.ndarray, random: np.random.Generator) -> Iterator[Crease]:
    """Across its root, and slanting down its sides."""
    for y in random.uniform(0, 3) - 4.2 * np.arange(random.integers(1, 4)):
        path = _near(at[168] + [0, y], (-3, 0), (1, 0.5), (6, 0), (random.uniform(9, 13), random.uniform(-3, 1)))
        yield Crease(path, 2, Gauge(14, 0.06, 0.24), 0.55, (1.4, 1.7), at_rest=(0, 0.4))
    slant = random.uniform(0.5, 1.1)
    for k, drop in enumerate(np.cumsum(random.uniform(3.5, 6.5, random.integers(2, 5)))):
        run, rise = random.uniform(8, 13), slant + 0.25 * k  # they fan out from the eye's inner corner
        path = _near(at[6] + [1 + 0.25 * drop, -1 - drop], (0, 0), (0.55 * run, 0.4 * run * rise), (run, run * rise))
        gauge, depth = Gauge(18, 0.085, 0.22, (-70, -70)), random.uniform(0.35, 0.7)
        yield Crease(path, 2, gauge, depth, (1.7, 2.1), 0.7, (0, 0.1), 0.04, stray=0.8)


def _eye(at: np.ndarray, random: np.random.Generator) -> Iterator[Crease]:
    """Crow's feet, the folds of both lids, and the furrow between the lower lid and the cheek."""
    outer, inner, count = at[263], at[362], random.integers(3, 7)
    for angle in np.radians(np.linspace(random.uniform(10, 35), -random.uniform(45, 65), count)):
        angle += random.normal(0, 0.07)
        ray, length = np.array([np.cos(angle), np.sin(angle)]), random.uniform(15, 28)
        start = outer + [1.5, 0] + ray * random.uniform(1, 4) + [0, 3 * angle]
        path = _near(start, (0, 0), 0.5 * length * ray + [0.7, 0.5], length * ray - [0, 2])
        gauge = Gauge(22, random.uniform(0.04, 0.09), 0.18, (-100, -100))
        yield Crease(path, 0, gauge, random.uniform(1.8, 3.2) / (count + 0.5), (1.1, 1.6), grain=0.08)

    lower = at[list(contours.LOWER_LID["left"][::-1])][[1, 3, 5, 7]]
    roll = random.uniform(4, 6)
    path = np.vstack([lower - np.outer([0.55, 0.9, 1, 1], [0, roll]), outer + [6, 1 - roll]])
    yield Crease(path, 1, Gauge(20, 0.01, 0.14, (90, 90), True), 1.25, (2.0, 3.4), 0.75, (0.08, 0.4))
    for drop in roll + np.cumsum(random.uniform(2, 3.5, random.integers(1, 4))):
        path = lower - np.outer([0.6, 0.95, 1.05, 1], [0, drop]) + [random.uniform(-1, 5), 0]
        yield Crease(path, 0, Gauge(9, 0.04, 0.28, (-90, -90)), 0.26, (0.9, 1.2), 0.9, (0.05, 0.7), 0.08)
    sag = random.uniform(11, 16)
    path = np.array([inner + [-1, -3], inner + [7, -0.8 * sag], at[374] + [3, -sag], outer + [7, -sag - 1]])
    yield Crease(path, 2, Gauge(25, 0.02, 0.2, (90, 90), True), 1.6, (3.4, 5), random.uniform(0.15, 0.6), (0.08, 0.7))

    upper = at[list(contours.UPPER_LID["left"][::-1])][::2]
    path = upper + np.outer([0.5, 0.9, 1, 0.95, 0.5], [0, random.uniform(2.2, 4)]) + np.outer([-1, 0, 0, 1, 4], [1, 0])
    yield Crease(path, 1, Gauge(9, 0.0, 0.3, (90, 90)), 0.55, (1.1, 1.8), at_rest=(0.35, 0.6))


def _cheek(at: np.ndarray, random: np.random.Generator) -> Iterator[Crease]:
    """The nasolabial fold, which the cheek overhangs, and the folds and pits about the corner of the mouth."""
    wing, corner = at[358], at[291]
    out, bow, end = random.uniform(4.5, 8.5), random.uniform(0, 4), random.uniform(12, 28)
    path = np.array(
        [wing + [-3, 9], wing + [2.5, 0], (wing + corner) / 2 + [bow + out / 2, 0], corner + [out, 0]]
        + [corner + [out - 0.1 * end, -end]]
    )
    on_lip = np.array([wing + [-3, -10], (wing + corner) / 2 - [3, 5], corner + [3, 0], corner + [4, -end]])
    gauge, rest = Gauge((16, 44), 0.02, 0.45, (80, 30), True, on_lip), (random.uniform(0.22, 0.36), 0.7)
    yield Crease(path, 1, gauge, 2.4, (random.uniform(3.6, 5.5), 7), random.uniform(0.5, 0.95), rest)

    back = Gauge(20, 0.05, 0.26, (-10, -10), True)
    yield Crease(_near(corner, (0, 7), (3, 0.5), (1.5, -7)), 2, back, 1.3, (2.4, 3), 0.7, (0.08, 0.3))
    if random.random() < 0.55:  # a dimple, or a long second fold
        half, x = random.uniform(6, 17), out + random.uniform(7, 12)
        path = _near(corner + [x, random.uniform(-5, 2)], (-0.1 * half, half), (1, 0), (-0.2 * half, -half))
        yield Crease(path, 2, Gauge(18, 0.04, 0.17), random.uniform(0.6, 1.5), (3.4, 3.8), 0.25, (0, 0.3))

    length, splay = random.uniform(18, 28), random.uniform(0.15, 0.4)
    path = _near(corner, (-3, 3), (2, -2.5), (3 + 0.6 * splay * length, -0.55 * length), (3 + splay * length, -length))
    yield Crease(path, 0, Gauge(20, 0.02, 0.15, (-90, -90)), 1.7, (3.6, 5.5), 0.55, (0, 0.6))


def _lips(at: np.ndarray, random: np.random.Generator) -> Iterator[Crease]:
    """Radial lines on the red of each lip, some of which run on into the skin."""
    for inner, outer, up in (
        (contours.UPPER_LIP_INNER, contours.UPPER_LIP_OUTER, 1),
        (contours.LOWER_LIP_INNER, contours.LOWER_LIP_OUTER, -1),
    ):
        count = random.integers(6, 10)
        for along in 0.5 + 0.35 * (np.arange(count) + random.uniform(0.2, 0.8, count)) / count:
            seam, border = (curve_through(at[list(line)], along) for line in (inner, outer))
            fan, gauge = np.array([2 * along - 1, up]), Gauge(11, 0.015, 0.22)
            depth = random.uniform(0.12, 0.34)
            border[0] = seam[0] + 0.4 * fan[0] * abs(border[1] - seam[1])
            yield Crease(np.array([seam + [0, 0.3 * up], border + fan]), 0, gauge, depth, (0.8, 0.8), 1, (0.15, 0.3))
            if random.random() < 0.55:
                path = np.array([border - 2 * fan, border + random.uniform(6, 12) * fan])
                yield Crease(path, 0, Gauge(11, 0.025, 0.25), 0.4, (1.4, 1.4), 0.4, (0, 0.45))


def _chin(at: np.ndarray, random: np.random.Generator) -> Iterator[Crease]:
    """The groove under the lip arches over the boss, and mentalis pits the skin where its fibres end."""
    width, rising = random.uniform(17, 24), Gauge(20, 0.17, 0.4, (90, 90), True)
    path = _near(at[18] - [0, random.uniform(0, 3)], (-6, -0.5), (0.2 * width, -0.3), (0.65 * width, -3), (width, -10))
    yield Crease(path, 1, Gauge(16, 0.02, 0.14, (-90, -90)), 1.7, (3.0, 4.5), 0.45, (0.05, 0.4))
    boss = _near(at[199], (-7, 2), (0.4 * width, 1.5), (width, -2))
    yield Crease(boss, 2, rising, -random.uniform(1, 2.2), (5.5, 5.5), 0, (0, 0))
    for _ in range(random.integers(12, 22)):
        centre, turn = at[199] + random.uniform((0, -8), (0.85 * width, 9)), random.normal(0.6, 0.9)
        half = random.uniform(2.2, 5) * np.array([np.cos(turn), np.sin(turn)])
        depth = random.uniform(0.12, 0.35)
        yield Crease(_near(centre, -half, half), 2, rising, depth, (1.7, 1.7), 0.1, (0, 0.1), stray=2)


def _neck(at: np.ndarray, random: np.random.Generator) -> Iterator[Crease]:
    """The bands of platysma stand out as it gathers the skin over the edge of the jaw."""
    gauge = Gauge(18, 0.058, 0.105, (-90, -90), path=_near(at[152], (42, 10), (42, 10)))
    for x in random.uniform(9, 15) + np.array([0, 1, 2]) * random.uniform(14, 19):
        path = _near(at[152] + [x, 0], (0, -14), (0.08 * x, -45), (0.25 * x, -85))
        yield Crease(path, 0, gauge, -random.uniform(2.5, 4), (5, 5), 0, (0, 0.3), stray=2)
