"""The tissue solver: a batch of simulations of one face, stepped implicitly."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from facesim import facs
from facesim.anatomy.face import Face
from facesim.anatomy.lattice import SHEETS
from facesim.anatomy.muscles import Bundle, total_force
from facesim.anatomy.tables import MM
from facesim.anatomy.tone import unborne_weight
from facesim.physics import kernels, stiffness
from facesim.physics.runtime import Buffer, start

STEP_TOLERANCE = 0.1 * MM
SETTLE_TOLERANCE = 0.005 * MM
_MOST_ITERATIONS = 400
_USUAL_STEP = 1 / 30
_GPU_BATCH = 1024
_WORTH_THREADS = 40  # fewer simulations than this do not repay compiling the kernels a second time


class Loads(NamedTuple):
    """What acts on the tissue from outside it."""

    nodal: np.ndarray
    """A force [N], then a stiffness toward rest [N/m], (batch, node, 4)."""
    frames: np.ndarray
    """The skeleton's rotation, then its translation [m], (batch, column, 3, 4)."""


class Solver:
    """Owns the device's buffers. States are displacements from rest [m] and velocities [m/s], (batch, node, 3)."""

    def __init__(self, face: Face, batch: int = 1, device: str = "cpu", resident: bool | None = None) -> None:
        start(device)
        self.batch = batch
        self._serial = batch == 1 and device == "cpu"
        self.buffer = partial(Buffer, resident=device != "cpu" if resident is None else resident)
        self._rest = face.lattice.flat_nodes.astype(np.float32).reshape(-1, SHEETS, 3)
        self._factors: dict[int, list] = {}
        self.set_tissue(face)
        # A row for each control, and then for what each adds as the jaw opens.
        self.muscle_forces = np.zeros((2, len(facs.CONTROLS), len(self._mass), 3), np.float32)
        self._tension = np.zeros(self.muscle_forces.shape[:3], np.float32)
        self.set_muscles(face.bundles)

        nodes, columns = len(self._mass), len(self._rest)
        self.u, self.gradient = (self.buffer(self.at_rest(), 1) for _ in range(2))
        self._loads = self.buffer(np.zeros((batch, nodes, 4), np.float32), 1)
        self._frames = self.buffer(np.zeros((batch, columns, 3, 4), np.float32), 2)
        self._status = self.buffer(np.zeros((batch, 3), int), 1)
        self._memory = (
            self.buffer(np.zeros((batch, kernels.MEMORY_ROWS, nodes, 3), np.float32), 1).data,
            self.buffer(np.zeros((batch, 2 * kernels.HISTORY), np.float32), 0).data,
            self.buffer(np.zeros((batch, columns, 12), np.float32), 1).data,
        )

    def set_muscles(self, muscles: Mapping[str, list[Bundle]]) -> None:
        """Replace some of the muscles."""
        for name, listed in muscles.items():
            forces = self.muscle_forces[:, facs.INDEX[name]]
            forces[0] = total_force(listed)
            forces[1] = total_force(listed, 1) - forces[0] if any("seal" in one.numbers for one in listed) else 0
            self._tension[:, facs.INDEX[name]] = np.linalg.norm(forces, axis=2) / self.face.tissue.stroke
        self._acting = self._tension.any(axis=2)

    def set_tissue(self, face: Face) -> None:
        """Take the tissue of a face on the same lattice. The factors stay, since they only guide the iteration."""
        self.face, lattice, tissue = face, face.lattice, face.tissue
        self._mass, self._tether = (values.astype(np.float32).ravel() for values in (tissue.mass, tissue.tether))
        self._weight = unborne_weight(face).reshape(-1, SHEETS, 3) if (face.strength < 1).any() else np.float32(0)
        nodes, field = lattice.flat_nodes, lattice.bone_field
        spans = nodes[tissue.springs[:, 1]] - nodes[tissue.springs[:, 0]]
        lengths, prestrain = np.linalg.norm(spans, axis=1), tissue.prestrain
        slack, knee = lengths * (1 - prestrain), lengths * (1 + tissue.knee)
        springs = [spans, tissue.stiffness, slack, knee, tissue.stiffness * (tissue.stiffening - 1), prestrain]
        prisms = np.column_stack([lattice.volumes().T, tissue.bulk])
        ground = np.column_stack([field.at(lattice.nodes[-1]), tissue.adhesion, tissue.contact])
        facing = (lattice.facing[:, None] * SHEETS + np.arange(SHEETS)[:, None]).reshape(-1, 2)
        contacts = np.column_stack([lattice.facing_gap, tissue.contact[lattice.facing].mean(axis=1)])

        elements = (nodes, tissue.springs, np.column_stack(springs), lattice.triangles, prisms)
        self._nodes, *self._elements = (self.buffer(array, 1).data for array in elements)
        self._obstacles = (
            self.buffer(ground, 1).data,
            self.buffer(field.distance, 0).data,
            kernels.vec4(*field.origin, field.pitch),
            self.buffer(facing, 1).data,
            self.buffer(contacts.repeat(SHEETS, axis=0), 1).data,
        )

    def at_rest(self) -> np.ndarray:
        return np.zeros((self.batch, len(self._mass), 3), np.float32)

    def _inertia(self, dt: float) -> np.ndarray:
        """The stiffness by which mass and damping hold a node back over one step [N/m], (node,)."""
        return self._mass * np.float32(1 / dt**2 + self.face.tissue.damping / dt)

    def _factors_for(self, dt: float) -> list:
        """The factors only guide the iteration, so one set serves all usual steps, and settling too."""
        level = max(int(np.log(_USUAL_STEP / min(dt, _USUAL_STEP)) / np.log(4.5)), 0)
        if level not in self._factors:
            inertia = self._inertia(_USUAL_STEP / 4.5**level / (2 if level else 1))
            factors = stiffness.block_factors(self.face.lattice, self.face.tissue, inertia)
            self._factors[level] = [self.buffer(array, array.ndim - 1).data for array in factors]
        return self._factors[level]

    def loads(self, activations: np.ndarray) -> Loads:
        """Of the muscles, the ligaments, the skeleton and gravity, for activations (batch, actuator or control).

        A muscle is a spring toward a point one stroke away, so that its force falls as it shortens.
        """
        effort = self.face.effort(activations).astype(np.float32)
        transforms = zip(*map(self.face.lattice.skeleton.transforms, effort), strict=True)
        rotation, translation = (np.array(part, np.float32) for part in transforms)
        shares = np.stack([effort, effort.clip(0) * effort[:, [facs.INDEX["jaw_open"]]]], axis=1)
        used = np.logical_and(shares.any(axis=0), self._acting)
        hold = (self._tether + shares[:, used].clip(0) @ self._tension[used]).reshape(self.batch, -1, SHEETS, 1)
        forces = np.tensordot(shares[:, used], self.muscle_forces[used], 1).reshape(self.batch, -1, SHEETS, 3)
        # The anchors and the muscles' forces both turn with the skeleton.
        pull = (forces + hold * self._rest) @ rotation.swapaxes(2, 3).copy() + hold * (
            translation[:, :, None] - self._rest
        )
        nodal = np.concatenate([pull + self._weight, hold], axis=3).reshape(self.batch, -1, 4)
        return Loads(nodal, np.concatenate([rotation, translation[..., None]], axis=3))

    def start_from(self, u: np.ndarray, loads: Loads) -> None:
        self.u.write(u)
        self._loads.write(loads.nodal)
        self._frames.write(loads.frames)
        self._status.write(np.zeros(3, int))

    def update_gradient(self) -> None:
        """Make `gradient` minus the force on each node at `u`, but for damping [N]."""
        state = (buffer.data for buffer in (self.u, self.gradient, self._status, self._loads, self._frames))
        kernels.energy_gradient(self._serial, *state, self._nodes, *self._elements, *self._obstacles)

    def _minimise(self, guess: np.ndarray, loads: Loads, dt: float, tolerance: float) -> np.ndarray:
        factors = self._factors_for(dt)
        self.start_from(guess, loads)
        state = self.u.data, self.gradient.data, self._status.data
        for _ in range(_MOST_ITERATIONS):
            self.update_gradient()
            if not kernels.descend(self._serial, *state, tolerance, *self._memory, *factors):
                break
        return self.u.read()

    def settle(self, loads: Loads, guess: np.ndarray | None = None, tolerance: float = SETTLE_TOLERANCE) -> np.ndarray:
        """Where the tissue comes to rest. It starts from `guess`, or as the skeleton would carry it."""
        if guess is None:
            guess = self.face.lattice.carried(loads.frames[..., :3], loads.frames[..., 3])
        return self._minimise(guess, loads, np.inf, tolerance)

    def step(
        self, u: np.ndarray, velocity: np.ndarray, loads: Loads, dt: float, tolerance: float = STEP_TOLERANCE
    ) -> tuple[np.ndarray, np.ndarray]:
        """One backward Euler step, which is stable for any dt."""
        inertia, dt32 = self._inertia(dt)[:, None], np.float32(dt)
        held = np.concatenate([inertia * u + self._mass[:, None] / dt32 * velocity, inertia + 0 * u[..., :1]], axis=2)
        # Short steps need the same accuracy in velocity as usual ones, and no later step will soon mend a long one.
        tolerance *= min(dt * 60, 1, max(0.04 / dt, 0.1) ** 2)
        guess = u + min(dt32, np.float32(0.05)) * velocity
        moved = self._minimise(guess, loads._replace(nodal=loads.nodal + held), dt, tolerance)
        return moved, (moved - u) / dt32

    def without_overlap(self, u: np.ndarray, loads: Loads) -> np.ndarray:
        """The displacements, with no node inside bone or the facing lip."""
        self.start_from(u, loads)
        kernels.resolve_contacts(self._serial, self.u.data, self._frames.data, self._nodes, *self._obstacles)
        return self.u.read()

    def settle_each(
        self,
        activations: np.ndarray,
        guess: Callable[[np.ndarray], np.ndarray] | None = None,
        tolerance: float = SETTLE_TOLERANCE,
    ) -> Iterator[np.ndarray]:
        """The displacement (node, 3) at which each row of activations settles, solved a batch at a time."""
        for first in range(0, len(activations), self.batch):
            rows = activations[first : first + self.batch]
            padded = np.pad(rows, ((0, self.batch - len(rows)), (0, 0)))
            loads = self.loads(padded)
            settled = self.settle(loads, guess(padded) if guess else None, tolerance)
            yield from self.without_overlap(settled, loads)[: len(rows)]


def batch_solver(face: Face, count: int, device: str = "cpu") -> Solver:
    """A solver with the batch that suits `count` simulations on this device."""
    if device == "cuda":
        return Solver(face, min(count, _GPU_BATCH), device)
    return Solver(face, 4 * (os.cpu_count() or 1) if count >= _WORTH_THREADS else 1, device)
