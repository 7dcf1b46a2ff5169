"""Who is in each clip of a study, and where each of them gets a resting face."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from facesim.errors import FacesimError, FacesimWarning
from facesim.files import PathLike, true_path
from facesim.formats.studies import Listed, bids_rows, bids_subjects, read_study
from facesim.formats.tracks import is_track
from facesim.tracking.neutral import learn_people, learn_person, time_range
from facesim.tracking.person import Person
from facesim.vision.clips import find_clips


@dataclass(frozen=True)
class Rest:
    """Footage to learn a resting face from: a named neutral, or else a subject's clips."""

    files: tuple[Path, ...]
    positions: tuple[int | None, ...] | None
    """The subject's in each clip. A named neutral has none, and stands for everyone in it."""
    mirrored: bool
    fov: float | None

    def __str__(self) -> str:
        return str(self.files[0])

    def learn(self) -> list[Person]:
        if self.positions is None:
            return list(learn_people(self.files[0], self.mirrored, self.fov).values())
        placed = {file: place for file, place in zip(self.files, self.positions, strict=True) if place is not None}
        with warnings.catch_warnings(action="ignore", category=FacesimWarning):  # a bad clip is named when it is fitted
            return [learn_person(self.files, self.mirrored, self.fov, placed)]


@dataclass
class Plan:
    """For one clip."""

    options: dict[str, Any]
    """Those of `fit`."""
    rows: list[Listed] = field(default_factory=list)
    rests: list[Rest] = field(default_factory=list)
    """If there are any, they take the place of the options' `neutral`."""


def listed_in(sources: Iterable[PathLike]) -> list[Listed]:
    """The clips in lists, BIDS folders and other folders, and those named."""
    rows: list[Listed] = []
    for source in map(Path, sources):
        if is_track(source) and not source.is_dir():
            rows += read_study(source)
        elif source.is_dir() and (subjects := bids_subjects(source)):
            folders = [folder for folder in subjects if _has_clips(folder)]
            rows += bids_rows(find_clips(folders or [source]))
        else:
            rows += map(Listed, find_clips([source]))
    once: dict[tuple[Path, int | None], Listed] = {}
    for row in rows:
        once.setdefault((true_path(row.file), row.position), row)
    return list(once.values())


def _has_clips(folder: Path) -> bool:
    try:
        return bool(find_clips([folder]))
    except FacesimError:
        return False


def plan_clips(rows: Sequence[Listed], options: dict[str, Any]) -> dict[Path, Plan]:
    """A row's own neutral comes first, then one in its subject's other rows, the options', and the subject's clips."""
    rows = [_as_fitted(row, options) for row in rows]
    shared = options.get("neutral")
    subjects: dict[tuple[str, bool | None], list[Listed]] = defaultdict(list)
    for row in (row for row in rows if row.subject):
        subjects[row.subject, row.mirrored].append(row)
    if isinstance(shared, str | Path) and not time_range(shared) and len({name for name, _ in subjects}) > 1:
        raise FacesimError(f"{shared}: a neutral face is one person's; name each subject's in a list's column neutral")

    clips = {key: [row for row in own if row.file.exists()] for key, own in subjects.items()}
    plans: dict[Path, Plan] = {}
    spellings: dict[Path, Path] = {}
    for row in rows:
        own = {"mirrored": row.mirrored} | ({"ipd": row.ipd} if row.ipd else {})
        plan = plans.setdefault(spellings.setdefault(true_path(row.file), row.file), Plan(options | own))
        others = subjects.get((row.subject, row.mirrored), [])
        named = row.neutral or next((one.neutral for one in others if one.neutral and not time_range(one.neutral)), "")
        usable, camera = clips.get((row.subject, row.mirrored), []), (bool(row.mirrored), options.get("fov"))
        if time_range(named):
            plan.options["neutral"] = named
        elif named:
            plan.rests.append(Rest((Path(named),), None, *camera))
        elif shared is None and len(usable) > 1:
            plan.rests.append(Rest(tuple(one.file for one in usable), tuple(one.position for one in usable), *camera))
            named = "subject"
        plan.rows.append(replace(row, neutral=_origin(named or shared)))
    for plan in plans.values():
        if seconds := next((row.neutral for row in plan.rows if time_range(row.neutral)), None):
            plan.rows, plan.rests = [replace(row, neutral=seconds) for row in plan.rows], []
    return plans


def _as_fitted(row: Listed, options: dict[str, Any]) -> Listed:
    """Undoing a mirror image swaps the places in it."""
    mirrored = options.get("mirrored", False) if row.mirrored is None else row.mirrored
    swapped = mirrored and row.position is not None
    return replace(row, mirrored=mirrored, position=-1 - (row.position or 0) if swapped else row.position)


def _origin(neutral: object) -> str:
    """For the table. Where this is empty, the track says whether a neutral face was named."""
    return Path(neutral).name if isinstance(neutral, str | Path) else ""
