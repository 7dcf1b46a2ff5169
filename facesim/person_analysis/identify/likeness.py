"""A face with its pose and expression undone, and how alike two such faces are."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from facesim.anatomy import contours
from facesim.facs import ACTUATORS
from facesim.physics.reduced import ReducedModel
from facesim.tracking.alignment import align
from facesim.tracking.detection import detect
from facesim.tracking.estimation.rest import held_in
from facesim.tracking.model import template_model
from facesim.tracking.template import LANDMARKS, interpolation, template
from facesim.vision.frame import Frame, transform
from facesim.vision.landmarks import Box

PIXELS, PATCH, SLACK = 128, 16, 2
"""The side of the frontal picture; of the patches that are compared; and how far each may slide."""
_CROP, _KNOTS = 448, 32
_SHAPE_WEIGHT = 0.03
_SPAN, _CENTRE = 0.14, (0.0, -0.03)  # [m]


@dataclass(frozen=True, eq=False)
class Likeness:
    shape: np.ndarray
    """The resting face's landmarks, from the front [mm], (468, 2)."""
    texture: np.ndarray
    """Its detail from the front, free of exposure and shading, (PIXELS, PIXELS), float32."""

    @property
    def patches(self) -> np.ndarray:
        """Of the texture and of its mirror image, (patch, 2, pixel)."""
        return _patches(np.stack([self.texture, self.texture[:, ::-1]]))


def likeness_of(frame: Frame, landmarks: np.ndarray) -> Likeness:
    """Of the face with these landmarks [px] (478, 3)."""
    shape = align(landmarks).shape - expression_in(frame, landmarks)
    return Likeness(build_of(shape, muscles=True), texture_through(frame, landmarks))


def expression_in(frame: Frame, landmarks: np.ndarray) -> np.ndarray:
    """How far the muscles have moved each landmark of a face seen from the front [m], (478, 3)."""
    found = detect(frame, Box.around(landmarks), least_presence=-np.inf)
    assert found
    return _model().positions(held_in(found.reading)) - _model().rest


def build_of(shape: np.ndarray, muscles: bool) -> np.ndarray:
    """A shape [m] (478, 3) less all that a slight turn, and perhaps more or less of any muscle, could explain [mm]."""
    x, y, z = _model().rest[:468].T * 1e5
    one, none = np.full(468, 100), np.zeros(468)
    moves = np.array([(one, none), (none, one), (x, y), (-y, x), (z, none), (none, z)]).transpose(0, 2, 1)
    if muscles:
        moves = np.vstack([moves, 1000 * _model().jacobian(np.full(len(ACTUATORS), 0.1))[:, :468, :2]])
    moves, flat = moves.reshape(len(moves), -1), 1000 * shape[:468, :2].ravel()
    return (flat - np.linalg.solve(moves @ moves.T + 20 * np.eye(len(moves)), moves @ flat) @ moves).reshape(-1, 2)


def texture_through(frame: Frame, landmarks: np.ndarray) -> np.ndarray:
    """The picture, warped so that landmarks [px] (478, 2 or 3) go to their places on the resting bundled head."""
    to_picture = Box.around(landmarks).to_picture(_CROP)
    knots = _frontal()[0] @ transform(np.linalg.inv(to_picture), landmarks[:468, :2])
    places = cv2.resize(knots.reshape(_KNOTS, _KNOTS, 2).astype(np.float32), (PIXELS, PIXELS))
    crop = cv2.GaussianBlur(frame.grey_crop(to_picture, _CROP).astype(np.float32), (0, 0), 0.7)
    frontal = cv2.remap(crop, places[..., 0], places[..., 1], cv2.INTER_LINEAR)
    brightness = np.log(frontal + 0.1 * frontal.mean() + 0.1)
    detail = cv2.GaussianBlur(brightness, (0, 0), 0.7) - cv2.GaussianBlur(brightness, (0, 0), 1.4)
    energy = cv2.GaussianBlur(detail**2, (0, 0), 4)
    return detail / np.sqrt(energy + 0.03 * np.median(energy) + 1e-12)


def similarities(probe: Likeness, others: Sequence[Likeness]) -> np.ndarray:
    """About 0.5 for two photos of one person and 0.2 for two people, (other,).

    What a face shares with another's mirror image it shares with all faces, so half of that is taken off.
    """
    slides = np.array(list(np.ndindex(2 * SLACK + 1, 2 * SLACK + 1))) - SLACK
    slid = _patches(np.array([np.roll(probe.texture, slide, (0, 1)) for slide in slides])).transpose(0, 2, 1)
    textures = [(other.patches @ slid).max(2).mean(0) @ (1, -0.5) for other in others]
    return textures - _SHAPE_WEIGHT * np.log(shape_distances(probe, others) + 0.5)


def shape_distances(probe: Likeness, others: Sequence[Likeness]) -> np.ndarray:
    """[mm], (other,)."""
    return np.array([np.linalg.norm(probe.shape - other.shape, axis=1).mean() for other in others])


def _patches(textures: np.ndarray) -> np.ndarray:
    """Those on the face, of unit length, (patch, texture, pixel)."""
    across = PIXELS // PATCH
    patches = textures.reshape(-1, across, PATCH, across, PATCH).transpose(1, 3, 0, 2, 4)[_frontal()[1]]
    patches = patches.reshape(len(patches), len(textures), -1)
    return patches / (np.linalg.norm(patches, axis=2, keepdims=True) + 1e-6)


@cache
def _model() -> ReducedModel:
    return template_model().only(LANDMARKS)


@cache
def _frontal() -> tuple[np.ndarray, np.ndarray]:
    """Weights (knot, landmark) that spread landmarks over the frontal picture, and which patches are on the face."""
    steps = ((np.arange(_KNOTS) + 0.5) / _KNOTS - 0.5) * _SPAN
    knots = np.stack(np.meshgrid(_CENTRE[0] + steps, _CENTRE[1] - steps), axis=-1).reshape(-1, 2)
    usual = template().points[:468, :2]
    oval = usual[list(contours.OVAL)] * 1000
    inside = np.array([cv2.pointPolygonTest(oval, knot, True) > 3 for knot in (knots * 1000).tolist()], np.float32)
    on_face = cv2.resize(inside.reshape(_KNOTS, _KNOTS), (PIXELS // PATCH,) * 2, interpolation=cv2.INTER_AREA) > 0.7
    return interpolation(usual, knots, 0.02, 0.01), on_face
