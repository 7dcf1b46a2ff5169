"""Hammal, Couvreur, Caplier and Rombaut: five distances, states with doubt, and their evidence's orthogonal sum."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from facesim import evidence
from facesim.recognition.baselines.states import learn_table, table_of
from facesim.recognition.baselines.templates import prototypes
from facesim.recognition.clip import Clip
from facesim.recognition.episodes import Span
from facesim.recognition.landmarks import landmark_model, model_motion
from facesim.recognition.method import NEUTRAL, Example, Method, Verdict

# The landmarks at the ends of each distance, on the right side and on the left.
DISTANCES = {
    "eye opening": ((159, 145), (386, 374)),
    "inner eye corner to brow": ((133, 55), (362, 285)),
    "mouth width": ((61, 291), (61, 291)),
    "mouth height": ((0, 17), (0, 17)),
    "mouth corner to outer eye corner": ((61, 33), (291, 263)),
}
# The first five rows are as published. Fear is reconstructed from four published cells, and brow_raise is ours.
RULES = {
    "smile": "- -0 + + -",
    "surprise": "+ + - + +",
    "disgust": "- - 0+ + -0",
    "anger": "+ - 0 -0 0",
    "sadness": "- + 0 0 0",
    "fear": "+ 0+ -0 0+ 0",
    "brow_raise": "0+ + 0 0 0",
    NEUTRAL: "0 0 0 0 0",
}

# The states that hold all the mass at each of the eight thresholds, a to h. Two states together are a doubt.
_KNOTS = table_of(["- -0 -0 0 0 0+ 0+ +"])[0]
_ENDS = np.array(list(DISTANCES.values()))
_NEUTRAL_SHARE = 0.2  # of the extremes, where no example is neutral
_USUAL_INTENSITY = 0.4
_RELIABILITY = 0.9  # so that one stray distance weakens a label, but does not rule it out


def distance_changes(activations: np.ndarray) -> np.ndarray:
    """Each distance less its neutral value [mm], (..., distance), on the model's face seen from the front."""
    rest = 1000 * landmark_model().rest[_ENDS]
    moved = rest + model_motion(activations, _ENDS.ravel().tolist()).reshape(*activations.shape[:-1], *rest.shape)
    lengths = [np.linalg.norm(ends[..., 0, :2] - ends[..., 1, :2], axis=-1).mean(axis=-1) for ends in (moved, rest)]
    return lengths[0] - lengths[1]


def _thresholds(changes: np.ndarray, neutral: np.ndarray) -> np.ndarray:
    """(distance, 8): the outer ones are the mean extremes of expressions, and the inner ones those of neutral."""

    def outwards(sign: int) -> np.ndarray:
        reach = np.maximum(sign * changes, 0)
        outer = np.maximum(reach.sum(axis=0) / np.maximum((reach > 0).sum(axis=0), 1), 0.3)
        inner = np.maximum(sign * neutral, 0).mean(axis=0) if len(neutral) else 0
        return sign * np.linspace(np.clip(inner, _NEUTRAL_SHARE * outer, 0.7 * outer), outer, 4, axis=1)

    return np.hstack([outwards(-1)[:, ::-1], outwards(1)])


@dataclass(frozen=True, eq=False)
class Belief(Method):
    labels: np.ndarray
    """(label,)."""
    rules: np.ndarray
    """The states that each label allows, (label, distance, state) bool."""
    thresholds: np.ndarray
    """[mm], (distance, 8)."""

    @classmethod
    def built_in(cls) -> Self:
        labels, activations = prototypes()
        changes = distance_changes(_USUAL_INTENSITY * activations[np.isin(labels, list(RULES))])
        return cls(np.array(list(RULES)), table_of(RULES.values()), _thresholds(changes, changes[:0]))

    @classmethod
    def train(cls, examples: Sequence[Example]) -> Self:
        changes = np.array(
            [distance_changes(e.clip.activations[e.span.near_apex(e.clip)]).mean(axis=0) for e in examples]
        )
        thresholds = _thresholds(changes, changes[[example.label == NEUTRAL for example in examples]])
        states = 1 * (changes > thresholds[:, 1:3].mean(axis=1)) + (changes > thresholds[:, 5:7].mean(axis=1))
        return cls(*learn_table(examples, np.eye(3)[states]), thresholds)

    def judge(self, clip: Clip, span: Span) -> Verdict:
        changes, labels = distance_changes(clip.activations[span.near_apex(clip)]), self.labels.tolist()
        sources = []
        for change, thresholds, rules in zip(changes.T, self.thresholds, self.rules.transpose(1, 0, 2), strict=True):
            allowed = [self.labels[(rules & states).any(axis=1)].tolist() for states in _KNOTS]
            masses = evidence.graded(change, list(zip(thresholds, allowed, strict=True)))
            sources.append(evidence.discounted(masses, _RELIABILITY, labels))
        shares = evidence.shares(evidence.combined(sources), labels)
        return Verdict({label: float(share.mean()) for label, share in shares.items()})
