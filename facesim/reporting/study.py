"""Many tracks as one table, and that table as one figure."""

import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas

import facesim
from facesim import facs
from facesim.errors import FacesimError, FacesimWarning
from facesim.files import (
    FIGURE_SUFFIXES,
    TRACK_SUFFIXES,
    Kind,
    PathLike,
    check_output,
    checked_suffix,
    first_rows,
    true_path,
    whole_file,
)
from facesim.formats.tracks import read_track
from facesim.journal import Journal
from facesim.progress import progress
from facesim.recognition.sources import current, tables_in
from facesim.reporting.symmetry import compare_sides, in_view
from facesim.track import CHECKSUM, Track

TABLE = Kind(
    "a table of facesim's",
    lambda path: (names := first_rows(path)[0]) >= {"clip", "file"} and bool(names & {"au12_peak", "jaw_open"}),
)
_MOST_NAMED_ROWS = 200


def table(
    tracks: PathLike | Iterable[PathLike],
    path: PathLike | None = None,
    figure: PathLike | None = None,
    frames: bool = False,
) -> pandas.DataFrame:
    """A row for each track and face, or with `frames` all their rows, from files and folders of tracks.

    The table is also written to `path` if that is given, and `figure` gets each clip's peak action units.
    """
    if figure:
        checked_suffix(figure, FIGURE_SUFFIXES)
    sources = [Path(source) for source in ([tracks] if isinstance(tracks, str | os.PathLike) else tracks)]
    named = [source for source in sources if not source.is_dir()]
    for output, kind in ((path, TABLE), (figure, None)):
        if output:
            check_output(output, named, kind)
    paths, summaries, rows = [], [], []
    for found, track in _tracks_in(sources):
        paths.append(found)
        faces = np.unique(track.faces[track.seen]).tolist() if figure or not frames else []
        summaries.append(pandas.DataFrame([{"face": face, **_summary(track.one_face(face))} for face in faces]))
        rows += [track.to_dataframe().drop(columns=CHECKSUM)] if frames else []
    if not paths:
        raise FacesimError(f"{', '.join(map(str, sources))}: no tracks; make them with `facesim fit CLIPS -o FOLDER/`")

    names = _names(paths)
    summary = _joined(names, summaries)
    result = _joined(names, rows) if frames else summary
    if figure:
        _draw(summary, figure)
    if path:
        with whole_file(path, TABLE) as partial:
            as_csv(result, partial)
    return result


def as_csv(result: pandas.DataFrame, file: object) -> None:
    """Write the table to a path or a stream. A name that a spreadsheet would run as a formula gets a leading `'`."""
    names = {name: result[name].str.replace(r"^(?=\s*[=+@-])", "'", regex=True) for name in ("clip", "file")}
    result.assign(**names).to_csv(file, index=False, float_format="%.4f", lineterminator="\n")


def _joined(names: pandas.DataFrame, parts: list[pandas.DataFrame]) -> pandas.DataFrame:
    """Each track's rows, after its names."""
    repeated = names.loc[names.index.repeat([len(part) for part in parts])].reset_index(drop=True)
    return repeated.join(pandas.concat(parts, ignore_index=True).drop(columns=names.columns, errors="ignore"))


def _tracks_in(sources: list[Path]) -> Iterator[tuple[Path, Track]]:
    """A file in a folder that is no track is passed over: with a warning, unless it is an earlier table."""
    found: dict[Path, Path] = {}
    for source in sources:
        for path in tables_in(source, TRACK_SUFFIXES) if source.is_dir() else [source]:
            found.setdefault(true_path(path), path)
    for path in progress(current(list(found.values())), "Reading tracks"):
        try:
            if path in sources or not TABLE.matches(path):
                yield path, read_track(path)
        except (FacesimError, OSError) as error:
            if path in sources:
                raise
            warnings.warn(f"left out {error}", FacesimWarning, stacklevel=3)


def _names(paths: list[Path]) -> pandas.DataFrame:
    """Each track's name, and its clip where the folder remembers that, below the folder that holds all the clips."""
    paths = [Path(os.path.normpath(path.absolute())) for path in paths]
    journals = {folder: Journal(folder) for folder in {path.parent for path in paths}}
    files = [journals[path.parent].source_of(path.name) or path for path in paths]

    def below(paths: list[Path]) -> list[str]:
        top = os.path.commonpath([path.parent for path in paths])
        return [os.fsencode(path.relative_to(top).as_posix()).decode(errors="replace") for path in paths]

    return pandas.DataFrame({"clip": below([path.with_suffix("") for path in paths]), "file": below(files)})


def _summary(track: Track) -> dict[str, object]:
    activations, seen = track.activations, track.seen
    recognition = facesim.recognize(track)
    summary: dict[str, object] = {"seconds": np.ptp(track.time), "frames": len(track), "seen": seen.mean()}
    summary["partial"] = np.mean(track["status"] == "partial") if "status" in track else None
    summary["recognised"] = recognition.label if track.has_levels else None
    summary["episodes"] = len(recognition.episodes) if track.has_levels else None
    for unit in facs.UNIT_COLUMNS:
        muscles = [facs.ACTUATORS[index] for index in np.flatnonzero(facs.RECIPES[unit] == facs.RECIPES[unit].max())]
        level = facs.unit_level(unit, activations[in_view(track, muscles) & (unit not in track.unknown)])
        summary |= {
            f"{unit}_mean": level.mean() if len(level) else None,
            f"{unit}_peak": level.max() if len(level) else None,
        }
    for part, pair in compare_sides(track).items():
        summary |= {f"{part}_{side}_mm": getattr(getattr(pair, side), "excursion", None) for side in facs.SIDES}
        summary |= {f"{part}_ratio": pair.ratio, f"{part}_weaker": pair.weaker, f"rest_{part}_mm": pair.rest}
    return {name: np.nan if value is None else value for name, value in summary.items()}


def _draw(summary: pandas.DataFrame, path: PathLike) -> None:
    from matplotlib.figure import Figure

    units = sorted(facs.SIDED_UNITS + facs.UNSIDED_UNITS)
    figure = Figure((10, 2.6 + 0.2 * min(len(summary), _MOST_NAMED_ROWS)), layout="constrained")
    axes = figure.subplots()
    peaks = summary[[f"{unit}_peak" for unit in units]].to_numpy(float)
    axes.patch.set(hatch="////", edgecolor="0.75")  # it shows through where a unit was not measured
    cells = axes.imshow(peaks, "Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    axes.set_xticks(range(len(units)), [f"{unit} {facs.ACTION_UNITS[unit][0]}" for unit in units], rotation=90)
    if len(summary) <= _MOST_NAMED_ROWS:
        rows, names = range(len(summary)), summary["clip"].str[-40:]
        axes.set_yticks(
            rows,
            names.where(
                ~summary.duplicated(["clip", "file"], keep=False), names + " face " + summary["face"].astype(str)
            ),
            parse_math=False,
        )
        axes.secondary_yaxis("right").set_yticks(rows, summary["recognised"].fillna(""))
    else:
        axes.set_ylabel("row of the table")
    figure.colorbar(
        cells,
        location="top",
        shrink=0.4,
        aspect=30,
        label="Peak level of each action unit (1 is full effort; hatched is not measured)",
    )
    with whole_file(path) as partial:
        figure.savefig(partial, format=Path(path).suffix[1:].lower(), dpi=130)
