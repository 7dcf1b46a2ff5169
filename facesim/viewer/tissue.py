"""The live simulation, at the pace of the screen whatever the pace of the solver.

The full solver steps in a process of its own. The reduced model carries its last result on to the present, so the face
answers at once while Taichi starts, and what is seen at rest or under a grab is the solver's own answer.
"""

import os
import threading
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from facesim import facs
from facesim.anatomy.face import Face
from facesim.errors import FacesimError
from facesim.physics.reduced import ReducedModel
from facesim.physics.reduction import MOST_VERTICES, reduced_model
from facesim.workers import start_worker

if TYPE_CHECKING:
    from facesim.physics.simulator import Simulator

Grab = tuple[int, np.ndarray]
"""A vertex, and where it is pulled to in the head frame [m]."""

_STEPS = (1 / 60, 0.2)  # the shortest and the longest [s]
_UNHURRIED = 0.18  # between steps while the muscles change, which the reduced model follows by itself [s]
_LAST_STEP = 0.3  # how long closing waits for one [s]
_CATCH_UP = 0.02  # time constant by which a new result of the solver is blended in [s]
_STILL = 2e-5  # [m]
_MOST_QUIET_STEPS = 40  # with nothing changed; what still moves by then is the solver's own tolerance


def healthy_model(face: Face) -> ReducedModel | None:
    """Weakness is left to `Face.effort`. The solver alone moves a very large head."""
    small = len(face.head.vertices) <= MOST_VERTICES
    return reduced_model(replace(face, strength=np.ones(len(facs.ACTUATORS)))) if small else None


class LiveTissue:
    def __init__(self, face: Face) -> None:
        self.face, self.anatomy_ready, self.steps = face, False, 0
        self._worker = start_worker(LOKY_MAX_MEMORY_LEAK_SIZE="1e15")  # or loading Taichi could pass for a leak
        self._anatomy: Future = self._worker.submit(_lay_out, face)
        self._step: Future | None = None
        self._weak, self._strengths = face, dict[str, float]()
        self._model: ReducedModel | None = None
        self.vertices = face.head.vertices.astype(np.float32)
        """In the head frame [m], (vertex, 3)."""
        self._effort = np.zeros(len(facs.ACTUATORS), np.float32)
        self._gaze, self._waited = np.zeros(2), 0.0
        self._asked: np.ndarray = np.zeros(0)
        self._wanted: np.ndarray = np.zeros(0)
        self._settled, self._quiet_steps = False, 0
        self._predicted = self._predicted_when_asked = self._solved = self._skin = self.vertices
        self._solved_nodes: np.ndarray | None = None
        self._residual = self._latest_residual = np.zeros_like(self.vertices)

    def load_model(self) -> None:
        """Call it once before `advance`. It is apart so that the worker can start first."""
        if model := healthy_model(self.face):
            self._moving = np.flatnonzero(model.basis[: len(facs.ACTUATORS)].any(axis=(0, 2)))
            self._model = model.only(self._moving)

    def close(self) -> None:
        """A worker that is left to end by itself stores its compiled kernels, and starts faster the next time."""
        _, busy = wait([self._anatomy, *([self._step] if self._step else [])], _LAST_STEP)
        self._worker.shutdown(kill_workers=bool(busy))
        for thread in threading.enumerate():
            if thread.name == "QueueFeederThread":  # it frees loky's locks; cut off by our exit, loky warns of a leak
                thread.join(_LAST_STEP)

    @property
    def still(self) -> bool:
        """The solver has come to rest."""
        return self._settled and self._step is None

    @property
    def nodes(self) -> np.ndarray:
        """The lattice under the skin as it is shown [m], (sheet, column, 3). It needs `anatomy_ready`."""
        solved = self.face.lattice.nodes if self._solved_nodes is None else self._solved_nodes
        return solved + self._to_columns @ (self._skin - self._solved)

    def advance(
        self, levels: np.ndarray, strengths: dict[str, float], gaze: np.ndarray, grab: Grab | None, dt: float
    ) -> bool:
        """Go on by `dt` seconds at `levels` (control,), with no waiting. Says whether the face has moved."""
        self._collect()
        if strengths != self._strengths:
            self._weak, self._strengths = self.face.weakened(strengths), strengths
        moved = self._predict(self._weak.effort(levels)[: len(facs.ACTUATORS)], dt)
        self._ask(levels, grab, dt)
        if (gap := self._latest_residual - self._residual).any():
            share = 1.0 if np.abs(gap).max() < _STILL else -np.expm1(-dt / _CATCH_UP)
            self._residual = self._latest_residual if share == 1 else self._residual + np.float32(share) * gap
            moved = True
        if not moved and np.array_equal(gaze, self._gaze):
            return False
        self._skin, self._gaze = self._predicted + self._residual, gaze.copy()
        self.vertices = self.face.head.with_gaze(self._skin.copy(), (gaze[0], gaze[1]))
        return True

    def _predict(self, effort: np.ndarray, dt: float) -> bool:
        effort = effort.astype(np.float32)
        if self._model is None or np.array_equal(effort, self._effort):
            return False
        lagging = (self._effort - effort) * np.float32(np.exp(-dt / self._model.lag))
        self._effort = effort + lagging * (np.abs(lagging) > 1e-3)
        terms = self._model.terms(self._effort)
        used = np.flatnonzero(terms)
        if len(used) > len(terms) // 4:
            moved = self._model.positions(self._effort)
        else:  # a few sliders need few of the terms
            moved = self._model.rest + np.tensordot(terms[used], self._model.basis[used], 1)
        self._predicted = self._predicted.copy()
        self._predicted[self._moving] = moved
        return True

    def _collect(self) -> None:
        try:
            if not self.anatomy_ready and self._anatomy.done():
                self.face, self.anatomy_ready = self._anatomy.result(), True
            if self._step is None or not self._step.done():
                return
            vertices, self._solved_nodes = self._step.result()
        except BrokenExecutor as error:
            raise FacesimError("the tissue solver's process died; it may need more memory") from error
        self._settled = np.abs(vertices - self._solved).max() < _STILL or self._quiet_steps > _MOST_QUIET_STEPS
        self._solved, self._latest_residual = vertices, vertices - self._predicted_when_asked
        self._step, self.steps = None, self.steps + 1

    def _ask(self, levels: np.ndarray, grab: Grab | None, dt: float) -> None:
        self._waited += dt
        if self._step is not None:
            return
        wanted = np.concatenate([levels, self._effort, self._weak.strength, grab[1] if grab else []])
        unchanged, changing = np.array_equal(wanted, self._asked), not np.array_equal(wanted, self._wanted)
        self._wanted = wanted
        modelled = self._model and not grab and not levels[len(facs.ACTUATORS) :].any()
        if modelled and changing and self._waited < _UNHURRIED:
            self._settled = False
            return
        if not (self._settled and unchanged):
            self._quiet_steps = (self._quiet_steps + 1) * unchanged
            step = float(np.clip(self._waited, *_STEPS))
            self._step = self._worker.submit(_advance, levels.copy(), self._strengths, grab, step)
            self._asked, self._predicted_when_asked = wanted, self._predicted
        self._waited = 0.0

    @cached_property
    def _to_columns(self) -> sparse.csr_array:
        """The mean over the vertices that ride on each column, (column, vertex)."""
        riders = self.face.binding.turns.T.tocsr()
        return (sparse.diags_array(1 / np.maximum(riders.sum(axis=1), 1e-6)) @ riders).astype(np.float32)


_worker_face: list[Face] = []


def _lay_out(face: Face) -> Face:
    """In the worker: the face with its anatomy, which the viewer then need not lay out itself."""
    with suppress(AttributeError):  # Windows has no `nice`
        os.nice(3)  # drawing comes first
    _worker_face.append(face)
    face.binding, face.fibres, face.face_region  # noqa: B018
    return face


@cache
def _simulator() -> "Simulator":
    from facesim.physics.simulator import Simulator

    return Simulator(_worker_face[0])


def _advance(
    levels: np.ndarray, strengths: dict[str, float], grab: Grab | None, dt: float
) -> tuple[np.ndarray, np.ndarray]:
    simulator, face = _simulator(), _worker_face[0].weakened(strengths)
    if not np.array_equal(face.strength, simulator.face.strength):
        simulator.face = face
        simulator.solver.set_tissue(face)
    if grab:
        simulator.grab(*grab)
    else:
        simulator.release()
    pose = simulator.advance(levels, dt)
    return pose.vertices, pose.nodes
