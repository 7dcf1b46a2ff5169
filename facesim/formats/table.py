"""One reader for every CSV that we take, as people and spreadsheets save them, and a writer for tables of numbers."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import chardet
import numpy as np

from facesim.errors import FacesimError
from facesim.files import PathLike, existing_file, whole_file
from facesim.track import TRACK

if TYPE_CHECKING:
    import pandas

MAX_BYTES = 2 << 30
MAX_LINES = 1_000_000
MAX_LINE_BYTES = 1 << 20
MAX_COLUMNS = 2_000
MAX_TITLE_LINES = 50

NO_VALUE = {"", "nan", "na", "n/a", "#n/a", "<na>"}
NUMBER = r"[+-]?(?:(?:0|[1-9]\d{0,14})(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d{1,2})?"

_SEPARATORS = ",;\t "
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SAMPLE_BYTES = 8 << 20
_BLOCK_CELLS = 50_000
_BULK_BYTES = range(20_000, 64 << 20)  # above, reading in blocks saves memory


def folded(name: str) -> str:
    """A name without the differences of case, spacing and Unicode form that people take for none."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


@lru_cache(maxsize=2 * MAX_COLUMNS)
def column_name(cell: str) -> str:
    """R puts a dot for each space or bracket in a column's name."""
    return folded(cell.replace(".", " "))


@dataclass(frozen=True)
class Header:
    path: Path
    names: list[str]
    """Folded, in the file's order."""
    spellings: dict[str, str]
    """Each name as the file has it."""
    separator: str
    line: int
    """Counted from 1."""
    encoding: str
    row_names: bool = False
    """Each row starts with a cell that has no name above it, as from R's `write.table`."""
    frame: "pandas.DataFrame | None" = None
    """The rows, if they are in memory already."""

    def require(self, *names: str) -> None:
        if missing := [name for name in names if name not in self.names]:
            raise FacesimError(f"{self.path}: the header on line {self.line} has no column {missing[0]!r}; add it")


@dataclass
class Table:
    header: Header
    lines: np.ndarray
    """The file's line for each row, (row,)."""
    numbers: dict[str, np.ndarray] = field(default_factory=dict)
    """(row,) by folded name. NaN where a cell has no value."""
    texts: dict[str, list[str]] = field(default_factory=dict)

    def refuse(self, wrong: np.ndarray, name: str, cause: str) -> None:
        """Raise for the first row that is `wrong` (row,), naming its line and its value in the column `name`."""
        if wrong.any():
            row = int(wrong.argmax())
            if name in self.texts:
                value = repr(self.texts[name][row][:60]) if self.texts[name][row] else "empty"
            else:
                value = "empty or not a number" if np.isnan(self.numbers[name][row]) else f"{self.numbers[name][row]:g}"
            raise _cell_error(self.header, self.lines[row], name, value, cause)

    def whole_numbers(self, name: str, least: int = 0) -> np.ndarray:
        values = self.numbers[name]
        whole = (values >= least) & (values < 2**31) & (values == np.round(values))
        self.refuse(~whole, name, f"it must be a whole number, {least} or more")
        return values.astype(int)


def is_dataframe(source: object) -> bool:
    """Without importing pandas."""
    return hasattr(source, "to_records")


def find_header(source: "PathLike | pandas.DataFrame", known: Callable[[str], object], expected: str) -> Header:
    """Of the file's first lines, the one that holds the most `known` folded names. Those above it are a title."""
    if is_dataframe(source):
        return _header_of(source, known, expected)
    path = existing_file(source)
    _check_size(path)
    with path.open("rb") as raw:
        sample = raw.read(_SAMPLE_BYTES)
    plain = sample.isascii() and b"\0" not in sample  # a tenth of the time that a track takes to read
    encoding = not plain and chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS)["encoding"]
    encoding = encoding or "utf-8"
    with _opened(path, encoding) as file:
        texts = list(islice(file, MAX_TITLE_LINES + 2))
        candidates = [
            (line, separator, _cells(text, separator))
            for line, text in enumerate(texts[: MAX_TITLE_LINES + 1], 1)
            if line == 1 or not _is_figures(text)
            for separator in _SEPARATORS
        ]
    counts = [sum(bool(known(column_name(cell))) for cell in set(cells[:MAX_COLUMNS])) for *_, cells in candidates]
    # A title has spaces too, so those count for less.
    scores = [count - 0.5 * (count and sep == " ") for count, (_, sep, _) in zip(counts, candidates, strict=True)]
    if not any(scores):
        raise FacesimError(f"{path}: no header row found; {expected}")
    line, separator, cells = candidates[int(np.argmax(scores))]
    while not cells[-1].strip():
        cells.pop()
    if len(cells) > MAX_COLUMNS:
        raise FacesimError(f"{path}: {len(cells):,} columns; the limit is {MAX_COLUMNS:,}")
    header = Header(
        path, [*map(column_name, cells)], {column_name(c): c.strip() for c in cells}, separator, line, encoding
    )
    return replace(header, row_names=line < len(texts) and _starts_with_row_name(header, texts[line]))


def _header_of(frame: "pandas.DataFrame", known: Callable[[str], object], expected: str) -> Header:
    """A named index, such as `time`, counts as a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.copy().reset_index(levels) if levels else frame
    cells = [str(name) for name in frame.columns]
    if not any(known(column_name(cell)) for cell in cells) or frame.empty:
        raise FacesimError(f"the DataFrame has {'no rows' if frame.empty else 'no known column'}; {expected}")
    names = [*map(column_name, cells)]
    return Header(Path("the DataFrame"), names, dict(zip(names, cells, strict=True)), ",", 1, "", frame=frame)


def _is_figures(text: str) -> bool:
    """A long row that is nearly all numbers is no header, and searching it for names would be slow."""
    return len(text) > 200 and text.count("0") + text.count(".") > len(text) / 4


def _cells(text: str, separator: str) -> list[str]:
    """None, for a line that is no row."""
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _starts_with_row_name(header: Header, text: str) -> bool:
    """R numbers its rows. A cell too many among commas could be a decimal comma, so there it must be quoted."""
    cells = _cells(text, header.separator)
    if len(cells) != len(header.names) + 1 or not cells[-1].strip():
        return False
    return cells[0].isdecimal() and (header.separator != "," or text.startswith('"'))


def read_table(
    header: Header, numbers: Collection[str] = (), texts: Collection[str] = (), if_numbers: Collection[str] = ()
) -> Table:
    """Those of the named columns that the file has. One in `if_numbers` is left out if it holds anything else."""
    counts = Counter(header.names)
    for name in (*numbers, *texts):
        if counts[name] > 1:
            raise FacesimError(f"{header.path}: the column {header.spellings[name]!r} appears twice; remove one")
    if header.frame is not None:
        return _table_of(header, header.frame, numbers, texts, if_numbers)
    if table := _read_in_bulk(header, [name for name in (*numbers, *if_numbers) if counts[name] == 1], texts):
        return table
    parser = _NumberParser(header)
    blocks: dict[str, list[np.ndarray]] = {n: [] for n in (*numbers, *if_numbers) if header.names.count(n) == 1}
    words: dict[str, list[str]] = {name: [] for name in texts if name in header.names}
    all_lines = []
    rows = _rows(header)
    while block := list(islice(rows, _BLOCK_CELLS // len(header.names))):
        lines, cells = zip(*block, strict=True)
        columns = dict(zip(header.names, zip(*cells, strict=True), strict=True))
        all_lines.append(np.array(lines))
        for name in words:
            words[name] += map(str.strip, columns[name])
        for name in list(blocks):
            try:
                blocks[name].append(parser.parse(name, columns[name], lines))
            except FacesimError:
                if name in numbers:
                    raise
                del blocks[name]
    if not all_lines:
        raise FacesimError(f"{header.path}: there are no rows below the header; export the table again")
    return Table(header, np.concatenate(all_lines), {n: np.concatenate(blocks.pop(n)) for n in list(blocks)}, words)


def _read_in_bulk(header: Header, numbers: Collection[str], texts: Collection[str]) -> Table | None:
    """A large table as a program writes it: with commas, no quotes, and a full row on each line. None for any other."""
    plain = (header.separator, header.encoding, header.line) == (",", "utf-8", 1)
    if not plain or header.path.stat().st_size not in _BULK_BYTES or {*numbers} & {*texts}:
        return None
    content, places = header.path.read_bytes(), {name: place for place, name in enumerate(header.names)}
    kinds = dict.fromkeys(numbers, "f8") | {name: "O" for name in texts if name in places}
    commas, lines = np.frombuffer(content, np.uint8) == ord(","), io.BytesIO(content).readlines()[1:]
    unusual = b'"' in content or any(line.startswith(b",") for line in lines)
    if unusual or np.count_nonzero(commas) != (len(lines) + 1) * (len(header.names) - 1):
        return None
    gaps = np.flatnonzero(commas[1:] & commas[:-1]) - content.index(b"\n") - 1
    for row in np.unique(np.cumsum([*map(len, lines)]).searchsorted(gaps[gaps >= 0], "right")):
        lines[row] = lines[row].replace(b",,", b",nan,").replace(b",,", b",nan,")
    try:
        lines = [line.rstrip() + b"nan" if line.endswith((b",\n", b",\r\n")) else line for line in lines]
        columns = [*map(places.__getitem__, kinds)]
        rows = np.loadtxt(
            lines, [*kinds.items()], comments=None, delimiter=",", usecols=columns, encoding="utf-8", ndmin=1
        )
    except ValueError:
        return None
    values = {name: rows[name].copy() for name in numbers}
    words = {name: [*map(str.strip, rows[name])] for name in kinds if name not in values}
    odd = any(np.isinf(column).any() for column in values.values()) or any("nan" in cells for cells in words.values())
    return None if odd or len(rows) != len(lines) else Table(header, np.arange(len(rows)) + 2, values, words)


def _table_of(
    header: Header, frame: "pandas.DataFrame", numbers: Collection[str], texts: Collection[str], others: Collection[str]
) -> Table:
    table, parser = Table(header, np.arange(len(frame)) + 2), _NumberParser(header)
    for name, (_, column) in zip(header.names, frame.items(), strict=True):
        column = column.dt.total_seconds() if column.dtype.kind == "m" else column
        values = column.to_numpy(float, na_value=np.nan, copy=True) if column.dtype.kind in "fiub" else None
        unparsed = values is None or bool(np.isinf(values).any())
        cells = (
            [str(cell).strip() for cell in column.to_numpy(object, na_value="")] if unparsed or name in texts else []
        )
        if name in texts:
            table.texts[name] = cells
        if name in numbers or name in others and header.names.count(name) == 1:
            with suppress(*[FacesimError] * (name not in numbers)):
                table.numbers[name] = parser.parse(name, cells, table.lines) if values is None or unparsed else values
    return table


def write_table(path: PathLike, columns: Mapping[str, tuple[str, np.ndarray]], separator: str = ",") -> None:
    """Write columns, each given as its % format and its values (row,). Text in them must need no quotes."""
    styles, arrays = zip(*columns.values(), strict=True)
    line, step = separator.join(styles) + "\n", _BLOCK_CELLS // len(arrays)
    with whole_file(path, TRACK) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.write(separator.join(columns) + "\n")
        for start in range(0, len(arrays[0]), step):
            block = [values[start : start + step].tolist() for values in arrays]
            file.writelines(line % row for row in zip(*block, strict=True))


def csv_cell(value: object) -> str:
    """Text that a spreadsheet would run as a formula gets a leading `'`."""
    text = str(value)
    if re.match(r"\s*[=+@-]", text) and not re.fullmatch(NUMBER, text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,"\r\n]', text) else text


class _NumberParser:
    """Takes a decimal point or a decimal comma, but not both in one file: one of them might then group thousands."""

    def __init__(self, header: Header) -> None:
        self.header = header
        self.mark = ""

    def parse(self, name: str, cells: Sequence[str], lines: Sequence[int] | np.ndarray) -> np.ndarray:
        def error(row: int, cause: str) -> FacesimError:
            return _cell_error(self.header, lines[row], name, repr(cells[row].strip()[:60]), cause)

        joined = "".join(cells)
        plain = [cell.replace(",", ".") for cell in cells] if "," in joined else cells
        try:
            values = np.fromiter(map(float, plain), float, len(plain))
        except ValueError:
            values = np.array([_number(cell) for cell in plain])
        if np.isinf(values).any():
            raise error(int(np.isinf(values).argmax()), "put a finite number there, or delete the row")
        for mark in (mark for mark in ".," if mark in joined):
            if mark != (self.mark or mark):
                row = next(row for row, cell in enumerate(cells) if mark in cell)
                raise error(row, f"other numbers have {self.mark!r}; use one decimal mark, and none for thousands")
            self.mark = mark
        return values


def _number(cell: str) -> float:
    """NaN for no value, and infinity for what is not a number."""
    try:
        return float(unicodedata.normalize("NFKC", cell).replace("−", "-"))
    except ValueError:
        return np.nan if cell.strip().casefold() in {*NO_VALUE, "none"} else np.inf


def _cell_error(header: Header, line: int, name: str, value: str, cause: str) -> FacesimError:
    place = f"line {line}" if header.frame is None else f"row {line - 2}"
    return FacesimError(f"{header.path}, {place}: {header.spellings[name]} is {value}; {cause}")


def _rows(header: Header) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, as wide as the header, with its line."""
    width = len(header.names)
    with _opened(header.path, header.encoding) as file:
        below = islice(file, header.line, None)
        reader = csv.reader(below, delimiter=header.separator, skipinitialspace=True, strict=True)
        for cells in reader:
            line = header.line + reader.line_num
            if header.row_names and any(map(str.strip, cells)):
                if len(cells) <= width:
                    raise FacesimError(f"{header.path}, line {line}: fewer cells than in the first row; fill them in")
                del cells[0]
            if any(map(str.strip, cells[width:])):
                raise FacesimError(
                    f"{header.path}, line {line}: {len(cells)} cells under {width} column names;"
                    f" put quotes around any value that holds {header.separator!r}"
                )
            if any(map(str.strip, cells)):
                yield line, cells[:width] + [""] * (width - len(cells))


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with path.open(encoding=encoding) as file:
            yield file
    except UnicodeError as error:
        raise FacesimError(
            f"{path}: this is not UTF-8, UTF-16 or Windows-1252 text; save the table as CSV UTF-8"
        ) from error
    except csv.Error as error:
        raise FacesimError(f"{path}: this is not a CSV table ({error}); look for an unclosed quote") from error


def _check_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise FacesimError(f"{path}: {path.stat().st_size >> 20:,} MiB; the limit is {MAX_BYTES >> 20:,} MiB: split it")
    lines = 0
    with path.open("rb") as file:
        while chunk := file.read(MAX_LINE_BYTES):
            ends = chunk.count(b"\n") or chunk.count(b"\r")
            if not ends and len(chunk) == MAX_LINE_BYTES:
                raise FacesimError(f"{path}: this is not a CSV table: a line is over {MAX_LINE_BYTES >> 20} MiB long")
            if (lines := lines + ends) > MAX_LINES:
                raise FacesimError(f"{path}: over {MAX_LINES:,} lines, which is the limit; split it")
