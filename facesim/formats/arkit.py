"""Apple ARKit's 52 face shapes, in our muscles and gaze. Sides are the subject's.

The action units follow Melinda Ozel's ARKit-to-FACS guide.
"""

from dataclasses import dataclass, field

import numpy as np

from facesim import facs
from facesim.expressions import MOVEMENTS

FULL_GAZE = 35.0
"""The turn of an eye [degrees] at which an eyeLook shape reaches 1, as in files from Live Link Face."""


@dataclass(frozen=True)
class Shape:
    """What a shape does at full weight."""

    levels: dict[str, float] = field(default_factory=dict)
    """Muscles and action units."""
    eye: str = ""
    """`left` or `right`, if the shape turns that eye."""
    gaze: tuple[float, float] = (0.0, 0.0)
    """That eye's yaw and pitch [degrees]."""

    @property
    def controls(self) -> np.ndarray:
        """(control,)."""
        return facs.controls_of(self.levels)


def _eye(side: str, outward: float) -> dict[str, Shape]:
    shapes = {
        "eyeBlink": Shape({f"AU45_{side}": 1}),
        "eyeLookDown": Shape(eye=side, gaze=(0, -FULL_GAZE)),
        "eyeLookIn": Shape(eye=side, gaze=(-outward, 0)),
        "eyeLookOut": Shape(eye=side, gaze=(outward, 0)),
        "eyeLookUp": Shape(eye=side, gaze=(0, FULL_GAZE)),
        "eyeSquint": Shape({f"AU07_{side}": 1}),
        "eyeWide": Shape({f"AU05_{side}": 1}),
    }
    return {name + side.title(): shape for name, shape in shapes.items()}


def _pair(name: str, unit: str) -> dict[str, Shape]:
    return {name + side.title(): Shape({f"{unit}_{side}": 1}) for side in facs.SIDES}


SHAPES: dict[str, Shape] = {
    **_eye("left", FULL_GAZE),
    **_eye("right", -FULL_GAZE),
    "jawForward": Shape({"jaw_forward": 1}),
    "jawRight": Shape({"jaw_right": 1}),
    "jawLeft": Shape({"jaw_left": 1}),
    "jawOpen": Shape({"jaw_open": 1}),
    "mouthClose": Shape({"AU23": 1, "AU24": 1, "AU17": 0.5}),
    "mouthFunnel": Shape({"AU22": 1}),
    "mouthPucker": Shape({"AU18": 1}),
    "mouthRight": Shape(MOVEMENTS["mouth_right"]),
    "mouthLeft": Shape(MOVEMENTS["mouth_left"]),
    **_pair("mouthSmile", "AU12"),
    **_pair("mouthFrown", "AU15"),
    **_pair("mouthDimple", "AU14"),
    **_pair("mouthStretch", "AU20"),
    "mouthRollLower": Shape({"orbicularis_oris_deep_lower": 1}),
    "mouthRollUpper": Shape({"orbicularis_oris_deep_upper": 1}),
    "mouthShrugLower": Shape({"AU17": 1}),
    "mouthShrugUpper": Shape({"orbicularis_oris_superficial_upper": 0.4, "AU10": 0.25}),
    **_pair("mouthPress", "AU24"),
    **_pair("mouthLowerDown", "AU16"),
    **_pair("mouthUpperUp", "AU10"),
    **_pair("browDown", "AU04"),
    "browInnerUp": Shape({"AU01": 1}),
    **_pair("browOuterUp", "AU02"),
    "cheekPuff": Shape({"cheek_puff": 1}),
    **_pair("cheekSquint", "AU06"),
    **_pair("noseSneer", "AU09"),
    "tongueOut": Shape({"tongue_out": 1}),
}
"""In the order of Live Link Face's columns."""
APPROXIMATE = ("mouthClose", "mouthShrugUpper")
"""Corrections to other shapes rather than movements of their own: read as the nearest muscles, and written as 0."""

# Muscles that have no shape, and their share in the nearest ones.
_STAND_INS = {
    "zygomaticus_minor": {"mouthSmile": 0.3, "mouthUpperUp": 0.4},
    "levator_anguli_oris": {"mouthSmile": 0.4},
    "orbicularis_oris_marginal": {"mouthPress": 0.7},
}
_COLUMN = {name: column for column, name in enumerate(SHAPES)}
_ACTIVATIONS = np.array([shape.controls for shape in SHAPES.values()])  # (shape, control)
_GAZE = np.array([shape.gaze for shape in SHAPES.values()])  # (shape, 2)


def from_weights(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Levels (row, control) and the mean gaze of both eyes [degrees] (row, 2), for weights (row, shape)."""
    return np.minimum(weights @ _ACTIVATIONS, 1), weights @ _GAZE / 2


def to_weights(activations: np.ndarray, gaze: np.ndarray) -> np.ndarray:
    """Weights (row, shape) for activations (row, actuator or control) and the gaze [degrees] (row, 2)."""
    sideways = [_COLUMN["mouthLeft"], _COLUMN["mouthRight"]]
    lopsided = facs.as_controls(np.maximum(activations[:, : len(facs.MIRRORED)] - activations[:, facs.MIRRORED], 0))
    pulled = np.stack([(lopsided[:, r > 0] / r[r > 0]).min(axis=1) for r in _ACTIVATIONS[sideways]], axis=1).clip(0, 1)
    remaining = facs.as_controls(activations) - pulled @ _ACTIVATIONS[sideways]

    weights = remaining @ _ACTIVATIONS.T / np.maximum((_ACTIVATIONS**2).sum(axis=1), 1) + gaze @ _GAZE.T / FULL_GAZE**2
    weights[:, sideways] = pulled
    weights[:, [_COLUMN[name] for name in APPROXIMATE]] = 0
    for muscle, shares in _STAND_INS.items():
        for name, share in shares.items():
            for side in facs.SIDES:
                weights[:, _COLUMN[name + side.title()]] += share * activations[:, facs.INDEX[f"{muscle}_{side}"]]
    return weights.clip(0, 1)
