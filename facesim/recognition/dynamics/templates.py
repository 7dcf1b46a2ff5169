"""The built-in templates of `dynamics`: how likely the held actions are under each expression, at any intensity."""

import numpy as np

from facesim import facs
from facesim.evidence import UNKNOWN
from facesim.recognition.actions import ACTIONS, SHARES, SPEECH_LEVELS, WEIGHTS, action_sd
from facesim.recognition.clip import Clip
from facesim.recognition.episodes import Span

# The ways to make each expression, after the EMFACS prototypes: the actions that it needs, and their usual levels.
NEEDS: dict[str, list[dict[str, float]]] = {
    "smile": [{"corners up": 1}, {"corners up": 1, "inner brow up": 0.6, "outer brow up": 0.7}],
    "surprise": [
        {"inner brow up": 0.8, "outer brow up": 0.9, "jaw drop": 1},
        {"outer brow up": 0.9, "jaw drop": 0.8},
        {"inner brow up": 0.7, "jaw drop": 1.1},
        {"lid up": 0.7, "jaw drop": 1.1},
    ],
    "anger": [
        {"brow down": 0.9, "lips pressed": 0.7},
        {"brow down": 0.9, "squint": 0.7},
        {"brow down": 1},
        {"squint": 0.7, "lips pressed": 0.8},
        {"brow down": 1, "upper lip up": 0.6, "lower lip down": 0.6, "jaw drop": 0.7},  # a shout
    ],
    "disgust": [{"nose wrinkle": 0.9, "squint": 0.9}, {"nose wrinkle": 0.9}, {"upper lip up": 1}],
    "brow_raise": [{"inner brow up": 0.8, "outer brow up": 1}, {"outer brow up": 1}],
    "sadness": [
        {"inner brow up": 0.8, "corners down": 0.7},
        {"inner brow up": 0.8, "lips pressed": 0.4},
        {"inner brow up": 0.9, "brow down": 0.7},
        {"brow down": 0.6, "corners down": 0.8},
        {"corners down": 1},
        {"inner brow up": 1},
    ],
    "fear": [
        {"inner brow up": 0.8, "stretch": 0.9},
        {"inner brow up": 0.8, "stretch": 0.8, "corners down": 0.3},
        {"inner brow up": 0.8, "lower lip down": 0.5},
        {"brow down": 0.7, "stretch": 0.9, "lower lip down": 0.4},
        {"lid up": 0.7, "stretch": 0.9},
        {"inner brow up": 0.9, "brow down": 0.6, "lid up": 0.8},
    ],
    "contempt": [{"corners up": 0.7, "stretch": 0.7}, {"corners up": 1}, {"stretch": 1}],
}
# The actions that may come with it or not, and about how far. Some are what the tracker reads beside a needed one.
ALLOWS = {
    "smile": {"squint": 0.8, "stretch": 0.4, "upper lip up": 0.4, "lower lip down": 0.3, "jaw drop": 0.4}
    | {"nose wrinkle": 0.15, "lips pressed": 0.2},
    "surprise": {"inner brow up": 0.4, "outer brow up": 0.4, "lid up": 0.7, "pucker": 0.3, "lower lip down": 0.3}
    | {"upper lip up": 0.2, "stretch": 0.1, "corners down": 0.1},
    "anger": {"lid up": 0.5, "squint": 0.7, "lips pressed": 0.6, "nose wrinkle": 0.06, "pucker": 0.4}
    | {"corners down": 0.2, "stretch": 0.15, "inner brow up": 0.1},
    "disgust": {"brow down": 0.9, "squint": 0.9, "corners down": 0.3, "lips pressed": 0.4, "upper lip up": 0.4}
    | {"lower lip down": 0.3, "stretch": 0.2, "jaw drop": 0.2, "corners up": 0.25, "pucker": 0.2},
    "brow_raise": {"inner brow up": 0.4, "lid up": 0.7},
    "sadness": {"inner brow up": 0.3, "outer brow up": 0.3, "brow down": 0.7, "lips pressed": 0.5, "squint": 0.2},
    "fear": {"outer brow up": 0.6, "brow down": 0.7, "lid up": 0.7, "squint": 0.3, "corners down": 0.5}
    | {"lower lip down": 0.5, "jaw drop": 0.3, "upper lip up": 0.3, "corners up": 0.3, "stretch": 0.3},
    "contempt": {"stretch": 0.3, "lips pressed": 0.4, "squint": 0.15},
}
# Contempt also needs one lip corner alone, or dimples: it is phased in over this range of `_smirk`.
_SMIRK = (0.55, 0.75)
_FAINT = 0.2  # of so faint a smile, the filter often keeps only one side
_CORNERS = np.array([facs.RECIPES[f"AU12_{side}"] + facs.RECIPES[f"AU14_{side}"] for side in facs.SIDES])

_INTENSITIES = np.geomspace(0.15, 1.2, 9)
_NOISE = 0.03  # of a level, besides the track's own uncertainty
_VARIATION = 0.45  # of a needed action's logarithm, from person to person
_CROSSTALK = 0.03  # into any action, as a share of the intensity
_STRAY, _STRAY_LEVEL = 0.04, 0.3  # the chance of an action that does not belong, and its usual share of the intensity
_OPTIONAL = 0.35  # the chance of an action that is allowed
_DEFINING = 0.4  # the least share of all that is held that the needed actions should make up
_UNKNOWN_ODDS, _UNKNOWN_SHARE = 0.01, 0.2  # its prior odds, and the probability of each action under it

_LABELS = np.array([label for label, ways in NEEDS.items() for _ in ways])
_NEEDED = np.array([[way.get(name, 0.0) for name in ACTIONS] for ways in NEEDS.values() for way in ways])
_ALLOWED = np.array([[ALLOWS[label].get(name, 0.0) for name in ACTIONS] for label in _LABELS])


def _optional_density(
    levels: np.ndarray, noise: np.ndarray, chance: np.ndarray | float, usual: np.ndarray | float
) -> np.ndarray:
    """A mixture: half-normal noise or, with some probability, an exponential of a usual size."""
    quiet = np.exp(-0.5 * (levels / noise) ** 2) * np.sqrt(2 / np.pi) / noise
    return (1 - chance) * quiet + chance * np.exp(-levels / (usual + noise)) / (usual + noise)


def _required_density(levels: np.ndarray, noise: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """A log-normal around the usual level."""
    ratio = np.log((levels + noise) / (usual + noise)) / _VARIATION
    return np.exp(-0.5 * ratio**2) / (np.sqrt(2 * np.pi) * _VARIATION * (levels + noise))


def _smirk(activations: np.ndarray) -> float:
    """From 0 for an even smile or stretch, towards 1 if one side is at rest or the corners only dimple."""
    sides = _CORNERS @ activations
    dimple, smile, stretch = (facs.unit_level(unit, activations) for unit in ("AU14", "AU12", "AU20"))
    return float(max(np.ptp(sides) / (sides.max() + _FAINT), (dimple / (dimple + smile + stretch + _FAINT / 2)) ** 2))


def match(clip: Clip, span: Span) -> tuple[dict[str, float], np.ndarray]:
    """Each label's probability, and each actuator's evidence (actuator,) for the best template over a face at rest."""
    rows = span.near_apex(clip)
    levels, sd = clip.held[rows].mean(axis=0), action_sd(clip.sd[rows]).mean(axis=0)
    noise = np.sqrt(_NOISE**2 + (0.5 * sd) ** 2 + (0.7 * clip.talking[rows].mean() * SPEECH_LEVELS) ** 2)
    gains = _INTENSITIES[:, None, None]
    chances, usual = np.where(_ALLOWED > 0, _OPTIONAL, _STRAY), gains * np.where(_ALLOWED > 0, _ALLOWED, _STRAY_LEVEL)
    optional = _optional_density(levels, np.hypot(noise, _CROSSTALK * gains), chances, usual)
    densities = np.where(
        _NEEDED > 0, _required_density(levels, noise / 2, gains * _NEEDED), optional
    )  # (gain, template, action)
    defining = np.sqrt((_NEEDED > 0) @ (WEIGHTS * levels) ** 2) / (np.linalg.norm(WEIGHTS * levels) + 1e-9)
    likelihoods = densities.prod(axis=2) * np.minimum(defining / _DEFINING, 1) ** 6
    activations = clip.activations[rows].mean(axis=0)
    likelihoods[:, _LABELS == "contempt"] *= np.interp(_smirk(activations), _SMIRK, [0, 1]) ** 2
    odds = {label: float(likelihoods[:, label == _LABELS].mean()) for label in NEEDS}
    odds[UNKNOWN] = _UNKNOWN_ODDS * float(_optional_density(levels, noise, _UNKNOWN_SHARE, 0.5).prod())
    best = np.unravel_index(likelihoods.argmax(), likelihoods.shape)
    evidence = np.log(densities[best] + 1e-30) - np.log(_optional_density(levels, noise, _STRAY, _STRAY_LEVEL))
    parts = activations[:, None] * SHARES
    scores = {label: odd / sum(odds.values()) for label, odd in odds.items()}
    return scores, parts / (parts.sum(axis=0) + 1e-9) @ (np.maximum(evidence, 0) * WEIGHTS * np.sqrt(levels))
