"""People to learn from: photographed and generated heads, moved by the simulated muscles or by measured shapes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.interpolate import RBFInterpolator

import facesim
from facesim import facs
from facesim.anatomy.face import Face
from facesim.anatomy.head import EYES, Head, Part
from facesim.anatomy.plain import appearance_of, skin_uv
from facesim.physics.simulator import Pose
from facesim.physics.solver import Solver
from teaching.poses import UNITS

# The ICT-FaceKit shapes that show a unit, and how much of each at the unit's full strength.
_SHAPES = {
    "AU01": {"browInnerUp": 1.25},
    "AU02": {"browOuterUp": 1.18},
    "AU04": {"browDown": 1.0},
    "AU05": {"eyeWide": 1.0},
    "AU06": {"cheekRaiser": 1.11},
    "AU07": {"eyeSquint": 1.33},
    "AU09": {"noseSneer": 1.0},
    "AU12": {"mouthSmile": 1.43},
    "AU14": {"mouthDimple": 1.0},
    "AU15": {"mouthFrown": 1.1},
    "AU16": {"mouthLowerDown": 1.3},
    "AU17": {"mouthShrugLower": 0.8, "mouthShrugUpper": 0.4},
    "AU18": {"mouthPucker": 1.0},
    "AU26": {"jawOpen": 1.1},
    "AU28": {"mouthRollLower": 0.9, "mouthRollUpper": 0.9},
    "AU45": {"eyeBlink": 1.0},
}
_RECIPES = np.array(
    [[facs.RECIPES.get(f"{unit}_{side}", facs.RECIPES[unit] / 2) for side in facs.SIDES] for unit in UNITS]
)
"""(unit, side, actuator)."""
_CONTROLS = np.arange(0, 468, 2)


class Simulated:
    """A head that its own muscles move. This person's recipes differ a little from the usual ones."""

    def __init__(self, face: Face, random: np.random.Generator) -> None:
        self.head, self._face, self._solver = face.head, face, Solver(face)
        self._recipes = _RECIPES * np.where(_RECIPES.sum(axis=1, keepdims=True) < 1, random.uniform(0.3, 2), 1)

    def vertices(self, units: np.ndarray) -> np.ndarray:
        """[m], (vertex, 3), for levels (unit, side)."""
        activations = np.tensordot(units, self._recipes, 2)
        [displacement] = self._solver.settle_each(activations[None], tolerance=5e-5)
        return Pose.of(self._face, displacement, activations).vertices


class Measured:
    """ICT-FaceKit's head in another's skin. Its shapes bulge and fold as the scanned faces did."""

    def __init__(self, folder: Path, skin: np.ndarray) -> None:
        head, self._shapes = _ict(folder)
        self.head = replace(head, appearance=head.appearance | {"texture_0": skin})

    def vertices(self, units: np.ndarray) -> np.ndarray:
        return self.head.vertices + np.tensordot(units.astype(np.float32), self._shapes, 2)


@cache
def _ict(folder: Path) -> tuple[Head, np.ndarray]:
    """The head, and each unit's displacement [m] (unit, side, vertex, 3). The muscles stand in for a missing shape."""
    face = facesim.rig(folder / "head.obj")
    head, simulated, measured = face.head, Simulated(face, np.random.default_rng(0)), np.load(folder / "shapes.npz")
    to_head = np.linalg.inv(head.to_source)[:3, :3]
    shapes = np.zeros((len(UNITS), 2, len(head.vertices), 3), np.float32)
    for index, unit in enumerate(UNITS):
        for side, ending in enumerate(("_L", "_R")):
            for name, share in _SHAPES.get(unit, {}).items():
                shape = measured[name + ending] if name + ending in measured else measured[name] / 2
                shapes[index, side] += share * shape @ to_head.T
            if unit not in _SHAPES:
                alone = np.zeros((len(UNITS), 2))
                alone[index, side] = 1
                shapes[index, side] = simulated.vertices(alone) - head.vertices

    looks = appearance_of(head)
    skin = head.triangle_parts == Part.SKIN
    uv = np.where(skin[:, None, None], skin_uv(head, mirrored=False)[head.triangles], looks["uv"])
    return replace(head, appearance=looks | {"uv": uv}), shapes


@dataclass(frozen=True)
class Reshaping:
    """A smooth change of a head's build, which carries its movements along."""

    rest: np.ndarray
    """[m], (vertex, 3)."""
    slopes: np.ndarray
    """The derivative of the new position by the old, (vertex, 3, 3)."""
    head: Head
    """The reshaped one."""

    @classmethod
    def towards(cls, head: Head, landmarks: np.ndarray) -> "Reshaping":
        own = head.landmarks[_CONTROLS]
        field = RBFInterpolator(
            own, landmarks[_CONTROLS] - own, kernel="gaussian", epsilon=45, smoothing=0.03, degree=0
        )
        shift = field(head.vertices)
        slopes = np.eye(3) + np.stack([(field(head.vertices + step) - shift) * 1e3 for step in 1e-3 * np.eye(3)], -1)
        centres = head.eye_centres.copy()
        for eye, part in enumerate(EYES):
            centres[eye] += shift[head.parts == part].mean(axis=0)
        moved = {"vertices": head.vertices + shift, "landmarks": head.landmarks + field(head.landmarks)}
        return cls(head.vertices, slopes, replace(head, eye_centres=centres, **moved))

    def __call__(self, vertices: np.ndarray) -> np.ndarray:
        return self.head.vertices + np.einsum("vab,vb->va", self.slopes, vertices - self.rest)


def strangers(landmarks: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Landmarks [m] (478, 3) of other people: these, with bumps of a millimetre or two on both sides."""
    while True:
        centres, bumps = landmarks[random.choice(468, 14)], random.normal(0, (0.0009, 0.0011, 0.0015), (14, 3))
        flip = np.array([-1, 1, 1])
        centres, bumps = np.vstack([centres, centres * flip]), np.vstack([bumps, bumps * flip * random.normal(1, 0.3)])
        nearness = np.exp(-0.5 * ((landmarks[:, None] - centres) ** 2).sum(axis=2) / 0.018**2)
        yield landmarks * [1, random.normal(1, 0.035), 1] + nearness @ bumps
