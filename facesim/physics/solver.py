"""The tissue solver: a batch of simulations of one face, stepped implicitly."""

import os
from collections.abc import Callable, Iterator

import numpy as np

from facesim.anatomy.face import Face
from facesim.anatomy.lattice import SHEETS
from facesim.anatomy.muscles import muscle_forces
from facesim.anatomy.tables import MM, tissue_table
from facesim.physics import kernels, stiffness
from facesim.physics.runtime import start, ti

STEP_TOLERANCE = 0.05 * MM
SETTLE_TOLERANCE = 0.005 * MM
_MOST_ITERATIONS = 400
_USUAL_STEP = 1 / 30
_GPU_BATCH = 1024


def _upload(array: np.ndarray, element_axes: int = 0) -> "ti.Ndarray":
    """A device array whose last `element_axes` axes make a vector or a matrix."""
    array = np.ascontiguousarray(array, np.int32 if array.dtype.kind == "i" else np.float32)
    scalar, split = ti.i32 if array.dtype.kind == "i" else ti.f32, array.ndim - element_axes
    element = (lambda kind: kind, ti.types.vector, ti.types.matrix)[element_axes](*array.shape[split:], scalar)
    buffer = ti.ndarray(element, array.shape[:split])
    buffer.from_numpy(array)
    return buffer


class Solver:
    """Owns the device buffers. States are displacements from rest [m] and velocities [m/s], (batch, node, 3)."""

    def __init__(self, face: Face, batch: int = 1, device: str = "cpu") -> None:
        start(device)
        self.face, self.batch, self.iterations = face, batch, 0
        lattice, tissue = face.lattice, face.tissue
        self._serial = batch == 1 and device == "cpu"
        self._rest = lattice.flat_nodes.astype(np.float32).reshape(-1, SHEETS, 3)
        self._mass, self._tether = (values.astype(np.float32).ravel() for values in (tissue.mass, tissue.tether))
        forces = muscle_forces(lattice, face.bundles)
        forces[np.abs(forces) < 1e-9] = 0
        self.muscle_forces = forces
        self._tension = np.linalg.norm(forces, axis=2) / np.float32(tissue_table()["material"]["stroke"] * MM)
        self._factors: dict[int, list] = {}
        self._upload_tissue()

        nodes, columns = len(self._mass), len(self._rest)
        self._u, self._gradient = (ti.ndarray(kernels.vec3, (batch, nodes)) for _ in range(2))
        self._loads = ti.ndarray(kernels.vec4, (batch, nodes))
        self._frames = ti.ndarray(ti.types.matrix(3, 4, ti.f32), (batch, columns))
        self._status = ti.ndarray(ti.math.ivec3, batch)
        self._memory = (
            ti.ndarray(kernels.vec3, (batch, kernels.MEMORY_ROWS, nodes)),
            ti.ndarray(ti.f32, (batch, 2 * kernels.HISTORY)),
            ti.ndarray(kernels.vec12, (batch, columns)),
        )

    def _upload_tissue(self) -> None:
        lattice, tissue = self.face.lattice, self.face.tissue
        nodes, field = lattice.flat_nodes, lattice.bone_field
        spans = nodes[tissue.springs[:, 1]] - nodes[tissue.springs[:, 0]]
        lengths, prestrain = np.linalg.norm(spans, axis=1), tissue.prestrain
        slack, knee = lengths * (1 - prestrain), lengths * (1 + tissue.knee)
        springs = [spans, tissue.stiffness, slack, knee, tissue.stiffness * (tissue.stiffening - 1), prestrain]
        prisms = np.column_stack([lattice.volumes().T, tissue.bulk])
        ground = np.column_stack([field.at(lattice.nodes[-1]), tissue.adhesion, tissue.contact])
        facing = (lattice.facing[:, None] * SHEETS + np.arange(SHEETS)[:, None]).reshape(-1, 2)
        contacts = np.column_stack([lattice.facing_gap, tissue.contact[lattice.facing].sum(axis=1)])

        self._nodes = _upload(nodes, 1)
        self._elements = [_upload(a, 1) for a in (tissue.springs, np.column_stack(springs), lattice.triangles, prisms)]
        self._obstacles = (
            _upload(ground, 1),
            _upload(field.distance),
            kernels.vec4(*field.origin, field.pitch),
            _upload(facing, 1),
            _upload(contacts.repeat(SHEETS, axis=0), 1),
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
            self._factors[level] = [_upload(factors[name]) for name in ("order", "starts", "columns")]
            self._factors[level].append(_upload(factors["blocks"], 1))
        return self._factors[level]

    def loads(self, activations: np.ndarray) -> np.ndarray:
        """Move the skeleton, and give what muscles and ligaments put on each node, (batch, node, 4).

        That is a force [N] and a stiffness toward rest [N/m]. A muscle is a spring toward a point one stroke away,
        so that its force falls as it shortens.
        """
        effort = (activations * self.face.strength).astype(np.float32)
        rotation, translation = (
            np.array(part, np.float32) for part in zip(*map(self.face.lattice.skeleton.transforms, effort), strict=True)
        )
        self._frames.from_numpy(np.concatenate([rotation, translation[..., None]], axis=3))
        hold = self._tether + effort @ self._tension
        forces = np.tensordot(effort, self.muscle_forces, 1).reshape(self.batch, -1, SHEETS, 3)
        holds = hold.reshape(self.batch, -1, SHEETS, 1)
        # The anchors and the muscles' forces both turn with the skeleton.
        pull = (forces + holds * self._rest) @ rotation.swapaxes(2, 3) + holds * (translation[:, :, None] - self._rest)
        return np.concatenate([pull.reshape(self.batch, -1, 3), hold[..., None]], axis=2)

    def _update_gradient(self) -> None:
        state = self._u, self._gradient, self._status, self._loads, self._frames
        kernels.energy_gradient(self._serial, *state, self._nodes, *self._elements, *self._obstacles)

    def _start_from(self, u: np.ndarray, loads: np.ndarray) -> None:
        self._u.from_numpy(u.astype(np.float32, copy=False))
        self._loads.from_numpy(loads)
        self._status.from_numpy(np.zeros((self.batch, 3), np.int32))

    def forces(self, u: np.ndarray, loads: np.ndarray) -> np.ndarray:
        """On each node, but for damping [N], (batch, node, 3)."""
        self._start_from(u, loads)
        self._update_gradient()
        return -self._gradient.to_numpy()

    def _minimise(self, guess: np.ndarray, loads: np.ndarray, dt: float, tolerance: float) -> np.ndarray:
        factors = self._factors_for(dt)
        self._start_from(guess, loads)
        for _ in range(_MOST_ITERATIONS):
            self.iterations += 1
            self._update_gradient()
            state = self._u, self._gradient, self._status, tolerance, *self._memory
            if not kernels.descend(self._serial, *state, *factors):
                break
        return self._u.to_numpy()

    def settle(
        self, loads: np.ndarray, guess: np.ndarray | None = None, tolerance: float = SETTLE_TOLERANCE
    ) -> np.ndarray:
        """Where the tissue comes to rest. It starts from `guess`, or as the skeleton would carry it."""
        if guess is None:
            frames = self._frames.to_numpy()
            guess = self.face.lattice.carried(frames[..., :3], frames[..., 3])
        return self._minimise(guess, loads, np.inf, tolerance)

    def step(
        self, u: np.ndarray, velocity: np.ndarray, loads: np.ndarray, dt: float, tolerance: float = STEP_TOLERANCE
    ) -> tuple[np.ndarray, np.ndarray]:
        """One backward Euler step, which is stable for any dt."""
        inertia, dt32 = self._inertia(dt)[:, None], np.float32(dt)
        loads = loads.copy()
        loads[..., :3] += inertia * u + self._mass[:, None] / dt32 * velocity
        loads[..., 3:] += inertia
        # Short steps need the same accuracy in velocity as usual ones, and no later step will soon mend a long one.
        tolerance *= min(dt * 60, 1, max(0.04 / dt, 0.1))
        moved = self._minimise(u + min(dt32, np.float32(0.05)) * velocity, loads, dt, tolerance)
        return moved, (moved - u) / dt32

    def without_overlap(self, u: np.ndarray) -> np.ndarray:
        """The displacements, with no node inside bone or the facing lip, for the skeleton as `loads` last put it."""
        self._u.from_numpy(u)
        kernels.resolve_contacts(self._serial, self._u, self._gradient, self._frames, self._nodes, *self._obstacles)
        return self._gradient.to_numpy()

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
            settled = self.settle(self.loads(padded), guess(padded) if guess else None, tolerance)
            yield from self.without_overlap(settled)[: len(rows)]


def batch_solver(face: Face, count: int, device: str = "cpu") -> Solver:
    """A solver with the batch that suits `count` simulations on this device."""
    return Solver(face, min(count, _GPU_BATCH if device == "cuda" else 4 * (os.cpu_count() or 1)), device)
