"""Putting the bundled head together."""

from functools import cache

import numpy as np

from facesim.anatomy.bundled.eyes import eyeball, iris_landmarks
from facesim.anatomy.bundled.makehuman import Person
from facesim.anatomy.bundled.piece import Piece
from facesim.anatomy.bundled.skin import Skin, make_skin
from facesim.anatomy.head import Head, Part
from facesim.files import MESHES


@cache
def _landmark_table() -> np.ndarray:
    return np.loadtxt(MESHES / "head_landmarks.csv", delimiter=",", skiprows=2)


def landmark_twins() -> np.ndarray:
    """For each of the 478 landmarks, its mirror image's number."""
    return np.append(_landmark_table()[:, 1], [473, 476, 475, 474, 477, 468, 471, 470, 469, 472]).astype(int)


def landmarks_on(skin: Skin) -> np.ndarray:
    table = _landmark_table()
    on_skin = np.einsum("lk,lkx->lx", table[:, 5:], skin.vertices[table[:, 2:5].astype(int)])
    points = np.concatenate([on_skin, iris_landmarks(skin)])
    return (points + points[landmark_twins()] * [-1, 1, 1]) / 2


def assemble(person: Person) -> Head:
    skin = make_skin(person)
    eye = eyeball(skin)
    pieces = [Piece(skin.vertices, skin.layout.triangles, skin.vertices[:, :2], Part.SKIN, "skin"), eye, eye.mirrored()]
    starts = np.cumsum([0, *(len(piece.vertices) for piece in pieces)])
    return Head(
        vertices=np.concatenate([piece.vertices for piece in pieces]),
        triangles=np.concatenate([piece.triangles + start for piece, start in zip(pieces, starts, strict=False)]),
        parts=np.repeat([piece.part for piece in pieces], np.diff(starts)).astype(np.uint8),
        landmarks=landmarks_on(skin),
        eye_centres=skin.eye_centre * np.array([[1, 1, 1], [-1, 1, 1]]),
        eye_radii=np.full(2, skin.eye_radius),
    )
