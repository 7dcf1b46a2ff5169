"""From files to Clips: tracks are read, and footage is fitted, once, on all cores."""

import os
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from facesim import facs
from facesim.errors import FacesimError, FacesimWarning
from facesim.files import PathLike
from facesim.formats.labels import Labelled
from facesim.formats.tracks import is_track, read_track
from facesim.journal import Journal
from facesim.progress import progress
from facesim.recognition.clip import Clip
from facesim.recognition.method import Example, Watcher
from facesim.track import Track
from facesim.workers import run_all

if TYPE_CHECKING:
    from facesim.tracking.person import Person
    from facesim.tracking.results import FrameFit

Watchers = Collection[type[Watcher] | None]

MOST_OTHER_CLIPS = 40


def find_inputs(sources: Iterable[PathLike]) -> list[Path]:
    """The files named, and the footage in the folders named; or a folder's tracks, if it holds no footage."""
    return [path for source in map(Path, sources) for path in (_inside(source) if source.is_dir() else [source])]


def _inside(folder: Path) -> list[Path]:
    from facesim.vision.clips import find_clips

    try:
        return find_clips([folder])
    except FacesimError:
        tracks = [path for path in current(tables_in(folder, (".csv", ".tsv"))) if path.stem.lower() != "labels"]
        if not tracks:
            raise FacesimError(f"{folder}: the folder holds no videos, photos or tracks; check its name") from None
        return tracks


def tables_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The visible files of some kinds, at any depth."""
    from facesim.vision.footage import files_in

    found, visited = [], set()
    for root, inner, _ in os.walk(folder, followlinks=True):
        visited.add(os.path.realpath(root))
        inner[:] = sorted(n for n in inner if n[0] != "." and os.path.realpath(Path(root, n)) not in visited)
        found += [path for path in files_in(Path(root), frozenset(suffixes)) if not path.is_dir()]
    return found


def current(tracks: list[Path]) -> list[Path]:
    """Without those that their folder knows to be out of date. Each of those gets a warning."""
    outdated = {
        folder / name: reason
        for folder in {path.parent for path in tracks}
        for name, reason in Journal(folder).outdated().items()
    }
    for path in (path for path in tracks if path in outdated):
        warnings.warn(f"left out {path}: {outdated[path]}", FacesimWarning, stacklevel=2)
    return [path for path in tracks if path not in outdated]


@dataclass(frozen=True)
class Reading:
    """One file to be made a Clip. The `options` are those of `fit`."""

    source: PathLike
    watchers: Watchers = ()
    options: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return str(self.source)

    def run(self) -> Clip:
        if not is_track(self.source):
            return self._fitted()
        track = read_track(self.source)
        try:
            return clip_of_track(track, self.options.get("face_id"), self.options.get("neutral"), self.source)
        except FacesimError as error:
            raise FacesimError(f"{self.source}: {error}") from None

    def _fitted(self) -> Clip:
        from facesim.tracking.fitting import fit

        kinds = [kind for kind in self.watchers if kind]
        watchers: dict[int, list[Watcher]] = defaultdict(lambda: [kind() for kind in kinds])
        seen: dict[tuple[int, str], list[np.ndarray]] = defaultdict(list)

        def watch(frame_fit: "FrameFit") -> None:
            for face in frame_fit.faces:
                for watcher in watchers[face.number]:
                    seen[face.number, type(watcher).__name__].append(
                        watcher.see(frame_fit.frame, face).astype(np.float32)
                    )

        clip = Clip.of(fit(self.source, on_frame=watch if kinds else None, **self.options), name=self.source)
        number = clip.track["face"][0]
        return replace(clip, watched={name: np.array(rows) for (face, name), rows in seen.items() if face == number})


def clip_of_track(track: Track, face_id: int | None, neutral: object, name: object = "the track") -> Clip:
    """A track was measured from a neutral face already, but a range of its own seconds can be made the rest."""
    clip = Clip.of(track, face_id, name)
    if neutral is None:
        return clip
    from facesim.tracking.neutral import time_range

    if not (seconds := time_range(neutral)):
        return clip
    resting = clip.activations[(clip.time >= seconds[0]) & (clip.time <= seconds[1])]
    if not len(resting):
        raise FacesimError(f"no face is seen from {seconds[0]:g} to {seconds[1]:g} s; choose another neutral range")
    moved = Track.from_activations(clip.time, np.maximum(clip.activations - np.median(resting, axis=0), 0))
    return Clip(replace(clip.track, columns={**clip.track.columns, **moved.columns}))


def read_all(readings: Sequence[Reading], jobs: int | None = None) -> list[Clip | FacesimError]:
    """Each reading's clip or error, in order."""
    slow = len(readings) > 1 and not all(is_track(reading.source) for reading in readings)
    results = run_all(Reading.run, readings, jobs if slow else 1)  # or starting processes would take longer
    counted = progress(results, f"Reading {len(readings)} clips", len(readings), slow) if len(readings) > 1 else results
    by_reading = {id(reading): result for reading, result in counted}
    return [by_reading[id(reading)] for reading in readings]


def warn_unmeasured(clips: Iterable[tuple[object, Clip]]) -> None:
    """Say what the named clips' files do not measure, once for all that lack the same."""
    lacking = defaultdict(list)
    for name, clip in clips:
        unknown, faults = clip.track.unknown, []
        if units := [unit for unit in sorted(facs.SIDED_UNITS + facs.UNSIDED_UNITS) if unit in unknown]:
            listed = ", ".join(units) if clip.track.has_levels else "all action units"
            faults.append(f"not measured, and taken to be at rest: {listed}")
        if {"AU12_left", "AU14_left"} <= unknown and {"AU12_right", "AU14_right"} <= unknown:
            faults.append("the lip corners are not measured apart, so contempt cannot be told")
        if faults:
            lacking["; ".join(faults)].append(name)
    for fault, (first, *others) in lacking.items():
        warnings.warn(f"{first}{f' and {len(others)} more' * bool(others)}: {fault}", FacesimWarning, stacklevel=3)


def with_other_clips(clip: Clip, clips: Sequence[Clip]) -> Clip:
    """The clip, among the other clips of the same person."""
    others = [other for other in clips if other is not clip]
    return replace(clip, other_clips=tuple(others[:: len(others) // (MOST_OTHER_CLIPS + 1) + 1]))


def _person_in(job: tuple[list[Path], Mapping[str, Any]]) -> "Person":
    from facesim.tracking.neutral import learn_person

    with warnings.catch_warnings(action="ignore", category=FacesimWarning):  # a bad clip is named when it is fitted
        return learn_person(job[0], job[1].get("mirrored", False), job[1].get("fov"))


def read_examples(
    rows: Sequence[Labelled], watchers: Watchers = (), jobs: int | None = None, **options: Any
) -> tuple[list[Example], dict[str, str]]:
    """The examples that could be read, and why each other file could not. Each of those gets a warning.

    A subject's clips together give that subject's neutral face, whatever their labels.
    """
    footage = defaultdict(list)
    for row in (row for row in rows if not is_track(row.file) and os.path.exists(row.file)):  # noqa: PTH110
        footage[row.subject].append(row.file)
    subjects = [(files, options) for files in footage.values() if len(files) > 1]
    learnt = progress(run_all(_person_in, subjects, jobs), "Learning neutral faces", len(subjects), bool(subjects))
    people = {file: person for (files, _), person in learnt if not isinstance(person, FacesimError) for file in files}
    results = read_all([Reading(row.file, watchers, options | {"neutral": people.get(row.file)}) for row in rows], jobs)

    skipped, read, clips = {}, [], defaultdict(list)
    for row, result in zip(rows, results, strict=True):
        if isinstance(result, FacesimError):
            skipped[str(row.file)] = str(result)
        else:
            read.append((row, result))
            clips[row.subject].append(result)
    if not read:
        raise FacesimError(f"none of the {len(rows)} labelled files can be used; the first: {results[0]}")
    warn_unmeasured((row.file, clip) for row, clip in read)
    for message in skipped.values():
        warnings.warn(f"{message} (skipped)", FacesimWarning, stacklevel=2)
    return [Example(with_other_clips(clip, clips[row.subject]), row.label, row.subject) for row, clip in read], skipped
