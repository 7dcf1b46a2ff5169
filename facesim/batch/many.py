"""Many clips into a folder of tracks: on all cores or a cluster, past bad files, and on from where a run stopped."""

import hashlib
import inspect
import os
import pickle
import warnings
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from facesim import __version__
from facesim.batch.job import Fitted, Job
from facesim.batch.naming import names_for
from facesim.batch.subjects import Plan, Rest, listed_in, plan_clips
from facesim.errors import FacesimError, FacesimWarning
from facesim.files import PathLike, check_output, remove_abandoned
from facesim.formats.studies import Listed, to_notes
from facesim.journal import CLAIMED, FAILED, NAME, Chosen, Entry, Journal, digest
from facesim.progress import progress
from facesim.tracking.fitting import fit
from facesim.tracking.model import template_model
from facesim.tracking.neutral import learn_people, time_range
from facesim.vision.clips import OVERLAY_ENDING
from facesim.vision.footage import PHOTO_SUFFIXES, VIDEO_SUFFIXES, files_in
from facesim.workers import run_all


@dataclass
class Batch:
    """What became of each clip."""

    tracks: dict[Path, Path] = field(default_factory=dict)
    """The CSV of each clip that has one, in the order of the clips."""
    kept: list[Path] = field(default_factory=list)
    """The clips whose CSV an earlier run had made."""
    failed: dict[Path, FacesimError] = field(default_factory=dict)
    """A clip whose overlay alone failed has its track too."""


def fit_many(
    sources: PathLike | Iterable[PathLike],
    folder: PathLike,
    format: str = "facesim",
    overlays: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    on_clip: Callable[[Path, int, int], object] | None = None,
    **options: Any,
) -> Batch:
    """Fit clips, and folders of them, into a CSV each. `overlays` is a folder, and the `options` are those of `fit`.

    A source may be a study's list of clips or a BIDS folder. Each subject's resting face is then learnt once.
    A clip is passed over if its CSV was made from the same clip with the same options. An edited CSV is never replaced.
    `on_clip` is told of each other clip as it ends, with how many have ended and how many there are.
    """
    folder, batch = Path(folder), Batch()
    plans = plan_clips(listed_in([sources] if isinstance(sources, str | os.PathLike) else sources), options)
    for output in filter(None, (folder, overlays)):
        check_output(Path(output, NAME))
    tracks, done = _plan_tracks(folder, plans, format, batch.failed)
    checks = _plan_overlays(Path(overlays), tracks, done) if overlays else {}
    batch.kept = [clip for clip in done if clip not in checks]
    pending = [Job(clip, format, checks.get(clip)) for clip in tracks if clip not in done or clip in checks]

    try:
        with closing(_run(pending, plans, jobs, scheduler)) as results:
            for count, (job, result) in enumerate(progress(results, "Fitting clips", len(pending)), 1):
                clip = Path(job.source)
                error = result if isinstance(result, FacesimError) else result.overlay_error
                if clip not in done and (unsaved := _keep(result, tracks[clip])):
                    error = unsaved
                    del tracks[clip]
                if error:
                    batch.failed[clip] = error if str(clip) in str(error) else FacesimError(f"{clip}: {error}")
                if on_clip:
                    on_clip(clip, count, len(pending))
    except BaseException:
        for overlay in checks.values():  # their workers were killed
            remove_abandoned(overlay)
        raise
    batch.failed = {clip: batch.failed[clip] for clip in plans if clip in batch.failed}
    batch.tracks = {clip: track.path for clip, track in tracks.items()}
    return batch


def _keep(result: Fitted | FacesimError, track: Chosen) -> FacesimError | None:
    """Save a track, or say why there is none. A disk that takes no more ends the run."""
    if isinstance(result, FacesimError):
        replace(track, origin=track.origin._replace(notes=str(result))).note(FAILED)
        return result
    try:
        result.save(track)
    except FacesimError as error:
        if isinstance(error.__cause__, OSError):
            raise
        return error
    return None


def _plan_tracks(
    folder: Path, plans: dict[Path, Plan], format: str, failed: dict[Path, FacesimError]
) -> tuple[dict[Path, Chosen], list[Path]]:
    """Where each clip's track goes, and the clips that have theirs. Names are claimed, so no other run takes them."""
    journal, tracks, done = Journal(folder), {}, []
    wanted, describe = {}, cache(_described)
    for clip, plan in plans.items():
        recipe = _digest((_settings(format, plan.options) + [*map(describe, plan.rests)], _state(clip)))
        known = any(replace(row, mirrored=None) != Listed(row.file) for row in plan.rows)
        notes = to_notes(plan.rows, folder.resolve()) if known else ""
        wanted[clip] = Entry("track.csv", journal.relative(clip), recipe, fingerprint=_fingerprint(clip), notes=notes)
    with journal.locked():
        for clip, name in names_for(journal, wanted).items():
            path, entry, written = folder / name, wanted[clip]._replace(name=name), journal.written(name)
            made = written or (journal.made(name) if path.exists() else None)
            if made and made.recipe == entry.recipe:
                done.append(clip)
                entry = entry._replace(content=made.content, overlay=made.overlay)
                if not written:
                    warnings.warn(f"{path}: edited, and kept; delete it to fit again", FacesimWarning, stacklevel=3)
            elif made and not written:
                failed[clip] = FacesimError(f"{clip}: {path} was edited, so it is not replaced; move or delete it")
                continue
            if journal.entries.get(name, [None])[-1] != entry:
                journal.add(entry)
            tracks[clip] = Chosen(path, entry._replace(overlay=""))
    return tracks, done


def _plan_overlays(folder: Path, tracks: dict[Path, Chosen], done: list[Path]) -> dict[Path, Chosen]:
    """Where the overlays go that have yet to be made."""
    earlier = Journal(next(iter(tracks.values())).path.parent).entries if tracks else {}
    pending, finished = {}, set(done)
    with Journal(folder).locked() as journal:
        for clip, track in tracks.items():
            path = folder / (track.path.stem + OVERLAY_ENDING)
            wanted = track.origin._replace(name=path.name, source=journal.relative(clip), content=CLAIMED)
            for entry in earlier[track.path.name]:  # the first release knew an overlay only by its track's entry
                if entry.overlay == _digest(_state(path)) and path.name not in journal.entries:
                    journal.add(wanted._replace(recipe=entry.recipe, content=digest(path)))
            overlay = journal.choose(wanted)
            written = journal.written(overlay.path.name)
            if not (clip in finished and written and written.recipe == wanted.recipe):
                pending[clip] = overlay
    return pending


def _run(
    pending: list[Job], plans: dict[Path, Plan], jobs: int | None, scheduler: str | None
) -> Generator[tuple[Job, Fitted | FacesimError], None, None]:
    """The largest go first, so that no core is left with a long clip at the end."""
    if not pending:
        return
    template_model()
    options = _with_people({job.source: plans[Path(job.source)] for job in pending}, jobs)
    ordered = []
    for job in sorted(pending, key=_size, reverse=True):
        if isinstance(own := options[job.source], FacesimError):
            yield job, own
        else:
            ordered.append(replace(job, options=own))
    yield from run_all(partial(_run_from, Path.cwd()) if scheduler else Job.run, ordered, jobs, scheduler)


def _with_people(plans: dict[PathLike, Plan], jobs: int | None) -> dict[PathLike, dict[str, Any] | FacesimError]:
    """Each clip's options of `fit`, with every neutral face learnt once; or why its named neutral cannot be used."""
    rests = list(dict.fromkeys(rest for plan in plans.values() for rest in plan.rests))
    learnt = dict(progress(run_all(Rest.learn, rests, jobs), "Learning neutral faces", len(rests), bool(rests)))
    shared: dict[bool, Any] = {}
    result: dict[PathLike, dict[str, Any] | FacesimError] = {}
    for clip, plan in plans.items():
        neutral, mirrored = plan.options.get("neutral"), plan.options["mirrored"]
        own = {rest: learnt[rest] for rest in plan.rests}
        errors = [error for rest, error in own.items() if isinstance(error, FacesimError) and rest.positions is None]
        if own:
            people = [person for some in own.values() if not isinstance(some, FacesimError) for person in some]
            neutral = dict(enumerate(people)) or None
        elif neutral is not None and not time_range(neutral):
            if mirrored not in shared:
                shared[mirrored] = learn_people(neutral, mirrored, plan.options.get("fov"))
            neutral = shared[mirrored]
        result[clip] = errors[0] if errors else plan.options | {"neutral": neutral}
    return result


def _run_from(folder: Path, job: Job) -> Fitted:
    """A cluster's workers were started somewhere else."""
    overlay = replace(job.overlay, path=folder / job.overlay) if isinstance(job.overlay, Chosen) else None
    return replace(job, source=folder / job.source, overlay=overlay).run()


def _state(path: Path) -> list[tuple[str, int, int]]:
    """What changes when a clip does, or any clip in a folder."""
    if not path.is_dir():
        return [(path.name, path.stat().st_size, path.stat().st_mtime_ns)] if path.exists() else []
    media = (inner for inner in sorted(path.rglob("*")) if inner.suffix.lower() in PHOTO_SUFFIXES | VIDEO_SUFFIXES)
    return [state for inner in media if not inner.name.endswith(OVERLAY_ENDING) for state in _state(inner)]


def _size(job: Job) -> int:
    return sum(size for _, size, _ in _state(Path(job.source)))


def _fingerprint(clip: Path) -> str:
    """What a clip keeps when it is copied or its folder is renamed: its name, its size and samples of its bytes."""
    paths, samples = files_in(clip, PHOTO_SUFFIXES) if clip.is_dir() else [clip], hashlib.sha256()
    try:
        for path in paths[:: len(paths) // 4 + 1]:
            samples.update(ascii((path.name, size := path.stat().st_size, len(paths))).encode())
            for start in range(0, size, size // 4 + 1):
                with path.open("rb") as file:
                    file.seek(start)
                    samples.update(file.read(1 << 14))
    except OSError:
        return ""
    return samples.hexdigest()[:32]


def _settings(format: str, options: dict[str, Any]) -> list[Any]:
    """All that a track depends on besides its clip. An option that is left out counts as its default."""
    call = inspect.signature(fit).bind(None, **options)
    call.apply_defaults()
    return [__version__, format, *((name, _described(value)) for name, value in call.arguments.items())]


def _described(option: Any) -> Any:
    """An option as plain values, which change when a file that it names does."""
    if isinstance(option, str | os.PathLike):
        return _state(Path(option)) or str(option)
    if isinstance(option, Rest):
        return _digest(([*map(_state, option.files)], option.positions))
    if isinstance(option, Mapping):
        return _described([*option.values()])
    if isinstance(option, list | tuple):
        return [_described(part) for part in option]
    if isinstance(option, int | float):
        return float(option)
    return option and hashlib.sha256(pickle.dumps(option)).hexdigest()


def _digest(description: object) -> str:
    return hashlib.sha256(ascii(description).encode()).hexdigest()[:32]
