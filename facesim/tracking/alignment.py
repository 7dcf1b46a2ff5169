"""Landmarks with the head's pose taken out (Procrustes alignment), and the template's nodes laid over them."""

from dataclasses import dataclass

import numpy as np

from facesim.tracking.template import EYE_CORNERS, LANDMARKS, NODES, template

_RIGID = [*EYE_CORNERS, 168, 6, 197, 195, 5, 4, 10, 109, 338, 21, 251, 162, 389, 127, 356, 234, 454, 93, 323]
"""The landmarks that expressions move least."""


@dataclass(frozen=True, eq=False)
class Alignment:
    shape: np.ndarray
    """The landmarks in the head frame, with the usual distance between the eyes [m], (478, 3)."""
    rotation: np.ndarray
    """Of the head, (3, 3)."""
    scale: float
    """[px/m]."""
    rigid_nodes: np.ndarray
    """Where the nodes of the template's resting face lie in that pose [px], (2, node)."""
    nodes: np.ndarray
    """The same, moved with the landmarks around them [px], (2, node)."""


def align(landmarks: np.ndarray) -> Alignment:
    """Of landmarks [px] (478, 3)."""
    usual, seen = template().points[LANDMARKS], landmarks * [1, -1, -1]
    left, _, right = np.linalg.svd((seen[_RIGID] - seen[_RIGID].mean(axis=0)).T @ usual[_RIGID])
    rotation = left * [1, 1, np.linalg.det(left @ right)] @ right
    turned = (seen - seen[EYE_CORNERS].mean(axis=0)) @ rotation
    scale = _between_eyes(turned) / _between_eyes(usual)

    flat = (template().points @ rotation[:2].T * [scale, -scale]).astype(np.float32)
    offsets = (landmarks[:, :2] - flat[LANDMARKS]).astype(np.float32)
    rigid, moved = (
        flat[NODES] + offsets[EYE_CORNERS].mean(axis=0),
        flat[NODES] + template().nodes_from_landmarks @ offsets,
    )
    return Alignment(turned / scale + usual[EYE_CORNERS].mean(axis=0), rotation, scale, rigid.T, moved.T)


def _between_eyes(landmarks: np.ndarray) -> float:
    return float(np.linalg.norm([0.5, 0.5, -0.5, -0.5] @ landmarks[EYE_CORNERS]))
