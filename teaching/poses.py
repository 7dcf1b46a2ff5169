"""Random combinations of action units, for the heads to show."""

import numpy as np

from facesim import facs
from facesim.expressions import EXPRESSIONS

UNITS = (*facs.SIDED_UNITS, "AU17", "AU18", "AU22", "AU23", "AU24", "AU26", "AU28", "AU11")
_SIDED = np.isin(UNITS, (*facs.SIDED_UNITS, "AU11"))

# Units that people often show together. They are drawn loosely, so that no unit is learnt from its companions.
_FAMILIES = [
    *({unit: level for unit, level in levels.items() if unit in UNITS} for levels in EXPRESSIONS.values() if levels),
    {"AU01": 1, "AU02": 1, "AU05": 0.6},
    {"AU01": 1, "AU04": 1},
    {"AU01": 1, "AU04": 0.8, "AU15": 0.8, "AU17": 1},
    {"AU04": 1, "AU07": 1},
    {"AU04": 1, "AU06": 1, "AU07": 1, "AU09": 1, "AU10": 0.6},
    {"AU04": 1, "AU07": 0.6, "AU17": 0.7, "AU23": 0.8, "AU24": 1},
    {"AU04": 0.8, "AU10": 0.8, "AU16": 0.8, "AU20": 0.6, "AU26": 0.6},
    {"AU06": 1, "AU07": 0.5, "AU12": 0.75},
    {"AU06": 1, "AU07": 0.5, "AU12": 0.75, "AU26": 0.25},
    {"AU06": 1, "AU07": 0.8, "AU12": 0.75, "AU45": 0.7},
    {"AU04": 1, "AU06": 0.6, "AU07": 0.8, "AU09": 0.5, "AU10": 1, "AU16": 1, "AU20": 0.8, "AU26": 0.4},
    {"AU01": 0.7, "AU04": 1, "AU06": 0.7, "AU07": 0.7, "AU15": 0.5, "AU17": 0.6, "AU20": 0.6, "AU45": 0.7},
    {"AU04": 1, "AU07": 0.5, "AU10": 0.6, "AU11": 0.8, "AU16": 1, "AU20": 0.7, "AU26": 0.3},
    {"AU04": 1, "AU06": 1, "AU09": 0.6, "AU11": 0.8, "AU15": 0.5, "AU16": 0.6, "AU20": 1, "AU26": 0.15},
    {"AU06": 0.5, "AU12": 0.45},
    {"AU06": 1, "AU07": 0.7, "AU45": 1},
    {"AU17": 0.8, "AU18": 1},
    {"AU18": 0.6, "AU22": 0.4, "AU26": 0.12},
    {"AU17": 0.4, "AU23": 0.4, "AU24": 0.7, "AU26": 0.12},
    {"AU15": 1, "AU17": 1},
    {"AU18": 1, "AU22": 0.7, "AU26": 0.2},
    {"AU16": 0.5, "AU26": 0.2},
    {"AU26": 0.25},
]
_STRONGEST = {"AU04": 1.4, "AU05": 1.3, "AU06": 1.3, "AU15": 1.3, "AU45": 1.3, "AU26": 0.9, "AU10": 0.9, "AU12": 1.0}
_LIMITS = np.array([1.0 if unit in ("AU26", "AU45") else 1.1 * _STRONGEST.get(unit, 1.1) for unit in UNITS])
_RIVALS = [("AU05", "AU45"), ("AU12", "AU15"), ("AU12", "AU18"), ("AU18", "AU20"), ("AU22", "AU28"), ("AU18", "AU28")]
_RIVALS += [("AU23", "AU28"), ("AU24", "AU28")]


def random_units(random: np.random.Generator) -> np.ndarray:
    """The level of each unit on the left and on the right, (unit, side)."""
    levels = np.zeros(len(UNITS))
    in_family = random.random() < 0.5
    if in_family:
        strength = random.uniform(0.35, 1.25)
        for unit, level in _FAMILIES[random.integers(len(_FAMILIES))].items():
            levels[UNITS.index(unit)] = level * strength * random.uniform(0.6, 1.3) * (random.random() < 0.85)
    for index in random.choice(len(UNITS), random.integers(0, 3) if in_family else random.integers(1, 6), False):
        levels[index] = random.uniform(0.15, 1) * _STRONGEST.get(UNITS[index], 1.1)
    for rivals in _RIVALS:
        indices = [UNITS.index(unit) for unit in rivals]
        if levels[indices].all():
            levels[random.choice(indices)] = 0

    sides = levels[:, None] * np.where(_SIDED[:, None], random.uniform(0.9, 1.1, (len(UNITS), 2)), 1)
    if random.random() < 0.4:  # a weak side, or a smirk
        weak = _SIDED & (random.random(len(UNITS)) < 0.7)
        sides[weak, random.integers(2)] *= max(random.uniform(-0.6, 0.8), 0)
    return np.minimum(sides, _LIMITS[:, None])
