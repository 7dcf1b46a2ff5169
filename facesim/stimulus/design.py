"""The design: a table with a row for each stimulus, and the manifest, which is one too."""

import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from facesim import __version__
from facesim.anatomy.bundled import person_of
from facesim.errors import FacesimError, FacesimWarning
from facesim.export.meshes import MESH_SUFFIXES
from facesim.expressions import controls_named
from facesim.files import PathLike, existing_file, whole_file
from facesim.formats.labels import located
from facesim.formats.table import NO_VALUE, Header, csv_cell, find_header, read_table
from facesim.journal import same_name
from facesim.physics.motion import names_a_file
from facesim.physics.performance import is_part
from facesim.rendering.light import Light
from facesim.rendering.look import BACKGROUND, USUAL_SIZE
from facesim.rendering.output import PICTURE_SUFFIXES
from facesim.stimulus.settings import BY_PART, OPTIONS, Settings

if TYPE_CHECKING:
    import pandas

MANIFEST, SHEET = "manifest.csv", "contact_sheet.png"
MAX_ROWS = 100_000

_RECORDED = ("file", "frames", "sha256", "facesim_version")  # what a manifest adds
_LABELS = ("label", "subject", "condition", "notes")  # which nobody takes for options
_SPELLINGS = dict.fromkeys(("gray", "greyscale", "grayscale"), "grey")
_OWN = {"name", "format", "no_hair", *OPTIONS, *_SPELLINGS}
_UNFIT_NAME = re.compile(r'[\x00-\x1f\\/:*?"<>|]|^\.|^(con|prn|aux|nul|com\d|lpt\d)\.|^.{200}', re.IGNORECASE)


@dataclass(frozen=True)
class Stimulus:
    name: str
    file: str
    settings: Settings
    labels: dict[str, str]
    """The design's other columns, such as a condition, by their own spelling."""
    place: str
    """Its file and line, for messages."""


def read_design(source: "PathLike | pandas.DataFrame", device: str = "cpu") -> list[Stimulus]:
    """Every row is checked before any is made. Files are named relative to the table."""
    header = find_header(source, lambda name: name.lstrip("_") in _OWN, "a design has the columns name and what")
    header.require("name", "what")
    columns = [name for name in dict.fromkeys(header.names) if name and name not in _RECORDED]
    others = [name for name in columns if name.lstrip("_") not in _OWN and not _option_by_part(name)]
    _check_spelling(header, others)
    table = read_table(header, texts=columns)
    if len(table.lines) > MAX_ROWS:
        raise FacesimError(f"{header.path}: {len(table.lines):,} rows; the limit is {MAX_ROWS:,}: split it")
    stimuli, taken = [], {MANIFEST: "the manifest", SHEET: "the contact sheet"}
    for row, line in enumerate(table.lines):
        at = f"line {line}" if header.frame is None else f"row {row}"
        cells = {name: re.sub(r"^'(?=[=+@-])", "", table.texts[name][row]) for name in columns}
        labels = {header.spellings[name]: cells.pop(name) for name in others}
        try:
            file, settings = _read_row(cells, header.path.parent, device)
            for name in (file, *[f"{Path(file).stem}.truth"] * settings.truth):
                if taken.setdefault(same_name(name), at) != at:
                    raise FacesimError(f"{taken[same_name(name)]} is called {name} too; give each its own name")
        except FacesimError as error:
            raise FacesimError(f"{header.path}, {at}: {error}") from None
        stimuli.append(Stimulus(cells["name"], file, settings, labels, f"{header.path}, {at}"))
    return stimuli


def _option_by_part(column: str) -> tuple[str, str] | None:
    """The option and the part that a column such as `AU12_onset` or `scale_brow` gives."""
    for option in BY_PART:
        for part in (column.removesuffix(f"_{option}"), column.removeprefix(f"{option}_")):
            if part != column and is_part(part):
                return option, part
    return None


def _check_spelling(header: Header, others: list[str]) -> None:
    """A misspelt option is refused, for every row would take its default."""
    for name in others:
        if nearest := get_close_matches(name, sorted(_OWN - {*header.names, "name"}), 1, 0.83):
            raise FacesimError(
                f"{header.path}, line {header.line}: no option is called {header.spellings[name]!r}; "
                f"did you mean {nearest[0]}? If not, give the column another name"
            )
    if listed := ", ".join(header.spellings[name] for name in others if name not in _LABELS):
        message = f"{header.path}: copied to the manifest, and not used, as they are no options of render: {listed}"
        warnings.warn(message, FacesimWarning, stacklevel=4)


def _read_row(cells: dict[str, str], folder: Path, device: str) -> tuple[str, Settings]:
    """The file's name, and its settings."""
    given = {name: cell for name, cell in cells.items() if cell and (name == "name" or cell.lower() not in NO_VALUE)}
    options = {_SPELLINGS.get(name.lstrip("_"), name.lstrip("_")): cell for name, cell in given.items()}
    for name in ("name", "what"):
        if name not in options:
            raise FacesimError(f"{name} is empty; fill it in, or delete the row")
    file = _file_name(options.pop("name"), options.pop("format", ""))
    for name in list(options):
        if found := _option_by_part(name):
            earlier = re.sub(r"^(\d*),(\d+)$", r"\1.\2", options.get(found[0], ""))
            options[found[0]] = f"{earlier},{found[1]}={options.pop(name).replace(',', '.')}".lstrip(",")
    for name in ("face", "photo", "audio", *["what"] * names_a_file(options["what"])):
        if name in options:
            options[name] = str(existing_file(located(folder, options[name])).absolute())
    bald = options.pop("no_hair", None)
    settings = Settings.of({"device": device} | options | ({} if bald is None else {"hair": bald}))
    settings = settings if bald is None else replace(settings, hair=not settings.hair)
    if not settings.track:
        controls_named(settings.what)
    is_still = settings.output(file).is_still
    if is_still and "static" not in options and not (settings.track or settings.is_timed):
        settings = replace(settings, static=True)  # the same apex to 0.1 mm, in a sixth of the time
    return file, settings


def _file_name(name: str, kind: str) -> str:
    ending = Path(name).suffix.lower()
    has_ending = ending in (*PICTURE_SUFFIXES, *MESH_SUFFIXES)
    wanted = "." + kind.lower().lstrip(".") if kind else ending if has_ending else ".png"
    if has_ending and ending != wanted:
        raise FacesimError(f"the name ends in {ending}, but the format is {kind}; keep one")
    file = name if has_ending else name + wanted
    if _UNFIT_NAME.search(file):
        raise FacesimError(f'{name[:60]!r} cannot name a file; keep it short, with none of \\ / : * ? " < > |')
    return file


def write_manifest(path: PathLike, made: Sequence[tuple[Stimulus, int, str]]) -> None:
    """Each stimulus with its number of files and their digest. Inputs are named relative to the manifest."""
    rows = []
    for stimulus, count, digest in made:
        settings, texts = stimulus.settings, _with_defaults(stimulus.settings).texts()
        inputs = {"what": settings.track, "face": settings.face, "photo": settings.photo, "audio": settings.audio}
        texts |= {name: _relative(file, Path(path).parent) for name, file in inputs.items() if file}
        row = {
            "name": stimulus.name,
            "file": stimulus.file,
            **stimulus.labels,
            "format": Path(stimulus.file).suffix[1:],
        }
        rows.append(row | texts | {"frames": str(count or ""), "sha256": digest, "facesim_version": __version__})
    with whole_file(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.writelines(",".join(map(csv_cell, cells)) + "\n" for cells in (rows[0], *(row.values() for row in rows)))


def _with_defaults(settings: Settings) -> Settings:
    if settings.photo:
        return settings
    person = {} if settings.face else vars(person_of(settings.age, settings.sex, settings.skin_tone, settings.identity))
    if settings.weaken:  # the default person droops as at another age than the one they look
        person = person | {"age": None}
    backdrop = settings.output("a.png").look.backdrop
    return replace(
        settings,
        size=settings.size or USUAL_SIZE,
        light=settings.light or Light(),
        background=settings.background or f"#{bytes(backdrop or BACKGROUND).hex()}",
        **{name: person[name] for name in ("age", "sex", "skin_tone") if person and getattr(settings, name) is None},
    )


def _relative(file: Path, folder: Path) -> str:
    same_drive = file.drive == folder.absolute().drive
    return Path(os.path.relpath(file.resolve(), folder.resolve()) if same_drive else file).as_posix()
