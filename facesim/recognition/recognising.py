"""Name the expressions in clips and tracks."""

import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from facesim.errors import FacesimError, FacesimWarning
from facesim.files import PathLike
from facesim.formats.tracks import is_track, track_if_dataframe
from facesim.recognition.clip import Clip
from facesim.recognition.method import DEFAULT
from facesim.recognition.model import Model, Recognition, built_in, load_model
from facesim.recognition.sources import (
    MOST_OTHER_CLIPS,
    Reading,
    clip_of_track,
    find_inputs,
    read_all,
    warn_unmeasured,
    with_other_clips,
)
from facesim.track import Track


def recognize(
    source: Track | PathLike, method: str | None = None, model: Model | PathLike | None = None, **options: Any
) -> Recognition:
    """The label, scores and episodes of a track, a track's file, a video, a photo or a folder of frames.

    Either a `method` uses its built-in templates, or a `model` comes from `train`. The `options` are those of `fit`,
    such as `neutral` and `face_id`.
    """
    if isinstance(source := track_if_dataframe(source), Track):
        chosen = _chosen(method, model)
        clip = clip_of_track(source, options.get("face_id"), options.get("neutral"))
        warn_unmeasured([("the track", clip)])
        others = _read(chosen, _other_clips(chosen, options.get("neutral")), 1, options).values()
        return chosen.recognise(with_other_clips(clip, [other for other in others if isinstance(other, Clip)]))
    [result] = recognize_each([source], method, model, jobs=1, **options)
    if isinstance(result, FacesimError):
        raise result
    return result


def recognize_each(
    sources: Sequence[PathLike],
    method: str | None = None,
    model: Model | PathLike | None = None,
    jobs: int | None = None,
    **options: Any,
) -> list[Recognition | FacesimError]:
    """Each file's recognition or error, in order. `jobs` clips are fitted at once, by default one for each core."""
    chosen = _chosen(method, model)
    other_clips = _other_clips(chosen, options.get("neutral"))
    clips = _read(chosen, [*sources, *other_clips], jobs, options)
    others = [clip for path in other_clips if isinstance(clip := clips[os.path.realpath(path)], Clip)]
    results = [clips[os.path.realpath(source)] for source in sources]
    warn_unmeasured((source, clip) for source, clip in zip(sources, results, strict=True) if isinstance(clip, Clip))
    return [chosen.recognise(with_other_clips(clip, others)) if isinstance(clip, Clip) else clip for clip in results]


def _chosen(method: str | None, model: Model | PathLike | None) -> Model:
    if model is None:
        return built_in(method or DEFAULT)
    if method is not None:
        raise FacesimError("a model holds its own method; give a method or a model, not both")
    return model if isinstance(model, Model) else load_model(model)


def _other_clips(model: Model, neutral: object) -> list[Path]:
    """The person's clips that the neutral face names, if the model has a use for them."""
    if not model.method.uses_other_clips:
        return []
    if isinstance(neutral, str | os.PathLike) and Path(neutral).is_dir():
        neutral = [neutral]
    paths = find_inputs(neutral) if isinstance(neutral, list | tuple) else []
    return paths[:: len(paths) // (MOST_OTHER_CLIPS + 1) + 1]


def _read(
    model: Model, paths: Iterable[PathLike], jobs: int | None, options: dict[str, Any]
) -> dict[str, Clip | FacesimError]:
    """Each file once, by its real path, with the neutral face learnt once for all."""
    unique = {os.path.realpath(path): path for path in reversed(list(paths))}
    if (neutral := options.get("neutral")) is not None:
        from facesim.tracking.neutral import learn_people, time_range

        if not time_range(neutral) and not all(map(is_track, unique.values())):
            options = options | {"neutral": learn_people(neutral, options.get("mirrored", False), options.get("fov"))}
        elif not time_range(neutral) and not _other_clips(model, neutral):
            message = f"{neutral}: not used, since a track was measured from a neutral face when it was fitted"
            warnings.warn(message, FacesimWarning, stacklevel=2)
    readings = [Reading(path, [model.method.watcher], options) for path in unique.values()]
    return dict(zip(unique, read_all(readings, jobs), strict=True))
