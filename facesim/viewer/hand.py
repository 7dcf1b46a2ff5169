"""The pointer on the stage: it names muscles, pulls the skin, and turns the view."""

import numpy as np

from facesim import facs
from facesim.anatomy.head import Part
from facesim.rotations import head_rotation
from facesim.viewer.stage import Viewport
from facesim.viewer.tissue import Grab

LEFT, MIDDLE, RIGHT = range(3)

_SKIN_REACH, _FIBRE_REACH, _CLICK = 1 / 55, 1 / 90, 1 / 150  # of the stage's height; a click moves less than the last
_LIFT = 0.25  # a pinch lifts the skin by this share of the pull, or it would only be dragged into the bone


class Hand:
    """Positions are in the camera's pixels."""

    def __init__(self, viewport: Viewport) -> None:
        self._stage, self._camera, self._controls = viewport.stage, viewport.camera, viewport.stage.controls
        self.grab: Grab | None = None
        self.button: int | None = None
        """The one that is held."""
        self._pinched: Grab | None = None
        self._start, self._last, self._dragged = np.zeros(2), np.zeros(2), False

    def press(self, point: np.ndarray, button: int) -> None:
        self.button, self._start, self._last, self._dragged = button, point, point, False
        vertex = self._vertex_at(point) if button == LEFT else None
        self._pinched = None if vertex is None else (vertex, self._stage.tissue.vertices[vertex].copy())

    def drag(self, point: np.ndarray) -> None:
        shift, self._last = point - self._last, point
        self._dragged |= bool(np.abs(point - self._start).max() >= _CLICK * self._camera.size[1])
        if self._pinched is None:
            (self._camera.pan if self.button == MIDDLE else self._camera.orbit)(shift)
        elif self._dragged:
            vertex, origin = self._pinched
            drawn = self._stage.scene.posed(origin[None], self._controls.angles)
            pull = self._camera.unproject(self._camera.project(drawn) + [*point - self._start, 0]) - drawn
            pull += _LIFT * np.linalg.norm(pull) * self._camera.backward
            self.grab = vertex, origin + pull[0] @ head_rotation(*self._controls.angles)

    def release(self) -> str | None:
        """The muscle that was clicked, if any."""
        clicked = self.button == LEFT and not self._dragged
        self.grab = self._pinched = self.button = None
        return self.muscle_at(self._start) if clicked else None

    @property
    def tether(self) -> np.ndarray | None:
        """From the pinched skin to the pointer, (2, 2)."""
        if self.grab is None:
            return None
        return np.vstack([self._camera.project(self._stage.scene.vertices[[self.grab[0]]])[:, :2], self._last])

    def _reach(self, share: float) -> float:
        return share * self._camera.size[1] * self._camera.magnification

    def _vertex_at(self, point: np.ndarray) -> int | None:
        """The foremost vertex of the skin there, if it has tissue under it."""
        face, drawn = self._stage.tissue.face, self._stage.scene.vertices
        distance = np.linalg.norm(self._camera.project(drawn)[:, :2] - point, axis=1)
        near = np.flatnonzero((distance < self._reach(_SKIN_REACH)) & (face.head.parts == Part.SKIN))
        if not (len(near) and self._stage.tissue.anatomy_ready):
            return None
        ahead = drawn[near] @ self._camera.backward
        front = near[(ahead > ahead.max() - 0.008) & face.face_region[near]]
        return int(front[distance[front].argmin()]) if len(front) else None

    def _ribbons(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each fibre's actuator, its edges as they are seen (fibre, point, 2, 3), and where it faces the camera."""
        assert (layers := self._stage.layers)
        fibres, angles = layers.fibres, self._controls.angles
        corners = self._stage.scene.posed(fibres.ribbons(layers.fibre_paths(), self._controls.activations), angles)
        facing = fibres.normals @ (self._camera.backward @ head_rotation(*angles)) > 0.1
        return fibres.actuators, self._camera.project(corners).reshape(*facing.shape, 2, 3), facing

    def muscle_at(self, point: np.ndarray) -> str | None:
        """The foremost muscle that is drawn at a point, or else the nearest."""
        if not self._stage.layers:
            return None
        actuators, edges, facing = self._ribbons()
        middles = edges.mean(axis=2)
        starts, spans = middles[:, :-1], np.diff(middles, axis=1)
        along = ((point - starts[..., :2]) * spans[..., :2]).sum(axis=2) / ((spans[..., :2] ** 2).sum(axis=2) + 1e-9)
        nearest = starts + along.clip(0, 1)[..., None] * spans
        half_widths = np.linalg.norm(edges[..., 0, :2] - middles[..., :2], axis=2)
        gaps = np.linalg.norm(nearest[..., :2] - point, axis=2) - np.maximum(half_widths[:, :-1], half_widths[:, 1:])
        gaps = np.where(facing[:, 1:], gaps / self._reach(_FIBRE_REACH), np.inf)
        if gaps.min() > 1:
            return None
        depths = np.where(gaps <= max(gaps.min(), 0.1), nearest[..., 2], np.inf)  # a crack between fibres is no hole
        return facs.ACTUATORS[actuators[depths.min(axis=1).argmin()]]

    def fibre_lines(self, chosen: np.ndarray) -> list[np.ndarray]:
        """The fibres of some actuators (actuator,), as far as they face the camera, each (point, 2)."""
        if not (self._stage.layers and chosen.any()):
            return []
        actuators, edges, facing = self._ribbons()
        lines = zip(edges[chosen[actuators] > 0, ..., :2].mean(axis=2), facing[chosen[actuators] > 0], strict=True)
        return [path[seen] for path, seen in lines if seen.sum() > 1]
