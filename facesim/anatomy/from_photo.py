"""The bundled head, bent to the shape of the person in one frontal photo."""

import warnings
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial.transform import Rotation

from facesim.anatomy import contours
from facesim.anatomy.bundled.atlas import template
from facesim.anatomy.bundled.makehuman import symmetric
from facesim.anatomy.bundled.skin import Skin, landmark_twins, landmarks_on, settled
from facesim.anatomy.head import Head, Part
from facesim.errors import FacesimError, FacesimWarning
from facesim.files import PathLike
from facesim.vision.detection import find_faces
from facesim.vision.frame import scaling, transform

MAX_TURN = 25.0  # [degrees]
MIN_PUPIL_PIXELS = 24
_KEPT_PUPIL_PIXELS = 300  # as fine as the skin's texture
_CAMERA_DISTANCE = 1.2  # a photo does not say; this is usual for a portrait [m]
ON_SKIN = 468


@dataclass(frozen=True)
class View:
    """How the photo's camera saw the head."""

    rotation: np.ndarray
    pixels_per_metre: float
    origin: np.ndarray
    """Where the head frame's origin appears [px], (2,)."""

    @classmethod
    def of(cls, seen: np.ndarray, model: np.ndarray) -> Self:
        """From landmarks in the photo [px] and on a head [m]. The pupils set the scale."""
        turned = seen[:ON_SKIN] * [1, -1, -1]
        rotation = Rotation.align_vectors(turned - turned.mean(0), model[:ON_SKIN] - model[:ON_SKIN].mean(0))[0]
        pupils = [468, 473]
        flat = cls(rotation.as_matrix(), 1.0, np.zeros(2)).project(model[pupils])
        scale = np.linalg.norm([1, -1] @ seen[pupils, :2]) / np.linalg.norm([1, -1] @ flat)
        return cls(rotation.as_matrix(), float(scale), seen[pupils, :2].mean(axis=0) - scale * flat.mean(axis=0))

    def project(self, points: np.ndarray) -> np.ndarray:
        turned = points @ self.rotation.T
        return self.origin + turned[:, :2] * [1, -1] * self.pixels_per_metre / (1 - turned[:, 2:] / _CAMERA_DISTANCE)

    def lift(self, pixels: np.ndarray, near: np.ndarray) -> np.ndarray:
        """The points (point, 3) that appear at these pixels, at the same depths as the points `near`."""
        depth = near @ self.rotation[2:].T
        flat = (pixels - self.origin) * [1, -1] / self.pixels_per_metre * (1 - depth / _CAMERA_DISTANCE)
        return np.column_stack([flat, depth]) @ self.rotation


@dataclass(frozen=True)
class PhotoFit:
    photo: np.ndarray
    """RGB (row, column, 3), scaled down if it is finer than is needed."""
    seen: np.ndarray
    """The landmarks in it [px], (478, 3)."""
    view: View
    skin: Skin
    """Mirror-symmetric."""
    asymmetry: np.ndarray
    """What the landmarks on the skin lack of the person's own [m], (468, 3)."""

    @classmethod
    def of(cls, photo: np.ndarray, name: PathLike) -> Self:
        """The face must be frontal and relaxed. One view gives no depth, so the profile stays the bundled head's."""
        photo, seen = _face_in(photo, name)
        model = landmarks_on(template())
        view = View.of(seen, model)
        lifted = view.lift(seen[:, :2], model)
        _check_face(name, view, lifted)
        wanted = _with_lips_closed(lifted, model)
        balanced = symmetric(wanted, landmark_twins())
        return cls(photo, seen, view, _reshaped(template(), model, balanced), (wanted - balanced)[:ON_SKIN])


def _face_in(photo: np.ndarray, path: PathLike) -> tuple[np.ndarray, np.ndarray]:
    """The photo, scaled down if it is finer than is needed, and the landmarks (478, 3) of its largest face."""
    faces = find_faces(photo)
    if not faces:
        raise FacesimError(f"{path}: no face was found; use a sharp, well-lit photo taken from the front")
    if len(faces) > 1:
        warnings.warn(f"{path}: holds {len(faces)} faces; the largest is used", FacesimWarning, stacklevel=3)
    seen = faces[0]
    apart = float(np.linalg.norm(seen[473] - seen[468]))
    if apart < MIN_PUPIL_PIXELS:
        raise FacesimError(
            f"{path}: the face is too small ({apart:.0f} pixels between the pupils, and {MIN_PUPIL_PIXELS} are "
            "needed); use a closer photo"
        )
    factor = _KEPT_PUPIL_PIXELS / apart
    if factor >= 1:
        return photo, seen
    smaller = cv2.resize(photo, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    return smaller, np.column_stack([transform(scaling(factor, factor), seen[:, :2]), seen[:, 2] * factor])


def _check_face(path: PathLike, view: View, points: np.ndarray) -> None:
    turn = np.degrees(np.arccos(view.rotation[2, 2]))
    lips, lids = points[13, 1] - points[14, 1], min(points[159, 1] - points[145, 1], points[386, 1] - points[374, 1])
    if turn > MAX_TURN:
        raise FacesimError(f"{path}: the head is turned {turn:.0f} degrees; use a photo taken from the front")
    if lips > 0.005:
        raise FacesimError(f"{path}: the mouth is open; use a photo of a relaxed face with the lips closed")
    if lids < 0.004:
        raise FacesimError(f"{path}: an eye is shut; use a photo of a relaxed face with both eyes open")


def _with_lips_closed(points: np.ndarray, model: np.ndarray) -> np.ndarray:
    upper, lower = list(contours.UPPER_LIP_INNER), list(contours.LOWER_LIP_INNER)
    shifts = points - model
    shifts[upper] = shifts[lower] = (shifts[upper] + shifts[lower]) / 2
    return model + shifts


def _reshaped(skin: Skin, model: np.ndarray, wanted: np.ndarray) -> Skin:
    """Bend the skin so that its landmarks go where they are wanted. Away from them it only widens with the face."""
    model, wanted = model[:ON_SKIN], wanted[:ON_SKIN]
    outline = list(contours.OVAL)
    widening = np.ptp(wanted[outline, 0]) / np.ptp(model[outline, 0]) - 1
    distance = np.linalg.norm(skin.vertices[::25, None] - model, axis=2).min(axis=1)
    anchors = skin.vertices[::25][distance > 0.05]
    sites = np.concatenate([model, anchors])
    shifts = np.concatenate([wanted - model, anchors * [widening, 0, 0]])
    bend = RBFInterpolator(sites, shifts, kernel="thin_plate_spline", smoothing=2e-5)
    vertices = symmetric(skin.vertices + bend(skin.vertices), skin.layout.twins)
    eye = skin.eye_centre + (wanted - model)[[263, 362]].mean(axis=0) * [0.3, 1, 1]
    size = np.clip((wanted[263, 0] - wanted[362, 0]) / (model[263, 0] - model[362, 0]), 0.92, 1.08)
    return settled(Skin(skin.layout, vertices, eye, skin.eye_radius * size))


def lopsided(head: Head, shifts: np.ndarray) -> Head:
    """Give a symmetric head the person's own asymmetry, so smoothly that the lids stay on the eyeballs."""
    bend = RBFInterpolator(
        head.landmarks[:ON_SKIN], shifts * [1, 1, 0], kernel="gaussian", epsilon=45, smoothing=0.5, degree=-1
    )
    eye_shifts = bend(head.landmarks[[473, 468]])
    moves = bend(head.vertices)
    moves[head.parts == Part.EYE_LEFT], moves[head.parts == Part.EYE_RIGHT] = eye_shifts
    origin = eye_shifts.mean(axis=0)
    return replace(
        head,
        vertices=head.vertices + moves - origin,
        landmarks=head.landmarks + bend(head.landmarks) - origin,
        eye_centres=head.eye_centres + eye_shifts - origin,
    )
