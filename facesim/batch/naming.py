"""Which file in an output folder is each clip's track."""

import hashlib
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from facesim.files import true_path
from facesim.journal import Entry, Journal, same_name
from facesim.track import TRACK


def names_for(journal: Journal, clips: Mapping[Path, Entry]) -> dict[Path, str]:
    """A file name for each clip: its stem, with as much of its path as sets it apart from all other clips and files."""
    held = {name: entries[-1] for name, entries in journal.entries.items() if _holds_track(journal, name)}
    taken = {same_name(name) for name in (*held, *(path.name for path in journal.folder.iterdir()))}
    former = {entry.source: name for name, entry in held.items()}
    orphans = {mark: name for name, entry in held.items() if journal.is_orphan(name) for mark in entry.marks}
    names = {clip: former[wanted.source] for clip, wanted in clips.items() if wanted.source in former}
    for clip, wanted in clips.items():  # a clip that was moved keeps its track
        for name in (orphans[mark] for mark in sorted(wanted.marks) if mark in orphans):
            if name not in names.values():
                names.setdefault(clip, name)
    length = 0
    while len(names) < len(clips):
        offers = {clip: _name(clip, length) for clip in clips}  # the named too, so that resuming changes no name
        counts = Counter(map(same_name, offers.values()))
        free = {name for name, times in counts.items() if times == 1} - taken
        names = {clip: name for clip, name in offers.items() if same_name(name) in free} | names
        taken |= set(counts)
        length += 1
    return {clip: names[clip] for clip in clips}


def _holds_track(journal: Journal, name: str) -> bool:
    """Or is kept for one. A file of another kind that has taken a track's place is the user's."""
    path = journal.folder / name
    if not name.endswith(".csv") or path.is_dir():
        return False
    if not path.exists():
        return journal.is_claimed(name)
    return bool(journal.made(name) and (TRACK.matches(path) or journal.written(name)))


def _name(clip: Path, length: int) -> str:
    """Ever longer names: `take`, `anna_take`, `anna_take.mp4`, `day1_anna_take`, and at last one with a digest."""
    path = true_path(clip)
    stem = path.name if clip.is_dir() else path.stem
    folders = path.parent.parts[1:]
    choices = [(stem,), (*folders[-1:], stem), (*folders[-1:], path.name), (*folders[-2:], stem), (*folders[-3:], stem)]
    if length < len(choices):
        return "_".join(choices[length]).lstrip(".") + ".csv"
    return f"{stem}_{hashlib.sha256(os.fsencode(f'{path}{length}')).hexdigest()[:8]}.csv"
