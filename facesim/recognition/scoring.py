"""An Evaluation: what a method called each labelled clip, and the figures that follow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from facesim.evidence import UNKNOWN
from facesim.recognition.method import NEUTRAL, Example
from facesim.recognition.model import Recognition

_Z = 1.96  # for 95%


class Outcome(NamedTuple):
    file: str
    subject: str
    label: str
    predicted: str
    false_alarms: int
    """Episodes that were given an expression's label other than the clip's, besides the one that named the clip."""


@dataclass(frozen=True)
class Evaluation:
    method: str
    outcomes: list[Outcome]
    skipped: Mapping[str, str]
    """The files that could not be used, and why."""

    @classmethod
    def of(
        cls,
        method: str,
        examples: Sequence[Example],
        results: Sequence[Recognition],
        files: Sequence[str],
        skipped: Mapping[str, str],
    ) -> Self:
        outcomes = []
        for file, example, result in zip(files, examples, results, strict=True):
            stray = {episode.label for episode in result.episodes} - {example.label, result.label, UNKNOWN}
            outcomes.append(Outcome(file, example.subject, example.label, result.label, len(stray)))
        return cls(method, outcomes, skipped)

    @property
    def _right(self) -> np.ndarray:
        return np.array([outcome.label == outcome.predicted for outcome in self.outcomes])

    @property
    def accuracy(self) -> float:
        """The share of clips named rightly. `unknown`, and an expression seen in a neutral clip, are errors."""
        return float(self._right.mean())

    @property
    def false_alarms(self) -> int:
        """Neutral clips that were named otherwise, and further labels that were wrongly seen in any clip."""
        return sum((o.label == NEUTRAL != o.predicted) + o.false_alarms for o in self.outcomes)

    @property
    def strict_accuracy(self) -> float:
        """The share of clips named rightly and without any false alarm."""
        return float(np.mean(self._right & [not outcome.false_alarms for outcome in self.outcomes]))

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval on the accuracy, widened by as much as one subject's clips succeed or fail together."""
        share, count = self.accuracy, float(len(self.outcomes))
        subjects = np.unique([outcome.subject for outcome in self.outcomes], return_inverse=True)[1]
        if (groups := subjects.max() + 1) > 1 and 0 < share < 1:
            variance = groups / (groups - 1) * (np.bincount(subjects, self._right - share) ** 2).sum() / count**2
            count = min(count, share * (1 - share) / max(variance, 1e-12))
        centre, reach = share + _Z**2 / (2 * count), _Z * np.sqrt((share * (1 - share) + _Z**2 / (4 * count)) / count)
        low, high = np.clip(np.array([centre - reach, centre + reach]) / (1 + _Z**2 / count), 0, 1).tolist()
        return low, high

    @property
    def labels(self) -> list[str]:
        """The true labels, and then any others that were answered."""
        true = sorted({outcome.label for outcome in self.outcomes})
        return true + sorted({outcome.predicted for outcome in self.outcomes} - set(true))

    @property
    def confusion(self) -> np.ndarray:
        """Counts of clips (true label, answer), both in the order of `labels`."""
        position = {label: index for index, label in enumerate(self.labels)}
        counts = np.zeros((len(position), len(position)), int)
        for outcome in self.outcomes:
            counts[position[outcome.label], position[outcome.predicted]] += 1
        return counts

    def to_dict(self) -> dict[str, Any]:
        """What `facesim evaluate --json` prints."""
        figures = ("method", "accuracy", "interval", "false_alarms", "strict_accuracy", "labels")
        return {name: getattr(self, name) for name in figures} | {
            "confusion": self.confusion.tolist(),
            "clips": [outcome._asdict() for outcome in self.outcomes],
            "skipped": [{"file": file, "error": error} for file, error in self.skipped.items()],
        }
