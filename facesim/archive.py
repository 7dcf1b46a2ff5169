"""Versioned bundles of plain arrays: the container of `.face` and `.model` files, and of the cache."""

import hashlib
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from facesim import __version__
from facesim.dependencies import checksums
from facesim.errors import FacesimError
from facesim.files import Kind, PathLike, existing_file, whole_file

Arrays = dict[str, np.ndarray]

MAX_UNPACKED_BYTES = 1 << 30
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, KeyError, MemoryError, OSError, RuntimeError, TypeError, ValueError


def archive_of(kind: str) -> Kind:
    """A damaged archive counts by its name's ending, so that it can be made again."""

    def matches(path: Path) -> bool:
        try:
            with zipfile.ZipFile(path) as archive, archive.open("facesim_kind.npy") as member:
                return str(np.lib.format.read_array(member)) == kind
        except _DAMAGE:
            with path.open("rb") as file:
                return path.suffix.lower() == f".{kind}" and b"facesim_" in file.read(64)

    return Kind(f"a facesim {kind}", matches)


def save_arrays(
    path: PathLike, kind: str, version: int, arrays: Mapping[str, ArrayLike], compress: bool = True
) -> None:
    replaceable = None if kind == "cache" else archive_of(kind)
    with whole_file(path, replaceable) as partial, partial.open("wb") as file:
        write: Callable[..., None] = np.savez_compressed if compress else np.savez
        write(file, allow_pickle=False, facesim_kind=kind, facesim_version=version, **arrays)


def load_arrays(path: PathLike, kind: str, newest_version: int) -> tuple[int, Arrays]:
    """The file's format version and its arrays. Nothing in the file is run."""
    path = existing_file(path)
    damaged = FacesimError(f"{path}: not a facesim {kind} file, or a damaged one; make it again")
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        arrays = {}
        if unpacked <= MAX_UNPACKED_BYTES:
            with np.load(path, allow_pickle=False) as archive:
                arrays = dict(archive)
            found_kind, version = str(arrays.pop("facesim_kind")), int(arrays.pop("facesim_version"))
    except _DAMAGE as error:
        raise damaged from error
    if unpacked > MAX_UNPACKED_BYTES:
        raise FacesimError(f"{path}: unpacks to {unpacked >> 20} MiB; the limit is {MAX_UNPACKED_BYTES >> 20} MiB")
    if found_kind != kind or not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise damaged
    if version > newest_version:
        raise FacesimError(f"{path}: saved by a newer facesim (format {version}); upgrade facesim to open it")
    return version, arrays


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("FACESIM_CACHE") or user_cache_path("facesim"))


def fingerprint(*sources: object) -> str:
    """A digest that changes with the release, and with any of these files, arrays or plain values."""
    digest = hashlib.sha256(__version__.encode())
    for source in sources:
        if isinstance(source, np.ndarray):
            digest.update(repr((source.dtype.str, source.shape)).encode())
            digest.update(np.ascontiguousarray(source).data)
        else:
            digest.update(source.read_bytes() if isinstance(source, Path) else repr(source).encode())
    return digest.hexdigest()[:24]


def cache_key(module: str, *inputs: object) -> str:
    """A fingerprint of the inputs, and of all the code and bundled data that a module of facesim depends on."""
    return fingerprint(checksums(module), *inputs)


def cached(name: str, build: Callable[[], Arrays], *inputs: object) -> Arrays:
    """Arrays that are slow to make. A damaged entry is made again.

    The key covers all that the module of `build` depends on. `inputs` are what else it reads, such as a user's head.
    """
    path = cache_folder() / f"{name}-{cache_key(build.__module__, *inputs)}.npz"
    with suppress(FacesimError):
        return load_arrays(path, "cache", 1)[1]
    arrays = build()
    with suppress(FacesimError):  # a read-only home only costs time
        save_arrays(path, "cache", 1, arrays, compress=False)
    return arrays
