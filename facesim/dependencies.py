"""The source and data files that a module of facesim depends on, found without importing anything."""

import os
import re
import zlib
from functools import cache

from facesim.files import ASSETS, MESHES, PACKAGE

# Parsing would take a tenth of a second at each start. A test holds these patterns to what `ast` finds.
_FROM_IMPORT = re.compile(rb"from (facesim[\w.]*) import (\([^)]*\)|.*)")
_IMPORT = re.compile(rb"import (facesim\.[\w.]*)")
_COMPUTED_IMPORT = re.compile(rb"import_module\(|import[ ]facesim(?![\w.])")


@cache
def checksums(module: str) -> tuple[tuple[str, int], ...]:
    """The name and CRC of each file that a module depends on. They are the same wherever facesim is installed."""
    return tuple(sorted((os.path.split(path)[1], zlib.crc32(_content(path))) for path in files_of(module)))


def files_of(module: str) -> set[str]:
    """The sources of `modules_of`, the data files beside them, and those in meshes/.

    The outside assets are too large to read, so the stamp of the recipe that fetched them stands for them.
    """
    sources = {_sources()[name] for name in modules_of(module)}
    folders = {os.path.split(path)[0] for path in sources} | {str(MESHES), str(ASSETS)}
    beside = (entry for folder in folders for entry in _listing(folder) if entry.is_file())
    return sources | {entry.path for entry in beside if not entry.name.endswith(".py")}


def modules_of(module: str) -> set[str]:
    """The module, its packages and all that they import from facesim, at any depth and also inside functions."""
    found, waiting = set(), [module]
    while waiting:
        name = waiting.pop()
        if name in _sources() and name not in found:
            found.add(name)
            waiting += [name.rpartition(".")[0], *_imports(name)]
    return found


@cache
def _imports(module: str) -> frozenset[str]:
    """Dotted names, of which some are not modules. If a module chooses its imports as it runs, they may be any."""
    source = _content(_sources()[module])
    names = {name.decode() for name in _IMPORT.findall(source)}
    for package, members in _FROM_IMPORT.findall(source):
        names |= {package.decode(), *(f"{package.decode()}.{one}" for one in re.findall(r"\w+", members.decode()))}
    lazy = {name for name in names if name.count(".") == 1} - {*_sources(), "facesim.__version__"}
    return frozenset(_sources() if lazy or _COMPUTED_IMPORT.search(source) else names)


@cache
def _sources() -> dict[str, str]:
    """Each module's file. The top `__init__` is left out: it only loads names on demand."""
    found, packages = {}, [("facesim", str(PACKAGE))]
    for package, folder in packages:
        for entry in _listing(folder):
            if entry.name.endswith(".py"):
                found[f"{package}.{entry.name[:-3]}".removesuffix(".__init__")] = entry.path
            elif entry.is_dir() and entry.name not in ("__pycache__", ASSETS.name, MESHES.name):
                packages.append((f"{package}.{entry.name}", entry.path))
    return {name: path for name, path in found.items() if name != "facesim"}


@cache
def _listing(folder: str) -> list[os.DirEntry[str]]:
    try:
        return [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
    except FileNotFoundError:  # a checkout whose assets are not built yet
        return []


def _content(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123  # paths are strings here, for speed
        return file.read()
