"""What an output folder remembers: which clip each track came from, and how. It names tracks, and lets a run resume."""

import hashlib
import json
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from facesim.errors import FacesimError
from facesim.files import whole_file
from facesim.vision.clips import true_path

NAME = ".facesim-journal"


class Entry(NamedTuple):
    name: str
    """Of the track's file."""
    source: str
    """The clip, relative to the folder, so that the two can be moved together."""
    recipe: str
    """A digest of all that the track depends on."""
    content: str
    """A digest of the track's file."""
    overlay: str
    """The state of the overlay that was made with it, if any."""


class Journal:
    """A line is added before its track takes its name, and counts only while the file's content matches it.

    So a kill at any moment neither loses a finished track nor vouches for a wrong one.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.entries: dict[str, list[Entry]] = {}
        """By name, the latest last."""
        with suppress(OSError):
            for line in (folder / NAME).read_bytes().splitlines():
                with suppress(TypeError, ValueError):  # a line that a kill cut short
                    self._note(Entry(*map(str, json.loads(line))))

    def names_for(self, clips: Sequence[Path]) -> list[str]:
        """A file name for each clip: its stem, with as much of its path as sets it apart from all other clips."""
        former = {entries[-1].source: name for name, entries in self.entries.items() if (self.folder / name).is_file()}
        taken = {_key(name) for name in former.values()}
        names = {clip: former[source] for clip in clips if (source := self._relative(clip)) in former}
        length = 0
        while len(names) < len(clips):
            offers = {clip: _name(clip, length) for clip in clips}  # the named too, so that resuming changes no name
            counts = Counter(map(_key, offers.values()))
            names = {clip: n for clip, n in offers.items() if counts[_key(n)] == 1 and _key(n) not in taken} | names
            taken |= set(counts)
            length += 1
        return [names[clip] for clip in clips]

    def source_of(self, name: str) -> Path | None:
        """The clip that a track came from."""
        entries = self.entries.get(name)
        return Path(os.path.normpath(self.folder.resolve() / entries[-1].source)) if entries else None

    def holds(self, name: str, clip: Path, recipe: str, overlay: str) -> bool:
        if not (self.folder / name).is_file():
            return False
        wanted = name, self._relative(clip), recipe, _digest(self.folder / name)
        return any(entry[:4] == wanted and overlay in ("", entry.overlay) for entry in self.entries.get(name, ()))

    def save(self, name: str, clip: Path, recipe: str, overlay: str, write: Callable[[Path], None]) -> None:
        with whole_file(self.folder / name) as partial:
            try:
                write(partial)
            except FacesimError as error:
                raise error.__cause__ or error from None  # so that the message names the track, not the hidden file
            entry = Entry(name, self._relative(clip), recipe, _digest(partial), overlay)
            with (self.folder / NAME).open("a", encoding="ascii") as file:
                file.write("\n" + json.dumps(entry))
        self._note(entry)

    def _note(self, entry: Entry) -> None:
        if Path(entry.name).name == entry.name:
            self.entries.setdefault(entry.name, []).append(entry)

    def _relative(self, clip: Path) -> str:
        path = true_path(clip)
        return os.path.relpath(path, self.folder.resolve()) if path.drive == self.folder.resolve().drive else str(path)


def remove_partials(outputs: Sequence[Path]) -> None:
    """Remove what a killed run left of these outputs."""
    for folder in {output.parent for output in outputs}:
        names = {output.name for output in outputs if output.parent == folder}
        for path in folder.glob(".*.partial"):
            if re.sub(r"^\.+|(\.[0-9a-f]{8}\.partial)+$", "", path.name) in names:
                path.unlink(missing_ok=True)


def _name(clip: Path, length: int) -> str:
    """Ever longer names: `take`, `anna_take`, `anna_take.mp4`, `day1_anna_take`, and at last one with a digest."""
    path = true_path(clip)
    stem = path.name if clip.is_dir() else path.stem
    folders = path.parent.parts[1:]
    choices = [(stem,), (*folders[-1:], stem), (*folders[-1:], path.name), (*folders[-2:], stem), (*folders[-3:], stem)]
    if length < len(choices):
        return "_".join(choices[length]).lstrip(".") + ".csv"
    return f"{stem}_{hashlib.sha256(os.fsencode(f'{path}{length}')).hexdigest()[:8]}.csv"


def _key(name: str) -> str:
    """Names that some file systems take for one."""
    return unicodedata.normalize("NFC", name).casefold()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
