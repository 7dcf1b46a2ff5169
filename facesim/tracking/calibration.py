"""Calibrating a person from a few dozen samples of their face: the resting shape, its looks, and the camera."""

import math
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.distance import pdist, squareform

from facesim.tracking import bundle
from facesim.tracking.camera import Camera, towards_camera
from facesim.tracking.detection import Detection
from facesim.tracking.estimation.geometry import Skin, facing
from facesim.tracking.estimation.moments import at_mode, motion_efforts, restfulness, restlessness
from facesim.tracking.estimation.observation import Fusion, fuse
from facesim.tracking.estimation.rest import estimate_rest
from facesim.tracking.estimation.state import MUSCLES, POSE
from facesim.tracking.measurements.flow import flow, nodes_by_guides
from facesim.tracking.measurements.landmarks import landmarks
from facesim.tracking.person import Person
from facesim.tracking.template import COLUMNS, GUIDES, LANDMARKS, NODES, ROWS, template
from facesim.tracking.tracker import first_view
from facesim.vision.flow import CELL

_SHAPE_SPREAD, _DEPTH_ONLY = np.array([0.002, 0.002, 0.004]), np.array([0.0001, 0.0001, 0.004])  # [m]
_LANDMARK_ERROR, _LEAST_ERROR = 0.003, 0.0005  # [m]
_TURN_FOR_DEPTH, _TURN_FOR_FOCUS = np.radians([2, 8])  # the least spread of head poses that tells anything of each
_FOREIGN = 0.4  # the mean match under which a reference from elsewhere is of no use


def calibrate(
    samples: list[Detection], fov: float | None, at_rest: bool = False, known: Person | None = None
) -> Person:
    """The person in some samples. `at_rest` promises that the most restful of them hold no expression.

    Of a `known` person only what is missing is learnt: the depth, and the looks if they do not match.
    """
    samples = [sample for sample in samples if not sample.reading.hidden.any()] or samples
    scale = float(np.median([sample.alignment.scale for sample in samples]))
    cameras = [Camera.of(sample.frame.size, fov, scale, sample.tile) for sample in samples]
    readings, duration = [sample.reading for sample in samples], np.ptp([sample.frame.time for sample in samples])
    turns = np.array([1 - sample.alignment.rotation[2, 2] for sample in samples])
    shares = restfulness(readings, turns)
    resting = (known and known.resting) or estimate_rest(readings, shares, duration, at_rest)

    # The landmark network only guesses at depth, so it is met halfway by the bundled head's.
    shape = _blend_shapes(np.array([sample.alignment.shape for sample in samples]), shares)
    shape[:, 2] = (shape[:, 2] + template().points[LANDMARKS, 2]) / 2
    person = replace(known or Person.with_landmarks(shape).without(resting.held), resting=resting)
    person = replace(person, given=at_rest or known is not None)
    if person.image is None:
        views = [first_view(person, cameras[best], samples[best]) for best in shares.argmax(axis=1)]
        images = [view.detection.excerpt.through(nodes_by_guides(view)) for view in views]
        person = replace(person, image=_blend_images(images, _zones()[:, NODES]))
    fits = [_Fit(person, sample, camera) for sample, camera in zip(samples, cameras, strict=True)]
    if known and known.image is not None and max(fit.flow.match.mean() for fit in fits) < _FOREIGN:
        return calibrate(samples, fov, known=replace(known, image=None))
    person = _with_depth(person, fits, _DEPTH_ONLY if known else _SHAPE_SPREAD, fit_focus=fov is None)
    person = replace(person, camera=fits[0].view.camera)
    if known and known.image is not None:
        return person
    seen = np.array([fit.seen_shape(person) for fit in fits])
    distances = _distances(seen)
    shares = at_mode(restfulness(readings, turns, motion_efforts(seen, shares)), distances)
    if not known:
        resting = estimate_rest(readings, shares, duration, at_rest, restlessness(distances))
        person = replace(person, rest=_blend_shapes(seen, shares).astype("f4"), resting=resting).without(resting.held)
    weights = (shares.T @ _zones()[:, NODES]) * [np.maximum(fit.flow.match.ravel(), 0.05) ** 4 for fit in fits]
    return replace(person, image=_blend_images([fit.flow.registration.image for fit in fits], weights))


class _Fit:
    """One sample, registered to the person's reference image, and the view of it that bundle adjustment refines."""

    def __init__(self, person: Person, sample: Detection, camera: Camera) -> None:
        self._seen = seen = first_view(person, camera, sample)
        self.flow, self._landmarks = flow(seen), landmarks(seen)
        positions = np.hstack([sample.landmarks[:, :2].T.astype(np.float32), self.flow.nodes])
        of_landmarks = np.full((2, 478), (_LANDMARK_ERROR * seen.scale) ** -2)
        precision = np.hstack([of_landmarks, self.flow.node_precision[::2] * template().usable])
        precision[:, GUIDES] *= 4
        weights = (1 / (precision + 1e-9) + (_LEAST_ERROR * seen.scale) ** 2) ** -0.5
        weights *= ~seen.hidden.ravel()[template().areas]
        self.view = bundle.View(camera, seen.skin.values[POSE], 0 * seen.skin.shape, positions, weights.astype("f4"))
        self._fusion: Fusion | None = None
        self.refit(person)

    def refit(self, person: Person) -> None:
        """Fit the pose and the expression again."""
        values = np.concatenate([self.view.pose, self._seen.skin.values[POSE.stop :]])
        seen = replace(self._seen, person=person, camera=self.view.camera, skin=Skin.of(person, values))
        self._fusion = fusion = fuse(seen, [self.flow, self._landmarks], self._fusion)
        self._seen = replace(seen, skin=fusion.skin)
        expression = person.displacement(fusion.estimate.mean[MUSCLES])
        self.view = replace(self.view, pose=fusion.estimate.mean[POSE], expression=expression)

    def seen_shape(self, person: Person) -> np.ndarray:
        """The points in the head frame (point, 3), each moved square to the line of sight to where it was seen."""
        view, fitted = self.view, person.rest.T + self.view.expression
        slopes = view.camera.slopes(view.pose, fitted)
        return (fitted + np.einsum("rcp,rp->cp", slopes, view.error(person.rest.T) / (slopes**2).sum(axis=1))).T


def _with_depth(person: Person, fits: list[_Fit], spread: np.ndarray, fit_focus: bool) -> Person:
    """The person whose resting points, within `spread` [m] (3,) of these, best explain the fits, which follow."""
    turn = np.std([towards_camera(fit.view.pose) for fit in fits], axis=0).max()
    if turn < _TURN_FOR_DEPTH:
        return person
    expected = rest = np.ascontiguousarray(person.rest.T)
    guess = fits[0].view.camera.focal
    for last_round in (False, True):
        views = [_discounted(fit.view) for fit in fits]
        zoomed = math.log(views[0].camera.focal / guess) if fit_focus and turn > _TURN_FOR_FOCUS else None
        views, rest = bundle.adjust(views, rest, expected, spread, zoomed)
        person = replace(person, rest=np.ascontiguousarray(rest.T))
        for fit, view in zip(fits, views, strict=True):
            fit.view = replace(view, weights=fit.view.weights)
            if not last_round:
                fit.refit(person)
    return person


def _discounted(view: bundle.View) -> bundle.View:
    """Skin that faces away, or that an expression has moved by over a millimetre, says little of the resting shape."""
    share = facing(template().normals, view.pose) / (1 + (view.expression**2).sum(axis=0) / 0.001**2)
    return replace(view, weights=view.weights * np.sqrt(share))


def _zones() -> np.ndarray:
    """How much each of the template's points belongs to each of the resting face's ZONES, (zone, point)."""
    x, y = abs(template().points[:, 0]), template().points[:, 1]
    lids = np.clip(3 - 2 * np.hypot((x - 0.032) / 0.018, y / 0.009), 0, 1)
    brows = np.clip((y + 0.02) / 0.02, 0, 1)
    return np.stack([brows * (1 - lids), lids, (1 - brows) * (1 - lids)])


def _distances(shapes: np.ndarray) -> np.ndarray:
    """[m], (zone, sample, sample), between shapes (sample, point, 3): the RMS over each zone, from the front."""
    flat, zones = shapes[:, NODES, :2] - shapes[0, NODES, :2], _zones()[:, NODES] * template().usable
    return np.array(
        [squareform(pdist((flat * np.sqrt(zone / zone.sum())[:, None]).reshape(len(flat), -1))) for zone in zones]
    )


def _blend_shapes(shapes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The mean (point, 3) of shapes (sample, point, 3) that begin with the landmarks, by shares (zone, sample)."""
    return np.einsum("zp,zpc->pc", _zones()[:, : shapes.shape[1]], np.tensordot(shares, shapes, 1))


def _blend_images(images: list[np.ndarray], shares: np.ndarray) -> np.ndarray:
    """The mean of images that are seen through the nodes, weighted by shares (image, node), at one exposure."""
    grids = np.array([cv2.blur(share.reshape(ROWS, COLUMNS), (3, 5)) for share in shares]) + 1e-12
    weights = [cv2.resize(grid, None, fx=CELL, fy=CELL) for grid in grids / grids.sum(axis=0)]
    exposures = np.mean(images, axis=(1, 2)) + 1e-3
    return np.tensordot(exposures.mean() / exposures, np.multiply(images, weights), 1).astype(np.float32)
