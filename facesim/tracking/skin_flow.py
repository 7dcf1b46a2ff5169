"""The default measurement: the skin's flow against the resting face, guided by landmarks where the picture changes."""

from functools import cache

import cv2
import numpy as np

from facesim.tracking.chart import AREAS, COLUMNS, CUT, GUIDES, LIDS, NODES, ROWS, chart
from facesim.tracking.excerpt import Excerpt
from facesim.tracking.glance import Glance
from facesim.tracking.measurement import Observation, Sight, guide_precision, guides_of
from facesim.tracking.person import Person
from facesim.vision.flow import Registration, correlation, sample

_NOTICEABLE = 0.28  # a change between glances, as a share of their contrast
_SHARP = 0.85  # the sharpness of a face in focus
_LEFT_BEHIND = 0.003  # [m] between the landmarks and where the flow had carried them
_BELIEVABLE = 0.006  # [m] between the flow and the model; a larger gap is let go of, lest a false match last
_ERROR_IF_UNLIKE = 0.01  # [m], of a node whose surroundings do not resemble the reference at all

# Matches are correlations with the reference.
_SURE_MATCH, _DOUBTFUL_MATCH = 0.85, 0.6
_SUDDEN_FALLS = (0.15, 0.04)  # of the mean area and the best one at a cut; something that covers a face spares the best
_LEAST_MATCH = np.array([0.03 if "cheek" in area else 0.45 if area in ("mouth", "nose") else 0.36 for area in AREAS])
"""Of an uncovered area, beside the others'. Expressions change the cheeks most."""
_MOUTH = list(AREAS).index("mouth")
_LIPS, _BROWS = np.s_[CUT - 2 : CUT + 2, 8:16], np.s_[5:8, 4:20]


def nodes_by_guides(predicted: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The predicted nodes [px] (2, node), moved as the landmarks say that the skin around them has."""
    return predicted[:, NODES] + (guides_of(landmarks) - predicted[:, GUIDES]) @ chart().nodes_from_guides


@cache
def flow_points() -> np.ndarray:
    """The guides, and every second node, since neighbours pool the same pixels. Both sides get the same ones."""
    row, column = np.indices((ROWS, COLUMNS)).reshape(2, -1)
    chosen = chart().usable & ((row + abs(2 * column - COLUMNS + 1) // 2) % 2 == 0)
    return np.concatenate([GUIDES, NODES.start + np.flatnonzero(chosen)])


@cache
def _nodes_in_areas() -> np.ndarray:
    """(node, area)."""
    return ((chart().areas[NODES, None] == np.arange(len(AREAS))) * chart().usable[:, None]).astype(np.float32)


class FlowAndLandmarks:
    """Between the frames on which they are run, the landmarks are carried along by the flow."""

    landmark_weight = 1.5

    # Of the last frame that was observed:
    registration: Registration
    nodes: np.ndarray
    """[px], (2, node)."""
    precision: np.ndarray
    """[1/px²], (3, node)."""
    _guides: np.ndarray
    _match: np.ndarray
    _trust: np.ndarray
    _glance: Glance
    _glance_with_landmarks: Glance

    def __init__(self, person: Person) -> None:
        self.points = flow_points()
        self._reference = person.reference
        self._last_match = np.zeros(2)

    def surprise(self, sight: Sight) -> float:
        """How unlike the last one observed the face looks, where it is predicted to be. A change of 1 is noticeable."""
        assert sight.previous is not None
        nodes = self.nodes + sight.predicted[:, NODES] - sight.previous[:, NODES]
        return self._glance.change_anywhere(Glance(Excerpt(sight.frame, sight.box).through(nodes))) / _NOTICEABLE

    def observe(self, sight: Sight) -> Observation | None:
        excerpt = Excerpt(sight.frame, sight.box)
        if sight.previous is not None:
            self._carry_on(sight, excerpt, sight.predicted - sight.previous)
        if sight.previous is None or sight.looked or self._needs_landmarks():
            if sight.landmarks is None:
                return None
            self._heed(sight, excerpt, sight.landmarks)
        return self._observation(sight)

    def _register(self, sight: Sight, excerpt: Excerpt, nodes: np.ndarray, far: bool = False) -> None:
        smooth = excerpt.inside(sight.predicted[:, NODES])
        self.registration = self._reference.register(excerpt.grey, excerpt.inside(nodes), smooth, far)
        self._glance = Glance(sample(excerpt.grey, self.registration.nodes))
        self._match = correlation(self.registration.moments.reshape(3, -1) @ _nodes_in_areas())
        local = cv2.blur(correlation(self.registration.moments), (3, 3))
        self._trust = np.maximum((local - _DOUBTFUL_MATCH) / (1 - _DOUBTFUL_MATCH), 0) ** 2
        self.nodes, precision = excerpt.outside(self.registration)
        error = _ERROR_IF_UNLIKE * sight.scale * (1 - local.ravel())  # folds and shadows mislead the flow
        self.precision = precision / (1 + (precision[0] + precision[2]) * error**2)

    def _carry_on(self, sight: Sight, excerpt: Excerpt, motion: np.ndarray) -> None:
        """Follow on from the last frame, starting with what the model could not explain in it."""
        carried = self.nodes + motion[:, NODES]
        unexplained = (carried - sight.predicted[:, NODES]).reshape(2, ROWS, COLUMNS)
        unexplained = self._reference.smoothed(unexplained, self._trust).reshape(2, -1)
        unexplained /= 1 + (unexplained[0] ** 2 + unexplained[1] ** 2) / (_BELIEVABLE * sight.scale) ** 2
        self._register(sight, excerpt, sight.predicted[:, NODES] + unexplained)
        self._guides = self._guides + motion[:, GUIDES] + (self.nodes - carried) @ chart().guides_from_nodes

    def _needs_landmarks(self) -> bool:
        changed = self._glance_with_landmarks.change_in_openings(self._glance) > _NOTICEABLE
        return changed or bool(self._match[_MOUTH] < _SURE_MATCH)

    def _heed(self, sight: Sight, excerpt: Excerpt, landmarks: np.ndarray) -> None:
        """Take fresh landmarks, and start the flow again from them if they are far from where it was."""
        guides, gaps = guides_of(landmarks), np.full(len(GUIDES), np.inf)
        if sight.previous is not None:
            gaps = np.hypot(*(guides - self._guides)) / sight.scale
        astray = gaps[len(LIDS) :] > _LEFT_BEHIND
        if np.count_nonzero(astray) > 5:
            self._register(sight, excerpt, nodes_by_guides(sight.predicted, landmarks), far=bool(astray.mean() > 0.5))
        self._guides, self._glance_with_landmarks = guides, self._glance

    def _observation(self, sight: Sight) -> Observation:
        chosen, hidden = self.points[len(GUIDES) :] - NODES.start, self._hidden()
        precision = np.hstack([guide_precision(sight.scale) * self.landmark_weight, self.precision[:, chosen]])
        last, self._last_match = self._last_match, np.array([self._match.mean(), self._match.max()])
        return Observation(
            np.hstack([self._guides, self.nodes[:, chosen]]),
            precision * ~hidden[chart().areas[self.points]],
            hidden,
            blur=max(_SHARP / (self.registration.sharpness + 0.01), 1),
            changed=bool((self._last_match < last - _SUDDEN_FALLS).all()),
        )

    def _hidden(self) -> np.ndarray:
        """The areas that have stopped resembling the reference while others still do, and a mouth that has no lips."""
        hidden, detail = self._match < _LEAST_MATCH * np.sort(self._match)[-2], self.registration.moments[1]
        hidden[_MOUTH] |= cv2.mean(detail[_LIPS])[0] < 0.12 * cv2.mean(detail[_BROWS])[0]
        return hidden


class Flow(FlowAndLandmarks):
    """Landmarks only tell the flow where to start."""

    landmark_weight = 0.0
