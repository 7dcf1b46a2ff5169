"""The default measurement: the skin's flow against the resting face, guided by landmarks where the picture changes."""

from functools import cache

import cv2
import numpy as np

from facesim.tracking._t import T
from facesim.tracking.chart import AREAS, COLUMNS, GUIDES, LIDS, NODES, ROWS, chart
from facesim.tracking.glance import Glance
from facesim.tracking.measurement import Observation, Sight, guide_precision, guides_of
from facesim.tracking.person import Person
from facesim.vision.flow import Registration, correlation, sample
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box

BOX_PIXELS = 200  # across a face's box, at the reference's resolution
_USED = 152  # of those pixels; the rest is margin
_LEAST_MATCH = np.array([0.15 if "cheek" in area else 0.42 if area == "mouth" else 0.55 for area in AREAS])
"""Cheeks have little detail of their own, and expressions change that of the cheeks and the mouth most."""
_SHARP = 0.85  # the sharpness of a face in focus
_MOUTH = list(AREAS).index("mouth")


class Excerpt:
    """The luma around a face, ready to be sampled through nodes that are given in the picture's pixels."""

    def __init__(self, frame: Frame, box: Box) -> None:
        luma, to_luma = frame.grey_excerpt(
            Box(box.centre, box.side * _USED / BOX_PIXELS, box.angle).to_picture(_USED), _USED
        )
        self.grey = luma.astype(np.float32)
        self._linear, self._offset = to_luma[:2, :2].astype(np.float32), to_luma[:2, 2:].astype(np.float32)

    def inside(self, nodes: np.ndarray) -> np.ndarray:
        """Nodes (2, node) as a grid in the excerpt's own pixels, (2, row, column)."""
        return (self._linear @ nodes + self._offset).reshape(2, ROWS, COLUMNS)

    def through(self, nodes: np.ndarray) -> np.ndarray:
        return sample(self.grey, self.inside(nodes))

    def outside(self, registration: Registration) -> tuple[np.ndarray, np.ndarray]:
        """The registered nodes (2, node) and their precision (3, node), in the picture's pixels."""
        (a, b), (c, d) = self._linear.tolist()
        back = np.array([[d, -b], [-c, a]], np.float32) / (a * d - b * c)
        carry = np.array(
            [[a * a, 2 * a * c, c * c], [a * b, a * d + b * c, c * d], [b * b, 2 * b * d, d * d]], np.float32
        )
        return back @ (registration.nodes.reshape(2, -1) - self._offset), carry @ registration.precision.reshape(3, -1)


def nodes_by_guides(predicted: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The predicted nodes [px] (2, node), moved as the landmarks say that the skin around them has."""
    return predicted[:, NODES] + (guides_of(landmarks) - predicted[:, GUIDES]) @ chart().nodes_from_guides


@cache
def flow_points() -> np.ndarray:
    """The guides, and every second node, since neighbours pool the same pixels. Both sides get the same ones."""
    row, column = np.indices((ROWS, COLUMNS)).reshape(2, -1)
    chosen = chart().usable & ((row + abs(2 * column - COLUMNS + 1) // 2) % 2 == 0)
    return np.concatenate([GUIDES, NODES.start + np.flatnonzero(chosen)])


class FlowAndLandmarks:
    """Between the frames on which they are run, the landmarks are carried along by the flow."""

    landmark_weight = 1.0

    def __init__(self, person: Person) -> None:
        self._reference = person.reference
        usable = chart().usable
        self.points = flow_points()
        self._chosen = self.points[len(GUIDES) :] - NODES.start
        self._in_area = ((chart().areas[NODES, None] == np.arange(len(AREAS))) * usable[:, None]).astype(np.float32)
        self._last_glance: Glance
        self._glance_with_landmarks: Glance
        self._trust = np.ones((ROWS, COLUMNS), np.float32)
        self._last_match = 0.0
        self.guides = self.nodes = self.precision = np.empty(0)
        self.registration: Registration

    def as_predicted(self, sight: Sight) -> bool:
        """Whether the face looks so like the last one observed that this frame has nothing to add."""
        assert sight.previous is not None
        nodes = self.nodes + sight.predicted[:, NODES] - sight.previous[:, NODES]
        return self._last_glance.change_anywhere(Glance(Excerpt(sight.frame, sight.box).through(nodes))) < T.skip

    def observe(self, sight: Sight) -> Observation | None:
        excerpt = Excerpt(sight.frame, sight.box)
        if sight.previous is None:
            if sight.landmarks is None:
                return None
            self.guides = guides_of(sight.landmarks)
            self._register(sight, excerpt, nodes_by_guides(sight.predicted, sight.landmarks), far=True)
        elif not self._carry_on(sight, excerpt, sight.predicted - sight.previous):
            return None
        if sight.looked:
            self._glance_with_landmarks = self._last_glance
        return self._observation(sight)

    def _register(self, sight: Sight, excerpt: Excerpt, nodes: np.ndarray, far: bool = False) -> None:
        smooth = excerpt.inside(sight.predicted[:, NODES])
        self.registration = self._reference.register(excerpt.grey, excerpt.inside(nodes), smooth, far)
        self.nodes, self.precision = excerpt.outside(self.registration)
        self.match = correlation(self.registration.moments.reshape(3, -1) @ self._in_area)
        self._last_glance = Glance(sample(excerpt.grey, self.registration.nodes))

    def _carry_on(self, sight: Sight, excerpt: Excerpt, motion: np.ndarray) -> bool:
        """Follow on from the last frame, keeping what the model could not explain. False if the face has gone."""
        carried = self.nodes + motion[:, NODES]
        unexplained = (carried - sight.predicted[:, NODES]).reshape(2, ROWS, COLUMNS)
        unexplained = self._reference.smoothed(unexplained, self._trust).reshape(2, -1)
        doubted = (
            1 + (unexplained[0] ** 2 + unexplained[1] ** 2) / (T.far * sight.scale) ** 2
        )  # lest a false match last
        start = sight.predicted[:, NODES] + unexplained / doubted
        self._register(sight, excerpt, start)
        self.guides = self.guides + motion[:, GUIDES] + (self.nodes - carried) @ chart().guides_from_nodes
        sure = (
            self.match[_MOUTH] > T.sure and self._glance_with_landmarks.change_in_openings(self._last_glance) < T.change
        )
        if sure and not sight.looked:
            return True
        if sight.landmarks is None:
            return False
        jump, self.guides = guides_of(sight.landmarks) - self.guides, guides_of(sight.landmarks)
        size = np.hypot(*jump) / sight.scale
        if (size[len(LIDS) :] > T.jump).sum() > 5:  # the flow has been left behind
            self._register(
                sight, excerpt, nodes_by_guides(sight.predicted, sight.landmarks), bool(np.median(size) > T.jump)
            )
        return True

    def _observation(self, sight: Sight) -> Observation:
        likeness = cv2.blur(correlation(self.registration.moments), (3, 3))
        self._trust = np.clip((likeness - T.t0) / (1 - T.t0), 0, 1) ** 2
        self.precision = self.precision * (
            1 / (1 + (self.precision[0] + self.precision[2]) * (T.ex * sight.scale * (1 - likeness.ravel())) ** 2)
        )
        match = self.match
        hidden = self._hidden(match)
        visible = 1 - hidden.astype(np.float32)
        precision = np.hstack(
            [guide_precision(sight.scale) * self.landmark_weight * T.lw, self.precision[:, self._chosen]]
        )
        overall, last = float(match.mean()), self._last_match
        self._last_match = overall
        return Observation(
            np.hstack([self.guides, self.nodes[:, self._chosen]]),
            precision * visible[chart().areas[self.points]],
            hidden,
            blur=max(_SHARP / (self.registration.sharpness + 0.01), 1),
            changed=overall < 0.6 * last and last > 0.5,
        )

    def _hidden(self, match: np.ndarray) -> np.ndarray:
        """An area is covered if it has stopped resembling the reference while others still do."""
        return match < _LEAST_MATCH * np.sort(match)[-2]


class Flow(FlowAndLandmarks):
    """Landmarks only tell the flow where to start."""

    landmark_weight = 0.0
