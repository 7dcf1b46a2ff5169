"""The pointer on the stage: it names muscles, pulls the skin, and turns the view."""

from collections.abc import Callable

import numpy as np

from facesim import facs
from facesim.anatomy.head import Part
from facesim.rotations import head_rotation
from facesim.viewer.canvas import Box
from facesim.viewer.controls import Controls
from facesim.viewer.layers import Layers
from facesim.viewer.stage import Stage
from facesim.viewer.tissue import Grab, LiveTissue

LEFT, MIDDLE, RIGHT = range(3)

_SKIN_REACH, _FIBRE_REACH = 1 / 55, 1 / 90  # of the stage's height
_CLICK = 3  # a press that moves fewer points than this is a click
_LIFT = 0.25  # a pinch lifts the skin by this share of the pull, or it would only be dragged into the bone


class Hand:
    """Positions are in points of the whole canvas, on which the stage takes `box`."""

    def __init__(self, stage: Stage, tissue: LiveTissue, controls: Controls, reveal: Callable[[str], None]) -> None:
        """`reveal` is given a muscle that is clicked."""
        self._stage, self._camera, self._tissue = stage, stage.camera, tissue
        self._controls, self._reveal = controls, reveal
        self.box, self.scale = Box(0, 0, 1, 1), 1.0
        self.grab: Grab | None = None
        self._pinched: Grab | None = None
        self._button, self._start, self._last, self._dragged = LEFT, np.zeros(2), np.zeros(2), False

    def press(self, point: np.ndarray, button: int) -> None:
        self._button, self._start, self._last, self._dragged = button, point, point, False
        vertex = self._vertex_at(point) if button == LEFT else None
        self._pinched = None if vertex is None else (vertex, self._tissue.vertices[vertex].copy())

    def drag(self, point: np.ndarray) -> None:
        shift, self._last = (point - self._last) * self.scale, point
        self._dragged |= bool(np.abs(point - self._start).max() >= _CLICK)
        if self._pinched is None:
            (self._camera.pan if self._button == MIDDLE else self._camera.orbit)(shift)
        elif self._dragged:
            vertex, origin = self._pinched
            drawn = self._stage.scene.posed(origin[None], self._controls.angles)
            pull = (
                self._camera.unproject(self._camera.project(drawn) + [*(point - self._start) * self.scale, 0]) - drawn
            )
            pull += _LIFT * np.linalg.norm(pull) * self._camera.backward
            self.grab = vertex, origin + pull[0] @ head_rotation(*self._controls.angles)

    def release(self) -> None:
        if self._button == LEFT and not self._dragged and (muscle := self.muscle_at(self._start)):
            self._reveal(muscle)
        self.grab = self._pinched = None

    def wheel(self, point: np.ndarray, notches: float) -> None:
        self._camera.zoom(1.15**notches, (point - self.box[:2]) * self.scale)

    @property
    def tether(self) -> np.ndarray | None:
        """From the pinched skin to the pointer, (2, 2)."""
        if self.grab is None:
            return None
        return np.vstack([self.seen_at(self._stage.scene.vertices[[self.grab[0]]]), self._last])

    def seen_at(self, drawn: np.ndarray) -> np.ndarray:
        """Where on the canvas points (point, 3) of the scene are, (point, 2)."""
        return self._camera.project(drawn)[:, :2] / self.scale + self.box[:2]

    def _reach(self, share: float) -> float:
        return share * self.box.height * self._camera.magnification

    def _vertex_at(self, point: np.ndarray) -> int | None:
        """The foremost vertex of the skin there, if it has tissue under it."""
        face, drawn = self._tissue.face, self._stage.scene.vertices
        distance = np.linalg.norm(self.seen_at(drawn) - point, axis=1)
        near = np.flatnonzero((distance < self._reach(_SKIN_REACH)) & (face.head.parts == Part.SKIN))
        if not (len(near) and self._tissue.anatomy_ready):
            return None
        ahead = drawn[near] @ self._camera.backward
        front = near[(ahead > ahead.max() - 0.008) & face.face_region[near]]
        return int(front[distance[front].argmin()]) if len(front) else None

    def _fibres(self, layers: Layers) -> tuple[np.ndarray, np.ndarray]:
        """Where the fibres are seen (fibre, point, 2), and which of those points face the camera (fibre, point)."""
        paths, angles = layers.fibre_paths(), self._controls.angles
        points = self.seen_at(self._stage.scene.posed(paths.reshape(-1, 3), angles)).reshape(*paths.shape[:2], 2)
        return points, layers.fibres.normals @ (self._camera.backward @ head_rotation(*angles)) > 0.1

    def muscle_at(self, point: np.ndarray) -> str | None:
        """Of the muscles under a point, the one that is drawn on top."""
        if not (layers := self._stage.layers):
            return None
        points, facing = self._fibres(layers)
        distance = np.where(facing, np.linalg.norm(points - point, axis=2), np.inf).min(axis=1)
        distance /= self._reach(_FIBRE_REACH)
        if distance.min() > 1.3:
            return None
        height = layers.fibres.heights(self._controls.activations)
        return facs.ACTUATORS[layers.fibres.actuators[(np.maximum(distance, 0.6) - 0.1 * height).argmin()]]

    def fibre_lines(self, chosen: np.ndarray) -> list[np.ndarray]:
        """The fibres of some actuators (actuator,), as far as they are in view, each (point, 2)."""
        if not (layers := self._stage.layers):
            return []
        points, facing = (values[chosen[layers.fibres.actuators] > 0] for values in self._fibres(layers))
        shown = facing & ((points > self.box[:2]) & (points < (self.box.right, self.box.bottom))).all(axis=2)
        return [path[seen] for path, seen in zip(points, shown, strict=True) if seen.sum() > 1]
