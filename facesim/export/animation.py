"""A Motion as an animated GLB: morph targets that play the simulation, and a joint for the turn of the head."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from facesim.export.character import model_of
from facesim.export.compression import Components, principal_components
from facesim.export.model import Model
from facesim.export.turning import turning_curves
from facesim.files import PathLike
from facesim.progress import progress

if TYPE_CHECKING:
    from facesim.physics.motion import Motion

# Whole targets are added until the worst frame's RMS error [m] is FINE, or the file has grown by FULL [bytes].
# Those after them hold only the vertices that would be more than CLOSE [m] from the simulation in some frame.
FINE, FULL, CLOSE = 3e-5, 5_000_000, 3e-4
_SHADED = 12  # later targets are too slight to change the shading


def write_animation(motion: "Motion", path: PathLike) -> None:
    head = motion.face.head
    model = model_of(head)
    poses = progress(motion.poses(), "Simulating", len(motion))
    weights = _add_targets(model, principal_components(pose.vertices - head.vertices for pose in poses))
    model.attach_targets()
    model.add_animation(motion.time, model.weight_curves(weights) + turning_curves(model, motion.track.head_angles))
    model.document.save(path)


def _add_targets(model: Model, components: Components) -> dict[str, np.ndarray]:
    """Gives their weights from 0 to 1, (frame,), by name.

    Blender and game engines clamp weights at 0. So each component's range is moved up to start there, and a last
    target, always at 1, takes back the sum of those moves. That costs one target, where splitting by sign doubles them.
    """
    weights: dict[str, np.ndarray] = {}

    def add(morph: np.ndarray, curve: np.ndarray) -> None:
        weights[name := f"motion_{len(weights):02}"] = curve
        model.add_target(name, morph)

    taken_back = np.zeros((2, *model.head.vertices.shape))
    for number, shape in enumerate(_needed_shapes(model, components)):
        curve, morph = components.weights[:, number], model.morph_of(shape, shaded=number < _SHADED)
        lowest = min(curve.min(), 0)
        add(morph * (1 - lowest), ((curve - lowest) / (1 - lowest)).clip(0, 1))
        taken_back += morph * lowest
    if taken_back.any():
        add(taken_back, np.ones(len(components.weights)))
    return weights


def _needed_shapes(model: Model, components: Components) -> Iterator[np.ndarray]:
    full, whole = len(model.document.binary) + FULL, 0
    while not whole or (components.errors[whole] > FINE and len(model.document.binary) < full):
        yield components.shapes[whole]
        if (whole := whole + 1) == len(components.shapes):
            return
    needed = components.needed(CLOSE, whole)
    for number in range(whole, needed.max()):
        yield components.shapes[number] * (needed > number)[:, None]
