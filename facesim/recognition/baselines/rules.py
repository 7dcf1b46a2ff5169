"""Black and Yacoob: predicates on the features' motion, and rules for an expression's beginning, apex and ending."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from facesim.evidence import UNKNOWN
from facesim.recognition.baselines.regions import PARAMETERS, REGIONS, RegionWatcher, model_parameters
from facesim.recognition.baselines.states import learn_table, table_of
from facesim.recognition.baselines.templates import best_of_each
from facesim.recognition.clip import Clip
from facesim.recognition.episodes import Span
from facesim.recognition.method import Example, Method, Verdict
from facesim.recognition.signals import runs, smoothed

# Each predicate: its sum of parameters, and how far that must change for the predicate to hold.
PREDICATES: dict[str, tuple[dict[str, float], float]] = {
    "brows rise": ({"left brow a3": -0.5, "right brow a3": -0.5}, 0.8),
    "brows draw in": ({"left brow a0": -0.5, "right brow a0": 0.5}, 0.4),
    "inner brows rise": ({"left brow a4": 0.5, "right brow a4": -0.5}, 0.03),
    "eyes open": ({"left eye a5": 0.5, "right eye a5": 0.5}, 0.15),
    "mouth expands": ({"mouth a1": 1, "mouth a5": 1}, 0.1),
    "mouth stretches sideways": ({"mouth a1": 1, "mouth a5": -1}, 0.1),
    "mouth widens": ({"mouth a1": 1}, 0.05),
    "mouth rises": ({"mouth a3": -1}, 0.9),
    "corners rise": ({"mouth c": -1}, 0.002),
}
# A beginning, in the order of the predicates. The ending is its opposite. The last two rules are ours.
RULES = (
    ("anger", "- + . . -0 . -0 -0 ."),
    ("disgust", "- . . . . . + . -0"),
    ("smile", ". . . . + . + . +"),
    ("smile", ". . . . . + + . +"),
    ("surprise", "+ -0 . . + - -0 . ."),
    ("sadness", "0+ + + . -0 . . . -"),
    ("fear", "0+ 0+ + . + . 0+ . ."),
    ("disgust", "-0 . - . + - . . ."),
    ("brow_raise", "+ -0 . . 0 0 0 . 0"),
)

_NAMES = [f"{region} {parameter}" for region in REGIONS for parameter in PARAMETERS]
_PROJECTIONS = np.array([[terms.get(name, 0) / least for terms, least in PREDICATES.values()] for name in _NAMES])
_LASTING = np.array([name != "eyes open" for name in PREDICATES])  # a blink begins nothing
_SMOOTHING, _SHORTEST_APEX = 0.17, 0.15  # [s]
_LEAST_RATE = 2.0  # thresholds a second
_LEAST_CHANGE = 1.8  # thresholds
_LESSER = 0.25  # of the largest change: a smaller one is taken for its side effect
_LEAST_FIT = 0.05


def _steps(clip: Clip) -> np.ndarray:
    """Each predicate's change since the frame before, in thresholds, (frame, predicate)."""
    watched = clip.watched.get(RegionWatcher.__name__)
    return (model_parameters(clip.activations) if watched is None else watched).reshape(len(clip), -1) @ _PROJECTIONS


def _movements(steps: np.ndarray, interval: float) -> Iterator[slice]:
    """The runs of frames in which the features keep moving one way."""
    onwards = np.append(True, (steps[1:] * steps[:-1]).sum(axis=1) > 0)
    yield from runs((np.abs(steps).max(axis=1) > _LEAST_RATE * interval) & onwards)


def _beginning(clip: Clip, span: Span) -> np.ndarray:
    """How far each predicate holds or its opposite does, from the start to the apex: (predicate, state)."""
    change = _steps(clip.rows(slice(span.start, span.apex + 1)))[1:].sum(axis=0)
    change /= max(1, _LESSER * np.abs(change).max())
    less, more = (0.5 + 0.5 * np.tanh(1.5 * (sign * change - 1)) for sign in (-1, 1))
    return np.stack([less, 1 - less - more, more], axis=1)


def _episodes(clip: Clip) -> Iterator[Span]:
    """A large movement is a beginning, and its ending is the one that takes most of it back. The apex lies between."""
    steps = smoothed(_steps(clip)[:, _LASTING], clip.frames_in(_SMOOTHING))
    path = np.cumsum(steps, axis=0)
    start, reached, size = None, 0, 0.0
    for movement in _movements(steps, clip.interval):
        first, last = max(movement.start - 1, 0), movement.stop - 1
        distance = float(np.linalg.norm(path[last] - path[first if start is None else start]))
        if start is None and distance > _LEAST_CHANGE:
            start, reached, size = first, last, distance
        elif start is not None and distance > size:
            reached, size = last, distance
        elif start is not None and (path[last] - path[start]) @ (path[reached] - path[start]) < 0.5 * size**2:
            if clip.time[first] - clip.time[reached] >= _SHORTEST_APEX:
                yield Span(start, (reached + first) // 2, last, last, size)
            start = None
    if start is not None:
        yield Span(start, reached, len(clip) - 1, len(clip) - 1, size)


@dataclass(frozen=True, eq=False)
class Rules(Method):
    labels: np.ndarray
    """(rule,)."""
    rules: np.ndarray
    """The states that each beginning allows, (rule, predicate, state) bool."""

    watcher = RegionWatcher

    @classmethod
    def built_in(cls) -> Self:
        return cls(np.array([label for label, _ in RULES]), table_of(rule for _, rule in RULES))

    @classmethod
    def train(cls, examples: Sequence[Example]) -> Self:
        spans = [max(_episodes(e.clip), key=lambda span: span.strength, default=e.span) for e in examples]
        return cls(*learn_table(examples, np.array(list(map(_beginning, [e.clip for e in examples], spans)))))

    def spans(self, clip: Clip, least: float) -> list[Span]:
        return list(_episodes(clip))

    def judge(self, clip: Clip, span: Span) -> Verdict:
        agreement = (self.rules * _beginning(clip, span)).sum(axis=2)
        strictness = 1 - 0.3 * self.rules.mean(axis=(1, 2))  # of two rules that hold, the one that says more wins
        fits = np.maximum(agreement, 0.1).prod(axis=1) * strictness
        return Verdict(best_of_each(self.labels, fits) | {UNKNOWN: _LEAST_FIT})
