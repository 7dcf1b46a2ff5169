"""How people tend to use their muscles. Where video cannot tell two muscles apart, this decides between them."""

from functools import cache

import numpy as np

from facesim import facs

_EVERYDAY = (
    *("frontalis_medial", "frontalis_lateral", "corrugator", "procerus", "depressor_supercilii"),
    *("zygomaticus_major", "depressor_anguli_oris", "incisivus_labii", "orbicularis_oculi_orbital", "mentalis"),
)
_PLAIN_TO_SEE = ("orbicularis_oculi_palpebral", "levator_palpebrae", "jaw_open")
_COMMON = (
    *(
        "buccinator",
        "orbicularis_oris_peripheral",
        "orbicularis_oculi_preseptal",
        "levator_labii_superioris_alaeque_nasi",
    ),
    *("levator_labii_superioris", "risorius", "platysma", "depressor_labii_inferioris"),
)
_TOGETHER = ("AU04", "AU20", "AU22")
"""Action units whose muscles seldom act alone."""
_BOTH_SIDES = ("procerus", "mentalis", "incisivus_labii", *(name for name in facs.MUSCLE_PAIRS if "oris_" in name))
"""Muscles that meet in the middle, and seldom act on one side."""


def _pair(actuator: str) -> str:
    return actuator if actuator in facs.JAW else actuator.rsplit("_", 1)[0]


@cache
def rarity() -> np.ndarray:
    """How much evidence each actuator needs, beside an everyday one, (actuator,)."""
    classes = (_PLAIN_TO_SEE, 0.5), (_EVERYDAY, 1), (_COMMON, 1.6)
    return np.array([next((cost for names, cost in classes if _pair(a) in names), 3.0) for a in facs.ACTUATORS])


@cache
def reluctance() -> np.ndarray:
    """The precision (actuator, actuator) of a prior that prefers little effort, in the usual combinations."""
    one = np.eye(len(facs.ACTUATORS))
    linked = np.array([60 if _pair(name) in _BOTH_SIDES else 6 for name in facs.MUSCLES] + [0] * len(facs.JAW))
    precision = np.diag(4 * rarity()) + linked * (one - one[facs.MIRRORED])
    for recipe in (facs.RECIPES[f"{unit}_{side}"] for unit in _TOGETHER for side in facs.SIDES):
        precision += 150 * (np.diag(recipe > 0) - np.outer(recipe, recipe) / (recipe @ recipe))
    return precision
