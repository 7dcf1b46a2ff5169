"""A Motion as an animated GLB: morph targets for the face, and a joint for the turn of the head."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.transform import Rotation

from facesim.anatomy import neck
from facesim.export.compression import Components, principal_components
from facesim.export.model import Model
from facesim.files import PathLike
from facesim.formats.gltf import VERTICES
from facesim.progress import progress
from facesim.rotations import head_rotation

if TYPE_CHECKING:
    from facesim.physics.motion import Motion

# Targets are added until the worst frame's RMS error [m] is FINE, or until it is FAIR and the file is FULL [bytes].
FINE, FAIR = 3e-5, 3e-4
FULL = 8_500_000
_SHADED = 12  # later targets are too slight to change the shading


def write_animation(motion: "Motion", path: PathLike) -> None:
    head = motion.face.head
    poses = progress(motion.poses(), "Simulating", len(motion))
    components = principal_components(pose.vertices - head.vertices for pose in poses)
    # glTF's times start at zero and never repeat.
    times, frames = np.unique((motion.time - motion.time[0]).astype(np.float32), return_index=True)
    angles = motion.track.head_angles

    model = Model(head)
    document = model.document
    joints = _add_neck(model) if angles.any() else []
    weights = _add_targets(model, components)
    mesh = model.add_mesh([f"motion_{number:02}" for number in range(weights.shape[1])])
    face = document.add("nodes", name="face", mesh=mesh, **({"skin": 0} if joints else {}))
    document.add("scenes", nodes=[face, *joints[:1]])

    curves = [(face, "weights", weights[frames].ravel())]
    if joints:
        turns = model.turn @ head_rotation(*angles[frames].T) @ model.turn.T
        curves.append((joints[1], "rotation", Rotation.from_matrix(turns).as_quat(canonical=True)))
    clock = document.array(times)
    document.add(
        "animations",
        name="motion",
        samplers=[{"input": clock, "output": document.array(values)} for _, _, values in curves],
        channels=[{"sampler": k, "target": {"node": node, "path": kind}} for k, (node, kind, _) in enumerate(curves)],
    )
    document.save(path)


def _add_targets(model: Model, components: Components) -> np.ndarray:
    """Gives their weights from 0 to 1, (frame, target).

    Blender and game engines clamp weights at 0. So each component's range is moved up to start there, and a last
    target, always at 1, takes back the sum of those moves. That costs one target, where splitting by sign doubles them.
    """
    lowest = np.minimum(components.weights.min(axis=0), 0)
    taken_back = np.zeros((2, len(model.index), 3))
    for number, (shape, error) in enumerate(zip(components.shapes, components.errors[1:], strict=True)):
        target = model.target_of(shape, shaded=number < _SHADED)
        model.add_target(target * (1 - lowest[number]))
        taken_back += target * lowest[number]
        weights_of_a_minute = 4 * len(model.targets) * min(len(components.weights), 3600)
        if error < FINE or (error < FAIR and len(model.document.binary) + weights_of_a_minute > FULL):
            break
    weights = ((components.weights - lowest) / (1 - lowest))[:, : len(model.targets)].clip(0, 1)
    if not taken_back.any():
        return weights
    model.add_target(taken_back)
    return np.column_stack([weights, np.ones(len(weights))])


def _add_neck(model: Model) -> list[int]:
    """Two joints, the body's and the head's, between which the neck shares out a turn."""
    head, document = model.head, model.document
    pivot = head.to_source[:3, :3] @ neck.pivot(head) + head.to_source[:3, 3]
    turning = document.add("nodes", name="head", translation=pivot.tolist())
    joints = [document.add("nodes", name="body", children=[turning]), turning]
    unbinding = np.tile(np.eye(4), (2, 1, 1))
    unbinding[1, 3, :3] = -pivot  # glTF stores matrices by columns
    document.add("skins", joints=joints, inverseBindMatrices=document.array(unbinding))

    share = np.round(255 * neck.share_of_turn(head, head.vertices[model.index]))
    weights = np.column_stack([255 - share, share, 0 * share, 0 * share]).astype(np.uint8)
    model.attributes["WEIGHTS_0"] = document.array(weights, VERTICES, normalized=True)
    model.attributes["JOINTS_0"] = document.array(((weights > 0) * [0, 1, 0, 0]).astype(np.uint8), VERTICES)
    return joints
