"""When a person speaks, from the lips alone: they open and close at the pace of syllables."""

import numpy as np

from facesim import facs
from facesim.track import Track

_GAP_AT_FULL_EFFORT = 10.0  # [mm] for AU25, where a track has no millimetres
_LEAST_SWING = 1.5  # [mm]
_LONGEST_STROKE = 0.35  # [s] for an opening or a closing; a smile or a yawn takes longer, or is held
_LONGEST_PAUSE = 0.5  # [s] between strokes
_FEWEST_STROKES = 5
_LEAST_RATE = 7.0  # [1/s]; fewer frames cannot show syllables


def speaking(track: Track) -> np.ndarray:
    """For one face, (row,): 1 in speech, 0 out of it, and NaN where the track cannot show that.

    Chewing and laughter can pass for speech.
    """
    gap = _lip_gap(track)
    shown, flags = np.isfinite(gap), np.full(len(track), np.nan)
    if shown.sum() <= _FEWEST_STROKES or np.median(np.diff(track.time)) > 1 / _LEAST_RATE:
        return flags
    flags[shown] = 0
    starts, ends = _strokes(track.time[shown], gap[shown])
    breaks = np.flatnonzero(starts[1:] - ends[:-1] > _LONGEST_PAUSE) + 1
    for first, last in zip([0, *breaks], [*breaks, len(starts)], strict=True):
        if last - first >= _FEWEST_STROKES:
            flags[track.time.searchsorted(starts[first]) : track.time.searchsorted(ends[last - 1], "right")] += 1
    return flags


def _lip_gap(track: Track) -> np.ndarray:
    """[mm], (row,)."""
    if "lip_gap_left_mm" in track and "lip_gap_right_mm" in track:
        return (track["lip_gap_left_mm"] + track["lip_gap_right_mm"]) / 2
    if {"AU25", "jaw_open"} <= track.unknown:
        return np.full(len(track), np.nan)
    gap = _GAP_AT_FULL_EFFORT * np.maximum(track.activations @ facs.unit_weights("AU25"), track["AU25"])
    return np.where(track.in_view(["jaw_open"])[:, 0], gap, np.nan)


def _strokes(time: np.ndarray, gap: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends [s] of the quick openings and closings."""
    direction = np.sign(np.diff(gap)) * (abs(np.diff(gap)) > 3 * _LEAST_SWING * np.diff(time))
    edges = np.flatnonzero(np.diff(direction, prepend=2, append=2))
    first, last = edges[:-1], edges[1:]
    quick = (abs(gap[last] - gap[first]) >= _LEAST_SWING) & (time[last] - time[first] <= _LONGEST_STROKE)
    return time[first[quick]], time[last[quick]]
