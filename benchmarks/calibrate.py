"""Tune the numbers in meshes/muscles.toml and meshes/tissue.toml against ICT-FaceKit's expression shapes.

    python benchmarks/calibrate.py $FACESIM_DATA/shapes [--rounds 12] [--prior FOLDER]

Only the readable numbers change: paths, widths, forces, and the ligaments at each site. Each is held near its value
in `--prior` (by default, where it starts).
The method is Levenberg-Marquardt: residuals come from the full solver, and slopes from its stiffness at rest.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tomlkit
from scipy.optimize import lsq_linear
from scipy.sparse.linalg import splu

from facesim import facs
from facesim.anatomy.face import Face
from facesim.anatomy.geometry import vertex_areas
from facesim.anatomy.muscles import bundles, muscle_forces
from facesim.anatomy.tables import muscle_table, tissue_table
from facesim.anatomy.tissue import Tissue
from facesim.expressions import levels_of
from facesim.files import MESHES
from facesim.physics import stiffness
from facesim.physics.solver import batch_solver
from facesim.rigging.mesh import head_from_mesh

# shape: (the action that should make it, the shape's strength at that action's full effort)
NAMED = {
    "browInnerUp_L": ("AU01_left", 1.1),
    "browOuterUp_L": ("AU02_left", 1.0),
    "browDown_L": ("AU04_left", 1.0),
    "eyeBlink_L": ("AU45_left", 1.0),
    "cheekRaiser_L": ("AU06_left=0.7+zygomaticus_minor_left", 1.0),
    "jawOpen": ("AU26=0.9", 1.0),
    "eyeSquint_L": ("AU07_left", 1.0),
    "noseSneer_L": ("AU09_left", 0.95),
    "mouthSmile_L": ("AU12_left", 0.95),
    "mouthDimple_L": ("AU14_left", 0.9),
    "mouthFrown_L": ("AU15_left", 1.15),
    "mouthLowerDown_L": ("AU16_left", 1.3),
    "mouthShrugLower": ("AU17", 0.7),
    "mouthPucker": ("AU18", 0.95),
    "mouthPress_L": ("AU24_left", 0.8),
    "mouthRollLower": ("orbicularis_oris_deep_lower", 0.7),
    "mouthRollUpper": ("orbicularis_oris_deep_upper", 0.7),
}
MIXED = ("mouthLeft", "mouthShrugUpper")  # made by whichever mix of muscles fits
WEIGHTS = {"jawOpen": 3.0, "mouthSmile_L": 1.6, "mouthLeft": 1.6, "mouthShrugUpper": 0.6}
PRIOR_WEIGHT = 0.045
# How far a number may stray, as one standard deviation. Those in LOGARITHMIC stray by a factor.
SPREAD = {
    "insertion": 4,
    "origin": 10,
    "bow": 3,
    "dip": 20,
    "force": 1.0,
    "bulge": 0.4,
    "squeeze": 0.7,
    "protrude": 0.7,
}
SPREAD |= {
    "belly": 0.2,
    "pull": 0.8,
    "roll": 0.3,
    "width": 0.4,
    "reach": 0.5,
    "overrun": 0.5,
    "tether": 0.9,
    "adhesion": 0.9,
    "firmness": 0.45,
}
LOGARITHMIC = ("pull", "width", "reach", "overrun", "tether", "adhesion", "firmness")


@dataclass
class Number:
    """One entry of a table, in standard deviations."""

    muscle: str | None
    holder: dict | list
    key: str | int
    name: str

    def get(self) -> float:
        value = self.holder[self.key]
        return (np.log(value) if self.name in LOGARITHMIC else value) / SPREAD[self.name]

    def set(self, value: float) -> None:
        value *= SPREAD[self.name]
        self.holder[self.key] = float(np.exp(value) if self.name in LOGARITHMIC else value)


def numbers_of(muscles: dict, tissue: dict) -> Iterator[Number]:
    for muscle, listed in muscles.items():
        for bundle in (bundle for bundle in listed if not bundle.get("textbook")):
            for name in (name for name in bundle if name in SPREAD):
                if name in ("insertion", "origin"):
                    on_midline = bundle["kind"] == "sphincter" and name == "origin"
                    yield from (Number(muscle, bundle[name], axis, name) for axis in (1, 2)[on_midline:])
                else:
                    pulls = name == "force" and bundle["kind"] != "sphincter"  # and so stays above zero
                    yield Number(muscle, bundle, name, "pull" if pulls else name)
    for site in tissue["sites"].values():
        yield from (Number(None, site, name, name) for name in ("tether", "adhesion", "firmness"))


class Calibration:
    def __init__(self, folder: Path) -> None:
        self.template = Face(head_from_mesh(folder / "head.obj"))
        head, shapes = self.template.head, np.load(folder / "shapes.npz")
        self.seen = np.flatnonzero(self.template.face_region)
        self.root_area = np.sqrt(vertex_areas(head.vertices, head.triangles)[self.seen])[:, None]
        self.names = [*NAMED, *MIXED]
        strengths = [NAMED[name][1] if name in NAMED else 0.8 for name in self.names]
        targets = np.array([shapes[name][self.seen] for name in self.names]) @ np.linalg.inv(head.to_source[:3, :3]).T
        self.targets = (targets * self.root_area).reshape(len(targets), -1) * np.array(strengths)[:, None]
        self.scales = np.array([WEIGHTS.get(n, 1) for n in self.names]) / np.linalg.norm(self.targets, axis=1)
        self.activations = np.array([levels_of(NAMED[name][0] if name in NAMED else "neutral") for name in self.names])
        self.numbers = list(numbers_of(muscle_table(), tissue_table()))
        self.settled: np.ndarray | None = None

    def assign(self, values: np.ndarray) -> Face:
        for number, value in zip(self.numbers, values, strict=True):
            number.set(value)
        face = Face(self.template.head)
        face.__dict__.update(lattice=self.template.lattice, binding=self.template.binding)  # no number moves these
        return face

    def residuals(self, face: Face) -> np.ndarray:
        """(shape, coordinate), by the full solver."""
        solver = batch_solver(face, 1)
        guesses = iter([None] * len(self.names) if self.settled is None else self.settled[:, None])
        self.settled = np.array([*solver.settle_each(self.activations, lambda _: next(guesses), 2e-5)])
        moved = [
            face.binding.vertices(u, a, (0, 0)) - face.head.vertices
            for u, a in zip(self.settled, self.activations, strict=True)
        ]
        moved = (np.array(moved)[:, self.seen] * self.root_area).reshape(self.targets.shape)
        return (moved - self.targets) * self.scales[:, None]

    def linearise(self, face: Face) -> None:
        """Factor the stiffness, and choose the mixed shapes' activations."""
        self.face, self.forces = face, muscle_forces(face.lattice, face.bundles)
        matrix = stiffness.stiffness_matrix(face.lattice, face.tissue).astype(np.float32).tocsc()
        self.factors = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        responses = 0.8 * self.response(self.forces.reshape(len(self.forces), -1))
        for name in MIXED:
            row = self.names.index(name)
            system = np.vstack([responses.T * self.scales[row], 0.04 * np.eye(len(responses))])
            wanted = np.concatenate([self.targets[row] * self.scales[row], np.zeros(len(responses))])
            self.activations[row] = lsq_linear(system, wanted, (0, 1), "bvls").x.clip(0, 1)

    def response(self, forces: np.ndarray) -> np.ndarray:
        """The weighted small displacement of the seen vertices (load, coordinate) under forces (load, coordinate)."""
        nodes = self.factors.solve(forces.astype(np.float32).T).reshape(-1, 3 * len(forces))
        seen = (self.face.binding.weights[self.seen] @ nodes) * self.root_area
        return seen.reshape(-1, len(forces)).T

    def slopes(self, values: np.ndarray, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The normal equations. A change of a number acts as a force on the settled tissue."""
        lattice, tissue, sites, step = self.face.lattice, self.face.tissue, tissue_table()["sites"], 1e-2
        operator, moduli = stiffness.strain_operator(lattice, tissue), stiffness.moduli(lattice, tissue)
        strains = (operator @ self.settled.reshape(len(self.names), -1).T).astype(np.float32)
        grounded = 13 * len(lattice.uv)  # the last measures, adhesion and tethers, are against the moving skeleton
        carried = np.array([lattice.carried(*lattice.skeleton.transforms(row)).ravel() for row in self.activations])
        strains[-grounded:] -= operator[-grounded:] @ carried.T
        loads, operator = [[] for _ in self.names], operator.T.tocsr().astype(np.float32)
        for index, (number, value) in enumerate(zip(self.numbers, values, strict=True)):
            sides = [facs.INDEX[f"{number.muscle}_{side}"] for side in facs.SIDES] if number.muscle else []
            number.set(value + step)
            if number.muscle:
                changed = bundles(lattice, tissue, {number.muscle: muscle_table()[number.muscle]}, sites)
                change = (muscle_forces(lattice, changed)[sides] - self.forces[sides]).reshape(2, -1)
                forces = self.activations[:, sides].astype(np.float32) @ change / step
            else:
                change = (stiffness.moduli(lattice, Tissue.of(lattice, tissue_table())) - moduli) / step
                forces = -(operator @ (change.astype(np.float32)[:, None] * strains)).T
            number.set(value)
            sizes = np.abs(forces).sum(axis=1) * self.scales
            for row in np.flatnonzero(sizes > (0.03 if number.muscle else 0.08) * sizes.max()):
                loads[row].append((index, forces[row]))

        hessian, gradient = np.zeros((len(values),) * 2), np.zeros(len(values))
        for row, listed in enumerate(loads):
            indices, forces = map(np.array, zip(*listed, strict=True))
            jacobian = 0.8 * self.response(forces) * self.scales[row]  # loaded tissue is stiffer than at rest
            hessian[np.ix_(indices, indices)] += jacobian @ jacobian.T
            gradient[indices] += jacobian @ residuals[row]
        return hessian, gradient


def read(folder: Path) -> list[tomlkit.TOMLDocument]:
    return [tomlkit.parse((folder / name).read_text()) for name in ("muscles.toml", "tissue.toml")]


def write(calibration: Calibration) -> None:
    documents = read(MESHES)
    for entry, number in zip(numbers_of(*documents), calibration.numbers, strict=True):
        value = number.holder[number.key]
        entry.holder[entry.key] = (
            float(f"{value:.3g}") if entry.name in LOGARITHMIC else round(value, 2 if SPREAD[entry.name] < 2 else 1)
        )
    for name, document in zip(("muscles.toml", "tissue.toml"), documents, strict=True):
        (MESHES / name).write_text(tomlkit.dumps(document))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--prior", type=Path, default=MESHES)
    arguments = parser.parse_args()
    calibration = Calibration(arguments.folder)
    prior = np.array([number.get() for number in numbers_of(*(d.unwrap() for d in read(arguments.prior)))])
    values, damping = np.array([number.get() for number in calibration.numbers]), 0.02

    def cost(residuals: np.ndarray, values: np.ndarray) -> float:
        return (residuals**2).sum() + PRIOR_WEIGHT**2 * ((values - prior) ** 2).sum()

    for _ in range(arguments.rounds):
        calibration.linearise(face := calibration.assign(values))
        residuals = calibration.residuals(face)
        hessian, gradient = calibration.slopes(values, residuals)
        for _ in range(4):
            system = hessian + (PRIOR_WEIGHT**2 + damping) * np.eye(len(values))
            tried = values - np.linalg.solve(system, gradient + PRIOR_WEIGHT**2 * (values - prior))
            found = calibration.residuals(calibration.assign(tried))
            if cost(found, tried) < cost(residuals, values):
                break
            damping *= 5
        else:
            return
        values, damping = tried, damping / 2
        write(calibration)
        explained = 1 - (found**2).sum(axis=1) / ((calibration.targets.T * calibration.scales) ** 2).sum(axis=0)
        print(
            f"cost {cost(found, values):.3f}:",
            *(f"{n} {e:.2f}" for n, e in zip(calibration.names, explained, strict=True)),
            flush=True,
        )


if __name__ == "__main__":
    main()
