"""The solver's speed: against the clock, our explicit reference and NVIDIA Newton, and that of the reduced model.

    python benchmarks/solver.py [--folder DIR] [--device cuda]

The sequence is a smile and then a surprise, each in one second. Errors are RMS over the face's skin nodes, from a run
with 16 tight steps a frame. Newton is installed by uv into its own environment, which stays in --folder.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import facesim
from facesim.anatomy.face import Face
from facesim.expressions import EXPRESSIONS, as_track
from facesim.physics.explicit import stability_limit, step_explicitly
from facesim.physics.reduction import bundled_model
from facesim.physics.solver import Loads, Solver, batch_solver

DT, ALLOWED = 1 / 30, 0.2e-3
SEQUENCE = np.vstack([as_track(name, 15).activations for name in ("smile", "surprise")])


def implicit(solver: Solver, substeps: int, **options: float) -> Callable:
    def step(u: np.ndarray, velocity: np.ndarray, loads: Loads, dt: float) -> tuple[np.ndarray, np.ndarray]:
        for _ in range(substeps):
            u, velocity = solver.step(u, velocity, loads, dt / substeps, **options)
        return u, velocity

    return step


def play(solver: Solver, step: Callable, loads: list[Loads]) -> tuple[float, np.ndarray]:
    """Seconds, after a warm-up, and displacements (frame, node, 3)."""
    state, frames = (solver.at_rest(), solver.at_rest()), []
    step(*state, loads[0], DT)
    started = time.perf_counter()
    for load in loads:
        state = step(*state, load, DT)
        frames.append(state[0][0])
        if not np.isfinite(frames[-1]).all():
            return np.inf, np.full((len(loads), *frames[0].shape), np.nan)
    return time.perf_counter() - started, np.array(frames)


def race(solver: Solver, loads: list[Loads], explicit: bool) -> dict[str, np.ndarray]:
    """Print the cheapest setting of each of our integrators that comes within the allowed error."""
    lattice = solver.face.lattice
    skin = 4 * np.flatnonzero(lattice.layout.chart.outwardness(lattice.uv) < 0.85)
    converged = play(solver, implicit(solver, 16, tolerance=2e-5), loads)[1]
    least = DT / stability_limit(solver.face)
    ladders = {"implicit": {n: implicit(solver, n) for n in (1, 2, 3, 4, 8)}}
    if explicit:
        counts = (round(least * factor) for factor in (1, 1.15, 1.3, 1.6, 2, 3))
        ladders["explicit"] = {n: partial(step_explicitly, solver, substeps=n) for n in counts}
    for name, ladder in ladders.items():
        for substeps, step in ladder.items():
            seconds, frames = play(solver, step, loads)
            if (error := np.sqrt(((frames - converged)[:, skin] ** 2).sum(axis=2).mean())) < ALLOWED:
                print(f"facesim {name}, {substeps} a frame: {seconds:.2f} s, {error * 1e3:.3f} mm", flush=True)
                break
    return {"converged": converged, "skin": skin, "explicit_substeps": np.array(least)}


def beside_newton(face: Face, folder: Path) -> None:
    """Only the forces that both have: prestrained linear springs, ligaments, damping, and the muscles' pull as a load.

    With no volume and no bone the lattice is floppy, so the pull is half the usual.
    """
    plain, none = Face(face.head), 0 * face.tissue.adhesion
    tissue = replace(face.tissue, stiffening=1, bulk=0 * face.tissue.bulk, adhesion=none, contact=none)
    plain.__dict__["tissue"] = tissue
    solver = Solver(plain)
    still, pulls = solver.loads(0 * SEQUENCE[:1]), np.tensordot(SEQUENCE / 2, solver.muscle_forces, 1)
    loads = [still._replace(nodal=still.nodal + np.pad(pull, ((0, 0), (0, 1)))) for pull in pulls]
    problem = race(solver, loads, explicit=False) | {"nodes": plain.lattice.flat_nodes, "loads": pulls}
    problem |= {
        "springs": tissue.springs,
        "stiffness": tissue.stiffness,
        "prestrain": tissue.prestrain,
        "mass": tissue.mass.ravel(),
    }
    np.savez(
        folder / "lattice.npz", **problem, tether=tissue.tether.ravel(), damping=tissue.damping, dt=DT, allowed=ALLOWED
    )
    python = folder / "newton/bin/python"
    if not python.exists():
        subprocess.run(["uv", "venv", "-q", "--python", "3.11", folder / "newton"], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "--python", python, "newton==1.9.0"], check=True)
    subprocess.run([python, Path(__file__).with_name("newton_peer.py"), folder / "lattice.npz"], check=True)


def rate(work: Callable[[], object], count: int) -> float:
    started = time.perf_counter()
    work()
    return count / (time.perf_counter() - started)


def against_the_clock(face: Face, device: str) -> None:
    rows = np.vstack([as_track(name, 60).activations for name in EXPRESSIONS if name != "neutral"])
    simulator = facesim.Simulator(face, device)
    simulator.step({})
    steps = rate(lambda: [simulator.step(row).activations for row in rows], len(rows))
    print(f"Simulator.step, dt = 1/60: {steps:.0f} steps/s")
    model = bundled_model()
    model.positions(rows[0])
    singly = rate(lambda: [model.positions(row)[0, 0] for row in rows], len(rows))
    print(f"reduced model: {singly:.0f} frames/s")
    stimuli = np.tile(rows[30::7], (9 if device == "cuda" else 1, 1))
    for solver in (simulator.solver, batch_solver(face, len(stimuli), device)):
        list(solver.settle_each(stimuli[:1]))
        some = stimuli[: 100 * solver.batch]
        faces = rate(partial(list, solver.settle_each(some)), len(some))
        print(f"settling in batches of {solver.batch}: {faces:.1f} faces/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "facesim-peers"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", choices=("clock", "explicit", "newton"))
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    face = facesim.load_face()
    wanted = (
        [arguments.only] if arguments.only else ["clock", "explicit", "newton"][: 3 if arguments.device == "cpu" else 1]
    )
    if "clock" in wanted:
        against_the_clock(face, arguments.device)
    if "explicit" in wanted:
        print("All forces, 2 s of motion")
        solver = Solver(face)
        race(solver, [solver.loads(row[None]) for row in SEQUENCE], explicit=True)
    if "newton" in wanted:
        print("The forces that Newton has too, 2 s of motion", flush=True)
        beside_newton(face, arguments.folder)


if __name__ == "__main__":
    main()
