"""Resting tone and gravity.

The mesh as given is the healthy face, in which the two are already in balance. So only what weakness takes from that
balance is simulated: the tone that is lost, and the weight which it bore.
"""

from typing import TYPE_CHECKING

import numpy as np

from facesim import facs
from facesim.anatomy.lattice import SHEETS
from facesim.anatomy.tables import MM, tissue_table

if TYPE_CHECKING:
    from facesim.anatomy.face import Face

_GRAVITY = np.array([0, -9.81, 0])  # on an upright head [m/s^2]
_SUPPORT = 10 * MM  # within about this of its fibres, a muscle bears the tissue's weight


def resting_tone(age: float) -> np.ndarray:
    """The activation (actuator,) that each muscle holds in a face at rest."""
    return _dependence(age) * facs.activations_of(tissue_table()["tone"]["levels"])


def unborne_weight(face: "Face") -> np.ndarray:
    """The force [N] (node, 3) of the weight that weak muscles no longer hold up."""
    lattice, tone = face.lattice, resting_tone(face.age)
    borne, dropped = np.zeros((2, len(lattice.uv)))
    for name, listed in face.bundles.items():
        if name in facs.MUSCLES:
            middle = listed[0].insertion + listed[0].chord / 2
            support = (
                tone[facs.INDEX[name]] / (((lattice.uv - middle * listed[0].flip) ** 2).sum(axis=1) + _SUPPORT**2) ** 2
            )
            borne, dropped = borne + support, dropped + support * (1 - face.strength[facs.INDEX[name]])
    share = _dependence(face.age) * (dropped / borne).repeat(SHEETS)
    return np.outer(share * face.tissue.mass.ravel(), _GRAVITY).astype(np.float32)


def _dependence(age: float) -> float:
    """How much the tissue depends on its muscles, beside a young adult's: ligaments and skin slacken with age."""
    return float(np.interp(age, *np.transpose(tissue_table()["tone"]["by_age"])))
