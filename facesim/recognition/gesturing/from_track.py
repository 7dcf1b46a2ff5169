"""The signals of gestures, read from a track: the head's angles, the lids' muscles and the jaw."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from facesim import facs
from facesim.recognition.clip import Clip
from facesim.recognition.gesturing.events import Signals, Swing
from facesim.recognition.signals import held, runs, smoothed

WATCHER = None

_LEAST_SWING = 3.0  # [degrees]
_BRISK = 60.0  # [degrees/s]
_DROP, _HALF_CLOSED, _WIDE_OPEN = 0.22, 0.55, 0.45
_AT_WORK, _STARING, _LAUGHING, _WIDEST = 0.3, 0.2, 0.6, 0.6
_PLAIN_YAWN, _NARROWED_FOR = 1.35, 0.5  # [s]
_LOOKING_ABOUT = 10.0  # [degrees/s]
_LIDS = [facs.INDEX[f"orbicularis_oculi_palpebral_{side}"] for side in facs.SIDES]


def signals(clip: Clip) -> Signals:
    lids = clip.activations[:, _LIDS]
    closure = np.minimum(lids.mean(axis=1), 3 * lids.min(axis=1))  # a wink is no blink
    # Lids that are lowered for long, as in reading, are the level from which a blink starts.
    lowered = held(closure, clip.frames_in(1.0))
    angles = np.unwrap([clip.column("head_yaw"), clip.column("head_pitch")], period=360).T
    angles = smoothed(angles, clip.frames_in(0.1))
    return Signals(
        clip.time,
        (closure - lowered) / _DROP,
        closure / _HALF_CLOSED,
        _yawning(clip, closure),
        [swing for axis in (0, 1) for swing in _swings(clip.time, angles, axis)],
        _astir(clip, angles[:, 0]),
    )


def _astir(clip: Clip, yaw: np.ndarray) -> np.ndarray:
    """A sleeper neither frowns, squeezes the eyes nor smiles, and the head may droop but does not look about."""
    effort = np.max([clip.track[unit] for unit in ("AU04", "AU06", "AU07", "AU12")], axis=0)
    turning = np.abs(np.gradient(smoothed(yaw, clip.frames_in(0.3)))) / clip.interval
    return np.maximum(effort / _AT_WORK, turning / _LOOKING_ABOUT)


def _yawning(clip: Clip, closure: np.ndarray) -> np.ndarray:
    """The gape, less those of surprise and laughter. A yawn narrows the eyes, or else is long and very wide."""
    track = clip.track
    gape, narrowed = track["jaw_open"] / _WIDE_OPEN, np.maximum(closure, track["AU07"]) > _AT_WORK
    staring, smiling = np.maximum(track["AU05"], (track["AU01"] + track["AU02"]) / 2), track["AU12"]
    for run in runs(gape > 0.7):
        long_and_wide = (gape[run] > 1).sum() * clip.interval >= _PLAIN_YAWN and gape[run].max() > _WIDEST / _WIDE_OPEN
        yawns = narrowed[run].sum() * clip.interval > _NARROWED_FOR or (
            long_and_wide and staring[run].mean() < _STARING
        )
        if not yawns or np.median(smiling[run]) > _LAUGHING:
            gape[run] = 0
    return gape


def _turning_points(angle: list[float]) -> list[int]:
    """The frames of the extremes between which the angle changes by a swing's worth."""
    points, low, high, direction = [], 0, 0, 0
    for frame, value in enumerate(angle):
        low, high = frame if value < angle[low] else low, frame if value > angle[high] else high
        if direction <= 0 and value - angle[low] > _LEAST_SWING:
            points.append(low)
            direction, high = 1, frame
        elif direction >= 0 and angle[high] - value > _LEAST_SWING:
            points.append(high)
            direction, low = -1, frame
    return [*points, high if direction > 0 else low]


def _swings(time: np.ndarray, angles: np.ndarray, axis: int) -> Iterator[Swing]:
    """The movements mainly about one axis, without the drift that leads into them and out of them."""
    for first, last in pairwise(_turning_points(angles[:, axis].tolist())):
        part = angles[first : last + 1]
        speed = np.diff(part[:, axis]) * np.sign(part[-1, axis] - part[0, axis])
        speed /= np.maximum(np.diff(time[first : last + 1]), 1e-3)
        # A swing that ends one gesture and the one that begins the next may go the same way, with a stop between.
        for run in runs(speed > 0.2 * min(speed.max(), _BRISK)):
            change = np.abs(part[run.stop] - part[run.start])
            if change[axis] > max(0.8 * _LEAST_SWING, change[1 - axis]):
                start, end = time[[first + run.start, first + run.stop]].tolist()
                yield Swing(start, end, vertical=axis == 1, size=float(change[axis]))
