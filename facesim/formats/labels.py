"""The labels CSV: `file` (relative to the CSV), `label`, `subject`."""

import os
import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facesim.files import PathLike
from facesim.formats.table import NO_VALUE, Table, find_header, folded, read_table

COLUMNS = ("file", "label", "subject")


class Labelled(NamedTuple):
    file: Path
    label: str
    subject: str


def read_labels(path: PathLike, need_subjects: bool = True) -> list[Labelled]:
    """The rows, each file once. Whether the files exist is for the caller to find.

    Unless `need_subjects`, the subject column may be left out, and each file is then its own subject.
    """
    header = find_header(path, COLUMNS.__contains__, "a labels file has the columns file, label and subject")
    header.require(*(COLUMNS if need_subjects else COLUMNS[:2]))
    table = read_table(header, texts=COLUMNS)
    for name in table.texts:
        check_filled(table, name)

    files = [located(header.path.parent, cell) for cell in table.texts["file"]]
    subjects = one_spelling(table.texts["subject"]) if "subject" in table.texts else map(str, files)
    rows = list(map(Labelled, files, one_spelling(table.texts["label"]), subjects))
    first: dict[str, Labelled] = {}
    differs = [first.setdefault(os.path.normpath(row.file), row)[1:] != row[1:] for row in rows]
    table.refuse(np.array(differs), "file", "an earlier row gives it another label or subject; keep one")
    return list(first.values())


def check_filled(table: Table, name: str) -> None:
    cells = table.texts[name]
    table.refuse(np.array([is_missing(name, cell) for cell in cells]), name, "fill it in, or delete the row")
    broken = [any(unicodedata.category(letter) == "Cc" for letter in cell) for cell in cells]
    table.refuse(np.array(broken), name, "remove the line break or control character, or close the quote")


def is_missing(column: str, cell: str) -> bool:
    """As R, pandas and spreadsheets write that. `NA` and `Nan` may be a subject's initials or name."""
    if column == "subject" and cell in ("NA", "Nan"):
        return False
    return cell.casefold() in {*NO_VALUE, "null"} or bool(re.fullmatch(r"#[A-Z/0]+[!?]|#NV", cell))


def located(folder: Path, name: str) -> Path:
    """The path, whichever system the table was typed on: Windows has backslashes, and macOS separate accents."""
    spellings = [name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))]
    paths = [folder / spelling.replace("\\", "/") for spelling in spellings]
    return next(filter(os.path.exists, paths), paths[1])


def one_spelling(cells: list[str]) -> list[str]:
    """`Smile` and `smile` are one class, and `P1` and `p1` one person: each gets its commonest spelling."""
    commonest: dict[str, str] = {}
    for cell, _ in Counter(cells).most_common():
        commonest.setdefault(folded(cell).rstrip("."), unicodedata.normalize("NFC", cell))
    return [commonest[folded(cell).rstrip(".")] for cell in cells]
