"""NVIDIA Newton's CPU solvers on a lattice that benchmarks/solver.py saved. It runs in an environment of its own.

For each solver, the cheapest setting that comes within the allowed error is timed, after a warm-up.
"""

import sys
import time

import newton
import numpy as np
import warp as wp


@wp.kernel
def apply_loads(
    position: wp.array(dtype=wp.vec3), rest: wp.array(dtype=wp.vec3), tether: wp.array(dtype=float),
    load: wp.array(dtype=wp.vec3), drag: float, velocity: wp.array(dtype=wp.vec3), force: wp.array(dtype=wp.vec3),
):  # fmt: skip
    node = wp.tid()
    force[node] = load[node] - tether[node] * (position[node] - rest[node])
    velocity[node] = velocity[node] / drag


def run(problem, name, substeps, iterations, patience):
    """Seconds and RMS error [m]; the error is infinite if it blew up or took over `patience` seconds."""
    rest, dt = problem["nodes"], float(problem["dt"]) / substeps
    drag = 1 + float(problem["damping"]) * dt  # damping is exact backward Euler, as added mass and lost speed
    builder = newton.ModelBuilder()
    builder.add_particles(
        rest.tolist(), (0 * rest).tolist(), (problem["mass"] * drag).tolist(), radius=[0.0] * len(rest)
    )
    for (i, j), stiffness in zip(problem["springs"].tolist(), problem["stiffness"].tolist(), strict=True):
        builder.add_spring(i, j, stiffness, 0.0, 0.0)
    # Prestrain is a shorter spring, and a constant load that balances it at rest.
    builder.spring_rest_length = list(builder.spring_rest_length * (1 - problem["prestrain"]))
    first, second = problem["springs"].T
    tension = (problem["stiffness"] * problem["prestrain"])[:, None] * (rest[second] - rest[first])
    balance = np.zeros_like(rest)
    np.add.at(balance, second, tension)
    np.add.at(balance, first, -tension)
    explicit = name == "semi-implicit"
    for node in [] if explicit else np.flatnonzero(problem["tether"]).tolist():  # so that they are implicit too
        anchor = builder.add_particle((rest[node] + 1e-7).tolist(), (0, 0, 0), 0.0, radius=0.0)
        builder.add_spring(node, anchor, float(problem["tether"][node]), 0.0, 0.0)
    if name == "VBD":
        builder.color()
    model = builder.finalize("cpu")
    model.set_gravity((0, 0, 0))
    model.particle_grid = None
    solvers = {"XPBD": newton.solvers.SolverXPBD, "VBD": newton.solvers.SolverVBD}
    solver = newton.solvers.SolverSemiImplicit(model) if explicit else solvers[name](model, iterations=iterations)
    state, spare, control = model.state(), model.state(), model.control()
    solver.step(model.state(), spare, control, None, dt)
    fixed = wp.array(rest, wp.vec3), wp.array(problem["tether"] * explicit, float)

    squares, started = [], time.perf_counter()
    for load, wanted in zip(problem["loads"], problem["converged"], strict=True):
        load = wp.array(load + balance, wp.vec3)
        for _ in range(substeps):
            wp.launch(
                apply_loads, len(rest), [state.particle_q, *fixed, load, drag, state.particle_qd, state.particle_f]
            )
            solver.step(state, spare, control, None, dt)
            state, spare = spare, state
        squares.append(
            ((state.particle_q.numpy()[: len(rest)] - rest - wanted)[problem["skin"]] ** 2).sum(axis=1).mean()
        )
        hopeless = not np.sum(squares) / len(problem["loads"]) < problem["allowed"] ** 2
        if hopeless or time.perf_counter() - started > patience:
            return time.perf_counter() - started, np.inf
    return time.perf_counter() - started, float(np.sqrt(np.mean(squares)))


def main():
    wp.config.log_level = wp.LOG_WARNING
    problem, best = dict(np.load(sys.argv[1])), 90.0
    ladders = {
        "semi-implicit": [
            (round(problem["explicit_substeps"] * factor), 0) for factor in (0.7, 0.8, 0.9, 1, 1.15, 1.3, 1.6, 2)
        ],
        "VBD": [
            (n, k) for n, k in ((1, 16), (2, 16), (8, 4), (4, 16), (16, 4), (32, 2), (8, 16), (32, 4), (64, 2), (64, 4))
        ],
        "XPBD": [(n, 1) for n in (32, 64, 96, 128, 192, 256, 384)],
    }
    for name, ladder in ladders.items():
        for substeps, iterations in ladder:
            seconds, error = run(problem, name, substeps, iterations, best)
            if np.isfinite(error):
                setting = f"{substeps} steps of {iterations or 1} iterations a frame"
                print(f"Newton {newton.__version__} {name}, {setting}: {seconds:.2f} s, {error * 1e3:.3f} mm")
            if np.isfinite(error) or seconds > best:
                break
        if not np.isfinite(error):
            print(f"Newton {name}: not within the error in under {best:.1f} s")
        best = min(best, seconds) if np.isfinite(error) else best


if __name__ == "__main__":
    main()
