"""Where in a clip something is expressed: movements that are held, as blinks and syllables are not."""

from dataclasses import dataclass

import numpy as np

from facesim.recognition.clip import CHANNELS, POOLING, Clip
from facesim.recognition.signals import held, runs

LEAST_STRENGTH = 0.25
SAMPLES = 10
"""An episode's time is normalised to so many samples."""

_HOLD = 0.3  # [s]
_EDGE = 0.2
_WEIGHTS = np.array([0.0 if name == "orbicularis_oculi_palpebral" else 1.0 for name in CHANNELS])


@dataclass(frozen=True)
class Span:
    """Frames of a clip. The muscles are applied up to the apex, then released, and then the face relaxes passively."""

    start: int
    apex: int
    released: int
    end: int
    """The last frame."""
    strength: float

    @property
    def rows(self) -> slice:
        return slice(self.start, self.end + 1)

    def samples(self, clip: Clip) -> np.ndarray:
        """The frames (sample,) of normalised time: half of them through application, and half through release."""
        start, apex, released = clip.time[[self.start, self.apex, self.released]]
        times = np.interp(np.arange(1, SAMPLES + 1), [0, SAMPLES // 2, SAMPLES], [start, apex, released])
        return self.start + np.searchsorted(clip.time[self.rows], times).clip(0, self.end - self.start)

    def height(self, clip: Clip) -> np.ndarray:
        """A few frames (sample,) around the apex."""
        return self.samples(clip)[SAMPLES // 2 - 2 : SAMPLES // 2 + 1]


def held_levels(clip: Clip) -> np.ndarray:
    return held(clip.activations @ POOLING, clip.frames_in(_HOLD))


def strength_of(clip: Clip) -> np.ndarray:
    return np.linalg.norm(held_levels(clip) * _WEIGHTS, axis=1)


def find_spans(clip: Clip, least: float = LEAST_STRENGTH) -> list[Span]:
    strength = strength_of(clip)
    spans = [_span(strength, run) for run in runs(strength > 0.6 * least)]
    return [span for span in spans if span.strength > least]


def main_span(clip: Clip) -> Span:
    """The clip's strongest episode, however faint."""
    return _span(strength_of(clip), slice(0, len(clip)))


def _span(strength: np.ndarray, run: slice) -> Span:
    part = strength[run]
    top, lasting = np.flatnonzero(part >= 0.98 * part.max()), np.flatnonzero(part >= _EDGE * part.max())
    return Span(run.start, run.start + top[len(top) // 2], run.start + lasting[-1], run.stop - 1, float(part.max()))
