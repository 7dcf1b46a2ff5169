"""Tune the numbers in meshes/muscles.toml and meshes/tissue.toml against measured movements.

    python benchmarks/calibration $FACESIM_DATA [--rounds 6]

The muscles' courses stay as they are, and every other number stays within its limits. The method is bounded
Levenberg-Marquardt, with slopes by finite differences of the full solver.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import tomlkit
from numbers_tuned import LIMITS, USUALLY_0, Number, numbers_of
from scipy.optimize import lsq_linear
from targets import Target, described_targets, ict_targets, smile_targets, smiles_seen

from facesim import facs
from facesim.anatomy.face import Face
from facesim.anatomy.lattice import SHEETS
from facesim.anatomy.tables import muscle_table, tissue_table
from facesim.files import MESHES
from facesim.physics.solver import Solver
from facesim.rigging.mesh import head_from_mesh

PRIOR_WEIGHT = 0.035
_STEP, _TOLERANCE = 0.2, 5e-6  # of a finite difference, in standard deviations; [m]
_STEPS_A_ROUND = 3  # slopes are slow, so they are used more than once
_TABLES = ("muscles.toml", "tissue.toml")


class Calibration:
    def __init__(self, face: Face, targets: list[Target]) -> None:
        self.face, self.targets, self.solver = face, targets, Solver(face)
        self.numbers = [*numbers_of(muscle_table(), tissue_table())]
        self.numbers += [Number("level", one.name, one.helping, name) for one in targets for name in one.helping]
        self.settled: dict[Target, np.ndarray] = {}

    def assign(self, numbers: list[Number], values: Iterable[float]) -> None:
        for number, value in zip(numbers, values, strict=True):
            number.set(value)
        owners = {number.owner for number in numbers}
        if owners & set(tissue_table()["sites"]):
            face = Face(self.face.head)
            face.__dict__.update(lattice=self.face.lattice)  # no number moves it
            self.solver.set_tissue(face)
        names = {name: name.removesuffix("_left").removesuffix("_right") for name in self.face.bundles}
        self.solver.set_muscles({name: self.face.bundles[name] for name, muscle in names.items() if muscle in owners})

    def residual(self, target: Target, keep: bool = False) -> np.ndarray:
        loads = self.solver.loads(target.controls[None])
        u = self.solver.settle(loads, self.settled.get(target), _TOLERANCE)
        if keep:
            self.settled[target] = u
        vertices = self.face.binding.vertices(self.solver.without_overlap(u, loads)[0], target.controls, (0, 0))
        return target.residual(vertices - self.face.head.vertices)

    def residuals(self, values: np.ndarray) -> dict[Target, np.ndarray]:
        self.assign(self.numbers, values)
        return {target: self.residual(target, keep=True) for target in self.targets}

    def affected(self, target: Target) -> set[str]:
        """The owners of the numbers that matter to a target."""
        lattice, sites = self.face.lattice, tissue_table()["sites"]
        moved = (self.settled[target].reshape(-1, SHEETS, 3)[:, 0] ** 2).sum(axis=1) * self.face.tissue.grip
        shares = moved @ lattice.layout.site_weights(sites, lattice.uv) / moved.sum()
        muscles = (name for name, level in zip(facs.CONTROLS, target.controls, strict=True) if level > 0.1)
        near = (site for site, share in zip(sites, shares, strict=True) if share > 0.025)
        return {target.name, *near, *(name.removesuffix("_left").removesuffix("_right") for name in muscles)}

    def slopes(self, values: np.ndarray, residuals: dict[Target, np.ndarray]) -> dict[Target, tuple[list, np.ndarray]]:
        """For each target, the indices of some numbers, and the residual's derivative (number, coordinate) by them."""
        owners, found = {one: self.affected(one) for one in self.targets}, {one: {} for one in self.targets}
        for index, (number, value) in enumerate(zip(self.numbers, values, strict=True)):
            step = _STEP if value + _STEP < number.scaled(LIMITS[number.kind][2]) else -_STEP
            self.assign([number], [value + step])
            for target in (target for target in self.targets if number.owner in owners[target]):
                found[target][index] = ((self.residual(target) - residuals[target]) / step).astype(np.float32)
            self.assign([number], [value])
        return {target: ([*slopes], np.array([*slopes.values()])) for target, slopes in found.items()}

    def write(self) -> None:
        documents = [tomlkit.parse((MESHES / name).read_text()) for name in _TABLES]
        for entry, number in zip(numbers_of(*documents), self.numbers, strict=False):
            entry.holder[entry.key] = number.rounded
        for name, document in zip(_TABLES, documents, strict=True):
            (MESHES / name).write_text(tomlkit.dumps(document))


def calibrate(calibration: Calibration, rounds: int) -> None:
    numbers, damping = calibration.numbers, 0.01
    low, high = (np.array([number.scaled(LIMITS[number.kind][end]) for number in numbers]) for end in (1, 2))
    values = np.clip([number.get() for number in numbers], low, high)
    prior = values * [number.kind not in USUALLY_0 for number in numbers]

    def cost(residuals: dict[Target, np.ndarray], values: np.ndarray) -> float:
        return sum(one @ one for one in residuals.values()) + PRIOR_WEIGHT**2 * ((values - prior) ** 2).sum()

    for _ in range(rounds):
        residuals = calibration.residuals(values)
        slopes, hessian = calibration.slopes(values, residuals), PRIOR_WEIGHT**2 * np.eye(len(values))
        for indices, jacobian in slopes.values():
            hessian[np.ix_(indices, indices)] += jacobian @ jacobian.T
        for _ in range(_STEPS_A_ROUND):
            gradient = PRIOR_WEIGHT**2 * (values - prior)
            for target, (indices, jacobian) in slopes.items():
                gradient[indices] += jacobian @ residuals[target]
            root = np.linalg.cholesky(hessian + damping * np.eye(len(values)))
            step = lsq_linear(root.T, -np.linalg.solve(root, gradient), (low - values, high - values), tol=1e-6).x
            tried = np.clip(values + step, low, high)
            if cost(found := calibration.residuals(tried), tried) < cost(residuals, values):
                values, residuals, damping = tried, found, damping / 1.5
            else:
                damping *= 4
        calibration.assign(numbers, values)
        calibration.write()
        summaries = (target.summary(residual) for target, residual in residuals.items())
        print(f"cost {cost(residuals, values):.3f}:", ", ".join(summaries), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=6)
    arguments = parser.parse_args()
    ict = Face(head_from_mesh(arguments.data / "shapes/head.obj"))
    smiles = smile_targets(ict, smiles_seen(arguments.data / "photos"))
    targets = [*ict_targets(ict, arguments.data / "shapes"), *described_targets(ict), *smiles]
    calibrate(Calibration(ict, targets), arguments.rounds)
