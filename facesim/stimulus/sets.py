"""`facesim.stimuli`: make what a design lists and a folder still lacks, on all cores."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress, groupby
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from facesim.archive import cache_key
from facesim.errors import FacesimError
from facesim.export.truth import truth_paths
from facesim.files import PathLike, check_output
from facesim.formats.table import is_dataframe
from facesim.journal import Chosen, Entry, Journal, digest
from facesim.progress import progress
from facesim.rendering.gl import require_gl
from facesim.rendering.look import figure_of, luminance_of
from facesim.rendering.numbered import frames_written, is_numbered, named_once
from facesim.rendering.output import PICTURE_SUFFIXES
from facesim.rendering.studio import Studio
from facesim.rendering.video import write_png
from facesim.stimulus.design import MANIFEST, SHEET, Stimulus, read_design, write_manifest
from facesim.stimulus.sheet import MOST_COLUMNS, contact_sheet
from facesim.workers import cores, run_all

if TYPE_CHECKING:
    import pandas

Result = TypeVar("Result")

_MOST_STILLS, _STILLS_TO_A_CLIP = 32, 12  # in one batch; and how many stills take as long as a short clip


@dataclass(frozen=True)
class StimulusSet:
    files: dict[str, list[Path]]
    """By name, for each stimulus that is now complete: its file, or its numbered frames."""
    made: list[str]
    """The names of those that this run made. The others were there already."""
    errors: list[FacesimError]
    """One for each row that could not be made."""
    manifest: Path
    sheet: Path


@dataclass(frozen=True)
class _Batch:
    """Stimuli of one person, who is built once for them all."""

    stimuli: list[Stimulus]
    paths: list[Chosen]

    def __str__(self) -> str:
        return self.stimuli[0].place


def stimuli(
    design: "PathLike | pandas.DataFrame",
    folder: PathLike,
    jobs: int | None = None,
    device: str = "cpu",
    match_luminance: bool = False,
) -> StimulusSet:
    """Render each row of a design (`name`, `what` and any option of `render`), with a manifest and a contact sheet.

    What the folder holds already with the same settings is kept. `jobs` processes work, by default one for each core.
    `match_luminance` gives every picture the mean and the spread of grey levels that the set's resting faces have.
    """
    listed, folder = read_design(design, device), Path(folder)
    manifest, sheet = Chosen(folder / MANIFEST), Chosen(folder / SHEET)
    for output in (manifest, sheet):
        check_output(output, [] if is_dataframe(design) else [design])
    inputs = {path.resolve() for one in listed for path in one.settings.inputs}
    for one in (one for one in listed if (folder / one.file).resolve() in inputs):
        raise FacesimError(f"{one.place}: {one.file} would replace an input; choose another name")
    if any(map(_is_picture, listed)):
        require_gl()
    if match_luminance:
        listed = _matched(listed, jobs)

    digests, journal = cache(digest), Journal(folder)
    paths = {one.file: Chosen(folder / one.file, Entry(one.file, recipe=_recipe(one, digests))) for one in listed}
    missing = [one for one in listed if not _finished(one, paths[one.file], journal)]
    batches = [_Batch(some, [paths[one.file] for one in some]) for some in _in_batches(missing, jobs)]
    errors: dict[str, FacesimError] = {}
    for batch, faults in _run(_make, batches, jobs, "Rendering"):
        each = [faults] * len(batch.stimuli) if isinstance(faults, FacesimError) else faults
        errors |= {one.file: fault for one, fault in zip(batch.stimuli, each, strict=True) if fault}

    journal = Journal(folder)
    done = [(one, files) for one in listed if (files := _finished(one, paths[one.file], journal))]
    if done:
        write_manifest(manifest, [(one, len(files) * is_numbered(one.file), _sha256(files)) for one, files in done])
        write_png(sheet, contact_sheet([(one.name, files) for one, files in done], _columns([one for one, _ in done])))
    return StimulusSet(
        {one.name: files for one, files in done},
        [one.name for one in missing if one.file not in errors],
        list(dict.fromkeys(errors[one.file] for one in listed if one.file in errors)),
        manifest.path,
        sheet.path,
    )


def _is_picture(stimulus: Stimulus) -> bool:
    return Path(stimulus.file).suffix.lower() in PICTURE_SUFFIXES


def _recipe(stimulus: Stimulus, digests: Callable[[Path], str]) -> str:
    """It covers what the inputs hold and not where they lie, and the code, so that a set is of one make throughout."""
    settings = stimulus.settings
    texts = {name: text for name, text in settings.texts().items() if text not in map(str, settings.inputs)}
    return cache_key("facesim.stimulus.settings", texts | {"device": ""}, [*map(digests, settings.inputs)])


def _finished(stimulus: Stimulus, path: Chosen, journal: Journal) -> list[Path]:
    """Its files, if they are all there as this recipe made them."""
    names = frames_written(path, journal) if is_numbered(path) else [stimulus.file]
    entries = [journal.written(name) for name in names]
    if is_numbered(path) and entries and entries[0]:
        count = int(entries[0].notes or 0)  # edited frames of a longer clip may follow
        names, entries = (names[:count], entries[:count]) if count <= len(names) else ([], [])
    beside = truth_paths(named_once(path)) if stimulus.settings.truth else ()
    whole = all(entry and entry.recipe == path.origin.recipe for entry in entries)
    whole = whole and all(journal.written(other.path.name) for other in beside)
    return [journal.folder / name for name in names] if whole else []


def _in_batches(listed: Sequence[Stimulus], jobs: int | None) -> list[list[Stimulus]]:
    """Each of one person, and small enough that every core gets some. Within one, those drawn alike come together."""
    people: dict[object, list[Stimulus]] = defaultdict(list)
    outputs = {one.file: one.settings.output(one.file) for one in listed}
    for one in sorted(listed, key=lambda one: (outputs[one.file].is_still, repr(outputs[one.file].look.drawing))):
        people[one.settings.person].append(one)
    costs = {name: 1 if output.is_still else _STILLS_TO_A_CLIP for name, output in outputs.items()}
    most = np.clip(sum(costs.values()) / cores(jobs), _STILLS_TO_A_CLIP, _MOST_STILLS)
    batches = []
    for own in people.values():
        spent = np.cumsum([0, *(costs[one.file] for one in own)])
        numbers = spent[:-1] * np.ceil(spent[-1] / most) // spent[-1]
        batches += [list(compress(own, numbers == number)) for number in np.unique(numbers)]
    return batches


def _run(
    work: Callable[[_Batch], Result], batches: list[_Batch], jobs: int | None, description: str
) -> Iterator[tuple[_Batch, Result | FacesimError]]:
    return progress(run_all(work, batches, jobs), description, len(batches))


def _make(batch: _Batch) -> list[FacesimError | None]:
    faults: list[FacesimError | None] = []
    subject = cache(batch.stimuli[0].settings.subject)
    with Studio() as studio:
        for one, path in zip(batch.stimuli, batch.paths, strict=True):
            try:
                output = one.settings.output(path)
                output.check()
                output.write(one.settings.motion(subject()), studio)
                if output.suffix == ".obj":  # whose writer keeps no journal of it
                    path.note(digest(path.path))
                faults.append(None)
            except FacesimError as error:
                faults.append(FacesimError(f"{one.place}: {error}"))
    return faults


def _matched(listed: list[Stimulus], jobs: int | None) -> list[Stimulus]:
    """A row that states its own luminance keeps that."""
    free = [one for one in listed if _is_picture(one) and not one.settings.luminance]
    views = {(one.settings.person, one.settings.output(one.file).look.drawing, one.settings.oval): one for one in free}
    batches, found = [_Batch(some, []) for some in _in_batches(list(views.values()), jobs)], []
    for batch, levels in _run(_luminances, batches, jobs, "Measuring luminance"):
        if isinstance(levels, FacesimError):
            raise FacesimError(f"{batch}: {levels}")
        found += levels
    wanted = tuple(np.mean(sorted(found), axis=0).round(1).tolist()) if found else None
    matched = {one.file: replace(one, settings=replace(one.settings, luminance=wanted)) for one in free}
    return [matched.get(one.file, one) for one in listed]


def _luminances(batch: _Batch) -> list[tuple[float, float]]:
    found, subject, level = [], batch.stimuli[0].settings.subject(), np.zeros(3)
    with Studio() as studio:
        for look in (one.settings.output(one.file).look for one in batch.stimuli):
            face = studio.cast(subject, look)
            stage = studio.stage(face, look, still=True)
            drawn = stage.draw(face.head.vertices, level, alpha=True)
            colours, cover = figure_of(drawn, stage.outline(level) if look.oval else None)
            found.append(luminance_of(colours[cover > 0.5]))
    return found


def _sha256(files: list[Path]) -> str:
    """Of a file, or of numbered frames laid end to end."""
    total = hashlib.sha256()
    for file in files:
        total.update(file.read_bytes())
    return total.hexdigest()


def _columns(listed: list[Stimulus]) -> int:
    """A row of the sheet for each person, where the design lists as many of each, one person after another."""
    runs = {len(list(run)) for _, run in groupby(listed, lambda one: one.settings.person)}
    if len(runs) == 1 and 2 < max(runs) <= MOST_COLUMNS:
        return max(runs)
    return min(int(np.ceil(len(listed) ** 0.5)), MOST_COLUMNS)
