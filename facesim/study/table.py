"""Many tracks as one table: of clips, of trials or of frames."""

import re
import warnings
from pathlib import Path
from typing import Any

import pandas

from facesim.errors import FacesimError, FacesimWarning
from facesim.files import FIGURE_SUFFIXES, PathLike, check_output, checked_suffix, true_path
from facesim.formats.studies import CONDITION_COLUMNS, as_conditions
from facesim.formats.table import column_name
from facesim.study.clips import ClipJob
from facesim.study.courses import Courses, condition_columns
from facesim.study.records import TABLE, Record, find_records, is_path, sources_of
from facesim.study.rows import Rows, each_result, joined, save_table
from facesim.study.schedules import Schedule, schedules_for
from facesim.study.signals import DRAWN, check_signals, signal_names
from facesim.study.trials import Epoching, Span, TrialJob

_SPAN = re.compile(r"\s*([+-]?\d*[.,]?\d+)\s*:\s*([+-]?\d*[.,]?\d+)\s*")


def table(
    tracks: Any,
    path: PathLike | None = None,
    figure: PathLike | None = None,
    frames: bool = False,
    *,
    events: Any = None,
    baseline: str | Span | None = None,
    window: str | Span | None = None,
    signals: str | list[str] | None = None,
    by: str | None = None,
    skip_speech: bool = False,
    courses: PathLike | None = None,
    onset: str | None = None,
    clip_start: str | float | None = None,
    jobs: int | None = None,
) -> pandas.DataFrame:
    """A row for each track and face; with `events`, for each trial and face; with `frames`, for each of their frames.

    `tracks` are files, folders, lists of tracks, Tracks or DataFrames: one, a list, or a dictionary by name.
    `events` is a file, a folder or a DataFrame, or True to find each clip's own. `baseline` and `window` are seconds
    from each onset, as (-1, 0) or "-1:0". `onset` names the events' column of onsets, and `clip_start` is when the clip
    starts on their clock, or the column that says so. `signals` keeps only those, and `skip_speech` leaves out the
    frames in which a person speaks. The table is also written to `path`. `figure` compares the conditions in the column
    `by`, and `courses` gets each subject's mean time courses.
    """
    cutting = events is not None and events is not False
    needing = {"baseline": baseline, "window": window, "courses": courses, "onset": onset, "clip-start": clip_start}
    for name in (name for name, value in needing.items() if value is not None and not cutting):
        raise FacesimError(f"--{name} is for trials; add --events")
    names, spans = signal_names(signals), (_span("baseline", baseline), _span("window", window))
    named = sources_of(tracks)
    check_outputs([*(one for _, one in named), events], [path, courses], figure)
    records = find_records(named)
    if is_path(events):  # which may lie among the tracks
        records = [
            one for one in records if not is_path(one.source) or true_path(Path(str(one))) != true_path(Path(events))
        ]

    if cutting:
        epoching = Epoching(*spans, names, skip_speech, frames, bool(figure or courses), by)
        schedules = schedules_for(records, events, onset, str(clip_start or ""))
        result = _trials(records, schedules, epoching, figure, courses, jobs)
    else:
        result = _clips(records, names, skip_speech, frames, by, figure, jobs)
    if result is None:
        raise no_tracks([one for _, one in named])
    if path:
        save_table(result, path)
    return result


def check_outputs(inputs: list[Any], tables: list[PathLike | None], figure: PathLike | None) -> None:
    files = [Path(one) for one in inputs if is_path(one) and not Path(one).is_dir()]
    if figure:
        checked_suffix(figure, FIGURE_SUFFIXES)
        check_output(figure, files)
    given = [Path(output).absolute() for output in tables if output]
    if len(set(given)) < len(given):
        raise FacesimError(f"{tables[0]}: two tables cannot have one name; choose another")
    for output in filter(None, tables):
        check_output(output, files, TABLE)


def no_tracks(sources: list[Any]) -> FacesimError:
    listed = ", ".join(map(str, sources)) or "the list is empty"
    return FacesimError(f"{listed}: no tracks; make them with `facesim fit CLIPS -o FOLDER/`")


def _span(name: str, given: str | Span | None) -> Span | None:
    if given is None:
        return None
    text = given.replace("−", "-") if isinstance(given, str) else ":".join(f"{limit:f}" for limit in given)
    start, end = (
        [float(limit.replace(",", ".")) for limit in found.groups()] if (found := _SPAN.fullmatch(text)) else (0, 0)
    )
    if not start < end:
        raise FacesimError(f"the {name} {given} cannot be used: give seconds from the onset as START:END, such as -1:0")
    return start, end


def _clips(
    records: list[Record],
    signals: tuple[str, ...],
    skip_speech: bool,
    frames: bool,
    by: str | None,
    figure: PathLike | None,
    jobs: int | None,
) -> pandas.DataFrame | None:
    work = [ClipJob(record, signals, skip_speech, bool(figure) or not frames, frames) for record in records]
    results = [result for result in each_result(ClipJob.run, work, records, jobs) if result]
    if not any(summaries or rows for summaries, rows, _ in results):
        return None
    check_signals(signals, {name for *_, columns in results for name in columns})
    summary = joined([part for parts, _, _ in results for part in parts])
    if figure:
        from facesim.study import figures

        if (
            conditions := condition_columns(list(summary.columns), by)
            if by or signals or summary.subject.notna().any()
            else []
        ):
            figures.draw_conditions(summary, conditions, signals or DRAWN, figure)
        else:
            figures.draw_peaks(summary, signals, figure)
    return joined([part for _, parts, _ in results for part in parts]) if frames else summary


def _trials(
    records: list[Record],
    schedules: list[Schedule],
    epoching: Epoching,
    figure: PathLike | None,
    courses_path: PathLike | None,
    jobs: int | None,
) -> pandas.DataFrame | None:
    work = [TrialJob(record, schedule, epoching) for record, schedule in zip(records, schedules, strict=True)]
    parts: list[Rows] = []
    courses, columns, lacking = Courses(), set(), []
    for record, cut in zip(records, each_result(TrialJob.run, work, records, jobs), strict=True):
        if cut:
            parts += cut.rows
            courses.merge(cut.courses)
            columns |= cut.columns
            lacking += [record] * (not cut.rows)
    if lacking:
        which = f"{lacking[0]}" + f" and {len(lacking) - 1} more" * (len(lacking) > 1)
        cure = (
            "put NAME_events.tsv beside a clip, name it in the list's column events, or give --events a file that fits"
        )
        if not parts:
            raise FacesimError(f"{which}: no events were found; {cure}")
        warnings.warn(f"left out {which}: no events were found", FacesimWarning, stacklevel=3)
    if not parts:
        return None
    check_signals(epoching.signals, columns)
    if epoching.courses and not courses.sums:
        raise FacesimError("no face that stays in view moves, so there is no course to give")
    trials = joined(parts, epoching.columns)
    courses = courses.respelt(_respell_conditions(trials))
    if figure:
        from facesim.study.figures import draw_courses

        draw_courses(courses, epoching.drawn, epoching.baseline, figure)
    if courses_path:
        save_table(courses.to_dataframe(epoching.drawn), courses_path)
    return trials


def _respell_conditions(trials: pandas.DataFrame) -> dict[str, str]:
    """Each file of events may spell a condition in its own way. Returns the spellings that were changed."""
    changed: dict[str, str] = {}
    for name in (name for name in trials.columns if column_name(name) in CONDITION_COLUMNS):
        words = [word for word in trials[name].unique() if isinstance(word, str)]
        if own := {word: one for word, one in zip(words, as_conditions(words), strict=True) if word != one}:
            trials[name] = trials[name].replace(own)
            changed |= own
    return changed
