"""What the anatomy is calibrated against: ICT-FaceKit's shapes, and how the skin moves in photographed smiles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.interpolate import RBFInterpolator

from facesim import facs
from facesim.anatomy.face import Face
from facesim.anatomy.geometry import vertex_areas
from facesim.anatomy.head import Head
from facesim.export.truth import landmark_anchors
from facesim.tracking import calibration, fitting, tracker
from facesim.tracking.identities import Identities
from facesim.tracking.reader.network import weights
from facesim.tracking.template import INNER_LIPS, LANDMARKS, LIDS, NODES, OUTER_LIPS, template
from facesim.vision.footage import open_footage

_ICT_FACE = 6706  # its first vertices
_TO_THE_LEFT = "AU12_left AU13_left AU14_left AU11_left risorius_left incisivus_labii_right incisivus_labii_left"
_TO_THE_LEFT += " mentalis_right AU15_right AU16_right AU24_left AU24_right jaw_left AU09_left"
_IN_SMILES = "AU12 AU06 AU07 AU11 AU16 risorius jaw_open"

# The shapes, each at some strength; the levels that should make them; muscles that may help; the weight.
SHAPES: list[tuple[dict[str, float], dict[str, float], str, float]] = [
    ({"browInnerUp_L": 1}, {"AU01_left": 0.8}, "", 1),
    ({"browOuterUp_L": 1}, {"AU02_left": 0.85}, "", 1),
    ({"browDown_L": 1}, {"AU04_left": 1}, "", 1),
    ({"eyeWide_L": 1}, {"AU05_left": 1}, "", 0.7),
    ({"eyeBlink_L": 1}, {"AU45_left": 1}, "", 1),
    ({"cheekRaiser_L": 1}, {"AU06_left": 0.9}, "", 1),
    ({"eyeSquint_L": 1}, {"AU07_left": 0.75}, "", 0.7),
    ({"noseSneer_L": 0.95}, {"AU09_left": 1}, "", 1),
    ({"mouthSmile_L": 1}, {"AU12_left": 0.7}, "", 1.5),
    ({"mouthDimple_L": 0.95}, {"AU14_left": 1, "AU13_left": 0.3}, "", 1.3),
    ({"mouthFrown_L": 1.15}, {"AU15_left": 1}, "", 1),
    ({"mouthLowerDown_L": 1.3}, {"AU16_left": 1}, "", 1),
    ({"mouthShrugLower": 0.85}, {"AU17": 1}, "", 1),
    ({"mouthShrugUpper": 1}, {"AU10": 0.6}, "orbicularis_oris_superficial_upper AU09 AU11", 0.8),
    ({"mouthPucker": 0.87}, {"AU18": 1}, "", 1.3),
    ({"mouthPress_L": 1}, {"AU24_left": 0.7}, "AU17 AU23 AU13_left", 1),
    ({"mouthRollLower": 1}, {"orbicularis_oris_deep_lower": 1}, "", 1.8),
    ({"mouthRollUpper": 0.95}, {"orbicularis_oris_deep_upper": 1}, "", 1),
    ({"mouthLeft": 0.75}, {}, _TO_THE_LEFT, 1.4),
    ({"jawOpen": 1}, {"jaw_open": 0.9}, "", 2.5),
    ({"jawOpen": 0.45, "mouthClose": 0.5}, {"jaw_open": 0.405, "AU24": 1}, "", 1),
    ({"cheekPuff_L": 0.9, "cheekPuff_R": 0.9}, {"cheek_puff": 1}, "", 0.5),
]

# No shape shows these actions as plainly as real lips do, so the landmarks' movements [mm] are our own estimates.
_STILL = dict.fromkeys((2, 358, 425), (0, 0, 0))
_INNER_LIPS = (13, 311, 310, 308, 318, 402, 14)  # from the middle of the upper to the corner, and back along the lower
_OUTER_LIPS = (0, 269, 270, 291, 321, 405, 17)
DESCRIBED = {  # the levels; the moves of the inner and of the outer landmarks
    "tighten": (
        {"AU23": 1},
        [(0, 0, -3.5), (-1, 0, -3), (-1.5, 0, -2), (-2.5, 0, 0), (-1.5, 0, -2), (-1, 0, -3), (0, 0, -3.5)],
        [(0, -3.5, -2.5), (-1, -3, -2), (-2, -2, -1), (-3, 0, 0), (-2, 3, -1), (-1, 4.5, -2), (0, 5.5, -2)],
    ),
    "press": (
        {"AU24": 1},
        [(0, 1, -2.5), (0, 0.7, -2), (0, 0.3, -2), (0.5, -0.3, -1), (0, 0.3, -2), (0, 0.7, -2), (0, 1, -2)],
        [(0, -2, -1.5), (0, -1.8, -1), (0, -1.3, -1), (0.5, -0.3, -1), (0, 3, 0), (0, 4.4, 0), (0, 5.5, -0.5)],
    ),
    "funnel": (
        {"AU22": 1},
        [(0, 3.5, 7), (-3, 2.5, 6), (-5, 1, 5), (-7, 0, 4), (-5, -1.5, 5), (-3, -3, 6), (0, -4, 7)],
        [(0, 4, 6), (-2, 3.5, 6), (-4, 2.5, 5), (-7, 0, 4), (-4, -2.5, 5), (-2, -4, 6), (0, -4.5, 6)],
    ),
    "oo": (
        {"AU18": 0.92, "AU22": 0.3, "jaw_open": 0.15},
        [(0, 0.5, 8), (-5, -1, 7), (-7, -2.5, 6), (-10, -3, 5), (-7, -3.2, 6), (-5, -4.5, 7), (0, -5.5, 8)],
        [(0, 1.5, 7), (-4, 0.5, 7), (-6, -0.5, 6), (-10, -3, 5), (-6, -4.5, 5), (-4, -6, 6), (0, -6.5, 6)],
    ),
    "oh": (
        {"AU18": 0.7, "jaw_open": 0.3},
        [(0, -1, 4), (-3.5, -2, 3.5), (-5, -3.5, 3), (-7, -6, 2), (-5, -8, 1), (-3.5, -9.5, 1), (0, -10.5, 1)],
        [(0, -0.5, 4), (-3, -1, 3.5), (-4.5, -2.5, 3), (-7, -6, 2), (-4.5, -9, 0), (-3, -10.5, 0), (0, -11, 0)],
    ),
}
SEALED = {"sealed over the jaw": {"AU24": 1, "jaw_open": 0.45}, "sealed on air": {"cheek_puff": 1}}
_GAP = 0.01  # between sealed lips [m]: its square costs as much as a whole shape


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    levels: dict[str, float]
    helping: dict[str, float]
    """Levels that are tuned too."""
    probe: sparse.csr_array
    """From the vertices' displacement to what is compared, (point, vertex)."""
    wanted: np.ndarray
    """(point, 3), or (point, 2) as seen from the front."""
    scale: float
    """Of the residual. For a shape it is the weight over the shape's size."""

    @property
    def controls(self) -> np.ndarray:
        return facs.controls_of(self.levels | self.helping)

    def residual(self, moved: np.ndarray) -> np.ndarray:
        found = (self.probe @ moved)[:, : self.wanted.shape[1]]
        return (found - self.wanted).ravel() * self.scale

    def summary(self, residual: np.ndarray) -> str:
        """The share that is explained, or the error if nothing should move."""
        errors, size = residual / self.scale, np.linalg.norm(self.wanted)
        return f"{self.name} " + (
            f"{1 - errors @ errors / size**2:.2f}" if size else f"{1000 * abs(errors).max():.1f} mm"
        )


def ict_targets(face: Face, folder: Path) -> Iterator[Target]:
    head, shapes = face.head, np.load(folder / "shapes.npz")
    seen = np.union1d(np.flatnonzero(face.face_region), np.arange(_ICT_FACE))
    probe = sparse.diags_array(np.sqrt(vertex_areas(head.vertices, head.triangles))).tocsr()[seen]
    for strengths, levels, helping, weight in SHAPES:
        moved = sum(strength * shapes[name] for name, strength in strengths.items())
        wanted = probe @ moved @ np.linalg.inv(head.to_source[:3, :3]).T
        yield Target(
            [*strengths][-1],
            levels,
            dict.fromkeys(helping.split(), 0.2),
            probe,
            wanted,
            weight / np.linalg.norm(wanted),
        )


def described_targets(face: Face) -> Iterator[Target]:
    probe = _at_landmarks(face.head, [*_INNER_LIPS, *_OUTER_LIPS, *_STILL])
    for name, (levels, inner, outer) in DESCRIBED.items():
        wanted = np.array([*inner, *outer, *_STILL.values()]) / 1000
        yield Target(name, levels, {}, probe, wanted, 1.3 / np.linalg.norm(wanted))
    gaps = probe[[0, 1, 2]] - probe[[6, 5, 4]]
    for name, levels in SEALED.items():
        yield Target(name, levels, {}, gaps, np.zeros((3, 2)), 1 / _GAP)


def _at_landmarks(head: Head, landmarks: Sequence[int]) -> sparse.csr_array:
    """(landmark, vertex)."""
    corners, shares = (array[landmarks].ravel() for array in landmark_anchors(head))
    return sparse.csr_array((shares, corners, np.arange(0, len(shares) + 1, 3)), (len(landmarks), len(head.vertices)))


def smiles_seen(photos: Path) -> np.ndarray:
    """How the template's points move from rest to a smile [m], (person, point, 3), but for the people held out."""

    def seen(path: Path, person: calibration.Person | None = None) -> tuple[calibration.Person, np.ndarray]:
        identities = Identities()
        identities.survey(open_footage(path))
        samples = identities.known[0].samples
        person = person or calibration.calibrate(samples, None, at_rest=True)
        keyframe = tracker.first_keyframe(person, person.camera, fitting.MEASURES["both"], samples[0])
        skin, found = keyframe.fusion.skin, np.hstack([samples[0].landmarks[:, :2].T, keyframe.observations[0].nodes])
        slopes = person.camera.slopes(skin.values, skin.shape)
        return person, (skin.shape + np.einsum("rcp,rp->cp", slopes, (found - keyframe.points) / (slopes**2).sum(1))).T

    moved = []
    for path in sorted(photos.glob("neutral/*.jpg")):
        if path.stem not in weights()["held_out"]:
            person, resting = seen(path)
            moved.append(seen(photos / "smiling" / path.name, person)[1] - resting)
    return np.array(moved)


def smile_targets(face: Face, moved: np.ndarray) -> Iterator[Target]:
    """The median closed smile and the median open one, of those that are clear."""
    head, points, landmarks = face.head, template().points, np.concatenate([LIDS, INNER_LIPS, OUTER_LIPS])
    nodes = NODES.start + np.flatnonzero(template().usable & (points[NODES, 1] < 0.01))
    places = RBFInterpolator(points[LANDMARKS][:468], head.landmarks[:468], smoothing=1e-4)(points[nodes])
    at_nodes = sparse.eye_array(len(head.vertices), format="csr")[head.nearest_skin(places)]
    probe = sparse.vstack([at_nodes, _at_landmarks(head, landmarks)], "csr")
    clear = np.linalg.norm(moved[:, [61, 291], :2], axis=2).mean(axis=1) > 0.006
    gap = moved[:, 13, 1] - moved[:, 14, 1]
    for name, group, helping in (
        ("closed smile", gap < 0.001, "AU12 AU06 AU07"),
        ("open smile", gap > 0.005, _IN_SMILES),
    ):
        wanted = np.median(moved[clear & group], axis=0)[np.concatenate([nodes, landmarks]), :2]
        yield Target(
            name, {}, dict.fromkeys(helping.split(), 0.15) | {"AU12": 0.5}, probe, wanted, 1.6 / np.linalg.norm(wanted)
        )
