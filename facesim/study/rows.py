"""A table's rows: gathered from each track, on several cores if there are many, joined, and written."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any, TextIO, TypeVar

import numpy as np
import pandas

from facesim.errors import FacesimError
from facesim.files import PathLike, whole_file
from facesim.formats.table import NO_VALUE, NUMBER, csv_cell
from facesim.progress import progress
from facesim.study.records import TABLE, Record
from facesim.workers import run_all

Item = TypeVar("Item")
Result = TypeVar("Result")

_BYTES_A_WORKER, _FILE_BYTES = 100 << 20, 1 << 20  # what repays its start, and what any file costs as much as
_MOST_WORKERS = 4  # each holds pandas, and the disk limits them anyway
_BLOCK_CELLS = 200_000


@dataclass
class Rows:
    """Some rows. Each column is one value for them all, or an array (row,)."""

    count: int
    labels: dict[str, Any]
    """Who and where."""
    own: dict[str, Any] = field(default_factory=dict)
    """The user's columns, as text."""
    measures: dict[str, Any] = field(default_factory=dict)
    block: np.ndarray | None = None
    """Many more measures, whose names are the same in all Rows, (row, column)."""


def each_result(
    function: Callable[[Item], Result], items: Sequence[Item], records: Sequence[Record], jobs: int | None
) -> Iterator[Result]:
    """Of each record's item, in order. The first error ends it."""
    if jobs is None:
        import loky

        files = [record.source for record in records if isinstance(record.source, Path) and record.source.is_file()]
        work = sum(file.stat().st_size + _FILE_BYTES for file in files)
        jobs = max(min(loky.cpu_count(), _MOST_WORKERS, work // _BYTES_A_WORKER), 1)
    waiting: dict[int, Result] = {}
    order = iter([*map(id, items), 0])
    due = next(order)
    with closing(run_all(function, items, jobs)) as results:
        for item, result in progress(results, "Reading tracks", len(items)):
            if isinstance(result, FacesimError):
                raise result
            waiting[id(item)] = result
            while due in waiting:
                yield waiting.pop(due)
                due = next(order)


def joined(parts: list[Rows], block_names: Sequence[str] = ()) -> pandas.DataFrame:
    """A column of the user's whose name is taken gets `_own`, and one that holds only numbers is numeric."""
    labels, own, measures = (_columns(parts, group) for group in ("labels", "own", "measures"))
    taken = {*labels, *measures, *block_names}
    typed = {name + "_own" * (name in taken): _typed(cells) for name, cells in own.items()}
    frames = [pandas.DataFrame(labels | typed | measures).infer_objects()]
    if block_names:
        block, start = np.empty((len(block_names), len(frames[0])), np.float32).T, 0
        for part in parts:  # each is freed once it is copied
            block[start : start + part.count], part.block, start = part.block, None, start + part.count
        frames.append(pandas.DataFrame(block, columns=block_names, copy=False))
    return pandas.concat(frames, axis=1)


def _columns(parts: list[Rows], group: str) -> dict[str, np.ndarray]:
    def spread(value: Any, count: int) -> np.ndarray:
        if isinstance(value, np.ndarray):
            return value.astype(object) if value.dtype.kind == "U" else value
        return np.full(count, np.nan if value is None else value, object if isinstance(value, str) else None)

    names = dict.fromkeys(name for part in parts for name in getattr(part, group))
    if all(part.count == 1 for part in parts) and group == "measures":
        cells = {name: [part.measures.get(name) for part in parts] for name in names}
        if not any(isinstance(cell, np.ndarray) for column in cells.values() for cell in column):
            return {name: pandas.Series(column).fillna(np.nan).to_numpy() for name, column in cells.items()}
    return {name: np.concatenate([spread(getattr(p, group).get(name), p.count) for p in parts]) for name in names}


def _typed(cells: np.ndarray) -> pandas.Series:
    """A code with a leading zero stays text. pandas' nullable numbers are written with all their digits."""
    codes, distinct = pandas.factorize(cells)
    values: list[Any] = [None if cell.casefold() in NO_VALUE else cell for cell in distinct]
    if not all(re.fullmatch(NUMBER, cell) for cell in values if cell not in (None, "None")):
        return pandas.Series(np.array([*values, None], object)[codes])
    numbers = [np.nan if cell in (None, "None") else float(cell.replace(",", ".")) for cell in values]
    column = pandas.Series(np.array([*numbers, np.nan])[codes], dtype="Float64")
    return (
        column.astype("Int64")
        if all(number != number or number % 1 == 0 < 1e15 - abs(number) for number in numbers)
        else column
    )


def save_table(frame: pandas.DataFrame, path: PathLike) -> None:
    with whole_file(path, TABLE) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        write_csv(frame, file)


def write_csv(frame: pandas.DataFrame, file: TextIO) -> None:
    """With four decimals. pandas' own writer takes ten times as long over a large table."""
    file.write(",".join(map(csv_cell, frame.columns)) + "\n")
    measured = [isinstance(kind, np.dtype) and kind.kind == "f" for kind in frame.dtypes]
    groups = [(key, [*places]) for key, places in groupby(range(len(measured)), measured.__getitem__)]
    step = _BLOCK_CELLS // len(measured) + 1
    for start in range(0, len(frame), step):
        pieces = []
        for is_measured, places in groups:
            part = frame.iloc[start : start + step, places[0] : places[-1] + 1]
            if is_measured:
                line = ",".join(["%.4f"] * len(places))
                pieces.append([(line % tuple(row)).replace("nan", "") for row in part.to_numpy().tolist()])
            else:
                for _, column in part.items():
                    codes, distinct = pandas.factorize(column)
                    pieces.append(np.array([*map(csv_cell, distinct), ""], object)[codes].tolist())
        file.writelines(",".join(row) + "\n" for row in zip(*pieces, strict=True))
