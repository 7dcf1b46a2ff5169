"""The names of the actuators, and the action units that they make (Facial Action Coding System)."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from facesim.errors import FacesimError, unknown_name

SIDES = ("left", "right")

REGIONS = {
    "brow": ("frontalis_medial", "frontalis_lateral", "corrugator", "procerus", "depressor_supercilii"),
    "eye": (
        "levator_palpebrae",
        "orbicularis_oculi_palpebral",
        "orbicularis_oculi_preseptal",
        "orbicularis_oculi_orbital",
    ),
    "cheek": (
        "levator_labii_superioris_alaeque_nasi",
        "levator_labii_superioris",
        "zygomaticus_minor",
        "zygomaticus_major",
        "levator_anguli_oris",
        "buccinator",
        "risorius",
    ),
    "lips": (
        "incisivus_labii",
        "orbicularis_oris_superficial_upper",
        "orbicularis_oris_superficial_lower",
        "orbicularis_oris_marginal",
        "orbicularis_oris_peripheral",
        "orbicularis_oris_deep_upper",
        "orbicularis_oris_deep_lower",
    ),
    "chin": ("depressor_anguli_oris", "depressor_labii_inferioris", "mentalis", "platysma"),
}
MUSCLE_PAIRS = tuple(name for names in REGIONS.values() for name in names)
MUSCLES = tuple(f"{name}_{side}" for name in MUSCLE_PAIRS for side in SIDES)
JAW = ("jaw_open", "jaw_forward", "jaw_left", "jaw_right")
ACTUATORS = MUSCLES + JAW
"""The order of every activation vector."""
ORAL = {"cheek_puff": "AU34", "cheek_suck": "AU35", "tongue_out": "AU19"}
"""Air and the tongue, with their numbers in FACS. They can be played, but are not measured."""
CONTROLS = (*ACTUATORS, *ORAL)
"""All that the simulation takes. Where it is given only the actuators, the others are at rest."""
INDEX = {name: index for index, name in enumerate(CONTROLS)}

_FUNNEL = ("orbicularis_oris_superficial_upper", "orbicularis_oris_superficial_lower")
# unit: (what it looks like, the activation of each muscle at the unit's full strength)
ACTION_UNITS: dict[str, tuple[str, dict[str, float]]] = {
    "AU01": ("inner brow raiser", {"frontalis_medial": 1}),
    "AU02": ("outer brow raiser", {"frontalis_lateral": 1}),
    "AU04": ("brow lowerer", {"corrugator": 1, "procerus": 0.5, "depressor_supercilii": 0.6}),
    "AU05": ("upper lid raiser", {"levator_palpebrae": 1}),
    "AU06": ("cheek raiser", {"orbicularis_oculi_orbital": 1}),
    "AU07": ("lid tightener", {"orbicularis_oculi_preseptal": 1}),
    "AU09": ("nose wrinkler", {"levator_labii_superioris_alaeque_nasi": 1}),
    "AU10": ("upper lip raiser", {"levator_labii_superioris": 1}),
    "AU11": ("nasolabial deepener", {"zygomaticus_minor": 1}),
    "AU12": ("lip corner puller", {"zygomaticus_major": 1}),
    "AU13": ("sharp lip puller", {"levator_anguli_oris": 1}),
    "AU14": ("dimpler", {"buccinator": 1}),
    "AU15": ("lip corner depressor", {"depressor_anguli_oris": 1}),
    "AU16": ("lower lip depressor", {"depressor_labii_inferioris": 1}),
    "AU17": ("chin raiser", {"mentalis": 1}),
    "AU18": ("lip pucker", {"incisivus_labii": 1}),
    "AU20": ("lip stretcher", {"risorius": 1, "platysma": 0.5}),
    "AU21": ("neck tightener", {"platysma": 1}),
    "AU22": ("lip funneler", dict.fromkeys(_FUNNEL, 1)),
    "AU23": ("lip tightener", {"orbicularis_oris_marginal": 1}),
    "AU24": ("lip pressor", {"orbicularis_oris_peripheral": 1}),
    "AU25": (
        "lips part",
        {"depressor_labii_inferioris": 0.8, "levator_labii_superioris": 0.22, "zygomaticus_minor": 0.2}
        | dict.fromkeys(_FUNNEL, 0.2),
    ),
    "AU26": ("jaw drop", {"jaw_open": 1}),
    "AU27": ("mouth stretch", {"jaw_open": 1}),
    "AU28": ("lip suck", {"orbicularis_oris_deep_upper": 1, "orbicularis_oris_deep_lower": 1}),
    "AU29": ("jaw thrust", {"jaw_forward": 1}),
    "AU43": ("eyes closed", {"orbicularis_oculi_palpebral": 1}),
    "AU45": ("blink", {"orbicularis_oculi_palpebral": 1}),
    "AU46": ("wink", {"orbicularis_oculi_palpebral": 1, "orbicularis_oculi_orbital": 0.5}),
}
SIDED_UNITS = tuple(f"AU{number:02}" for number in (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 16, 20, 45))
UNSIDED_UNITS = tuple(f"AU{number}" for number in (17, 18, 22, 23, 24, 25, 26, 28))
UNIT_COLUMNS = tuple(unit + side for unit in SIDED_UNITS for side in ("", "_left", "_right")) + UNSIDED_UNITS
"""The action units that a track reports."""

NERVE_BRANCHES: dict[str, dict[str, float]] = {
    "temporal": {"frontalis": 1, "corrugator": 1, "depressor_supercilii": 1, "procerus": 0.5, "orbicularis_oculi": 0.5},
    "zygomatic": {"orbicularis_oculi": 0.5, "procerus": 0.5, "zygomaticus": 0.5},
    "buccal": {"zygomaticus": 0.5, "levator_labii": 1, "levator_anguli": 1, "buccinator": 1, "risorius": 1}
    | {"incisivus": 1, "orbicularis_oris": 1},
    "mandibular": {"depressor_anguli": 1, "depressor_labii": 1, "mentalis": 1},
    "cervical": {"platysma": 1},
}
"""Branches of the facial nerve: the share that each supplies of the muscles whose names start so.
The jaw and the levator of the lid have other nerves."""

FULL_GAP = 0.008
"""Between the lips at AU25's full strength [m]."""
# How far each actuator parts the lips (above zero) or closes them, in that unit, as fitted to the bundled head.
_LIP_PARTING = {
    "jaw_open": 4.42,
    "depressor_labii_inferioris": 0.78,
    "levator_labii_superioris": 0.78,
    "levator_labii_superioris_alaeque_nasi": 0.72,
    "zygomaticus_minor": 0.4,
    "orbicularis_oris_superficial_upper": 0.24,
    "orbicularis_oris_superficial_lower": 0.4,
    "risorius": 0.11,
    "platysma": 0.12,
    "levator_anguli_oris": -0.1,
    "orbicularis_oris_deep_upper": -0.14,
    "orbicularis_oris_deep_lower": -0.13,
    "incisivus_labii": -0.43,
    "mentalis": -0.53,
    "orbicularis_oris_peripheral": -2.04,
    "orbicularis_oris_marginal": -2.9,
}
_SEALING = 3.57  # what the peripheral part closes besides, with the jaw wide open


def _recipes() -> dict[str, np.ndarray]:
    def vector(weights: Mapping[str, float], sides: tuple[str, ...]) -> np.ndarray:
        result = np.zeros(len(ACTUATORS))
        for name, weight in weights.items():
            result[[INDEX[name]] if name in JAW else [INDEX[f"{name}_{side}"] for side in sides]] = weight
        return result

    groups = {name: {name: 1.0} for name in MUSCLE_PAIRS + JAW} | {u: w for u, (_, w) in ACTION_UNITS.items()}
    recipes = {name: vector(weights, SIDES) for name, weights in groups.items()}
    for name, weights in groups.items():
        if not set(weights) & set(JAW):
            recipes |= {f"{name}_{side}": vector(weights, (side,)) for side in SIDES}
    return recipes


RECIPES = _recipes()
"""Activations (actuator,) at full strength, for every muscle and action unit, with and without a side."""
MIRRORED = np.array(
    [INDEX[name.replace("_left", "_R").replace("_right", "_left").replace("_R", "_right")] for name in ACTUATORS]
)
"""`activations[..., MIRRORED]` swaps left and right."""
_SPELLINGS = {name.lower(): name for name in RECIPES} | {n.lower().replace("au0", "au"): n for n in RECIPES}


def canonical_name(name: str) -> str | None:
    """A muscle's or unit's name as we spell it (`au6_Left` is `AU06_left`), or None if there is no such thing."""
    return _SPELLINGS.get(name.strip().lower())


def activations_of(levels: Mapping[str, ArrayLike]) -> np.ndarray:
    """Activations (..., actuator) for named muscles and action units, each a number or an array in [0, 1].

    Where names overlap the more specific wins: a side over both sides, and a muscle over a unit.
    Units that share a muscle give it the largest of their demands.
    """
    named = {}
    for given, level in levels.items():
        name = canonical_name(given)
        if name is None:
            raise unknown_name("muscle or action unit", given, RECIPES, "`facesim muscles` lists them")
        named[name] = _checked(given, level)

    result = np.zeros((*np.broadcast_shapes(*(values.shape for values in named.values())), len(ACTUATORS)))
    for name in (name for name in named if name.startswith("AU")):
        sides = [f"{name}_{side}" for side in SIDES if f"{name}_{side}" in named]
        np.maximum(result, named[name][..., None] * (RECIPES[name] - sum(RECIPES[s] for s in sides)), out=result)
    for name in sorted((name for name in named if not name.startswith("AU")), key=lambda name: name in INDEX):
        result[..., RECIPES[name] > 0] = named[name][..., None]
    return result


def oral_name(name: str) -> str | None:
    """One of ORAL as we spell it (`AU34` is `cheek_puff`), or None."""
    return next((own for own, unit in ORAL.items() if name.strip().lower() in (own, unit.lower())), None)


def controls_of(levels: Mapping[str, ArrayLike]) -> np.ndarray:
    """As `activations_of`, but (..., control): the names may be ORAL ones too."""
    oral = {oral_name(name): _checked(name, level) for name, level in levels.items() if oral_name(name)}
    activations = activations_of({name: level for name, level in levels.items() if not oral_name(name)})
    return np.stack(np.broadcast_arrays(*np.moveaxis(activations, -1, 0), *(oral.get(n, 0.0) for n in ORAL)), axis=-1)


def as_controls(levels: np.ndarray) -> np.ndarray:
    """(..., control), from that or from (..., actuator)."""
    return np.concatenate([levels, np.zeros((*levels.shape[:-1], len(CONTROLS) - levels.shape[-1]))], axis=-1)


def _checked(name: str, level: ArrayLike) -> np.ndarray:
    values = np.asarray(level, float)
    if not (valid := (values >= 0) & (values <= 1)).all():
        raise FacesimError(f"{name} is {values[~valid].flat[0]}: an activation is a number from 0 to 1")
    return values


def unit_weights(name: str) -> np.ndarray:
    """What each actuator adds to an action unit's strength (actuator,): the least-squares share of its recipe."""
    if name == "AU25":
        return np.sum([share * RECIPES[muscle] / RECIPES[muscle].sum() for muscle, share in _LIP_PARTING.items()], 0)
    return RECIPES[name] / (RECIPES[name] @ RECIPES[name])


def unit_level(name: str, activations: np.ndarray) -> np.ndarray:
    """An action unit's strength (...,) in activations (..., actuator). AU25 is the gap between the lips."""
    level = activations @ unit_weights(name)
    if name == "AU25":
        level = level - _SEALING * activations[..., INDEX["jaw_open"]] * (activations @ unit_weights("AU24"))
    return np.clip(level, 0, 1)


def supplied_by(name: str) -> np.ndarray:
    """The share (actuator,) that a side, a branch of the facial nerve, a muscle or an action unit stands for."""
    supplies: dict[str, np.ndarray | int] = {}
    for side in SIDES:
        for branch, shares in NERVE_BRANCHES.items():
            supplies[f"{branch}_{side}"] = sum(
                share * RECIPES[f"{muscle}_{side}"]
                for start, share in shares.items()
                for muscle in MUSCLE_PAIRS
                if muscle.startswith(start)
            )
        supplies[side] = sum(supplies[f"{branch}_{side}"] for branch in NERVE_BRANCHES)
    supplies |= {branch: sum(supplies[f"{branch}_{side}"] for side in SIDES) for branch in NERVE_BRANCHES}
    supplies |= {known: (recipe > 0) * 1.0 for known, recipe in RECIPES.items()}
    known = canonical_name(name) or name.strip().lower()
    if known not in supplies:
        raise unknown_name("muscle, nerve branch or side", name, supplies, "`facesim muscles` lists them")
    return np.asarray(supplies[known])


def check_activations(activations: np.ndarray) -> None:
    """Refuse activations (..., actuator or control) that are not numbers from 0 to 1."""
    if not ((activations >= 0) & (activations <= 1)).all():
        controls_of(dict(zip(CONTROLS, np.moveaxis(activations, -1, 0), strict=False)))  # names the first
