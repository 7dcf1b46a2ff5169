"""A clip as numbered pictures, named by a pattern such as `f%03d.png`."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from facesim.errors import FacesimError
from facesim.files import PathLike, check_output
from facesim.journal import NAME, Chosen, Entry, Journal, digest
from facesim.rendering.video import write_picture

_NUMBER = re.compile(r"%(0[1-9])?d")


def is_numbered(path: PathLike) -> bool:
    return bool(_NUMBER.search(Path(path).name))


def frame_name(pattern: PathLike, index: int) -> str:
    return _NUMBER.sub(lambda found: found[0] % index, Path(pattern).name)


def named_once(path: PathLike) -> Path:
    """For the files that go beside a clip: `f%03d.png` counts as `f.png`."""
    path = Path(path)
    return path.with_stem(_NUMBER.sub("", path.stem).strip("_-. ") or "frames") if is_numbered(path) else path


def frames_written(pattern: PathLike, journal: Journal) -> list[str]:
    """The frames that facesim has written under a pattern, from the first up to the first gap."""
    names: list[str] = []
    while (name := frame_name(pattern, len(names))) in journal.entries and (journal.folder / name).is_file():
        names.append(name)
    return names


def write_frames(
    pattern: PathLike, images: Iterable[np.ndarray], count: int, note: str = "", profile: bytes | None = None
) -> None:
    """They appear together. What is left of a longer clip under the same pattern is removed, unless it was edited."""
    folder, names = Path(pattern).parent, [frame_name(pattern, index) for index in range(count)]
    origin = pattern.origin if isinstance(pattern, Chosen) else Entry("")
    check_output(folder / NAME)
    _check(Journal(folder), names)
    folder.mkdir(parents=True, exist_ok=True)
    for left in folder.glob(".frames.*.partial"):  # by a run that was killed
        if (found := re.match(r"\.frames\.(\d+)-", left.name)) and not psutil.pid_exists(int(found[1])):
            shutil.rmtree(left, ignore_errors=True)
    with TemporaryDirectory(".partial", f".frames.{os.getpid()}-", folder) as waiting:
        for name, image in zip(names, images, strict=True):
            write_picture(Path(waiting, name), image, note, profile)
        with Journal(folder).locked() as journal:
            _check(journal, names)
            for name in filter(journal.written, frames_written(pattern, journal)[count:]):
                (folder / name).unlink()
            for name in names:
                journal.add(origin._replace(name=name, content=digest(Path(waiting, name)), notes=str(count)))
                Path(waiting, name).replace(folder / name)


def _check(journal: Journal, names: list[str]) -> None:
    for name in names:
        if not journal.may_write(name):
            raise FacesimError(
                f"{journal.folder / name}: it was edited, or is not facesim's, so it is not replaced; move or delete it"
            )
