"""The prototypes that the baselines' built-in templates are made of, and the means that trained ones are."""

from collections.abc import Sequence

import numpy as np

from facesim import facs
from facesim.expressions import CONTEMPT, EXPRESSIONS
from facesim.recognition.method import Example

VARIANTS: dict[str, list[dict[str, float]]] = {
    "smile": [{"AU12": 1}, {"AU06": 0.5, "AU12": 1}],
    "surprise": [{"AU01": 1, "AU02": 1, "AU05": 0.4, "AU26": 0.7}],
    "anger": [{"AU04": 1, "AU05": 0.6, "AU07": 0.6, "AU23": 0.6}, {"AU04": 1, "AU07": 0.5, "AU17": 0.4, "AU24": 0.7}],
    "disgust": [{"AU09": 1, "AU15": 0.5, "AU16": 0.5}, {"AU09": 1, "AU15": 0.5, "AU17": 0.5}, {"AU09": 1, "AU10": 1}],
    "brow_raise": [{"AU01": 0.7, "AU02": 1, "AU05": 0.4}],
    "sadness": [{"AU01": 1, "AU04": 0.7, "AU15": 1}],
    "fear": [{"AU01": 1, "AU02": 0.7, "AU04": 0.7, "AU05": 0.8, "AU07": 0.3, "AU20": 0.8, "AU26": 0.3}],
}
"""Other ways to make the expressions, after the EMFACS prototypes. The intensities are ours."""


def prototypes() -> tuple[np.ndarray, np.ndarray]:
    """The labels (prototype,) and activations (prototype, actuator) that the built-in templates are made of."""
    ways = [(label, way) for label, usual in EXPRESSIONS.items() if usual for way in (usual, *VARIANTS.get(label, ()))]
    ways += [("contempt", way) for way in CONTEMPT.values()]
    return np.array([label for label, _ in ways]), np.array([facs.activations_of(way) for _, way in ways])


def class_means(examples: Sequence[Example], values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The labels (label,), and for each the mean of its examples' values (example, ...)."""
    labels, position = np.unique([example.label for example in examples], return_inverse=True)
    return labels, np.array([values[position == k].mean(axis=0) for k in range(len(labels))])


def best_of_each(labels: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    """Each label's highest score, where several templates (template,) share a label."""
    return {label: float(scores[labels == label].max()) for label in dict.fromkeys(labels.tolist())}
