"""Labelled pictures of one person, under varied light and with varied wrinkles."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import facesim
from facesim.anatomy.geometry import unit
from facesim.anatomy.head import Head
from facesim.rendering.scene import Scene
from facesim.rendering.wrinkles import CHEEK, LEVEL, UPRIGHT, Line, usual_lines, wrinkle_map
from teaching.heads import Measured, Reshaping, Simulated, strangers
from teaching.poses import UNITS, random_units

SIZE = (224, 256)
POSES = 20
"""In one sitting, of which the first is at rest."""
_FOCUS = np.array([0, -0.025, 0])
_LIDS_DOWN, _LIDS_UP = 0.021, 0.025  # how far the lids follow the gaze, in AU45 and AU05 for each degree
_AU05, _AU10, _AU12, _AU16, _AU45 = (UNITS.index(name) for name in ("AU05", "AU10", "AU12", "AU16", "AU45"))


def render_person(number: int, photo: Path | None, shapes: Path) -> dict[str, np.ndarray]:
    """`images` (sitting, pose, row, column, 3), `units` (sitting, pose, unit, side) and the lips' `gap` [m]."""
    random = np.random.default_rng(number)
    if photo:
        face = facesim.rig(photo)
    else:
        age = random.uniform(5, 16) if number % 3 == 0 else random.uniform(18, 85)
        face = facesim.load_face(age=age, sex=random.random(), skin_tone=random.random(), identity=number)
    simulated = Simulated(face, random)
    measured = Measured(shapes, face.head.appearance["texture_1"])
    size = (0.093 / np.ptp(face.head.landmarks[[33, 263], 0])) ** 0.9
    builds = strangers(face.head.landmarks * size, random)
    models = (simulated, measured) * 4 if photo else (simulated, simulated, simulated, measured)
    sittings = [_sitting(model, Reshaping.towards(model.head, next(builds)), random) for model in models]
    return dict(zip(("images", "units", "gap"), map(np.array, zip(*sittings, strict=True)), strict=True))


def _sitting(model: Simulated | Measured, reshaped: Reshaping, random: np.random.Generator) -> list[np.ndarray]:
    head = _with_random_skin(reshaped.head, random)
    lights = unit(random.normal([[0, 0.55, 0.8], [0, 0.05, 0.8]], [[0.5, 0.35, 0.1], [0.6, 0.2, 0.1]]))
    wrinkles = wrinkle_map(head, partial(_varied_lines, seed=random.integers(1 << 30)))
    lips = model.head.nearest_skin(model.head.landmarks[[13, 14]] + [[0, 0.0015, 0], [0, -0.0015, 0]])
    droop, teeth = max(random.normal(0, 0.15), 0), max(random.uniform(-0.4, 1.2), 0)
    distance, tilt = np.exp(random.uniform(np.log(0.3), np.log(1.2))), random.normal(0, (6, 7, 0))
    pictures = []
    with Scene(head, SIZE, oversampling=1.25, lights=lights, wrinkles=wrinkles) as scene:
        camera = scene.plotter.camera
        camera.position, camera.focal_point = _FOCUS + [0, 0, distance], _FOCUS
        camera.view_angle = np.degrees(2 * np.arctan(0.125 / (distance - 0.02)))
        for pose in range(POSES):
            units = random_units(random) * (pose > 0 and random.random() > 0.06)
            angles = tilt + random.normal(0, (7, 6, 2)) * (1 + 2 * (random.random() < 0.2) * np.array([1, 0.5, 1]))
            gaze = (-angles[:2] * random.uniform(0.4, 1) + random.normal(0, 4, 2)).clip(-30, 30)
            gaze += random.normal(0, (14, 8)) * (random.random() < 0.2)
            gaze[1] -= random.uniform(15, 38) * (random.random() < 0.14)  # as in reading
            gaze = gaze.clip((-35, -38), (35, 22))
            vertices = model.vertices(_as_shown(units, gaze[1], droop, teeth)).copy()
            gap = np.subtract(*(vertices - model.head.vertices)[lips, 1])
            scene.show(reshaped(model.head.with_gaze(vertices, tuple(gaze))), angles)
            pictures.append((scene.image().copy(), units, gap))
    return [np.array(values) for values in zip(*pictures, strict=True)]


def _as_shown(units: np.ndarray, gaze_pitch: float, droop: float, teeth: float) -> np.ndarray:
    """The units, with what moves the face but is not coded: lids that droop or follow the eyes, and a toothy smile."""
    shown = units.copy()
    lowered = min(droop + _LIDS_DOWN * max(-gaze_pitch, 0), 0.8)
    shown[_AU45] = lowered + (1 - lowered) * units[_AU45]
    shown[_AU05] = np.minimum(units[_AU05] + _LIDS_UP * max(gaze_pitch, 0), 1.6) * (1 - units[_AU45])
    smile = teeth * np.maximum(units[_AU12] - 0.2, 0)
    shown[_AU10] += 0.45 * smile
    shown[_AU16] += 0.45 * smile
    return shown


def _with_random_skin(head: Head, random: np.random.Generator) -> Head:
    """Lit flatly or fully, and with or without lines at rest."""
    skin = "photo" if random.random() < 0.35 else "skin"
    finishes = head.appearance.get("finishes", np.array(["skin", "eye", "wet"]))
    finishes = np.where(np.isin(finishes, ("skin", "photo")), skin, finishes)
    at_rest = np.array([random.uniform(0, 0.6) * (random.random() < 0.35)], np.float32)
    return replace(head, appearance=head.appearance | {"finishes": finishes, "wrinkles_at_rest": at_rest})


def _varied_lines(landmarks: np.ndarray, of_side: np.random.Generator, seed: int) -> Iterator[Line]:
    """One person's lines: the usual ones moved and deepened, and the broad folds and dimples that those lack."""
    random = np.random.default_rng(seed)  # the same for both sides
    depth, width = max(random.uniform(-0.2, 2.2), 0), random.uniform(0.9, 1.8)

    def near(anchor: int, *offsets: tuple[float, float]) -> list[np.ndarray]:
        return [landmarks[anchor] + offset + random.normal(0, 1, 2) for offset in offsets]

    lines = [
        *usual_lines(landmarks, random),
        (LEVEL, near(9, (4, -14), (4, -6), (5, 2), (8, 9)), 3.0, 1.4),
        (LEVEL, near(9, (6, -8), (6, 0), (7, 8), (9, 14)), 1.6, 0.8),
        (LEVEL, near(9, (0.5, -10), (0.5, -2), (0.5, 8)), 1.5, random.uniform(-0.6, 0.8)),
        (LEVEL, near(9, (13, 2), (19, 7), (27, 9)), 3.0, 0.45),
        (UPRIGHT, near(168, (-4, 0), (4, 0), (11, -2)), 2.2, 0.7),
        (UPRIGHT, near(374, (-17, -4), (-7, -8), (5, -8), (16, -4)), 2.2, 0.7),
        (UPRIGHT, near(362, (-6, -9), (-2, -13), (5, -18)), 1.6, 0.7),
        (CHEEK, near(358, (-4, 9), (3, 4), (8, -5), (12, -13)), 2.0, 0.5),
        (LEVEL, near(291, (1, 0), (5, -6), (6, -16)), 2.2, 0.5),
        *((UPRIGHT, near(199, (x, y), (x + 2, y), (x + 4, y)), 2.0, 0.7) for x, y in random.uniform(-7, 11, (7, 2))),
    ]
    for kind, points, own_width, own_depth in lines:
        shift = random.normal(0, 0.5 if kind == CHEEK else 1.0, 2) + of_side.normal(0, 0.3, 2)
        strength = depth * own_depth * random.uniform(0.3, 1.4) * of_side.uniform(0.8, 1.2)
        if strength > 0:
            yield kind, [point + shift for point in points], own_width * (width if own_width < 2 else 1), strength
