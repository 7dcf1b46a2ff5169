"""The default measurement: the skin's flow against the resting face, guided by landmarks where the picture changes."""

import cv2
import numpy as np

from facesim.tracking._t import T
from facesim.tracking.chart import AREAS, COLUMNS, CUT, GUIDES, LIDS, NODES, ROWS, chart
from facesim.tracking.measurement import Observation, Sight, guide_precision, guides_of
from facesim.tracking.person import Person
from facesim.vision.flow import Registration, correlation, sample
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box

BOX_PIXELS = 200  # across a face's box, at the reference's resolution
_LEAST_MATCH = np.array([0.15 if "cheek" in area else 0.42 if area == "mouth" else 0.55 for area in AREAS])
"""Cheeks have little detail of their own, and expressions change that of the cheeks and the mouth most."""
_MIDDLE = np.s_[8:56, 8:40]
_WATCHED = np.s_[14:21, 7:18], np.s_[14:21, 30:41], np.s_[2 * CUT - 2 : 2 * CUT + 2, 16:32]
"""The eyes and the mouth in a glance. Flow cannot follow what happens inside them."""


class Excerpt:
    """The luma around a face, ready to be sampled through nodes that are given in the picture's pixels."""

    def __init__(self, frame: Frame, box: Box) -> None:
        luma, to_luma = frame.grey_excerpt(box.to_picture(BOX_PIXELS), BOX_PIXELS)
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
        self._last_glance = self._glance_with_landmarks = np.empty(0)
        self._trust = np.ones((ROWS, COLUMNS), np.float32)
        self._last_match = 0.0
        self.guides = self.nodes = self.precision = np.empty(0)
        self.registration: Registration

    def as_predicted(self, sight: Sight) -> bool:
        """Whether the face looks so like the last one observed that this frame has nothing to add."""
        assert sight.previous is not None
        nodes = self.nodes + sight.predicted[:, NODES] - sight.previous[:, NODES]
        return _difference(self._last_glance, _glance(Excerpt(sight.frame, sight.box).through(nodes))) < T.skip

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
        self._last_glance = _glance(self.registration.image)

    def _carry_on(self, sight: Sight, excerpt: Excerpt, motion: np.ndarray) -> bool:
        """Follow on from the last frame, keeping what the model could not explain. False if the face has gone."""
        carried = self.nodes + motion[:, NODES]
        self.guides = self.guides + motion[:, GUIDES]
        guided = (
            sight.predicted[:, NODES]
            + T.anchor * (self.guides - sight.predicted[:, GUIDES]) @ chart().nodes_from_guides
        )
        start = guided + self._reference.smoothed((carried - guided).reshape(2, ROWS, COLUMNS), self._trust).reshape(
            2, -1
        )
        self._register(sight, excerpt, start)
        self.guides += (self.nodes - carried) @ chart().guides_from_nodes
        if not sight.looked and _difference(self._glance_with_landmarks, self._last_glance) < T.change:
            return True
        if sight.landmarks is None:
            return False
        jump, self.guides = guides_of(sight.landmarks) - self.guides, guides_of(sight.landmarks)
        size = np.hypot(*jump) / sight.scale
        if (size[len(LIDS) :] > T.jump).sum() > 5:  # the flow has been left behind
            beyond_noise = jump * np.clip(size / 0.001 - 1, 0, 1)
            far = bool(np.median(size) > T.jump)
            self._register(sight, excerpt, self.nodes + beyond_noise @ chart().nodes_from_guides, far)
        return True

    def _observation(self, sight: Sight) -> Observation:
        moments = self.registration.moments.reshape(3, -1)
        likeness = cv2.blur(correlation(self.registration.moments), (3, 3))
        self._trust = np.clip((likeness - T.t0) / (1 - T.t0), 0, 1) ** 2
        self.precision = self.precision * (
            1 / (1 + (self.precision[0] + self.precision[2]) * (T.ex * sight.scale * (1 - likeness.ravel())) ** 2)
        )
        match = correlation(moments @ self._in_area)
        hidden = self._hidden(match)
        visible = 1 - hidden.astype(np.float32)
        precision = np.hstack(
            [guide_precision(sight.scale) * self.landmark_weight * T.lw, self.precision[:, self._chosen]]
        )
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
        return match < _LEAST_MATCH * np.sort(match)[-2]


class Flow(FlowAndLandmarks):
    """Landmarks only tell the flow where to start."""

    landmark_weight = 0.0


def _glance(image: np.ndarray) -> np.ndarray:
    """A registered image at half its size, on a scale that exposure does not change."""
    small = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return small / (cv2.mean(small[_MIDDLE])[0] + 5)


def _difference(before: np.ndarray, now: np.ndarray) -> float:
    """The largest root mean square change between two glances, among the WATCHED parts."""
    change = before - now
    return max(cv2.norm(change[part]) / change[part].size ** 0.5 for part in _WATCHED)
