"""How well `rig` places landmarks and parts on meshes whose own are known, and how long it takes.

python benchmarks/mesh_rigging.py [$FACESIM_DATA]
"""

import sys
import time
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from facesim.anatomy import contours
from facesim.anatomy.bundled import bundled_head
from facesim.formats.surface import Mesh
from facesim.rigging.mesh import head_from_mesh, head_of
from facesim.rigging.views import moved

REGIONS = {
    "lid margins": [*contours.UPPER_LID.values(), *contours.LOWER_LID.values()],
    "lip line": [contours.UPPER_LIP_INNER, contours.LOWER_LIP_INNER],
    "lip border": [contours.UPPER_LIP_OUTER, contours.LOWER_LIP_OUTER],
    "brows": [*contours.BROW_TOP.values(), *contours.BROW_BOTTOM.values()],
    "outline": [contours.OVAL],
    "all": [range(468)],
}
PEOPLE = range(101, 113)  # none of them was looked at while the method was tuned


def misses(identity: int) -> tuple[np.ndarray, float]:
    """For a stranger without colours, turned at random: landmark errors [mm] (478, 3), and the share of right parts."""
    random = np.random.default_rng(identity)
    true = bundled_head(random.uniform(6, 85), random.random(), identity=identity)
    turn = Rotation.random(random_state=identity)
    head = head_of(Mesh(turn.apply(1000 * true.vertices), true.triangles))
    parts = head.parts[head.source_index]
    return turn.inv().apply(moved(head.landmarks, head.to_source)) - 1000 * true.landmarks, np.mean(parts == true.parts)


def main() -> None:
    errors, right = map(np.array, zip(*map(misses, PEOPLE), strict=True))
    print(f"{'[mm]':12} {'mean':>6} {'in y':>6} {'worst head':>11}")
    for name, lines in REGIONS.items():
        own = errors[:, np.concatenate(lines)]
        distance = np.linalg.norm(own, axis=2)
        print(f"{name:12} {distance.mean():6.2f} {abs(own[..., 1]).mean():6.2f} {distance.mean(axis=1).max():11.2f}")
    print(f"vertices given the right part: {right.mean():.2%}; on the worst head {right.min():.2%}")
    if len(sys.argv) > 1:
        start = time.perf_counter()
        head_from_mesh(Path(sys.argv[1]) / "shapes/head.obj")
        print(f"shapes/head.obj to a Head: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
