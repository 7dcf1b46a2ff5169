"""Actions: muscles that move the skin alike, taken together, so that it does not matter which the filter credits."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from facesim import facs
from facesim.recognition.signals import held, highest, smoothed


@dataclass(frozen=True)
class Action:
    muscles: dict[str, float]
    """What each adds at full effort."""
    weight: float = 1.0
    """Its weight in an episode's strength."""
    speech_level: float = 0.0
    """The level that speech alone can reach."""


ACTIONS = {
    "inner brow up": Action({"frontalis_medial": 1}, 1.2, 0.15),
    "outer brow up": Action({"frontalis_lateral": 1}, speech_level=0.15),
    "brow down": Action({"corrugator": 0.6, "procerus": 0.4, "depressor_supercilii": 0.3}, speech_level=0.1),
    "lid up": Action({"levator_palpebrae": 1}, 0.4, 0.1),
    "squint": Action({"orbicularis_oculi_preseptal": 0.6, "orbicularis_oculi_orbital": 0.8}, 0.5, 0.1),
    "nose wrinkle": Action({"levator_labii_superioris_alaeque_nasi": 1}, speech_level=0.1),
    "upper lip up": Action(
        {"levator_labii_superioris": 1, "zygomaticus_minor": 0.6, "orbicularis_oris_superficial_upper": 0.4}, 0.5, 0.5
    ),
    "corners up": Action({"zygomaticus_major": 1, "levator_anguli_oris": 0.5, "zygomaticus_minor": 0.3}, 1.5, 0.17),
    "stretch": Action({"risorius": 0.8, "platysma": 0.4, "buccinator": 0.5}, 0.5, 0.4),
    "corners down": Action({"depressor_anguli_oris": 1}, 1.2, 0.25),
    "lips pressed": Action(
        {"orbicularis_oris_marginal": 0.6, "orbicularis_oris_peripheral": 0.7, "mentalis": 0.6}
        | {"orbicularis_oris_deep_upper": 0.3, "orbicularis_oris_deep_lower": 0.3},
        0.5,
        0.5,
    ),
    "lower lip down": Action({"depressor_labii_inferioris": 1, "orbicularis_oris_superficial_lower": 0.4}, 0.4, 0.4),
    "pucker": Action({"incisivus_labii": 1}, 0.5, 0.5),
    "jaw drop": Action({"jaw_open": 1.5}, 0.6, 0.6),
}
SHARES = np.array(
    [sum(share * facs.RECIPES[m] for m, share in action.muscles.items()) for action in ACTIONS.values()]
).T
"""What each actuator adds to each action of its own side, (actuator, action)."""
WEIGHTS, SPEECH_LEVELS = np.array([(action.weight, action.speech_level) for action in ACTIONS.values()]).T

HOLD, HOLD_IN_SPEECH = 0.3, 0.6
"""An expression is held for this long at least [s]; a blink or a syllable is not."""

_BY_SIDE = np.array([[not name.endswith(other) for name in facs.ACTUATORS] for other in facs.SIDES])[..., None] * SHARES
_SPEAKING = [list(ACTIONS).index(name) for name in ("jaw drop", "pucker", "lower lip down")]
_SYLLABLES = (0.012, 0.035)  # the mean size of the mouth's quick movements: at the most in silence, and in clear speech
_PAUSE = 1.8  # [s]; a margin around speech, for anticipatory and carry-over coarticulation


def action_levels(activations: np.ndarray) -> np.ndarray:
    """(..., action) for activations (..., actuator). The stronger side counts most, since one may be weak."""
    one, other = (activations @ shares for shares in _BY_SIDE)
    return (one + other) / 2 + np.abs(one - other) / 4


def action_sd(sd: np.ndarray) -> np.ndarray:
    """(..., action). The errors of muscles that act alike cancel, so the best known of them sets the action's."""
    return np.stack([sd[..., column > 0].min(axis=-1) * column.max() for column in SHARES.T], axis=-1)


def talking(levels: np.ndarray, frames_in: Callable[[float], int]) -> np.ndarray:
    """From 0 to 1 (frame,): whether the mouth is opening and closing at the rate of syllables, or just was."""
    mouth, width = levels[:, _SPEAKING], frames_in(HOLD + 0.1)
    peaks, dips = (smoothed((turned - held(turned, width)).sum(axis=1), frames_in(1.0)) for turned in (mouth, -mouth))
    ripple = np.minimum(peaks, dips)  # one quick gasp is a peak, but has no dip
    return np.interp(highest(ripple, frames_in(2 * _PAUSE)), _SYLLABLES, [0, 1])
