"""Landmarks with the head's pose taken out (Procrustes alignment), and the template's nodes laid over them."""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from facesim.tracking.template import EYE_CORNERS, LANDMARKS, NODES, template

_RIGID = np.array([*EYE_CORNERS, 168, 6, 197, 195, 5, 4, 10, 109, 338, 21, 251, 162, 389, 127, 356, 234, 454, 93, 323])
"""The landmarks that expressions move least."""
_UPRIGHT = np.array([[1], [-1], [-1]])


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
    usual, seen = _usual(), landmarks.T * _UPRIGHT
    rigid = seen.take(_RIGID, axis=1)
    left, _, right = np.linalg.svd(rigid @ usual.rigid)
    left[:, 2] *= np.linalg.det(left @ right)
    rotation, eyes = left @ right, rigid[:, :4]
    scale = _between_eyes(eyes) / usual.between_eyes
    shape = rotation.T / scale @ (seen - eyes.sum(axis=1, keepdims=True) / 4) + usual.eyes

    flat = (rotation[:2] * [[scale], [-scale]]).astype(np.float32) @ usual.points
    offsets = landmarks.T[:2].astype(np.float32) - flat[:, LANDMARKS]
    rigid_nodes = flat[:, NODES] + offsets[:, EYE_CORNERS].sum(axis=1, keepdims=True) / 4
    nodes = flat[:, NODES] + np.matvec(template().nodes_from_landmarks, offsets)
    return Alignment(shape.T, rotation, scale, rigid_nodes, nodes)


class _Usual(NamedTuple):
    """The template, laid out for speed [m]."""

    points: np.ndarray
    """(3, point)."""
    rigid: np.ndarray
    """About their mean, (point, 3)."""
    eyes: np.ndarray
    """The point between them, (3, 1)."""
    between_eyes: float


@cache
def _usual() -> _Usual:
    points = np.ascontiguousarray(template().points.T)
    rigid, eyes = template().points[_RIGID].astype(float), points[:, EYE_CORNERS]
    return _Usual(points, rigid - rigid.mean(axis=0), eyes.mean(axis=1, keepdims=True), _between_eyes(eyes))


def _between_eyes(corners: np.ndarray) -> float:
    """Of the EYE_CORNERS (3, 4)."""
    return math.hypot(*(corners @ [0.5, 0.5, -0.5, -0.5]))
