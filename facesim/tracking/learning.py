"""Learning a person from a few dozen sightings: their resting shape, how it looks, and the camera."""

from dataclasses import replace

import cv2
import numpy as np

from facesim.facs import SIDES
from facesim.tracking.camera import Camera
from facesim.tracking.chart import COLUMNS, GUIDES, INNER_LIPS, LANDMARKS, LIDS, NODES, ROWS, chart
from facesim.tracking.excerpt import Excerpt
from facesim.tracking.follower import fit_landmarks
from facesim.tracking.lids import iris_contrast
from facesim.tracking.person import Person, charted_model
from facesim.tracking.population import ZONES, held_expression, restfulness
from facesim.tracking.sighting import Sighting
from facesim.tracking.skin_flow import nodes_by_guides
from facesim.tracking.study import Study, with_depth
from facesim.vision.flow import CELL

_SHAPE_SPREAD, _DEPTH_ONLY = np.array([0.002, 0.002, 0.004]), np.array([0.0001, 0.0001, 0.004])  # [m]
_FOREIGN = 0.4  # the mean match under which a reference from elsewhere is of no use


def learn(sightings: list[Sighting], fov: float | None, at_rest: bool = False, known: Person | None = None) -> Person:
    """The person in some sightings. `at_rest` promises that the most restful of them hold no expression.

    Of a `known` person only what is missing is learnt: the depth, and the looks if they do not match.
    """
    cameras = _cameras(sightings, fov)
    shapes = np.array([sighting.turned[0] for sighting in sightings])
    doubt = _doubt(sightings)
    weights = restfulness(shapes, doubt, noise=1.0)
    person = known or Person.with_landmarks(_resting(_with_usual_depth(shapes), weights, at_rest))
    if person.image is None:
        images = [_image_by_landmarks(person, sightings[best], cameras[best]) for best in weights.argmax(axis=1)]
        person = Person(person.rest, _blend(images, _zones()[:, NODES]))
    studies = [Study(person, sighting, camera) for sighting, camera in zip(sightings, cameras, strict=True)]
    if known and known.image is not None and max(study.match.mean() for study in studies) < _FOREIGN:
        return learn(sightings, fov, known=Person(known.rest))
    person = with_depth(person, studies, _DEPTH_ONLY if known else _SHAPE_SPREAD, fit_focus=fov is None)
    if known and known.image is not None:
        return replace(known, rest=person.rest, camera=studies[0].view.camera)
    seen = np.array([study.seen_shape(person) for study in studies])
    weights = restfulness(_carried_landmarks(seen, weights.mean(axis=0)), doubt, noise=0.5)
    rest = person.rest if known else _resting(seen, weights, at_rest)
    eyes_open = sightings[weights[ZONES.index("lids")].argmax()]
    irises = tuple(iris_contrast(eyes_open.frame, eyes_open.landmarks, side) for side in SIDES)
    shares = (weights.T @ _zones()[:, NODES]) * [np.maximum(study.match, 0.05) ** 4 for study in studies]
    return Person(
        rest.astype(np.float32), _blend([study.image for study in studies], shares), studies[0].view.camera, irises
    )


def _cameras(sightings: list[Sighting], fov: float | None) -> list[Camera]:
    scale = float(np.median([sighting.turned[2] for sighting in sightings]))
    sizes = [sighting.frame.size for sighting in sightings]
    return [Camera.of(size, fov, scale) for size in sizes]


def _doubt(sightings: list[Sighting]) -> np.ndarray:
    """What counts against each sighting as the face at rest [nats], (zone, sighting).

    That is a turned head, or looks that are odder or more lopsided than the others', as when a hand is in the way.
    """
    halves = np.array([sighting.likeness for sighting in sightings])
    typical = np.einsum("shrc,hrc->hs", halves, halves.mean(axis=0))
    even = np.einsum("shrc,shrc->hs", halves, halves[..., ::-1])
    odd = 30 * np.maximum(np.median(typical, axis=1, keepdims=True) - typical - 0.08, 0)
    lopsided = 10 * (even.max(axis=1, keepdims=True) - even)
    turn = np.array([1 - sighting.turned[1][2, 2] for sighting in sightings])
    opening = np.array([sighting.frame.time < 0.2 for sighting in sightings])  # recordings tend to begin at rest
    return (odd + lopsided)[[0, 0, 1]] + 25 * turn - opening


def _with_usual_depth(shapes: np.ndarray) -> np.ndarray:
    """The landmark model only guesses at depth, so it is met halfway by the bundled head's."""
    return shapes + (chart().points[LANDMARKS] - shapes) * [0, 0, 0.5]


def _zones() -> np.ndarray:
    """How much each of the chart's points belongs to each of the population's ZONES, (zone, point)."""
    x, y = abs(chart().points[:, 0]), chart().points[:, 1]
    lids = np.clip(3 - 2 * np.hypot((x - 0.032) / 0.018, y / 0.009), 0, 1)
    brows = np.clip((y + 0.02) / 0.02, 0, 1)
    return np.stack([brows * (1 - lids), lids, (1 - brows) * (1 - lids)])


def _resting(shapes: np.ndarray, weights: np.ndarray, at_rest: bool) -> np.ndarray:
    """The resting shape (point, 3), from shapes (sighting, point, 3) that begin with the landmarks."""
    count = shapes.shape[1]
    shape = np.einsum("zp,zpc->pc", _zones()[:, :count], np.tensordot(weights, shapes, 1))
    if at_rest:
        return shape
    model = charted_model()
    held = held_expression(shape[LANDMARKS], model.only(LANDMARKS))
    return shape - (model.positions(held) - model.rest)[:count]


def _image_by_landmarks(person: Person, sighting: Sighting, camera: Camera) -> np.ndarray:
    state, shape = fit_landmarks(person, camera, sighting.landmarks)
    nodes = nodes_by_guides(camera.project(state, shape), sighting.landmarks)
    return Excerpt(sighting.frame, sighting.box).through(nodes)


def _carried_landmarks(shapes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The landmarks (sighting, 478, 3) as the flow, which is steadier, has moved them about their weighted mean."""
    mean = np.tensordot(weights, shapes, 1)
    landmarks = shapes[:, LANDMARKS].copy()
    landmarks[:, GUIDES] = mean[GUIDES] + chart().guides_from_nodes.T @ (shapes - mean)[:, NODES]
    edges = np.concatenate([LIDS, INNER_LIPS])
    landmarks[:, edges] = (landmarks[:, edges] + shapes[:, edges]) / 2
    return landmarks


def _blend(images: list[np.ndarray], shares: np.ndarray) -> np.ndarray:
    """The mean of images that are seen through the nodes, weighted by shares (image, node), at one exposure."""
    grids = np.array([cv2.blur(share.reshape(ROWS, COLUMNS), (3, 5)) for share in shares]) + 1e-12
    weights = [cv2.resize(grid, None, fx=CELL, fy=CELL) for grid in grids / grids.sum(axis=0)]
    exposures = np.mean(images, axis=(1, 2)) + 1e-3
    return np.tensordot(exposures.mean() / exposures, np.multiply(images, weights), 1).astype(np.float32)
