"""The report: one HTML page, which needs no other file and runs no script."""

import os
from pathlib import Path
from typing import Any

import jinja2

import facesim
from facesim.clinic.visits import measures_of, named_sources, read_visits
from facesim.errors import FacesimError
from facesim.files import TRACK_SUFFIXES, PathLike, check_output, checked_suffix, whole_file
from facesim.formats.studies import is_study
from facesim.formats.tracks import is_track
from facesim.journal import Journal, choose
from facesim.recognition.sources import find_inputs, tables_in
from facesim.reporting import clip_page, quality_page, visits_page
from facesim.study.records import TABLE
from facesim.study.rows import save_table
from facesim.vision.footage import PHOTO_SUFFIXES

PAGE_SUFFIXES = (".html", ".htm")
_MOST_VISITS = 60


def report(
    track: Any,
    path: PathLike | None = None,
    face_id: int | None = None,
    title: str | None = None,
    *,
    measures: PathLike | None = None,
    **options: Any,
) -> Path:
    """Write the page for one visit, the course of several, or the quality of a study's folder of tracks.

    A visit is a Track, a DataFrame, a track's file, a clip, or a folder of one person's photos; several are a list in
    order, or a dictionary by name. `face_id` keeps one face. `measures` gets the visits' figures as a CSV, and the
    `options` are those of `fit`, for footage.

    Returns its path: by default the file's own name with .html, here, and with a number if that name is taken.
    """
    named = named_sources(track)
    files = [Path(source) for _, source in named if isinstance(source, str | os.PathLike)]
    if path:
        check_output(path, files)
        checked_suffix(path, PAGE_SUFFIXES)
    if measures:
        check_output(measures, files, TABLE)
    if len(named) > _MOST_VISITS:
        raise FacesimError(f"{len(named)} visits; the limit is {_MOST_VISITS}. For a study's quality, name its folder")

    if len(named) == len(files) == 1 and _is_study(files[0]):
        if measures or face_id is not None or any(options.values()):
            raise FacesimError(f"{files[0]}: a study's page takes no such option; `facesim table` gives its figures")
        template, contents = "quality.html", quality_page.contents(files[0])
    else:
        visits = read_visits(named, face_id, options)
        template = "visits.html" if len(visits) > 1 else "clip.html"
        contents = visits_page.contents(visits) if len(visits) > 1 else clip_page.contents(visits[0])
        if measures:
            save_table(measures_of(visits), measures)

    title = title or (named[0][0] if len(named) == 1 else f"{named[0][0]} to {named[-1][0]}")
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = environment.get_template(template).render(title=title, version=facesim.__version__, **contents)
    stem = "visits" if len(named) > 1 else files[0].absolute().stem if files else "track"
    path = path or choose(Path(f"{stem}.html"), files[0] if files else None)
    with whole_file(path) as partial:
        partial.write_text(page, encoding="utf-8")
    return Path(path)


def _is_study(source: Path) -> bool:
    """A list of tracks, or a folder of them; but the tracks of a set of photos are one visit."""
    if not source.is_dir():
        return is_track(source) and is_study(source)
    if not tables_in(source, TRACK_SUFFIXES) or not all(map(is_track, find_inputs([source]))):
        return False
    entries = [own[-1] for name, own in Journal(source).entries.items() if is_track(name)]
    return not entries or not all(
        Path(one.source).suffix.lower() in PHOTO_SUFFIXES and not one.notes for one in entries
    )
