"""From the motion of the head, lids and mouth to timed gestures. Both methods share this."""

from bisect import bisect
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from facesim.recognition.signals import runs

_SWING_SIZES, _LONGEST_SWINGS = (8.0, 25.0), (0.65, 1.15)  # [degrees], [s]; a wider swing may take longer
_LONGEST_STOP = 0.25  # [s]
_SINGLE_NOD, _TURN = 8.0, 20.0  # [degrees]
_LONGEST_BLINK, _SLEEP = 0.6, 1.4  # [s] with the lids down
_MOSTLY_SLACK = 0.35  # the share of a closure in which the face may be astir, as when the lids squeeze shut
_SHORTEST_YAWN = 1.0  # [s] with the mouth wide open
_FOOT = 0.2  # an event lasts while its signal is above this share of what sets it off

_MEMORY = 60.0  # [s]
# What each sign adds to the evidence of drowsiness, and the most that its kind can add. It takes 1 in all.
_SIGNS = {"closure": (0.5, 1.0), "yawn": (0.34, 1.0), "turn": (0.1, 0.5)}

_Peak = tuple[float, float, float]


class Gesture(NamedTuple):
    """`nod`, `shake`, `blink`, `yawn` or `drowsy`, and its times [s]."""

    gesture: str
    start: float
    end: float


class Swing(NamedTuple):
    """A movement of the head between two stops."""

    start: float
    end: float
    vertical: bool
    size: float
    """[degrees]."""


@dataclass(frozen=True)
class Signals:
    time: np.ndarray
    """[s], (frame,)."""
    blink: np.ndarray
    """Above 1 where both lids have dropped from where they were, (frame,)."""
    closure: np.ndarray
    """Above 1 where both eyes are more than half closed, (frame,)."""
    gape: np.ndarray
    """Above 1 where the mouth is open as wide as in a yawn, (frame,)."""
    swings: list[Swing]
    """In order, for each direction."""
    astir: np.ndarray | None = None
    """Above 1 where the face or the head is too busy for shut eyes to mean sleep, (frame,)."""


def gestures_in(signals: Signals) -> list[Gesture]:
    """The gestures, and the signs of drowsiness: a long `closure` of the eyes, a longer `sleep`, a head's `turn`."""
    time = signals.time
    found = [Gesture("yawn", start, end) for start, end, lasts in _peaks(time, signals.gape) if lasts >= _SHORTEST_YAWN]
    head = [
        gesture
        for vertical in (True, False)
        for gesture in _head_gestures([swing for swing in signals.swings if swing.vertical == vertical])
    ]
    # Eyes close in a yawn as a part of it, and a long closure is no blink.
    closures = [peak for peak in _apart(_peaks(time, signals.closure), found) if peak[2] > _LONGEST_BLINK]
    blinks = _apart(_peaks(time, signals.blink), found + [Gesture("closure", *peak[:2]) for peak in closures])
    found += [Gesture("blink", start, end) for start, end, lasts in blinks if lasts <= _LONGEST_BLINK]
    awake = np.zeros(len(time), bool) if signals.astir is None else signals.astir > 1
    for _, start, end in (gesture for gesture in head if gesture.gesture != "turn"):
        awake[_between(time, start, end)] = True
    for start, end, lasts in closures:
        if awake[_between(time, start, end)].mean() < _MOSTLY_SLACK:
            found.append(Gesture("sleep" if lasts >= _SLEEP else "closure", start, end))
    return found + head


def _between(time: np.ndarray, start: float, end: float) -> slice:
    return slice(np.searchsorted(time, start), np.searchsorted(time, end, "right"))


def _apart(peaks: Iterable[_Peak], others: list[Gesture]) -> list[_Peak]:
    """The peaks whose middles lie in none of the other gestures."""
    starts, ends = sorted(other.start for other in others), sorted(other.end for other in others)
    return [peak for peak in peaks if bisect(starts, middle := (peak[0] + peak[1]) / 2) == bisect(ends, middle)]


def _peaks(time: np.ndarray, signal: np.ndarray) -> Iterator[_Peak]:
    """The start and end [s] of each peak that passes 1, and how long it stays that high."""
    interval = float(np.median(np.diff(time)))
    for run in runs(signal > 0.7):  # a lower level to leave by, so that noise does not split a peak
        if not (high := int((signal[run] > 1).sum())):
            continue
        first, last = run.start, run.stop - 1
        while first > 0 and signal[first] > max(_FOOT, signal[first - 1]):
            first -= 1
        while last < len(time) - 1 and signal[last] > max(_FOOT, signal[last + 1]):
            last += 1
        yield float(time[first]), float(time[last]), high * interval


def _head_gestures(swings: list[Swing]) -> Iterator[Gesture]:
    """Three quick swings in a row are periodic motion. So are two large ones, if they are down and up."""
    chains: list[list[Swing]] = []
    for k, swing in enumerate(swings):
        beside = max((other.size for other in swings[k - 1 : k] + swings[k + 1 : k + 2]), default=0)
        width = min(swing.size, 2.5 * beside)  # one wide turn among slight swings is no slow shake
        if swing.end - swing.start > np.interp(width, _SWING_SIZES, _LONGEST_SWINGS):
            yield from [Gesture("turn", swing.start, swing.end)] * (swing.size > _TURN)
        elif chains and swing.start - chains[-1][-1].end <= max(_LONGEST_STOP, 0.4 * (swing.end - swing.start)):
            chains[-1].append(swing)
        else:
            chains.append([swing])
    for chain in chains:
        sizes = [swing.size for swing in chain]
        if len(chain) >= 3 or (len(chain) == 2 and chain[0].vertical and min(sizes) > _SINGLE_NOD):
            yield Gesture("nod" if chain[0].vertical else "shake", chain[0].start, chain[-1].end)
        elif max(sizes) > _TURN:
            yield Gesture("turn", chain[0].start, chain[-1].end)


def drowsiness(found: list[Gesture]) -> list[Gesture]:
    """The times through which signs of drowsiness came thick enough."""
    spells = [Gesture("drowsy", start, end) for name, start, end in found if name == "sleep"]
    recent: deque[Gesture] = deque()
    for sign in sorted((gesture for gesture in found if gesture.gesture in _SIGNS), key=lambda sign: sign.end):
        recent.append(sign)
        while recent[0].end < sign.end - _MEMORY:
            recent.popleft()
        counts = Counter(earlier.gesture for earlier in recent)
        if sum(min(counts[name] * each, most) for name, (each, most) in _SIGNS.items()) >= 1:
            spells.append(Gesture("drowsy", recent[0].start, sign.end))
    merged: list[Gesture] = []
    for spell in sorted(spells):
        if merged and spell.start <= merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(spell.end, merged[-1].end))
        else:
            merged.append(spell)
    return merged
