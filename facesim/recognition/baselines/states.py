"""Tables of rules over measures that are smaller than at rest (-), the same (0) or larger (+)."""

from collections.abc import Iterable, Sequence

import numpy as np

from facesim.recognition.baselines.templates import class_means
from facesim.recognition.method import Example

STATES = "-0+"

_USUAL = 0.4  # as a share of the commonest state


def table_of(rows: Iterable[str]) -> np.ndarray:
    """The states that each rule allows (rule, measure, state), from rows such as `+ -0 0`. A dot allows all."""
    return np.array([[[cell == "." or state in cell for state in STATES] for cell in row.split()] for row in rows])


def learn_table(examples: Sequence[Example], states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels, and rules that allow each label's usual states. `states` are memberships (example, measure, state)."""
    labels, shares = class_means(examples, states)
    return labels, shares >= _USUAL * shares.max(axis=2, keepdims=True)
