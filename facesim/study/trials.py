"""Trials: a track cut at its events, less a baseline, and summed up (epoching)."""

import warnings
from dataclasses import dataclass, field

import numpy as np

from facesim import facs
from facesim.errors import FacesimWarning
from facesim.formats.events import Events
from facesim.formats.studies import SUBJECT_COLUMNS
from facesim.study.courses import Courses, condition_columns, course_times
from facesim.study.records import Face, Record, read_record
from facesim.study.rows import Rows
from facesim.study.schedules import Schedule
from facesim.study.signals import DRAWN, USUAL, are_levels, mean_of, peak_of, signals_of
from facesim.study.speech import speaking
from facesim.track import DISTANCE_COLUMNS, HIDDEN_COLUMNS, SAME_TIME, Track

Span = tuple[float, float]

_UNUSED = {*(f"{unit}_sd" for unit in facs.UNIT_COLUMNS), *DISTANCE_COLUMNS, *HIDDEN_COLUMNS}
_UNUSED -= {"lip_gap_left_mm", "lip_gap_right_mm"}
_LEAST_RISE, _DEVIATIONS = 0.05, 3  # an onset is this far over the baseline, and this many of its standard deviations
_SUSTAINED = 0.1  # [s]
_LONGEST_STEP = 0.5  # [s] that one row can stand for


@dataclass(frozen=True)
class Epoching:
    baseline: Span | None
    window: Span | None
    """From each onset [s]. By default a trial lasts for its duration."""
    signals: tuple[str, ...]
    """Empty for the usual ones."""
    skip_speech: bool
    frames: bool
    """A row for each frame of a trial, and not one for the trial."""
    courses: bool
    by: str | None

    @property
    def names(self) -> tuple[str, ...]:
        return self.signals or USUAL

    @property
    def drawn(self) -> tuple[str, ...]:
        return self.signals or DRAWN

    @property
    def columns(self) -> list[str]:
        if self.frames:
            return list(self.names)
        every = [(name, measure) for name in self.names for measure in ("mean", "peak", "latency")]
        return [f"{name}_{measure}" for (name, measure), kept in zip(every, self.reported, strict=True) if kept]

    @property
    def reported(self) -> np.ndarray:
        """Of each signal's mean, peak and latency. Only a level has an onset."""
        return (are_levels(self.names)[:, None] | [True, True, False]).ravel()


@dataclass
class Cut:
    """What one track gives."""

    rows: list[Rows] = field(default_factory=list)
    courses: Courses = field(default_factory=Courses)
    columns: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class TrialJob:
    record: Record
    schedule: Schedule
    epoching: Epoching

    def __str__(self) -> str:
        return str(self.record)

    def run(self) -> Cut | None:
        """None for what is no track."""
        if (track := read_record(self.record, _UNUSED - set(self.epoching.signals))) is None:
            return None
        cut = Cut(columns=set(track.columns))
        faces, how = self.record.faces(track), self.epoching
        for face in faces:
            if not (events := self.schedule.events_for(self.record, face)):
                continue
            trials, (labels, own) = _Trials(self.record, face, events, how), self._names(face, events)
            cut.rows.append(trials.frames(labels, own) if how.frames else trials.summaries(labels, own))
            if how.courses and self._takes_part(face, faces, track):
                who = str(labels["subject"] or f"{self.record.clip} face {face.number}")
                cut.courses.add(who, conditions_in(labels | own, how.by), *trials.courses())
        return cut

    def _names(self, face: Face, events: Events) -> tuple[dict, dict]:
        """Our columns that say which trial a row is, and the user's."""
        labels = face.labels | {"trial": np.arange(1, len(events) + 1), "onset": events.onsets}
        labels["duration"] = events.durations
        subjects = events.column(*SUBJECT_COLUMNS)
        if subjects is not None and len(set(subjects)) == 1 and not self.record.listed and not face.labels["position"]:
            labels["subject"] = subjects[0] or None
        listed = self.record.own_columns(face)
        return labels, {
            name + "_list" * (name in events.columns): cell for name, cell in listed.items()
        } | events.columns

    def _takes_part(self, face: Face, faces: list[Face], track: Track) -> bool:
        """An experimenter, a passer-by or a poster has rows in the table, but no part in the means."""
        if any(one.labels["subject"] for one in faces):
            return bool(face.labels["subject"])
        return len(faces) == 1 or face.number in track.company and not face.track.is_still


class _Trials:
    """One face's signals, and the rows of each trial and of its baseline."""

    def __init__(self, record: Record, face: Face, events: Events, how: Epoching) -> None:
        time, self.how = face.track.time, how
        self.time, self.seen, self.talk = time, face.track.seen, speaking(face.track)
        self.values = signals_of(face.track, how.names)
        self.values[~self.seen | (self.talk == 1) & how.skip_speech] = np.nan
        self.onsets = onsets = events.onsets - events.clip_start
        self.spans = onsets[:, None] + (how.window or _lengths(onsets, events.durations, time)[:, None] * [0, 1])
        self.baselines = onsets[:, None] + (how.baseline or (0, 0))
        """On the clip's clock [s], (trial, 2)."""
        if ((self.spans[:, 1] < time[0]) | (self.spans[:, 0] > time[-1] + _LONGEST_STEP)).all():
            message = f"{record}: every trial of {events.name} lies outside it; onsets are seconds from the clip's"
            warnings.warn(f"{message} start, unless --clip-start says otherwise", FacesimWarning, stacklevel=2)
        self.during, self.before = (
            [*map(slice, *time.searchsorted(limits - SAME_TIME).T)] for limits in (self.spans, self.baselines)
        )
        self.offsets = np.zeros((len(events), len(how.names)), np.float32)
        if how.baseline:
            self.offsets[:] = [mean_of(self.values[rows]) for rows in self.before]

    def summaries(self, labels: dict, own: dict) -> Rows:
        how, block = self.how, np.empty((*self.offsets.shape, 3), np.float32)
        for trial, (during, before) in enumerate(zip(self.during, self.before, strict=True)):
            change = self.values[during] - self.offsets[trial]
            earlier = self.values[before] - self.offsets[trial] if how.baseline else change[:1]
            latency = _onset(self.time[during] - self.onsets[trial], change, earlier)
            block[trial] = np.transpose([mean_of(change), peak_of(change, how.names), latency])
        measures = {"seconds": np.ptp(self.spans, axis=1), "seen": _shares(self.time, self.seen, self.spans)}
        measures |= {"baseline_seen": _shares(self.time, self.seen, self.baselines)} if how.baseline else {}
        measures["speaking"] = np.array([mean_of(self.talk[rows]) for rows in self.during])
        return Rows(len(block), labels, own, measures, block.reshape(len(block), -1)[:, how.reported])

    def frames(self, labels: dict, own: dict) -> Rows:
        each = [np.arange(min(a.start, b.start), a.stop) for a, b in zip(self.during, self.before, strict=True)]
        rows, trial = np.concatenate(each), np.repeat(np.arange(len(each)), [*map(len, each)])
        time, change = self.time[rows], self.values[rows] - self.offsets[trial]
        measures = {"time": time, "trial_time": time - self.onsets[trial], "speaking": self.talk[rows]}
        return Rows(len(rows), _repeated(labels, trial), _repeated(own, trial), measures, change)

    def courses(self) -> tuple[np.ndarray, np.ndarray]:
        """Even times from the onset, and the signals that are drawn at them, (trial, time, signal)."""
        how, onsets = self.how, self.onsets[:, None]
        times = course_times(min(span[0] for span in (how.baseline, how.window, (0,)) if span), self.spans - onsets)
        drawn = [how.names.index(name) for name in how.drawn]
        samples = _resampled(self.time, self.values[:, drawn], onsets + times) - self.offsets[:, None, drawn]
        samples[onsets + times >= self.spans[:, 1:] - SAME_TIME] = np.nan
        return times, samples


def _repeated(columns: dict, trials: np.ndarray) -> dict:
    return {name: cells[trials] if isinstance(cells, np.ndarray) else cells for name, cells in columns.items()}


def conditions_in(columns: dict, by: str | None) -> np.ndarray:
    """Each trial's, as text (trial,). Several columns, between commas, are crossed."""
    names = condition_columns(list(columns), by)
    cells = [np.broadcast_to(columns[name], len(columns["trial"])) for name in names]
    return np.array([", ".join(map(str, row)) for row in zip(*cells, strict=True)] or ["all"] * len(columns["trial"]))


def _lengths(onsets: np.ndarray, durations: np.ndarray, time: np.ndarray) -> np.ndarray:
    """A trial with no duration lasts until the next. The last lasts as the others usually do, or to the clip's end."""
    distinct = np.unique(onsets)
    last = np.median(np.diff(distinct)) if len(distinct) > 1 else max(time[-1] + 2 * SAME_TIME - distinct[0], 0)
    return np.where(durations > 0, durations, np.append(np.diff(distinct), last)[distinct.searchsorted(onsets)])


def _shares(time: np.ndarray, chosen: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Of spans [s] (span, 2), that the `chosen` rows cover. What lies outside the clip is not covered."""
    steps = np.diff(time)
    usual = float(np.median(steps)) if len(steps) else 0
    steps = np.append(steps, usual)
    covered = np.cumsum(np.append(0, chosen * np.minimum(steps, max(_LONGEST_STEP, 2 * usual))))
    within = np.ptp(np.interp(spans, np.append(time, time[-1] + usual), covered), axis=1)
    return within / np.maximum(np.ptp(spans, axis=1), SAME_TIME)


def _onset(time: np.ndarray, values: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """When each signal of values (row, signal) first rises clear of the `earlier` rows and stays there, (signal,).

    NaN if it never does, or if it was not seen just before.
    """
    onsets = np.full(values.shape[1], np.nan)
    if len(time) < 2:
        return onsets
    level = mean_of(earlier)
    above = values > level + np.maximum(_LEAST_RISE, _DEVIATIONS * np.sqrt(mean_of((earlier - level) ** 2)))
    for _ in range(min(int(time.searchsorted(time[0] + _SUSTAINED - SAME_TIME)), len(time)) - 1):
        above = above[:-1] & above[1:]
    first, signals = above.argmax(axis=0), np.arange(len(onsets))
    found = above[first, signals] & np.isfinite(values[np.maximum(first - 1, 0), signals])
    return np.where(found, time[first], onsets)


def _resampled(time: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Values (row, signal) at other times (...), as (..., signal). NaN outside the clip, and beside a row with none."""
    inside = np.where(abs(wanted - wanted.clip(time[0], time[-1])) < SAME_TIME, wanted, np.nan)
    return np.stack([np.interp(inside, time, column) for column in values.T], axis=-1)
