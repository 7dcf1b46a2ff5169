"""Is the tissue sound? Ranges of movement, contact, volume, return to rest, symmetry and convergence.

    python benchmarks/soundness.py [--head $FACESIM_DATA/shapes/head.obj] [--samples 1000]

The tests use the same measures on a few samples.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

import facesim
from facesim import facs
from facesim.anatomy.chart import MOUTH
from facesim.anatomy.face import Face
from facesim.anatomy.head import EYES, TEETH, Part
from facesim.anatomy.raster import rasterise
from facesim.export.truth import landmark_anchors
from facesim.physics.reduction import reduced_model
from facesim.physics.simulator import Pose, Simulator

MM = 1e-3


def random_activations(count: int, seed: int = 0) -> np.ndarray:
    """(count, actuator). Each row has its own share of actuators at work, from a few to all, at uniform levels."""
    random = np.random.default_rng(seed)
    shape = (count, len(facs.ACTUATORS))
    return random.random(shape) * (random.random(shape) < random.uniform(0.05, 1.2, (count, 1)))


def rms(face: Face, difference: np.ndarray) -> float:
    """Over the face's own vertices [mm]."""
    return float(np.sqrt((difference[..., face.face_region, :] ** 2).sum(axis=-1).mean()) / MM)


def ranges(simulator: Simulator) -> dict[str, float]:
    """At full effort [mm], and the area of eyeball that a blink leaves in view [mm^2]."""
    head = simulator.face.head
    corners, weights = landmark_anchors(head)

    def travel(levels: str, landmarks: list[int]) -> float:
        moved = (simulator.settle(levels).vertices - head.vertices)[corners[landmarks]]
        return float(np.linalg.norm((moved * weights[landmarks, :, None]).sum(axis=1), axis=1).mean() / MM)

    teeth = np.flatnonzero(head.parts == Part.LOWER_TEETH)
    incisor = teeth[(head.vertices[teeth] @ [0, 1, 1] - np.abs(head.vertices[teeth, 0])).argmax()]
    shut = simulator.settle("AU45").vertices
    solid = head.triangles[head.triangle_parts != Part.HAIR]
    picture = rasterise((shut + [0.06, 0.015, 0]) / (0.1 * MM), solid, (300, 1200))
    in_view = head.parts[solid[picture.triangle[picture.triangle >= 0], 0]]
    return {
        "lip corner, AU12": travel("AU12", [61, 291]),
        "lip corner, smile": travel("smile", [61, 291]),
        "brow": travel("brow_raise", [105, 334]),
        "incisors": float(np.linalg.norm(simulator.settle("AU26").vertices[incisor] - head.vertices[incisor]) / MM),
        "eyeball in view": float(np.isin(in_view, EYES).sum() * 0.01),
    }


def overlaps(face: Face, pose: Pose) -> dict[str, float]:
    """How deep each thing is entered, beyond any overlap that the mesh has at rest [mm]."""
    head, lattice = face.head, face.lattice
    rotation, translation = lattice.skeleton.transforms(pose.activations)
    on_bone = np.einsum("cji,scj->sci", rotation, pose.nodes - translation).reshape(-1, 3)
    upper, lower = ((pose.nodes - lattice.nodes)[:, columns, 1] for columns in lattice.facing.T)
    skin = head.parts == Part.SKIN

    def in_eyeballs(vertices: np.ndarray) -> np.ndarray:
        return (head.eye_radii - np.linalg.norm(vertices[skin, None] - head.eye_centres, axis=2)).max(axis=1).clip(0)

    return {
        "bone or tooth, by the lattice": float(-lattice.bone_field.at(on_bone).min() / MM),
        "lip or lid, by the lattice": float((lower - upper - lattice.facing_gap).max() / MM),
        "eyeball, by the mesh": float((in_eyeballs(pose.vertices) - in_eyeballs(head.vertices)).max() / MM),
        "tooth, by the mesh": _in_teeth(face, pose) / MM,
        "lip, by the mesh": _in_lip(face, pose) / MM,
    }


def _in_teeth(face: Face, pose: Pose) -> float:
    """Of the outer skin that starts in front of the teeth: how far behind their surface it gets, seen from the axis."""
    head, chart = face.head, face.lattice.layout.chart
    skin = np.flatnonzero(face.face_region & (pose.vertices[:, 2] > chart.axis_z + 10 * MM))
    rest, posed = chart.locate(head.vertices), chart.locate(pose.vertices)
    teeth = head.triangles_of(*TEETH)
    teeth = teeth[(pose.vertices[teeth, 2] > chart.axis_z + 10 * MM).all(axis=1)]  # the chart wraps round its axis
    behind = []
    for located in (rest, posed):
        points = (located - [-0.12, chart.bottom - 0.14, 0]) * [2 / MM, 2 / MM, 1]
        surface = rasterise(points, teeth, (440, 480)).interpolate(teeth, located[:, 2], -np.inf)
        column, row = np.clip(points[skin, :2].round().astype(int), 0, [479, 439]).T
        behind.append(surface[row, column] - located[skin, 2])
    return float(behind[1][behind[0] < 0].max(initial=0))


def _in_lip(face: Face, pose: Pose) -> float:
    """How far the upper lip's edge lies below the lower lip's, where neither stands in front of the other."""
    lattice, head = face.lattice, face.head
    near = np.flatnonzero(
        (head.parts == Part.SKIN) & (KDTree(head.landmarks[MOUTH[0][2:-2]]).query(head.vertices)[0] < 5 * MM)
    )
    below = face.binding.turns[near] @ lattice.layout.mouth.lowerness(lattice.uv) > 0.5
    crossing = []
    for vertices in (head.vertices, pose.vertices):
        lips = []
        for side, sign in ((near[~below], -1), (near[below], 1)):
            patch = head.triangles[np.isin(head.triangles, side).all(axis=1)]
            points = np.column_stack([(vertices[:, [0, 2]] + [0.05, 0.03]) * 2 / MM, sign * vertices[:, 1]])
            lips.append(rasterise(points, patch, (180, 200)).interpolate(patch, vertices[:, 1]))
        crossing.append(np.nan_to_num(lips[1] - lips[0]).max())
    return float(crossing[1] - crossing[0])


def trial(simulator: Simulator, activations: np.ndarray) -> dict[str, float]:
    """Jump to the activations, hold them, and let go."""
    face = simulator.face
    for _ in range(2):
        pose = simulator.advance(activations, 0.2)
    for _ in range(2):
        after = simulator.advance(0 * activations, 0.3)
    return overlaps(face, pose) | {
        "non-finite": float((~np.isfinite(pose.vertices)).sum() + (~np.isfinite(pose.nodes)).sum()),
        "volume change, %": float(100 * abs(face.lattice.volumes(pose.nodes).sum() / face.lattice.volumes().sum() - 1)),
        "from rest afterwards": float(np.linalg.norm(after.vertices - face.head.vertices, axis=1).max() / MM),
    }


def mirror_error(simulator: Simulator, activations: np.ndarray) -> float:
    """The farthest that the mirrored face is from the face of the mirrored activations [mm]."""
    rest, flip = simulator.face.head.vertices[simulator.face.face_region], [-1, 1, 1]
    rows = (activations, activations[facs.MIRRORED])
    one, other = (simulator.settle(row).vertices[simulator.face.face_region] - rest for row in rows)
    distance, twin = KDTree(rest).query(rest * flip, 2)
    plain = distance[:, 1] > 2 * distance[:, 0] + 0.1 * MM  # where lips touch, a twin cannot be told by position
    return float(np.linalg.norm(one[twin[:, 0]] * flip - other, axis=1)[plain].max() / MM)


def refinement_change(face: Face) -> float:
    """How much a smile changes when the lattice's spacing is halved, over the smile's size [%]."""
    coarse, fine = (Simulator(f).settle("smile").vertices for f in (face, replace(face, spacing=face.spacing / 2)))
    return 100 * rms(face, fine - coarse) / rms(face, coarse - face.head.vertices)


def reduced_errors(simulator: Simulator, rows: np.ndarray) -> np.ndarray:
    """RMS distance of the reduced model from the full solver [mm], (row,)."""
    model = reduced_model(simulator.face)
    return np.array([rms(simulator.face, model.positions(row) - simulator.settle(row).vertices) for row in rows])


def unit_mixes(count: int, seed: int = 0) -> np.ndarray:
    """Activations (count, actuator) of one to five action units at random strengths."""
    random = np.random.default_rng(seed)
    mixes = (random.choice(facs.UNIT_COLUMNS, random.integers(1, 6), replace=False) for _ in range(count))
    return np.array([facs.activations_of({str(unit): random.random() for unit in mix}) for mix in mixes])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--head", type=Path, help="a mesh to rig, in place of the bundled head")
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--quick", action="store_true", help="leave out the finer lattice and the reduced model")
    arguments = parser.parse_args()
    face = facesim.rig(arguments.head) if arguments.head else facesim.load_face()
    simulator = Simulator(face)
    print(f"{face.lattice.flat_nodes.shape[0]} nodes, {len(face.tissue.springs)} springs. Lengths are in mm.")
    figures = ranges(simulator)
    simulator.reset()
    trials = [trial(simulator, row) for row in random_activations(arguments.samples)]
    for name in trials[0]:
        values = [one[name] for one in trials]
        figures |= {f"{name}: median": np.median(values), f"{name}: worst": max(values)}
    figures["mirror error"] = max(mirror_error(simulator, row) for row in unit_mixes(10))
    if not arguments.quick:
        figures["smile's change at half the spacing, %"] = refinement_change(face)
        expressions = facesim.simulate(list(facesim.expressions.EXPRESSIONS)[1:]).track.activations
        for name, rows in (
            ("expressions", expressions),
            ("mixes", unit_mixes(100)),
            ("random", random_activations(30)),
        ):
            errors = reduced_errors(simulator, rows)
            figures |= {
                f"reduced model, {name}: RMS": np.sqrt((errors**2).mean()),
                f"reduced model, {name}: worst": errors.max(),
            }
    print(*(f"{name:45}{value:8.3f}" for name, value in figures.items()), sep="\n")


if __name__ == "__main__":
    main()
