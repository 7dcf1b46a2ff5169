"""Two people together: who speaks, and how far each one's face follows the other's."""

import warnings
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas

from facesim.errors import FacesimError, FacesimWarning
from facesim.files import PathLike
from facesim.study.correlation import Correlation, correlate
from facesim.study.records import Face, Record, find_records, read_record, sources_of
from facesim.study.rows import Rows, each_result, joined, save_table
from facesim.study.signals import check_signals, mean_of, signal_names, signals_of
from facesim.study.speech import speaking
from facesim.study.table import check_outputs, no_tracks
from facesim.track import Track

USUAL_SIGNAL, USUAL_WINDOW, USUAL_LAG = "zygomaticus_major", 5.0, 2.0
RATE = 20.0  # [1/s]
_LONGEST_STEP = 0.5  # [s] between rows that may be joined by a line
_LONGEST_WINDOW, _LONGEST_LAG = 600, 30  # [s]


@dataclass(frozen=True)
class Pair:
    """Two faces' signals at the same times. Arrays are (person, time, ...)."""

    time: np.ndarray
    values: np.ndarray
    """(person, time, signal)."""
    speaking: np.ndarray

    @classmethod
    def of(cls, tracks: list[Track], signals: tuple[str, ...]) -> "Pair":
        start, end = max(track.time[0] for track in tracks), min(track.time[-1] for track in tracks)
        time = start + np.arange(max(int((end - start) * RATE + 1e-6) + 1, 0)) / RATE
        both = [_at(time, own.time, np.column_stack([signals_of(own, signals), speaking(own)])) for own in tracks]
        return cls(time, np.array(both)[..., :-1], np.array(both)[..., -1].round())

    def correlation(self, signal: int, window: float, lag: float, skip_speech: bool = False) -> Correlation:
        first, second = np.where(skip_speech & (self.speaking == 1), np.nan, self.values[..., signal])
        return correlate(first, second, RATE, self.time[0] if len(self.time) else 0, window, lag)

    def shares(self) -> dict[str, float]:
        """Of the time in which each speaks, and both do."""
        flags = {"a": self.speaking[0], "b": self.speaking[1], "both": self.speaking.prod(axis=0)}
        return {f"speaking_{who}": float(mean_of(values)) for who, values in flags.items()}


def _at(wanted: np.ndarray, time: np.ndarray, values: np.ndarray) -> np.ndarray:
    later = time.searchsorted(wanted).clip(0, len(time) - 1)
    bridged = time[later] - time[np.maximum(later - 1, 0)] <= max(_LONGEST_STEP, 3 * np.ptp(time) / len(time))
    return np.where(bridged[:, None], np.column_stack([np.interp(wanted, time, one) for one in values.T]), np.nan)


@dataclass(frozen=True)
class Measured:
    labels: dict[str, Any]
    own: dict[str, str]
    pair: Pair
    correlations: list[Correlation]
    """For each signal."""


@dataclass(frozen=True)
class PairJob:
    record: Record
    partner: Record | None
    signals: tuple[str, ...]
    window: float
    lag: float
    skip_speech: bool

    def __str__(self) -> str:
        return str(self.record)

    def run(self) -> tuple[list[Measured], set[str]] | None:
        if (track := read_record(self.record)) is None:
            return None
        if self.partner:
            other = read_record(self.partner)
            assert other
            couples = [(_main(self.record, track), _main(self.partner, other))]
        else:
            faces = {face.number: face for face in self.record.faces(track)}
            couples = list(combinations([faces[number] for number in track.company], 2))
        return [self._measured(*couple) for couple in couples], set(track.columns)

    def _measured(self, first: Face, second: Face) -> Measured:
        labels: dict[str, object] = {"clip": self.record.clip, "file": self.record.file}
        labels |= {"partner": self.partner.clip} if self.partner else {}
        for letter, face in (("a", first), ("b", second)):
            labels |= {f"{name}_{letter}": face.labels[name] for name in ("face", "subject", "position")}
        ours, theirs = self.record.own_columns(first), (self.partner or self.record).own_columns(second)
        own = {name: cell for name, cell in ours.items() if theirs.get(name) == cell}
        for letter, columns in (("a", ours), ("b", theirs)):
            own |= {f"{name}_{letter}": cell for name, cell in columns.items() if ours.get(name) != theirs.get(name)}
        pair = Pair.of([first.track, second.track], self.signals)
        settings = self.window, self.lag, self.skip_speech
        return Measured(labels, own, pair, [pair.correlation(k, *settings) for k in range(len(self.signals))])


def _main(record: Record, track: Track) -> Face:
    number = track.one_face(name=record).faces[0]
    return next(face for face in record.faces(track) if face.number == number)


def synchrony(
    tracks: Any,
    path: PathLike | None = None,
    figure: PathLike | None = None,
    *,
    partner: Any = None,
    signals: str | list[str] | None = None,
    window: float = USUAL_WINDOW,
    lag: float = USUAL_LAG,
    windows: bool = False,
    skip_speech: bool = False,
    jobs: int | None = None,
) -> pandas.DataFrame:
    """A row for each pair of faces and signal: who speaks, and their correlation beside a shuffled baseline.

    `tracks` are as for `table`. The two are in one track, or else in one track and its `partner`, on the same clock.
    Each `window` [s] is correlated at lags of up to `lag` [s] either way; `windows` gives a row to each window and lag.
    """
    if not (0.2 <= window <= _LONGEST_WINDOW and 0 <= lag <= _LONGEST_LAG):
        limits = f"a window of 0.2 to {_LONGEST_WINDOW} s, and a lag of 0 to {_LONGEST_LAG} s"
        raise FacesimError(f"the window is {window:g} and the lag {lag:g}: give {limits}")
    names, named = signal_names(signals) or (USUAL_SIGNAL,), sources_of(tracks)
    check_outputs([*(one for _, one in named), partner], [path], figure)
    records = find_records(named)
    partners = [] if partner is None else find_records(sources_of([partner], "partner"))
    if partner is not None and not len(records) == len(partners) == 1:
        raise FacesimError("a partner's track goes with one track; name one file for each person")
    work = [PairJob(record, next(iter(partners), None), names, window, lag, skip_speech) for record in records]
    results = dict(zip(map(str, records), each_result(PairJob.run, work, records, jobs), strict=True))
    read = {name: result for name, result in results.items() if result}
    if not read:
        raise no_tracks([one for _, one in named])
    check_signals(names, {name for _, columns in read.values() for name in columns})
    measured = [one for pairs, _ in read.values() for one in pairs]
    if alone := [name for name, (pairs, _) in read.items() if not pairs]:
        which = alone[0] + f" and {len(alone) - 1} more" * (len(alone) > 1)
        if not measured:
            raise FacesimError(f"{which}: only one face stays in view; name the other's track with --partner")
        warnings.warn(f"left out {which}: only one face stays in view", FacesimWarning, stacklevel=2)
    if not any(len(one.correlations[0].times) for one in measured):
        warnings.warn(f"no pair is seen for a whole window of {window:g} s; shorten it", FacesimWarning, stacklevel=2)

    result = joined(
        [_rows(one, name, own, windows) for one in measured for name, own in zip(names, one.correlations, strict=True)]
    )
    if figure:
        from facesim.study.pair_figures import draw_pairs

        draw_pairs(measured, names, figure)
    if path:
        save_table(result, path)
    return result


def _rows(measured: Measured, signal: str, correlation: Correlation, windows: bool) -> Rows:
    if not windows:
        return Rows(
            1, measured.labels, measured.own, {"signal": signal, **correlation.summary(), **measured.pair.shares()}
        )
    times, lags = (grid.ravel() for grid in np.meshgrid(correlation.times, correlation.lags, indexing="ij"))
    measures = {"signal": signal, "time": times, "lag": lags, "correlation": correlation.windows.ravel()}
    measures["shuffled"] = np.tile(mean_of(correlation.shuffled), len(correlation.times))
    return Rows(len(times), measured.labels, measured.own, measures)
