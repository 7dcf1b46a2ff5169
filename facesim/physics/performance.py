"""Directing a track before it is played: when each unit moves, how far, and how smoothly."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from facesim import facs
from facesim.anatomy.geometry import smoothstep
from facesim.errors import FacesimError, unknown_name
from facesim.expressions import as_track, controls_named, time_course
from facesim.track import POSE_COLUMNS, Track

ByPart = float | Mapping[str, float] | str | None
"""A number for the whole face, or numbers by name, which text may mix: `1.2`, `brow=0.5,AU12=2`, `1.2,brow=0.5`."""

USUAL_FPS = 30.0
MAX_FRAMES = 500_000
_LONGEST = 3600.0  # [s]
_USUAL_DURATION, _ONSET, _RAMP, _HOLD, _AFTER = 2.0, 0.3, 0.45, 0.55, 0.25  # as `time_course` has them [s]
_FREEZE, _STUTTER = 0.22, 0.09  # intervals between frames [s] that are seen as such
_WIDTH_PER_SIGMA = 2.355  # of a Gaussian at half its height
_CHANNELS = (*facs.CONTROLS, *POSE_COLUMNS[:5])
_BLINK = np.array([name.startswith("orbicularis_oculi_palpebral") for name in _CHANNELS])


def _regions() -> dict[str, tuple[str, ...]]:
    regions = {name: tuple(f"{m}_{side}" for m in pairs for side in facs.SIDES) for name, pairs in facs.REGIONS.items()}
    regions["mouth"] = (*regions["cheek"], *regions["lips"], *regions["chin"], *facs.JAW, *facs.ORAL)
    for name in list(regions):
        regions |= {f"{name}_{side}": tuple(m for m in regions[name] if m in _sided(side)) for side in facs.SIDES}
    regions |= {side: _sided(side) for side in facs.SIDES}
    regions |= {"jaw": facs.JAW, "face": facs.CONTROLS, "head": POSE_COLUMNS[:3], "gaze": POSE_COLUMNS[3:5]}
    return regions | {f"{name}s": regions[name] for name in ("brow", "eye", "cheek")}


def _sided(side: str) -> tuple[str, ...]:
    return tuple(name for name in facs.MUSCLES if name.endswith(side))


REGIONS = _regions()


def is_part(name: str) -> bool:
    """Whether it names a region, a muscle or an action unit."""
    return bool(name.strip().lower() in REGIONS or facs.canonical_name(name) or facs.oral_name(name))


def _channels_of(name: str) -> np.ndarray:
    """(channel,) bool."""
    if (region := name.strip().lower()) in REGIONS:
        return np.isin(_CHANNELS, REGIONS[region])
    if not is_part(name):
        known = "choose brow, eye, cheek, lips, chin, jaw, mouth, head or gaze, or a name from `facesim muscles`"
        raise unknown_name("region, muscle or action unit", name, [*REGIONS, *facs.RECIPES], known)
    return np.pad(facs.controls_of({name: 1}) > 0, (0, len(_CHANNELS) - len(facs.CONTROLS)))


def numbers_by_name(option: str, given: ByPart) -> dict[str, float]:
    """A number with no name is that of the `face`."""
    if not isinstance(given, str):
        return {} if given is None else dict(given) if isinstance(given, Mapping) else {"face": given}
    terms = [term.rpartition("=") for term in re.split(r"[,;]", given) if term.strip()]
    try:
        numbers = {name.strip() or "face": float(number) for name, _, number in terms}
    except ValueError:
        numbers = {}
    if len(numbers) < len(terms) or any(not name for name, _, _ in terms[1:]):  # as a decimal comma would give
        raise FacesimError(f"{option} is {given!r}: give a number, or numbers by name, as brow=0.5,AU12=1.2")
    return numbers


def by_channel(option: str, given: ByPart, most: float) -> np.ndarray:
    """(channel,), NaN where nothing is given. Where names overlap, the narrower wins."""
    values, numbers = np.full(len(_CHANNELS), np.nan), numbers_by_name(option, given)
    for name in sorted(numbers, key=lambda name: -_channels_of(name).sum()):
        if not 0 <= numbers[name] <= most:
            raise FacesimError(f"{option} {numbers[name]:g} is out of range: give 0 to {most:g}")
        values[_channels_of(name)] = numbers[name]
    return values


@dataclass(frozen=True)
class Direction:
    """The options of `simulate` that shape a track. Times are seconds."""

    duration: float | None = None
    """Of an expression, with the rest before and after it."""
    onset: ByPart = None
    """When a unit starts to move."""
    peak: ByPart = None
    """When it reaches its level."""
    hold: ByPart = None
    """How long it stays there."""
    offset: ByPart = None
    """When it is back at rest."""
    scale: ByPart = None
    """A factor on levels or angles."""
    smooth: ByPart = None
    """The width of a Gaussian at half its height."""

    def __post_init__(self) -> None:
        if self.duration is not None and not 0 < self.duration <= _LONGEST:
            raise FacesimError(f"duration {self.duration:g} is out of range: give above 0, up to {_LONGEST:g} seconds")
        self._phases(), self._factors(), self._widths()

    @property
    def is_timed(self) -> bool:
        return any(getattr(self, item.name) is not None for item in fields(self)[:5])

    def expression(self, what: str | Mapping[str, float], fps: float) -> Track:
        """From rest to its apex and back."""
        usual = as_track(what, fps)
        if not self.is_timed:
            return usual
        levels = controls_named(what) if isinstance(what, str) else facs.controls_of(what)
        onset, peak, release, offset = self._phases()
        duration = self.duration or offset[levels > 0].max(initial=0) + _AFTER
        if (latest := onset[levels > 0].max(initial=0)) >= duration:
            raise FacesimError(f"the onset at {latest:g} s is not within the duration, {duration:g} s; change either")
        check_count(duration, fps, duration * fps)
        time = np.arange(max(round(duration * fps), 1)) / fps
        if self == Direction(self.duration, scale=self.scale, smooth=self.smooth):
            return Track.from_activations(time, time_course(time * _USUAL_DURATION / duration)[:, None] * levels)
        rising = smoothstep((time[:, None] - onset + 1e-9) / (peak - onset + 1e-12))
        falling = smoothstep((offset - time[:, None] + 1e-9) / (offset - release + 1e-12))
        return Track.from_activations(time, (np.minimum(rising, falling) * levels).clip(0, 1))

    def applied_to(self, track: Track) -> Track:
        """Smoothed, then scaled. The track has one face and no gaps. A level stops at 1."""
        columns, time = dict(track.columns), track.time
        for name, factor, width in zip(_CHANNELS, self._factors(), self._widths(), strict=True):
            if name in columns and (factor != 1 or width):
                values = factor * (_smoothed(time, columns[name], width) if width and np.ptp(time) else columns[name])
                columns[name] = values.clip(0, 1) if name in facs.CONTROLS else values
        return replace(track, columns=columns)

    def _factors(self) -> np.ndarray:
        return np.nan_to_num(by_channel("scale", self.scale, 10), nan=1)

    def _widths(self) -> np.ndarray:
        """A number for the whole face smooths the head too, but spares blinks and glances, which are quick."""
        named = numbers_by_name("smooth", self.smooth)
        whole = by_channel("smooth", {"face": named.pop("face", 0)}, 10)[0]
        own = by_channel("smooth", named, 10)
        return np.where(np.isnan(own), whole * ~(_BLINK | _channels_of("gaze")), own)

    def _phases(self) -> tuple[np.ndarray, ...]:
        """When each control starts to rise, stops, starts to fall and stops, each (control,)."""
        onset, peak, hold, offset = (
            by_channel(name, getattr(self, name), _LONGEST)[: len(facs.CONTROLS)]
            for name in ("onset", "peak", "hold", "offset")
        )
        pace = (self.duration or _USUAL_DURATION) / _USUAL_DURATION

        def given_or(values: np.ndarray, usual: np.ndarray) -> np.ndarray:
            return np.where(np.isnan(values), usual, values)

        room = offset - np.nan_to_num(hold)  # for all but the hold, where the offset is given
        onset = given_or(onset, np.fmin(pace * _ONSET, np.fmin(0.4 * peak, 0.2 * room)).clip(0))
        peak = given_or(peak, onset + np.fmin(pace * _RAMP, (room - onset) / 2).clip(0))
        hold = given_or(hold, given_or(offset - peak - pace * _RAMP, np.asarray(pace * _HOLD)).clip(0))
        offset = given_or(offset, peak + hold + pace * _RAMP)
        if (wrong := (peak < onset) | (offset < peak + hold - 1e-9)).any():
            times = ", ".join(f"{values[wrong.argmax()]:g}" for values in (onset, peak, hold, offset))
            raise FacesimError(
                f"onset, peak, hold and offset are {times} s, which are out of order: the hold is a length, "
                "and the others are times from the start"
            )
        return onset, peak, peak + hold, offset


def _smoothed(time: np.ndarray, values: np.ndarray, width: float) -> np.ndarray:
    step = max(float(np.median(np.diff(time))), np.ptp(time) / MAX_FRAMES) / 2
    even = np.arange(time[0], time[-1] + step, step)
    filtered = gaussian_filter1d(np.interp(even, time, values), width / _WIDTH_PER_SIGMA / step, mode="nearest")
    return np.interp(time, even, filtered)


def at_times(track: Track, time: np.ndarray) -> Track:
    """With its levels and angles changing evenly between its rows."""
    smooth = {name: values for name, values in track.columns.items() if values.dtype.kind == "f"}
    return Track({name: np.interp(time, track.time, values) for name, values in smooth.items()} | {"time": time})


def filled_in(track: Track) -> Track:
    """Key frames are kept, and frames at about the usual rate are put between them. Other tracks stay as they are."""
    if not _has_key_frames(track):
        return track
    parts = np.maximum(np.round(np.diff(track.time) * USUAL_FPS), 1)
    check_count(np.ptp(track.time), USUAL_FPS, parts.sum() + 1)
    return at_times(track, np.interp(np.arange(parts.sum() + 1), np.r_[0, parts.cumsum()], track.time))


def _has_key_frames(track: Track) -> bool:
    intervals = np.diff(track.time)
    if not len(intervals):
        return False
    if "status" in track and "frame" in track and np.diff(track["frame"]).max() <= 1:
        # A measured track keeps its video's frames, pauses and all.
        return bool(np.median(intervals) > _FREEZE)
    return bool(intervals.max() > min(_FREEZE, max(_STUTTER, 1.2 * intervals.min())))


def check_count(seconds: float, fps: float, count: float) -> None:
    if not (fps > 0 and count <= MAX_FRAMES):
        raise FacesimError(
            f"{seconds:g} s at {fps:g} frames a second cannot be rendered: the rate must be positive, "
            f"and give at most {MAX_FRAMES:,} frames; check that the track's time is in seconds"
        )
