"""Where facesim's own files are, and the rule for outputs: each appears whole or not at all, and costs no other file.

An input is never replaced. A name that the user gave replaces only a file of the same kind. A name that facesim chose
is a `journal.Chosen`, and replaces only what facesim wrote and nobody edited.
"""

import glob
import os
import re
import secrets
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from facesim.errors import FacesimError

PathLike = str | os.PathLike[str]

PACKAGE = Path(__file__).parent
ASSETS = PACKAGE / "assets"
MESHES = PACKAGE / "meshes" if (PACKAGE / "meshes").is_dir() else PACKAGE.parent / "meshes"  # wheel, or checkout
TRACK_SUFFIXES = (".csv", ".tsv", ".txt")
FIGURE_SUFFIXES = (".png", ".svg", ".pdf")

_FOOTAGE_SUFFIXES = (".mp4", ".gif", ".png")  # of what we write, that which a folder of footage is read for
_unfinished: set[Path] = set()


class Kind(NamedTuple):
    """A kind of file that its name's ending does not tell: a track and a coding sheet are both `.csv`."""

    name: str
    matches: Callable[[Path], bool]


def existing_file(path: PathLike) -> Path:
    """The path, once it is known to be a file with something in it."""
    path = Path(path)
    if not path.exists():
        raise FacesimError(f"{path}: no such file; check the name and the folder")
    if path.is_dir():
        raise FacesimError(f"{path}: this is a folder; name a file in it")
    if path.is_file() and path.stat().st_size == 0:
        raise FacesimError(f"{path}: the file is empty; copy or save it again")
    return path


def true_path(path: Path) -> Path:
    """One spelling for all the ways to a file or folder. A link to a file keeps its own name."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def shown_name(path: Path) -> str:
    """For a table or a page, which cannot hold bytes that are not text."""
    return os.fsencode(path.as_posix()).decode(errors="replace")


def first_rows(path: Path) -> tuple[set[str], str]:
    """The words of a table's first line in small letters, and its second line. They are enough to tell its kind."""
    with path.open("rb") as file:
        header, row, *_ = *file.read(1 << 16).replace(b"\0", b"").splitlines(), b"", b""
    return set(re.findall(r"\w+", header.decode("ascii", "ignore").lower())), row.decode("ascii", "ignore")


def checked_suffix(output: PathLike, suffixes: Sequence[str]) -> str:
    """The ending of an output's name, in small letters, once it is known to be one that can be written."""
    suffix = Path(output).suffix.lower()
    if suffix not in suffixes:
        endings = " or ".join(filter(None, (", ".join(suffixes[:-1]), suffixes[-1])))
        raise FacesimError(f"{output}: cannot write this kind of file; end its name in {endings}")
    return suffix


def check_output(output: PathLike, inputs: Iterable[PathLike | None] = (), kind: Kind | None = None) -> None:
    """Refuse, before any work is done, an output that cannot be written or would cost a file.

    A folder among the `inputs` stands for the footage in it. With no `kind`, the name's ending must have been checked.
    """
    check_chosen, output = getattr(output, "check", None), Path(output)
    if output.is_dir():
        raise FacesimError(f"{output}: this is a folder; name the file to write")
    if output.exists() and not output.is_file():
        raise FacesimError(f"{output}: this is not a plain file; choose another name")
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise FacesimError(f"{output}: cannot be written, as {folder} is not a folder that you may write to")
    if not output.exists():
        return
    paths = [Path(path) for path in inputs if path]
    if output.suffix.lower() in _FOOTAGE_SUFFIXES:
        paths += [inner for path in paths if path.is_dir() for inner in path.iterdir()]
    if any(path.exists() and output.samefile(path) for path in paths):
        raise FacesimError(f"{output}: the output would replace an input; choose another name")
    if check_chosen:
        check_chosen()
    else:
        _check_kind(output, kind)


def _check_kind(path: Path, kind: Kind | None) -> None:
    if kind and path.is_file() and path.stat().st_size and not kind.matches(path):
        raise FacesimError(f"{path}: this file is not {kind.name}, so it is not replaced; choose another name")


@contextmanager
def whole_file(output: PathLike, kind: Kind | None = None) -> Iterator[Path]:
    """Yield a hidden path to write to, which takes the name `output` only if the block ends well.

    It ends in `.partial`, so that what a kill leaves never looks whole: tell writers their format.
    """
    path = Path(output)
    with _partial(path) as partial:
        yield partial
        if place := getattr(output, "place", None):  # a Chosen
            place(partial)
        else:
            _check_kind(path, kind)
            partial.replace(path)


@contextmanager
def free_name(paths: Iterable[Path]) -> Iterator[Path]:
    """Yield the first path that no file has and no other run is writing, and keep other runs off it meanwhile."""
    for path in (path for path in paths if not os.path.lexists(path)):
        check_output(path)
        with _partial(path) as own:  # two runs that come at once each see the other's, and both pass on
            if _partials(path) == [own] and not os.path.lexists(path):
                yield path
                return


@contextmanager
def _partial(path: Path) -> Iterator[Path]:
    partial = path.with_name(f".{path.name[:100]}.{os.getpid()}-{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        remove_abandoned(path)
        with _tidy_on_termination():
            _unfinished.add(partial)
            try:
                partial.touch()
                yield partial
            finally:
                partial.unlink(missing_ok=True)
                _unfinished.discard(partial)
    except OSError as error:
        raise FacesimError(f"{path}: cannot be written ({error.strerror or error})") from error


def _partials(path: Path) -> list[Path]:
    return list(path.parent.glob(f".*{glob.escape(path.name[:100])}.*.partial"))


def remove_abandoned(output: PathLike) -> None:
    """Remove what killed runs left of an output. The first release named no process in those files."""
    path = Path(output)
    for partial in _partials(path):
        import psutil

        name = re.fullmatch(rf"\.+{re.escape(path.name[:100])}(\.(?:(\d+)-)?[0-9a-f]{{8}}\.partial)+", partial.name)
        if name and not (name[2] and psutil.pid_exists(int(name[2]))):
            with suppress(OSError):
                partial.unlink()


def discard_unfinished() -> None:
    """For a process that is about to end without unwinding."""
    for partial in list(_unfinished):
        with suppress(OSError):
            partial.unlink()


@contextmanager
def _tidy_on_termination() -> Iterator[None]:
    """SIGTERM still ends a program that has no handler for it, but leaves no unfinished file."""

    def terminate(number: int, _: object) -> None:
        discard_unfinished()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    def handled_by(handler: object) -> bool:
        return threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) is handler

    if handled_by(signal.SIG_DFL):
        signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        if handled_by(terminate):
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
