"""Labelled pictures of one person, under varied light and with varied wrinkles."""

from dataclasses import replace
from pathlib import Path

import numpy as np

import facesim
from facesim.anatomy.head import TEETH, Head
from facesim.rendering.light import Light
from facesim.rendering.scene import Scene
from teaching.heads import Measured, Reshaping, Simulated, strangers
from teaching.poses import UNITS, random_units

SIZE = (224, 256)
POSES = 20
"""In one sitting, of which the first is at rest."""
_FOCUS = np.array([0, -0.025, 0])
_LIDS_DOWN, _LIDS_UP = 0.021, 0.025  # how far the lids follow the gaze, in AU45 and AU05 for each degree
_AU05, _AU12, _AU45 = (UNITS.index(name) for name in ("AU05", "AU12", "AU45"))
_BARING = np.array([{"AU11": 0.5, "AU16": 0.35, "AU20": 0.3}.get(unit, 0) for unit in UNITS])  # in the usual open smile


def render_person(number: int, photo: Path | None, shapes: Path) -> dict[str, np.ndarray]:
    """`images` (sitting, pose, row, column, 3), `units` (sitting, pose, unit, side) and the lips' `gap` [m]."""
    random = np.random.default_rng(number)
    if photo:
        face = replace(facesim.rig(photo), identity=number + 1)
    else:
        age = random.uniform(5, 16) if number % 3 == 0 else random.uniform(18, 85)
        face = facesim.load_face(age=age, sex=random.random(), skin_tone=random.random(), identity=number)
    simulated = Simulated(face, random)
    measured = Measured(shapes, face.head.appearance["texture_1"])
    size = (0.093 / np.ptp(face.head.landmarks[[33, 263], 0])) ** 0.9
    builds = strangers(face.head.landmarks * size, random)
    models = (simulated, measured) * 4 if photo else (simulated, simulated, simulated, measured)
    flat = 0.55 if photo else 0.2  # a photo has its own shading
    sittings = [_sitting(model, Reshaping.towards(model.head, next(builds)), flat, random) for model in models]
    return dict(zip(("images", "units", "gap"), map(np.array, zip(*sittings, strict=True)), strict=True))


def _sitting(
    model: Simulated | Measured, reshaped: Reshaping, flat: float, random: np.random.Generator
) -> list[np.ndarray]:
    head = _with_random_skin(reshaped.head, flat, random)
    light = Light(*random.normal((0, 26), (28, 18)).clip(-70, 65), softness=random.uniform(0.2, 1))
    lips = model.head.nearest_skin(model.head.landmarks[[13, 14]] + [[0, 0.0015, 0], [0, -0.0015, 0]])
    droop, teeth = max(random.normal(0, 0.15), 0), max(random.uniform(-0.6, 1.3), 0)
    distance, tilt = np.exp(random.uniform(np.log(0.3), np.log(1.2))), random.normal(0, (6, 7, 0))
    pictures = []
    with Scene(head, SIZE, oversampling=1.25, light=light) as scene:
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
    return shown + np.outer(_BARING, teeth * np.clip(3 * (units[_AU12] - 0.15), 0, 1.3))


def _with_random_skin(head: Head, flat: float, random: np.random.Generator) -> Head:
    """With its own creases, which may show at rest, and its own shade of teeth. `flat` is the chance of flat light."""
    skin = "photo" if random.random() < flat else "skin"
    finishes = head.appearance.get("finishes", np.array(["skin", "eye", "wet"]))
    finishes = np.where(np.isin(finishes, ("skin", "photo")), skin, finishes)
    wrinkles = {
        "wrinkle_seed": random.integers(1 << 30, size=1),
        "wrinkle_depth": random.uniform(0.35, 1.35, 1),
        "wrinkles_at_rest": random.uniform(0, 0.8, 1) * (random.random() < 0.35),
    }
    stain = np.where(np.isin(head.parts, TEETH)[:, None], random.uniform(0.8, 1) ** np.array([0.8, 1, 1.35]), 1)
    colours = (head.appearance["colours"] * stain).astype(np.uint8)
    return replace(head, appearance=head.appearance | wrinkles | {"finishes": finishes, "colours": colours})
