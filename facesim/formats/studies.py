"""A study's list of clips: a CSV of `file`, `subject` and any other columns, or a BIDS folder."""

import json
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from facesim.errors import FacesimError
from facesim.files import PathLike
from facesim.formats.labels import check_filled, is_missing, located, one_spelling
from facesim.formats.table import Header, Table, find_header, folded, read_table

SUBJECT_COLUMNS = ("subject", "participant", "participant_id", "subject_id")
CONDITION_COLUMNS = ("trial_type", "condition", "label")
_OWN = ("file", "position", "neutral", "events", "clip_start", "ipd", "mirrored")
_YES, _NO = {"1", "yes", "y", "true"}, {"0", "no", "n", "false", ""}
_ENTITIES = {"ses": "session", "acq": "acquisition"}


@dataclass(frozen=True)
class Listed:
    """One person in one clip."""

    file: Path
    subject: str = ""
    position: int | None = None
    """Among the faces in the picture: 0 is the leftmost, and -1 the rightmost. None is the main face."""
    neutral: str = ""
    """A path or a time range; once the clip is fitted, words for where the resting face came from."""
    events: str = ""
    """A path."""
    clip_start: str = ""
    """On the events' clock: seconds, or the name of their column that holds it."""
    ipd: float | None = None
    mirrored: bool | None = None
    columns: dict[str, str] = field(default_factory=dict)
    """The user's own, as they are spelt."""


def is_study(path: PathLike) -> bool:
    """Whether a table has a column `file`, and is no track."""
    try:
        names = find_header(path, {"file", "time", "timestamp", "timecode", "onset"}.__contains__, "").names
    except (FacesimError, OSError):
        return False
    return "file" in names and not {"time", "timestamp", "timecode", "onset"} & set(names)


def read_study(path: PathLike) -> list[Listed]:
    """The rows of a list. Whether the files exist is for the caller to find."""
    header = find_header(path, {*_OWN, *SUBJECT_COLUMNS}.__contains__, "a list of clips has a column file")
    header.require("file")
    who = next((name for name in SUBJECT_COLUMNS if name in header.names), None)
    table = read_table(header, ["ipd"], [name for name in header.names if name])
    for name in filter(None, ("file", who)):
        check_filled(table, name)

    def cells(name: str) -> list[str]:
        return ["" if is_missing(name, cell) else cell for cell in table.texts.get(name, [""] * len(table.lines))]

    def path_of(cell: str) -> str:
        return cell and str(located(header.path.parent, cell))

    ipds = table.numbers.get("ipd", np.full(len(table.lines), np.nan))
    table.refuse((ipds < 20) | (ipds > 100), "ipd", "give the millimetres between the pupils, from 20 to 100")
    flips = [cell.casefold() for cell in cells("mirrored")]
    table.refuse(np.array([cell not in _YES | _NO for cell in flips]), "mirrored", "it must be yes or no")
    fields = (
        map(Path, map(path_of, cells("file"))),
        one_spelling(table.texts[who]) if who else cells(""),
        _positions(table, cells("position")),
        [cell if re.fullmatch(r"[\d.,\s]*:[\d.,\s]*", cell) else path_of(cell) for cell in cells("neutral")],
        map(path_of, cells("events")),
        cells("clip_start"),
        [None if np.isnan(ipd) else float(ipd) for ipd in ipds],
        [cell in _YES if cell else None for cell in flips],
        _own_columns(table, {*_OWN, who}),
    )
    return _each_once(table, [Listed(*values) for values in zip(*fields, strict=True)])


def own_cells(table: Table, name: str) -> list[str]:
    """A column of the user's."""
    cells = [unicodedata.normalize("NFC", cell) for cell in table.texts[name]]
    return as_conditions(cells) if name in CONDITION_COLUMNS else cells


def as_conditions(cells: list[str]) -> list[str]:
    """`Happy` and `happy` are one condition, but the letters `A` and `a` may be two."""
    return [
        one if sum(map(str.isalpha, cell)) > 2 else cell for cell, one in zip(cells, one_spelling(cells), strict=True)
    ]


def _own_columns(table: Table, used: set) -> list[dict[str, str]]:
    names = [name for name in table.texts if name not in used]
    spelt = {table.header.spellings[name]: own_cells(table, name) for name in names}
    return [{name: cells[row] for name, cells in spelt.items()} for row in range(len(table.lines))]


def _positions(table: Table, cells: list[str]) -> list[int | None]:
    known = {"": None, "left": 0, "right": -1} | {str(place + 1): place for place in range(16)}
    spelt = [folded(cell).removesuffix(".0") for cell in cells]
    cause = "it must be left, right, or a number that counts the faces from the picture's left, from 1"
    table.refuse(np.array([cell not in known for cell in spelt]), "position", cause)
    return [known[cell] for cell in spelt]


def _each_once(table: Table, rows: list[Listed]) -> list[Listed]:
    keys = [(os.path.normpath(row.file), row.position) for row in rows]
    first: dict[tuple[str, int | None], Listed] = {}
    differs = [replace(first.setdefault(key, row), file=row.file) != row for key, row in zip(keys, rows, strict=True)]
    people = Counter(file for file, _ in first)
    unplaced = [people[file] > 1 and position is None for file, position in keys]
    cause = "another row has it too; keep one, or give each person in it a position (left or right)"
    table.refuse(np.logical_or(differs, unplaced), "file", cause)
    return list(first.values())


def to_notes(rows: Iterable[Listed], folder: Path) -> str:
    """What a folder of tracks is to remember of one clip's rows."""
    moved = [replace(row, events=row.events and os.path.relpath(Path(row.events).resolve(), folder)) for row in rows]
    return json.dumps([{name: value for name, value in asdict(row).items() if name != "file"} for row in moved])


def from_notes(notes: str, file: Path, folder: Path) -> list[Listed]:
    rows = [Listed(file, **values) for values in json.loads(notes or "[]")]
    return [replace(row, events=row.events and os.path.normpath(folder / row.events)) for row in rows]


def entities(path: Path) -> dict[str, str]:
    """The keys and values in a BIDS name, such as `sub-01_task-view_video.mp4`."""
    return dict(re.findall(r"(?:^|_)([a-z]+)-([A-Za-z0-9+]+)(?=_|$)", path.name.split(".")[0]))


def bids_subjects(folder: Path) -> list[Path]:
    """The subjects' folders, if this is a BIDS folder or one of those. Stimuli and derivatives are left aside."""
    if folder.absolute().name.startswith("sub-"):
        return [folder]
    found = [*folder.glob("sub-*/"), *folder.glob("sourcedata/sub-*/")]
    return sorted(path for path in found if path.is_dir())


def bids_rows(files: Sequence[Path]) -> list[Listed]:
    """What the names of files in a BIDS folder say, with each subject's row of `participants.tsv`."""
    participants: dict[Path, dict[str, dict[str, str]]] = {}
    rows = []
    for file in files:
        parents = file.absolute().parents
        home = next((parent for parent in parents if re.fullmatch(r"sub-[A-Za-z0-9+]+", parent.name)), None)
        named = (entities(home) if home else {}) | entities(file)
        subject = named.pop("sub", "")
        root = bids_root(home) if home else parents[0]
        if root not in participants:
            participants[root] = _participants(root / "participants.tsv")
        columns = {_ENTITIES.get(key, key): value for key, value in named.items()} if subject else {}
        rows.append(Listed(file, subject, columns=columns | participants[root].get(subject, {})))
    return rows


def bids_root(subject_folder: Path) -> Path:
    return subject_folder.parent.parent if subject_folder.parent.name == "sourcedata" else subject_folder.parent


def _participants(path: Path) -> dict[str, dict[str, str]]:
    if not path.is_file():
        return {}
    header: Header = find_header(path, "participant_id".__eq__, "it must have a column participant_id")
    table = read_table(header, texts=[name for name in header.names if name])
    names = [cell.removeprefix("sub-") for cell in table.texts["participant_id"]]
    return dict(zip(names, _own_columns(table, {"participant_id"}), strict=True))
