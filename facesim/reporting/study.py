"""Many tracks as one table, and that table as one figure."""

import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas

import facesim
from facesim import facs
from facesim.batch.journal import Journal
from facesim.errors import FacesimError, FacesimWarning
from facesim.files import FIGURE_SUFFIXES, PathLike, check_output, checked_suffix, whole_file
from facesim.formats.tracks import read_track
from facesim.progress import progress
from facesim.reporting.symmetry import compare_sides
from facesim.track import Track
from facesim.vision.footage import files_in

_MOST_NAMED_ROWS = 200


def table(
    tracks: PathLike | Iterable[PathLike],
    path: PathLike | None = None,
    figure: PathLike | None = None,
    frames: bool = False,
) -> pandas.DataFrame:
    """A row for each track's longest-seen face, or with `frames` all their rows, from files and folders of tracks.

    The table is also written to `path` if that is given, and `figure` gets each clip's peak action units.
    """
    if figure:
        checked_suffix(figure, FIGURE_SUFFIXES)
    sources = [Path(source) for source in ([tracks] if isinstance(tracks, str | os.PathLike) else tracks)]
    paths, summaries, rows = [], [], []
    for found, track in _tracks_in(sources, path):
        paths.append(found)
        summaries += [_summary(track.one_face())] if figure or not frames else []
        rows += [track.to_dataframe()] if frames else []
    if not paths:
        raise FacesimError(f"{', '.join(map(str, sources))}: no tracks; make them with `facesim fit CLIPS -o FOLDER/`")
    for output in filter(None, (path, figure)):
        check_output(output, paths)

    names = _names(paths)
    result = summary = names.join(pandas.DataFrame(summaries))
    if frames:
        repeated = names.loc[names.index.repeat([len(part) for part in rows])].reset_index(drop=True)
        result = repeated.join(pandas.concat(rows, ignore_index=True).drop(columns=names.columns, errors="ignore"))
    if figure:
        _draw(summary, figure)
    if path:
        with whole_file(path) as partial:
            as_csv(result, partial)
    return result


def as_csv(result: pandas.DataFrame, file: object) -> None:
    """Write the table to a path or a stream. A name that a spreadsheet would run as a formula gets a leading `'`."""
    names = {name: result[name].str.replace(r"^(?=\s*[=+@-])", "'", regex=True) for name in ("clip", "file")}
    result.assign(**names).to_csv(file, index=False, float_format="%.4f", lineterminator="\n")


def _tracks_in(sources: list[Path], output: PathLike | None) -> Iterator[tuple[Path, Track]]:
    """A file in a folder that is no track is passed over: with a warning, unless it is the table's last edition."""
    paths = [path for s in sources for path in (files_in(s, frozenset({".csv"})) if s.is_dir() else [s])]
    for path in progress(list(dict.fromkeys(paths)), "Reading tracks"):
        try:
            yield path, read_track(path)
        except FacesimError as error:
            if path in sources:
                raise
            if not (output and Path(output).resolve() == path.resolve()):
                warnings.warn(f"left out {error}", FacesimWarning, stacklevel=3)


def _names(paths: list[Path]) -> pandas.DataFrame:
    """Each track's name, and its clip where the folder remembers that, below the folder that holds all the clips."""
    journals = {folder: Journal(folder) for folder in {path.parent for path in paths}}
    files = [journals[path.parent].source_of(path.name) or path.absolute() for path in paths]

    def below(paths: list[Path]) -> list[str]:
        top = os.path.commonpath([path.parent for path in paths])
        return [os.fsencode(path.relative_to(top).as_posix()).decode(errors="replace") for path in paths]

    return pandas.DataFrame({"clip": below([path.absolute().with_suffix("") for path in paths]), "file": below(files)})


def _summary(track: Track) -> dict[str, object]:
    activations, seen = track.activations, track.seen
    recognition = facesim.recognize(track)
    summary: dict[str, object] = {"seconds": np.ptp(track.time), "frames": len(track), "seen": seen.mean()}
    summary |= {"recognised": recognition.label, "episodes": len(recognition.episodes)}
    for unit in facs.UNIT_COLUMNS:
        level = facs.unit_level(unit, activations[seen])
        summary |= {f"{unit}_mean": level.mean(), f"{unit}_peak": level.max()}
    for part, pair in compare_sides(track).items():
        summary |= {f"{part}_left_mm": pair.left.excursion, f"{part}_right_mm": pair.right.excursion}
        summary |= {f"{part}_ratio": pair.ratio, f"rest_{part}_mm": pair.rest}
    return {name: np.nan if value is None else value for name, value in summary.items()}


def _draw(summary: pandas.DataFrame, path: PathLike) -> None:
    from matplotlib.figure import Figure

    units = sorted(facs.SIDED_UNITS + facs.UNSIDED_UNITS)
    figure = Figure((10, 2.6 + 0.2 * min(len(summary), _MOST_NAMED_ROWS)), layout="constrained")
    axes = figure.subplots()
    peaks = summary[[f"{unit}_peak" for unit in units]].to_numpy(float)
    cells = axes.imshow(peaks, "Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    axes.set_xticks(range(len(units)), [f"{unit} {facs.ACTION_UNITS[unit][0]}" for unit in units], rotation=90)
    if len(summary) <= _MOST_NAMED_ROWS:
        rows = range(len(summary))
        axes.set_yticks(rows, [name[-40:] for name in summary["clip"]], parse_math=False)
        axes.secondary_yaxis("right").set_yticks(rows, summary["recognised"])
    else:
        axes.set_ylabel("row of the table")
    figure.colorbar(
        cells, location="top", shrink=0.4, aspect=30, label="Peak level of each action unit (1 is full effort)"
    )
    with whole_file(path) as partial:
        figure.savefig(partial, format=Path(path).suffix[1:].lower(), dpi=130)
