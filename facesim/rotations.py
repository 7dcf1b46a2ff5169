"""Head and gaze angles, in degrees: the rotation is Ry(yaw) Rx(-pitch) Rz(roll)."""

import numpy as np
from numpy.typing import ArrayLike


def about_axis(axis: int, radians: ArrayLike) -> np.ndarray:
    """Right-handed rotations (..., 3, 3) about x, y or z, numbered from 0."""
    cosine, sine = np.cos(radians), np.sin(radians)
    i, j = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.zeros((*np.shape(cosine), 3, 3))
    matrix[..., axis, axis] = 1
    matrix[..., i, i], matrix[..., i, j], matrix[..., j, i], matrix[..., j, j] = cosine, -sine, sine, cosine
    return matrix


def head_rotation(yaw: ArrayLike, pitch: ArrayLike, roll: ArrayLike = 0.0) -> np.ndarray:
    """Rotations (..., 3, 3). Yaw turns the nose to the subject's left, pitch lifts it, and roll lifts the left ear."""
    return about_axis(1, np.radians(yaw)) @ about_axis(0, -np.radians(pitch)) @ about_axis(2, np.radians(roll))


def head_angles(rotation: np.ndarray) -> np.ndarray:
    """Yaw, pitch and roll (..., 3) of rotations (..., 3, 3)."""
    yaw = np.arctan2(rotation[..., 0, 2], rotation[..., 2, 2])
    pitch = np.arcsin(np.clip(rotation[..., 1, 2], -1, 1))
    roll = np.arctan2(rotation[..., 1, 0], rotation[..., 1, 1])
    return np.degrees(np.stack([yaw, pitch, roll], axis=-1))


def turn_from_camera(angles: np.ndarray, position: np.ndarray) -> np.ndarray:
    """How far [degrees] a head with these angles (..., 3) looks past a camera, from right, up and in front (..., 3)."""
    nose = head_rotation(angles[..., 0], angles[..., 1])[..., 2]
    to_camera = position * [-1, -1, 1] / np.linalg.norm(position, axis=-1, keepdims=True)
    return np.degrees(np.arccos(np.clip((nose * to_camera).sum(axis=-1), -1, 1)))
