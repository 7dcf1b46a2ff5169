"""Eyeballs, and the picture of the iris and sclera that they wear."""

import numpy as np

from facesim.anatomy.bundled.piece import Piece, sheet
from facesim.anatomy.bundled.skin import Skin
from facesim.anatomy.head import Part

IRIS_SHARE = 0.445  # of the eyeball's radius


def eyeball(skin: Skin) -> Piece:
    """The left one. Its texture is laid on from the front, so that the pupil lies at its middle."""
    polar = np.radians([0.2, 9, 18, 26, 33, 40, 47, 54, 62, 71, 84, 105, 135, 179.8])[:, None]
    around = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    x, y = np.sin(polar) * np.cos(around), np.sin(polar) * np.sin(around)
    directions = np.stack([x, y, np.cos(polar) + 0 * x], axis=-1)
    reach = np.where(polar < np.pi / 2, np.sin(polar), 1)[..., None]
    uv = 0.5 + 0.495 * reach * np.stack([np.cos(around), -np.sin(around)], axis=-1)
    return sheet(skin.eye_centre + skin.eye_radius * directions, uv, Part.EYE_LEFT, "eye", closed=True)


def iris_landmarks(skin: Skin) -> np.ndarray:
    """The right eye's five, then the left's [m], (10, 3)."""
    across = IRIS_SHARE * np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]])
    offsets = skin.eye_radius * np.column_stack([across, np.sqrt(1 - (across**2).sum(axis=1))])
    return np.concatenate([skin.eye_centre * [-1, 1, 1] + offsets, skin.eye_centre + offsets])
