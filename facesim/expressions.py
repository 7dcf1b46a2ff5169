"""Expressions as action units, the text that names them, and their course in time."""

import re
from collections.abc import Mapping

import numpy as np

from facesim import facs
from facesim.errors import FacesimError, unknown_name
from facesim.track import Track

# After the EMFACS prototypes. The names are of movements, not of feelings.
EXPRESSIONS: dict[str, dict[str, float]] = {
    "neutral": {},
    "smile": {"AU06": 0.7, "AU07": 0.15, "AU11": 0.45, "AU12": 0.75, "AU16": 0.3, "AU20": 0.25, "AU26": 0.08},
    "surprise": {"AU01": 0.75, "AU02": 0.8, "AU05": 0.8, "AU26": 0.45},
    "anger": {"AU04": 1.0, "procerus": 1.0, "depressor_supercilii": 1.0, "AU05": 0.4, "AU07": 0.55, "AU09": 0.15}
    | {"AU15": 0.25, "AU23": 0.35, "AU24": 0.6},
    "disgust": {"AU04": 0.6, "AU06": 0.4, "AU07": 0.4, "AU09": 1.0, "AU10": 0.4, "AU15": 0.6, "AU17": 0.3},
    "brow_raise": {"AU01": 0.9, "AU02": 0.9},
    "sadness": {"AU01": 0.85, "corrugator": 0.75, "AU15": 0.85, "AU17": 0.55, "AU45": 0.1},
    "fear": {"AU01": 0.85, "AU02": 0.25, "corrugator": 0.7, "AU05": 1.0, "AU16": 0.4, "AU20": 1.0, "AU26": 0.22},
}
MOVEMENTS = {
    f"mouth_{side}": {f"risorius_{side}": 0.9, f"buccinator_{side}": 0.5, f"incisivus_labii_{other}": 0.7}
    for side, other in (facs.SIDES, facs.SIDES[::-1])
}
"""Movements with no action unit of their own."""

CONTEMPT = {side: {f"AU12_{side}": 0.4, f"AU14_{side}": 1.0} for side in facs.SIDES}
"""It is one-sided, and so stands apart from EXPRESSIONS, which are all symmetric."""
LABELLED = EXPRESSIONS | {"contempt": CONTEMPT["left"]}
"""The expression of each built-in label."""
PRESETS = LABELLED | {f"contempt_{side}": levels for side, levels in CONTEMPT.items()} | MOVEMENTS
"""All that can be played by name."""

SYNONYMS = {
    "neutral": ("neutrality",),
    "smile": ("happiness", "happy", "joy", "joyful", "smiling"),
    "surprise": ("surprised",),
    "anger": ("angry",),
    "disgust": ("disgusted",),
    "brow_raise": ("brows_raised", "eyebrow_raise", "raise_brow"),
    "sadness": ("sad",),
    "fear": ("fearful", "afraid", "scared"),
    "contempt": ("contemptuous",),
}
_SPELLINGS = {name: name for name in PRESETS} | {other: name for name, others in SYNONYMS.items() for other in others}

_INTENSITIES = dict(zip("ABCDE", (0.2, 0.4, 0.6, 0.8, 1.0), strict=True))
_UNIT = re.compile(r"(?P<unit>AU\d+)(?P<letter>[A-E])?(?P<side>_left|_right)?(?P<late>[A-E])?", re.IGNORECASE)

RISE, FALL = 0.02, 0.04
"""Time constants of a muscle's activation [s]."""
_REST, _APPLICATION, _APEX, _RELEASE, _RELAXATION = 0.3, 0.45, 0.55, 0.45, 0.25  # [s]
_FRAME_RATES = (1, 1000)


def follow(activations: np.ndarray, excitations: np.ndarray, dt: float) -> np.ndarray:
    """Activations after `dt` seconds of steady excitation: a first-order lag, quicker to rise than to fall."""
    kept = np.exp(-dt / np.where(excitations > activations, RISE, FALL))
    return np.clip(excitations + (activations - excitations) * kept, 0, 1)


def expression_named(name: str) -> str | None:
    """A preset's name as we spell it (`Happy` is `smile`), or None if there is no such thing."""
    return _SPELLINGS.get(re.sub(r"[ -]", "_", name.strip().lower()))


def levels_of(text: str) -> np.ndarray:
    """The activations (actuator,) among `controls_named`."""
    return controls_named(text)[: len(facs.ACTUATORS)]


def controls_named(text: str) -> np.ndarray:
    """Levels (control,) for `smile`, `AU6+AU12C+AU2_left`, `zygomaticus_major_left=0.8,jaw_open=0.2` or a mix."""
    base, named = facs.controls_of({}), {}
    for term in re.split(r"[+,;]", text):
        name, given, number = (part.strip() for part in term.partition("="))
        if not name or name[0].isdigit():
            raise FacesimError(f"cannot read {text!r}: write it like smile, AU6+AU12C or zygomaticus_major=0.8")
        try:
            level = float(number) if given else 1.0
        except ValueError:
            raise FacesimError(f"{name} is {number!r}: an activation is a number from 0 to 1") from None
        if unit := _UNIT.fullmatch(name):
            name = unit["unit"] + (unit["side"] or "")
            level *= _INTENSITIES[(unit["letter"] or unit["late"] or "E").upper()]
        if preset := expression_named(name):
            if not 0 <= level <= 1:
                raise FacesimError(f"{name} is {level}: an expression's strength is a number from 0 to 1")
            base = np.maximum(base, level * facs.controls_of(PRESETS[preset]))
        elif facs.canonical_name(name) or facs.oral_name(name):
            named[name] = level
        else:
            known = [*_SPELLINGS, *facs.RECIPES, *facs.ORAL]
            raise unknown_name("expression, muscle or action unit", name, known, "`facesim muscles` lists them")
    return np.where(facs.controls_of(dict.fromkeys(named, 1)) > 0, facs.controls_of(named), base)


def time_course(time: np.ndarray) -> np.ndarray:
    """An expression's activation (frame,) at times [s], from 0 to 1 and back.

    The excitation grows exponentially (application), holds, and dies away exponentially (release), after Essa and
    Pentland. The muscle's own lag rounds that off, and gives the passive relaxation.
    """
    fine = np.arange(0, time[-1] + 0.004, 0.002)
    applied = np.clip((fine - _REST) / _APPLICATION, 0, 1)
    remaining = 1 - np.clip((fine - _REST - _APPLICATION - _APEX) / _RELEASE, 0, 1)
    excitation = np.expm1(1.5 * np.minimum(applied, remaining)) / np.expm1(1.5)
    activation = np.zeros_like(fine)
    for index in range(1, len(fine)):
        activation[index] = follow(activation[index - 1], excitation[index], 0.002)
    return np.interp(time, fine, activation)


def as_track(what: str | Mapping[str, float] | Track, fps: float = 30) -> Track:
    """A track as it is, or two seconds that take an expression from rest to its apex and back."""
    if not _FRAME_RATES[0] <= fps <= _FRAME_RATES[1]:
        raise FacesimError(f"the frame rate is {fps}: give one from {_FRAME_RATES[0]} to {_FRAME_RATES[1]}")
    if isinstance(what, Track):
        return what
    peak = controls_named(what) if isinstance(what, str) else facs.controls_of(what)
    time = np.arange(round((_REST + _APPLICATION + _APEX + _RELEASE + _RELAXATION) * fps)) / fps
    return Track.from_activations(time, time_course(time)[:, None] * peak)
