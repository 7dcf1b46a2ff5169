"""A Model: one method with its templates. It names a clip's episodes, and is saved as a `.model` file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from facesim.archive import load_arrays, save_arrays
from facesim.errors import FacesimError
from facesim.evidence import UNKNOWN
from facesim.expressions import as_track
from facesim.files import PathLike
from facesim.recognition.clip import Clip
from facesim.recognition.dynamics import Dynamics
from facesim.recognition.episodes import LEAST_STRENGTH, Span, main_span
from facesim.recognition.method import DEFAULT, NEUTRAL, Example, Method, Verdict, method_named

_VERSION = 2
_RENAMED_SINCE_1 = {"alone": "weights", "together": "adapted_weights", "habit": "subject_sd"}
_RENAMED_SINCE_1 |= {"mix": "label_counts", "variety": "logit_sd"}
_LONGEST, _MARGIN = 10.0, 0.4  # [s]; of a longer example, only the strongest episode is learnt, with this margin
_FAINTEST = 0.05  # a strength that noise may reach


class Episode(NamedTuple):
    """An expression's label and times [s]."""

    label: str
    start: float
    apex: float
    end: float


@dataclass(frozen=True)
class Recognition:
    label: str
    """That of the strongest episode; `neutral` if there is none, and `unknown` if none fits a label."""
    scores: dict[str, float]
    """From 0 to 1 for every label, in that episode."""
    episodes: list[Episode]
    muscles: dict[str, float] = field(default_factory=dict)
    """The muscles that decided, and their shares, from a method that can tell."""


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    method: Method
    least: float = LEAST_STRENGTH
    """The strength below which nothing is said to happen."""
    longest: float = -1.0
    """A clip of up to so many seconds is like those that were trained on, and gets one label as they did."""

    @classmethod
    def train(cls, name: str, examples: Sequence[Example], pose: bool = False) -> Self:
        """The threshold falls below the faintest example, since a user's labels may be for subtle movements.

        `pose` lets the default method read head pose and gaze. No other method can.
        """
        examples = [
            e if e.clip.duration <= _LONGEST else replace(e, clip=_excerpt(e.clip, e.span)[0]) for e in examples
        ]
        faintest = min((example.span.strength for example in examples if example.label != NEUTRAL), default=0)
        least = min(LEAST_STRENGTH, 0.5 * faintest) if faintest > 2 * _FAINTEST else 0.0
        longest = 1.5 * max(example.clip.duration for example in examples)
        method = Dynamics.train(examples, pose) if name == DEFAULT else method_named(name).train(examples)
        return cls(name, method, least, longest)

    def _judged(self, clip: Clip) -> list[tuple[Span, Verdict]]:
        spans = self.method.spans(clip, max(self.least, _FAINTEST))
        if clip.duration <= self.longest:
            clear = sorted((span for span in spans if span.strength > LEAST_STRENGTH), key=lambda span: span.strength)
            spans = clear[-1:] or ([main_span(clip)] if spans or not self.least else [])
        return [(span, self._verdict(clip, span)) for span in spans]

    def _verdict(self, clip: Clip, span: Span) -> Verdict:
        return self.method.judge(*(_excerpt(clip, span) if 0 <= self.longest < clip.duration else (clip, span)))

    def recognise(self, clip: Clip) -> Recognition:
        if not (clip.track.has_levels or self.method.uses_pose):  # a file of head pose alone says nothing of the face
            return Recognition(UNKNOWN, {UNKNOWN: 1.0}, [])
        judged = self._judged(clip)
        shown = [(span, verdict) for span, verdict in judged if verdict.label != NEUTRAL]
        episodes = [Episode(v.label, *clip.time[[s.start, s.apex, s.end]].tolist()) for s, v in shown]
        _, verdict = max(shown or judged or [self._neutral_verdict(clip)], key=_importance)
        scores = {label: round(score, 6) for label, score in ({NEUTRAL: 0.0} | verdict.scores).items()}
        return Recognition(verdict.label, scores, episodes, verdict.muscles)

    def _neutral_verdict(self, clip: Clip) -> tuple[Span, Verdict]:
        """Neutral wins, and the other scores are scaled by how near the strength came to the threshold."""
        span = main_span(clip)
        nearness = span.strength / (span.strength + self.least + 1e-9)
        scaled = {label: min(nearness, 0.499) * score for label, score in self._verdict(clip, span).scores.items()}
        return span, Verdict(scaled | {NEUTRAL: max(1 - nearness, 0.5)})

    def save(self, path: PathLike) -> None:
        save_arrays(
            path, "model", _VERSION, {"method": self.name, "limits": [self.least, self.longest], **vars(self.method)}
        )


def _excerpt(clip: Clip, span: Span) -> tuple[Clip, Span]:
    """An episode as a clip of its own, and where it lies in that."""
    margin = clip.frames_in(_MARGIN)
    first = max(span.start - margin, 0)
    part = replace(clip.rows(slice(first, span.end + margin + 1)), other_clips=())
    return part, Span(span.start - first, span.apex - first, span.released - first, span.end - first, span.strength)


def _importance(judged: tuple[Span, Verdict]) -> tuple[bool, float]:
    return judged[1].label != UNKNOWN, judged[0].strength


@cache
def built_in(name: str) -> Model:
    return Model(name, method_named(name).built_in())


def load_model(path: PathLike) -> Model:
    """A model that `train` saved. The file holds arrays only, and nothing in it is run."""
    version, arrays = load_arrays(path, "model", _VERSION)
    try:
        name, limits = str(arrays.pop("method")), arrays.pop("limits").tolist()
        if version == 1 and name == DEFAULT:  # these always read head pose
            arrays = {_RENAMED_SINCE_1.get(key, key): array for key, array in arrays.items()} | {"pose": np.array(True)}
        model = Model(name, method_named(name)(**arrays), *limits)
        trial = Clip.of(as_track("smile"))  # arrays of the wrong shape or kind show when they are used
        with np.errstate(all="ignore"):
            scores = model.method.judge(trial, main_span(trial)).scores
        if not np.isfinite([*limits, *scores.values()]).all() or not all(isinstance(label, str) for label in scores):
            raise ValueError
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise FacesimError(f"{path}: the model is damaged; train it again") from error
    return model
