"""What a folder remembers of the files in it that facesim named: what each was made from, and how it was written."""

import hashlib
import json
import os
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import IO, NamedTuple, Self

from facesim.errors import FacesimError
from facesim.files import PathLike, check_output, true_path

NAME = ".facesim-journal"
CLAIMED, FAILED = "claimed", "failed"


class Entry(NamedTuple):
    name: str
    """Of the file."""
    source: str = ""
    """What it is made from, relative to the folder, so that the two can be moved together."""
    recipe: str = ""
    """A digest of all that it depends on."""
    content: str = CLAIMED
    """A digest of the file; or CLAIMED while it is being made, or FAILED if it could not be."""
    overlay: str = ""
    """From the first release only: the state of the overlay that was made with a track."""
    fingerprint: str = ""
    """Of the source, by which that is known after a move. The first release kept none, but a recipe serves too."""
    notes: str = ""
    """Of a track: what a study's list says of its clip; or if that FAILED, why."""

    @property
    def marks(self) -> set[tuple[str, str]]:
        """Entries that share one are of the same file from the same source, wherever that was at the time."""
        return {(Path(self.name).suffix, mark) for mark in (self.fingerprint, self.recipe) if mark}


class Journal:
    """A line is added before its file takes its name, and counts only while the file's content matches it.

    So a kill at any moment neither loses a finished file nor vouches for a wrong one.
    """

    def __init__(self, folder: Path, only: str | None = None) -> None:
        """To read the entries of `only` one name is quicker."""
        self.folder = folder
        self.entries: dict[str, list[Entry]] = {}
        """By name, the latest last."""
        self._start = b"[" + (json.dumps(only).encode() if only else b"")
        self._file: IO[bytes] | None = None
        with suppress(OSError):
            self._read((folder / NAME).read_bytes())

    @contextmanager
    def locked(self) -> Iterator[Self]:
        """Bring it up to date, and keep other runs from changing it meanwhile."""
        import portalocker

        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / NAME).open("a+b", buffering=0) as self._file:
            self._file.seek(0)  # Windows locks from the present place
            with suppress(portalocker.LockException):  # some clusters' file systems have no locks
                portalocker.lock(self._file, portalocker.LOCK_EX)
            self._read(self._file.read())
            yield self

    def add(self, entry: Entry) -> None:
        """While it is locked."""
        assert self._file
        self._file.write(b"\n" + json.dumps(entry).encode())
        self.entries.setdefault(entry.name, []).append(entry)

    def _read(self, content: bytes) -> None:
        self.entries = {}
        for line in (line for line in content.splitlines() if line.startswith(self._start)):
            with suppress(TypeError, ValueError):  # a line that a kill cut short
                entry = Entry(*map(str, json.loads(line)))
                if Path(entry.name).name == entry.name:
                    self.entries.setdefault(entry.name, []).append(entry)

    def written(self, name: str) -> Entry | None:
        """The entry of a file that is still as facesim wrote it."""
        entries = self.entries.get(name, [])
        content = digest(self.folder / name) if entries and (self.folder / name).is_file() else None
        return next((entry for entry in reversed(entries) if entry.content == content), None)

    def made(self, name: str) -> Entry | None:
        """The entry of the file that facesim last wrote under a name, whatever became of that."""
        return next((e for e in reversed(self.entries.get(name, [])) if e.content not in (CLAIMED, FAILED)), None)

    def is_claimed(self, name: str) -> bool:
        """A run is making this file, or was when it stopped."""
        return name in self.entries and self.entries[name][-1].content == CLAIMED and not self.is_orphan(name)

    def choose(self, wanted: Entry) -> "Chosen":
        """Claim the entry's name, or else the first numbered one, that is free or is ours for the same source."""

        def usable(name: str) -> bool:
            if not (os.path.lexists(self.folder / name) or self.is_claimed(name)):
                return True
            last = self.entries[name][-1] if name in self.entries and self.may_write(name) else None
            return bool(last and (last.source == wanted.source or self.is_orphan(name) and last.marks & wanted.marks))

        entry = wanted._replace(name=next(filter(usable, _numbered(wanted.name))))
        if self.entries.get(entry.name, [Entry("")])[-1][:2] != entry[:2] or not self.written(entry.name):
            self.add(entry)
        return Chosen(self.folder / entry.name, entry)

    def may_write(self, name: str) -> bool:
        return not os.path.lexists(self.folder / name) or bool(self.written(name))

    def source_of(self, name: str) -> Path | None:
        entries = self.entries.get(name)
        return Path(os.path.normpath(self.folder.resolve() / entries[-1].source)) if entries else None

    def is_orphan(self, name: str) -> bool:
        """Its source is no longer where it was."""
        return bool((source := self.source_of(name)) and not source.exists())

    def relative(self, source: PathLike) -> str:
        path, folder = true_path(Path(source)), self.folder.resolve()
        return os.path.relpath(path, folder) if path.drive == folder.drive else str(path)

    def outdated(self) -> dict[str, str]:
        """The files that no longer stand for their source, each with the reason."""
        latest = {name: entries[-1] for name, entries in self.entries.items() if (self.folder / name).is_file()}
        orphans = {name for name in latest if self.is_orphan(name)}
        present = {mark: name for name, entry in latest.items() if name not in orphans for mark in entry.marks}
        moved = {name: present[mark] for name in orphans for mark in latest[name].marks if mark in present}
        failed = [name for name, entry in latest.items() if entry.content == FAILED]
        reasons = {name: f"its clip was moved, and is now in {other}" for name, other in moved.items()}
        return reasons | dict.fromkeys(failed, "its clip failed when it was last fitted")


@dataclass(frozen=True)
class Chosen(os.PathLike[str]):
    """A path that facesim chose. Any writer may be given it, and replaces only what facesim wrote and nobody edited."""

    path: Path
    origin: Entry = Entry("")
    """What the journal is to say of it, besides its name and content."""

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__

    def note(self, content: str) -> None:
        with self._journal().locked() as journal:
            journal.add(self._entry(content))

    def check(self) -> None:
        """For `check_output`: refuse what `place` would."""
        if not self._journal().may_write(self.path.name):
            raise self._refusal()

    def place(self, partial: Path) -> None:
        """Give a finished file this name."""
        content = digest(partial)
        with self._journal().locked() as journal:
            if not (journal.may_write(self.path.name) or self.path.is_file() and digest(self.path) == content):
                raise self._refusal()
            journal.add(self._entry(content))
            partial.replace(self.path)

    def _entry(self, content: str) -> Entry:
        return self.origin._replace(name=self.path.name, content=content)

    def _journal(self) -> Journal:
        return Journal(self.path.parent, self.path.name)

    def _refusal(self) -> FacesimError:
        return FacesimError(f"{self}: it was edited, or is not facesim's, so it is not replaced; move or delete it")


def _numbered(name: str) -> Iterator[str]:
    """`take.html`, `take-2.html`, `take-3.html` and so on. An overlay keeps both its endings."""
    stem, ending = os.path.splitext(name)  # noqa: PTH122
    if stem.endswith(".overlay"):
        stem, ending = stem.removesuffix(".overlay"), ".overlay" + ending
    yield name
    yield from (f"{stem}-{number}{ending}" for number in count(2))


def choose(path: Path, source: PathLike | None = None) -> Chosen:
    """The path, or else the first numbered one, that is free or holds what facesim made of the same source."""
    check_output(path.with_name(NAME))
    with Journal(path.parent).locked() as journal:
        return journal.choose(Entry(path.name, journal.relative(source) if source else ""))


def same_name(name: str) -> str:
    """One spelling for names that some file systems take for one."""
    return unicodedata.normalize("NFC", name).casefold()


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
