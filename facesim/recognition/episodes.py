"""Where in a clip something is expressed: movements that are held, as blinks and syllables are not."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from facesim.recognition.actions import HOLD, SPEECH_LEVELS, WEIGHTS, action_sd
from facesim.recognition.clip import Clip
from facesim.recognition.signals import highest

LEAST_STRENGTH = 0.16
SAMPLES = 10
"""An episode's time is normalised to so many samples."""

_ONSET, _RELEASED = 0.15, 0.3  # of the apex's strength: where an episode starts and ends, and where its release does
_SPEECH_DISCOUNT = 0.25
_USUAL_SD = 0.12  # LEAST_STRENGTH already allows for this much error
_VALLEY = 0.5  # a dip to this share of the lesser apex parts two episodes
_LEAST_COSINE = 0.7  # the cosine between two apexes, below which they are different expressions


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

    def near_apex(self, clip: Clip) -> np.ndarray:
        """A few frames (sample,) around the apex."""
        return self.samples(clip)[SAMPLES // 2 - 2 : SAMPLES // 2 + 1]


def expressed(clip: Clip) -> np.ndarray:
    """How far each action is held beyond what speech or error explains, times its weight, (frame, action)."""
    talking, excess_sd = clip.talking[:, None], np.maximum(action_sd(clip.sd) - _USUAL_SD, 0)
    return (
        WEIGHTS
        * (1 - _SPEECH_DISCOUNT * talking)
        * np.maximum(clip.held - np.maximum(talking * SPEECH_LEVELS, excess_sd), 0)
    )


def find_spans(clip: Clip, least: float = LEAST_STRENGTH) -> list[Span]:
    """The episodes that are stronger than `least`, in order."""
    shown = expressed(clip)
    strength = np.linalg.norm(shown, axis=1)
    spans = []
    for stretch in clip.stretches:
        apexes = _apexes(shown, strength, stretch, least, clip.frames_in(HOLD))
        cuts = [_boundary(shown, strength, first, second) for first, second in pairwise(apexes)]
        limits = zip(apexes, [stretch.start, *cuts], [*cuts, stretch.stop], strict=bool(apexes))
        spans += [_span(strength, apex, slice(start, stop)) for apex, start, stop in limits]
    shortest = min(clip.frames_in(HOLD) * 2 // 3, len(clip))  # a briefer one is the tail of something else
    return [span for span in spans if span.end - span.start + 1 >= shortest]


def main_span(clip: Clip) -> Span:
    """The clip's strongest episode, or all of the clip if nothing stands out."""
    strength = np.linalg.norm(expressed(clip), axis=1)
    if strength.max() > LEAST_STRENGTH:
        return _span(strength, int(strength.argmax()), slice(0, len(clip)))
    last = len(clip) - 1
    return Span(0, int(strength.argmax()) if strength.any() else last // 2, last, last, float(strength.max()))


def _apexes(shown: np.ndarray, strength: np.ndarray, rows: slice, least: float, width: int) -> list[int]:
    """The strongest frame of each episode. The next one begins after a deep dip, or with another expression."""
    part = strength[rows]
    peaks = rows.start + np.flatnonzero((part > least) & (part >= highest(part, width) - 1e-6))
    apexes = peaks[:1].tolist()
    for previous, peak in pairwise(peaks.tolist()):
        apex = apexes[-1]
        parted = strength[previous:peak].min() < _VALLEY * min(strength[apex], strength[peak])
        if parted or shown[apex] @ shown[peak] < _LEAST_COSINE * strength[apex] * strength[peak]:
            apexes.append(peak)
        elif strength[peak] > strength[apex]:
            apexes[-1] = peak
    return apexes


def _boundary(shown: np.ndarray, strength: np.ndarray, first: int, second: int) -> int:
    """The first frame that belongs to the second of two apexes: where the face is least like either."""
    ends = [first, second]
    similarity = shown[first + 1 : second + 1] @ shown[ends].T / strength[ends] ** 2
    return first + 1 + int(similarity.max(axis=1).argmin())


def _span(strength: np.ndarray, apex: int, limits: slice) -> Span:
    """The episode around an apex, which is moved to the middle of its plateau."""
    shares = strength[limits] / max(strength[apex], 1e-9)

    def extent(share: float) -> tuple[int, int]:
        low = limits.start + np.flatnonzero(shares < share * shares[apex - limits.start])
        return int(low[low < apex].max(initial=limits.start - 1)) + 1, int(low[low > apex].min(initial=limits.stop)) - 1

    start, end = extent(_ONSET)
    return Span(start, sum(extent(0.95)) // 2, extent(_RELEASED)[1], end, float(strength[apex]))
