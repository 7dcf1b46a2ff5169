"""Where facesim's own files are, and how an output appears whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from facesim.errors import FacesimError

PathLike = str | os.PathLike[str]

PACKAGE = Path(__file__).parent
ASSETS = PACKAGE / "assets"
MESHES = PACKAGE / "meshes" if (PACKAGE / "meshes").is_dir() else PACKAGE.parent / "meshes"  # wheel, or checkout
TRACK_SUFFIXES = (".csv", ".tsv", ".txt")
FIGURE_SUFFIXES = (".png", ".svg", ".pdf")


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


def checked_suffix(output: PathLike, suffixes: Sequence[str]) -> str:
    """The ending of an output's name, in small letters, once it is known to be one that can be written."""
    suffix = Path(output).suffix.lower()
    if suffix not in suffixes:
        endings = " or ".join(filter(None, (", ".join(suffixes[:-1]), suffixes[-1])))
        raise FacesimError(f"{output}: cannot write this kind of file; end its name in {endings}")
    return suffix


def check_output(output: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or would replace an input."""
    output = Path(output)
    if output.is_dir():
        raise FacesimError(f"{output}: this is a folder; name the file to write")
    if output.exists() and not output.is_file():
        raise FacesimError(f"{output}: this is not a plain file; choose another name")
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise FacesimError(f"{output}: cannot be written, as {folder} is not a folder that you may write to")
    if output.exists() and any(path and Path(path).exists() and output.samefile(path) for path in inputs):
        raise FacesimError(f"{output}: the output would replace an input; choose another name")


@contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """Yield a hidden path to write to, which takes the name `path` only if the block ends well.

    It ends in `.partial`, so that what a kill leaves never looks whole: tell writers their format.
    """
    path = Path(path)
    partial = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.touch()
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise FacesimError(f"{path}: cannot be written ({error.strerror or error})") from error
