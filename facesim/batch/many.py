"""Many clips into a folder of tracks: on all cores or a cluster, past bad files, and on from where a run stopped."""

import hashlib
import inspect
import os
import pickle
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from facesim import __version__
from facesim.batch.job import Fitted, Job
from facesim.batch.journal import Journal, remove_partials
from facesim.errors import FacesimError
from facesim.files import PathLike, check_output
from facesim.progress import progress
from facesim.tracking.fitting import fit
from facesim.tracking.neutral import learn_person, time_range
from facesim.tracking.person import charted_model
from facesim.vision.clips import OVERLAY_ENDING, find_clips
from facesim.vision.footage import PHOTO_SUFFIXES, VIDEO_SUFFIXES
from facesim.workers import run_all


@dataclass
class Batch:
    """What became of each clip."""

    tracks: dict[Path, Path] = field(default_factory=dict)
    """The CSV of each clip that has one, in the order of the clips."""
    kept: list[Path] = field(default_factory=list)
    """The clips whose CSV an earlier run had made."""
    failed: dict[Path, FacesimError] = field(default_factory=dict)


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

    A clip is passed over if its CSV is untouched and was made from the same clip with the same options.
    `on_clip` is told of each other clip as it ends, with how many have ended and how many there are.
    """
    folder, batch = Path(folder), Batch()
    clips = find_clips([sources] if isinstance(sources, str | os.PathLike) else sources)
    journal = Journal(folder)
    names = dict(zip(clips, journal.names_for(clips), strict=True))
    settings = _settings(format, options)
    recipes = {clip: _digest((settings, _state(clip))) for clip in clips}

    pending = []
    for clip, name in names.items():
        overlay = Path(overlays, name.removesuffix(".csv") + OVERLAY_ENDING) if overlays else None
        if journal.holds(name, clip, recipes[clip], _stamp(overlay)):
            batch.kept.append(clip)
        else:
            for output in filter(None, (folder / name, overlay)):
                check_output(output, [clip])
            pending.append(Job(clip, format, overlay))
    remove_partials([folder / name for name in names.values()] + [job.overlay for job in pending if job.overlay])

    with closing(_run(pending, options, jobs, scheduler)) as results:
        for count, (job, result) in enumerate(progress(results, "Fitting clips", len(pending)), 1):
            clip = Path(job.source)
            if isinstance(result, FacesimError):
                batch.failed[clip] = result if str(clip) in str(result) else FacesimError(f"{clip}: {result}")
            else:
                journal.save(names[clip], clip, recipes[clip], _stamp(job.overlay), result.save)
            if on_clip:
                on_clip(clip, count, len(pending))
    batch.failed = {clip: batch.failed[clip] for clip in clips if clip in batch.failed}
    batch.tracks = {clip: folder / name for clip, name in names.items() if clip not in batch.failed}
    return batch


def _run(
    pending: list[Job], options: dict[str, Any], jobs: int | None, scheduler: str | None
) -> Generator[tuple[Job, Fitted | FacesimError], None, None]:
    """The largest go first, so that no core is left with a long clip at the end."""
    shared = _shared_options(options) if pending else {}
    ordered = [replace(job, options=shared) for job in sorted(pending, key=_size, reverse=True)]
    return run_all(partial(_run_from, Path.cwd()) if scheduler else Job.run, ordered, jobs, scheduler)


def _shared_options(options: dict[str, Any]) -> dict[str, Any]:
    """The options of `fit`, with the work that all clips have in common done once: the model, and the neutral face."""
    charted_model()
    neutral = options.get("neutral")
    if neutral is None or time_range(neutral):
        return options
    return options | {"neutral": learn_person(neutral, options.get("mirrored", False), options.get("fov"))}


def _run_from(folder: Path, job: Job) -> Fitted:
    """A cluster's workers were started somewhere else."""
    return replace(job, source=folder / job.source, overlay=job.overlay and folder / job.overlay).run()


def _state(path: Path) -> list[tuple[str, int, int]]:
    """What changes when a clip does, or any clip in a folder."""
    if not path.is_dir():
        return [(path.name, path.stat().st_size, path.stat().st_mtime_ns)] if path.exists() else []
    media = (inner for inner in sorted(path.rglob("*")) if inner.suffix.lower() in PHOTO_SUFFIXES | VIDEO_SUFFIXES)
    return [state for inner in media if not inner.name.endswith(OVERLAY_ENDING) for state in _state(inner)]


def _size(job: Job) -> int:
    return sum(size for _, size, _ in _state(Path(job.source)))


def _stamp(overlay: Path | None) -> str:
    return _digest(_state(overlay)) if overlay else ""


def _settings(format: str, options: dict[str, Any]) -> list[Any]:
    """All that a track depends on besides its clip. An option that is left out counts as its default."""
    call = inspect.signature(fit).bind(None, **options)
    call.apply_defaults()
    return [__version__, format, *((name, _described(value)) for name, value in call.arguments.items())]


def _described(option: Any) -> Any:
    """An option as plain values, which change when a file that it names does."""
    if isinstance(option, str | os.PathLike):
        return _state(Path(option)) or str(option)
    if isinstance(option, list | tuple):
        return [_described(part) for part in option]
    if isinstance(option, int | float):
        return float(option)
    return option and hashlib.sha256(pickle.dumps(option)).hexdigest()


def _digest(description: object) -> str:
    return hashlib.sha256(ascii(description).encode()).hexdigest()[:32]
