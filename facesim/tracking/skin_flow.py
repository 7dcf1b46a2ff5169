"""The default measurement: the skin's flow against the resting face, guided by landmarks where the picture changes."""

import cv2
import numpy as np

from facesim.tracking._t import T
from facesim.tracking.chart import AREAS, COLUMNS, CUT, GUIDES, NODES, ROWS, chart
from facesim.tracking.measurement import Observation, Sight, guide_precision, guides_of
from facesim.tracking.person import Person
from facesim.vision.flow import CELL, Registration, correlation, sample
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box

_BOX_PIXELS = 200  # across a face's box, at the reference's resolution
_OPENINGS = np.s_[28:44, 12:38], np.s_[28:44, 58:84], np.s_[CUT * CELL - 4 : CUT * CELL + 4, 30:66]
"""The eyes and the mouth in the reference. Flow cannot follow what happens inside them."""


class Excerpt:
    """The luma around a face, ready to be sampled through nodes that are given in the picture's pixels."""

    def __init__(self, frame: Frame, box: Box) -> None:
        luma, to_luma = frame.grey_excerpt(box.to_picture(_BOX_PIXELS), _BOX_PIXELS)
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


class FlowAndLandmarks:
    """Between the frames on which they are run, the landmarks are carried along by the flow."""

    landmark_weight = 1.0

    def __init__(self, person: Person) -> None:
        self._reference = person.reference
        usable = chart().usable
        # Neighbouring nodes pool the same pixels, so every second one says nearly all. It alternates from the middle.
        row, column = np.indices((ROWS, COLUMNS)).reshape(2, -1)
        self._chosen = np.flatnonzero(usable & ((row + abs(2 * column - COLUMNS + 1) // 2) % 2 == 0))
        self.points = np.concatenate([GUIDES, NODES.start + self._chosen])
        self._in_area = ((chart().areas[NODES, None] == np.arange(len(AREAS))) * usable[:, None]).astype(np.float32)
        self._openings: list[np.ndarray] = []
        self._usual_match = np.zeros(len(AREAS))
        self._trust = np.ones(ROWS * COLUMNS, np.float32)
        self._last_match = 0.0
        self.guides = self.nodes = self.precision = np.empty(0)
        self.registration: Registration

    def observe(self, sight: Sight) -> Observation | None:
        excerpt = Excerpt(sight.frame, sight.box)
        start = self._carry_on(sight, excerpt) if sight.previous is not None else self._begin(sight)
        if start is None:
            return None
        nodes, far = start
        smooth = excerpt.inside(sight.predicted[:, NODES])
        self.registration = self._reference.register(excerpt.grey, excerpt.inside(nodes), smooth, far)
        carried = self.nodes
        self.nodes, self.precision = excerpt.outside(self.registration)
        if sight.looked:
            self._openings = _openings(self.registration.image)
        else:
            self.guides = self.guides + (self.nodes - carried) @ chart().guides_from_nodes
        return self._observation(sight)

    def _begin(self, sight: Sight) -> tuple[np.ndarray, bool] | None:
        if sight.landmarks is None:
            return None
        self.guides = guides_of(sight.landmarks)
        return nodes_by_guides(sight.predicted, sight.landmarks), True

    def _carry_on(self, sight: Sight, excerpt: Excerpt) -> tuple[np.ndarray, bool] | None:
        """Where to start the flow from, and whether that is far off. What the model could not explain is kept."""
        assert sight.previous is not None
        motion = sight.predicted - sight.previous
        self.guides, self.nodes = self.guides + motion[:, GUIDES], self.nodes + motion[:, NODES]
        nodes = sight.predicted[:, NODES] + (self.nodes - sight.predicted[:, NODES]) * self._trust
        if not sight.looked and _difference(self._openings, _openings(excerpt.through(nodes))) < T.change:
            return nodes, False
        if sight.landmarks is None:
            return None
        jump = guides_of(sight.landmarks) - self.guides
        self.guides = self.guides + jump
        size = np.hypot(*jump) / sight.scale
        beyond_noise = jump * np.clip(size / 0.001 - 1, 0, 1)
        return nodes + beyond_noise @ chart().nodes_from_guides, bool(np.median(size) > 0.004)

    def _observation(self, sight: Sight) -> Observation:
        moments = self.registration.moments.reshape(3, -1)
        self._trust = np.clip(correlation(moments), 0.3, 0.9)
        match = correlation(moments @ self._in_area)
        hidden = self._hidden(match)
        visible = 1 - hidden.astype(np.float32)
        precision = np.hstack([guide_precision(sight.scale) * self.landmark_weight, self.precision[:, self._chosen]])
        overall, last = float(match.mean()), self._last_match
        self._last_match = overall
        self.match = match
        return Observation(
            np.hstack([self.guides, self.nodes[:, self._chosen]]),
            precision * visible[chart().areas[self.points]],
            hidden,
            changed=overall < 0.6 * last and last > 0.5,
        )

    def _hidden(self, match: np.ndarray) -> np.ndarray:
        """An area is covered if it has stopped resembling the reference while others still do."""
        return match < T.hide * np.sort(match)[-2]


class Flow(FlowAndLandmarks):
    """Landmarks only tell the flow where to start."""

    landmark_weight = 0.0


def _openings(image: np.ndarray) -> list[np.ndarray]:
    return [image[opening] for opening in _OPENINGS]


def _difference(before: list[np.ndarray], now: list[np.ndarray]) -> float:
    """The largest relative change among pairs of patches."""
    return max(cv2.norm(a, b, cv2.NORM_L2 | cv2.NORM_RELATIVE) for a, b in zip(before, now, strict=True))
