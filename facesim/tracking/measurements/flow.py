"""Optical flow against the resting face. It is exact about change, and blind to what the resting face holds."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from facesim.tracking.measurements.landmarks import guides_of
from facesim.tracking.measurements.protocol import Points, View
from facesim.tracking.template import COLUMNS, GUIDES, LIDS, NODES, ROWS, template
from facesim.vision.flow import Registration, correlation

_LEFT_BEHIND = 0.003  # [m] between the landmarks and where the flow had carried them
_BELIEVABLE = 0.006  # [m] between the flow and the model; a larger gap is let go of, lest a false match last
_ERROR_IF_UNLIKE = 0.01  # [m], of a node whose surroundings do not resemble the reference at all
_DOUBTFUL_MATCH = 0.6  # a correlation with the reference


@dataclass(frozen=True, eq=False)
class Flow(Points):
    registration: Registration
    nodes: np.ndarray
    """All of them [px], (2, node)."""
    node_precision: np.ndarray
    """[1/px²], (3, node)."""
    match: np.ndarray
    """The correlation with the reference around each, (row, column)."""
    guides: np.ndarray
    """The landmarks of the same frame [px], (2, guide)."""


def flow(view: View, last: Flow | None = None) -> Flow:
    """It goes on from the last keyframe, and starts again from the landmarks if it has lost them."""
    astray = np.ones(len(GUIDES), bool)
    if last and view.motion is not None:
        carried = last.nodes + view.motion[:, NODES]
        found = _registered(view, view.predicted[:, NODES] + _unexplained(view, carried, last.match))
        expected = last.guides + view.motion[:, GUIDES] + (found.nodes - carried) @ template().guides_from_nodes
        astray = np.hypot(*(found.guides - expected))[len(LIDS) :] > _LEFT_BEHIND * view.scale
        if np.count_nonzero(astray) <= 5:
            return found
    return _registered(view, nodes_by_guides(view), far=bool(astray.mean() > 0.5))


def nodes_by_guides(view: View) -> np.ndarray:
    """The predicted nodes [px] (2, node), moved as the landmarks say that the skin around them has."""
    errors = guides_of(view.detection.landmarks) - view.predicted[:, GUIDES]
    return view.predicted[:, NODES] + errors @ template().nodes_from_guides


def _unexplained(view: View, carried: np.ndarray, match: np.ndarray) -> np.ndarray:
    """What the model could not explain of the last keyframe's flow, where that was sure [px], (2, node)."""
    trust = np.maximum((match - _DOUBTFUL_MATCH) / (1 - _DOUBTFUL_MATCH), 0) ** 2
    gaps = (carried - view.predicted[:, NODES]).reshape(2, ROWS, COLUMNS)
    gaps = view.person.reference.smoothed(gaps, trust).reshape(2, -1)
    return gaps / (1 + (gaps[0] ** 2 + gaps[1] ** 2) / (_BELIEVABLE * view.scale) ** 2)


def _registered(view: View, start: np.ndarray, far: bool = False) -> Flow:
    excerpt, chosen = view.detection.excerpt, chosen_nodes()
    smooth = excerpt.inside(view.predicted[:, NODES])
    registration = view.person.reference.register(excerpt.grey, excerpt.inside(start), smooth, far)
    match = cv2.blur(correlation(registration.moments), (3, 3))
    nodes, precision = excerpt.outside(registration)
    error = _ERROR_IF_UNLIKE * view.scale * (1 - match.ravel())  # folds and shadows mislead the flow
    precision = precision / (1 + (precision[0] + precision[2]) * error**2)
    points = NODES.start + chosen, nodes[:, chosen], precision[:, chosen]
    return Flow(*points, registration, nodes, precision, match, guides_of(view.detection.landmarks))


@cache
def chosen_nodes() -> np.ndarray:
    """Every second node, since neighbours pool the same pixels. Both sides get the same ones."""
    row, column = np.indices((ROWS, COLUMNS)).reshape(2, -1)
    return np.flatnonzero(template().usable & ((row + abs(2 * column - COLUMNS + 1) // 2) % 2 == 0))
