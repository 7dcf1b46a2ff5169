"""Active or passive speech (Benoit and others): a logistic rule on rate, energy and pitch."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import av
import numpy as np

from facesim.errors import FacesimError, FacesimWarning
from facesim.expressions import expression_named
from facesim.files import PathLike, existing_file
from facesim.person_analysis.learnt import learnt
from facesim.person_analysis.voice.prosody import RATE, Prosody, prosody
from facesim.vision.limits import check_length
from facesim.vision.video import open_container

if TYPE_CHECKING:
    from facesim.recognition.model import Recognition

IS_ACTIVE = {"smile": True, "surprise": True, "anger": True, "neutral": False, "sadness": False}
_USUALLY_ACTIVE = 0.6  # among the clips that the rule was learnt from

Rule = Mapping[str, Mapping[str, float]]
"""For each measure: its `centre` (which favours neither label), its `spread` and its `weight`."""


@dataclass(frozen=True)
class Voice:
    label: str
    """`active` (as in a smile, surprise or anger) or `passive` (neutral or sad)."""
    active: float
    """The probability of `active`."""
    measures: Prosody


def voice(source: PathLike) -> Voice:
    """Whether the speech in a clip or a sound file is active or passive."""
    path = existing_file(source)
    measures = prosody(read_sound(path))
    if measures is None:
        raise FacesimError(f"{path}: no speech is heard in its sound; use a few spoken words, clear of noise and music")
    active = probability_active(measures, learnt("voice"))
    return Voice("active" if active > 0.5 else "passive", active, measures)


def with_voice(recognition: "Recognition", source: PathLike) -> "Recognition":
    """A clip's recognition, with its label and scores weighed by its speech. No speech gives a warning, no more."""
    try:
        return weighed(recognition, voice(source).active)
    except FacesimError as error:
        warnings.warn(f"{error} (the face alone was used)", FacesimWarning, stacklevel=2)
        return recognition


def weighed(recognition: "Recognition", active: float) -> "Recognition":
    """Bayes' rule. Labels in neither class, such as fear, are not favoured. The episodes remain the face's own."""
    gains = {True: active / _USUALLY_ACTIVE, False: (1 - active) / (1 - _USUALLY_ACTIVE), None: 1.0}
    scores = {
        label: score * gains[IS_ACTIVE.get(expression_named(label) or label)]
        for label, score in recognition.scores.items()
    }
    label = max(scores, key=scores.__getitem__)
    scores = {name: round(score / max(scores[label], 1), 6) for name, score in scores.items()}
    return replace(recognition, label=label, scores=scores)


def probability_active(measures: Prosody, rule: Rule) -> float:
    """No one measure, however odd, counts for more than three of its spreads."""
    odds = sum(
        term["weight"] * np.clip((getattr(measures, name) - term["centre"]) / term["spread"], -3, 3)
        for name, term in rule.items()
    )
    return float(1 / (1 + np.exp(-odds)))


def read_sound(path: Path) -> Iterator[np.ndarray]:
    """Mono samples at RATE, some seconds at a time."""
    with open_container(path) as container:
        if not container.streams.audio:
            raise FacesimError(f"{path}: has no sound track; use a clip with speech, or a sound file")
        resampler = av.AudioResampler("flt", "mono", RATE, frame_size=5 * RATE)
        try:
            for decoded in container.decode(audio=0):
                check_length(str(path), 0, decoded.time or 0)
                yield from (np.nan_to_num(block.to_ndarray()[0]) for block in resampler.resample(decoded))
        except FacesimError:
            raise
        except (av.FFmpegError, ValueError):  # the resampler refuses a change of format
            warnings.warn(f"{path}: the sound is damaged; only its start was read", FacesimWarning, stacklevel=2)
        yield from (np.nan_to_num(block.to_ndarray()[0]) for block in resampler.resample(None))
