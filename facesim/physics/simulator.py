"""Stepwise control of one face."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from facesim import facs
from facesim.anatomy.face import Face, load_face
from facesim.anatomy.lattice import SHEETS
from facesim.errors import FacesimError
from facesim.expressions import controls_named, follow
from facesim.physics.solver import Loads, Solver

Levels = Mapping[str, float] | str | np.ndarray
"""Muscles and action units by name, text such as `smile` or `AU6+AU12`, or a vector (actuator or control,)."""
Gaze = tuple[float, float]
"""Yaw and pitch of the eyes in the head [degrees]."""

_GRAB_STIFFNESS = 400.0  # [N/m]
_GRAB_RADIUS = 0.005  # [m]
_GRAB_REACH = 0.03  # [m]


@dataclass(frozen=True, eq=False)
class Pose:
    """A face at one moment, in the head frame."""

    vertices: np.ndarray
    """[m], (vertex, 3)."""
    nodes: np.ndarray
    """[m], (sheet, column, 3)."""
    controls: np.ndarray
    """(control,)."""

    @classmethod
    def of(cls, face: Face, displacement: np.ndarray, levels: np.ndarray, gaze: Gaze = (0.0, 0.0)) -> "Pose":
        vertices = face.binding.vertices(displacement, face.effort(levels), gaze)
        nodes = face.lattice.nodes + displacement.reshape(-1, SHEETS, 3).swapaxes(0, 1)
        return cls(vertices, nodes, facs.as_controls(levels))

    @property
    def activations(self) -> np.ndarray:
        """(actuator,)."""
        return self.controls[: len(facs.ACTUATORS)]


class Simulator:
    def __init__(self, face: Face | None = None, device: str = "cpu") -> None:
        self.face = face or load_face()
        self.solver = Solver(self.face, device=device)
        self.reset()

    def reset(self) -> Pose:
        """Go back to rest at once. A weak face droops there."""
        self._u, self._velocity = self.solver.at_rest(), self.solver.at_rest()
        self._grab: np.ndarray | float = 0.0
        if (self.face.strength < 1).any():
            return self.settle({})
        self.pose = Pose.of(self.face, self._u[0], np.zeros(len(facs.ACTUATORS)))
        return self.pose

    def step(self, levels: Levels, dt: float = 1 / 60, gaze: Gaze = (0.0, 0.0)) -> Pose:
        """Excite the muscles for `dt` seconds. Their activations follow with a short delay."""
        _check_step(dt)
        return self.advance(follow(self.pose.controls, _vector(levels), dt), dt, gaze)

    def advance(self, activations: Levels, dt: float, gaze: Gaze = (0.0, 0.0)) -> Pose:
        """Step the tissue under activations that are taken as they are, as a track's are."""
        _check_step(dt)
        activations = _vector(activations)
        loads = self._loads(activations)
        self._u, self._velocity = self.solver.step(self._u, self._velocity, loads, dt)
        return self._show(activations, loads, gaze)

    def settle(self, levels: Levels, gaze: Gaze = (0.0, 0.0)) -> Pose:
        """Where the face comes to rest under these activations, whatever it did before."""
        activations = _vector(levels)
        loads = self._loads(activations)
        self._u, self._velocity = self.solver.settle(loads), self.solver.at_rest()
        return self._show(activations, loads, gaze)

    def grab(self, vertex: int, target: np.ndarray) -> None:
        """Pinch the skin at a vertex of the head, and pull it toward a point [m] until `release`."""
        start = self.face.head.vertices[vertex]
        pull = np.asarray(target, float) - start
        if not np.isfinite(pull).all():
            raise FacesimError(f"cannot pull the skin to {target}: give three finite numbers")
        pull *= _GRAB_REACH / max(float(np.linalg.norm(pull)), _GRAB_REACH)
        distance = np.linalg.norm(self.face.lattice.flat_nodes - start, axis=1)
        weights = np.exp(-0.5 * (distance / _GRAB_RADIUS) ** 2) * self.face.tissue.grip.repeat(SHEETS)
        hold = _GRAB_STIFFNESS * weights / max(weights.sum(), 1e-4)
        self._grab = (hold[:, None] * np.append(pull, 1)).astype(np.float32)

    def release(self) -> None:
        self._grab = 0.0

    def _loads(self, activations: np.ndarray) -> Loads:
        loads = self.solver.loads(activations[None])
        return loads._replace(nodal=loads.nodal + self._grab)

    def _show(self, activations: np.ndarray, loads: Loads, gaze: Gaze) -> Pose:
        if not np.isfinite(gaze).all():
            raise FacesimError(f"the gaze is {gaze}: give its yaw and pitch in degrees")
        self.pose = Pose.of(self.face, self.solver.without_overlap(self._u, loads)[0], activations, gaze)
        return self.pose


def _check_step(dt: float) -> None:
    if not 1e-7 <= dt < np.inf:
        raise FacesimError(f"dt is {dt}: give a time step in seconds, of 1e-7 or more")


def _vector(levels: Levels) -> np.ndarray:
    if isinstance(levels, str):
        return controls_named(levels)
    if isinstance(levels, Mapping):
        return facs.controls_of(levels)
    vector = np.asarray(levels, float)
    if vector.shape not in ((len(facs.ACTUATORS),), (len(facs.CONTROLS),)):
        raise FacesimError(
            f"activations have shape {vector.shape}: give one for each of the {len(facs.ACTUATORS)} actuators"
        )
    facs.check_activations(vector)
    return facs.as_controls(vector)
