"""Gait on `walkers/`. Clips are cut between passes, so that no frame of a probe helps to make the gallery."""

from pathlib import Path

import numpy as np

from facesim import FacesimError
from facesim.formats.labels import read_labels
from facesim.person_analysis.gait import METHODS, Signature, distances, find_walks
from facesim.vision.footage import Footage, open_footage

PASSES = 4  # in each clip; one that is not found counts as wrong
PROTOCOLS = {
    "two passes in the gallery, the other two probed": lambda probe, known: (probe.turn < 2) != (known.turn < 2),
    "only passes in the opposite direction in the gallery": lambda probe, known: probe.turn % 2 != known.turn % 2,
    "outdoor gallery, indoor probes": lambda probe, known: probe.indoors and not known.indoors,
    "indoor gallery, outdoor probes": lambda probe, known: known.indoors and not probe.indoors,
}


class Cut:
    def __init__(self, row, turn, frames):
        self.label, self.turn, self.indoors = row.label, turn, row.file.stem.endswith("d4")
        try:
            self.signatures = list(map(Signature.of, find_walks(Footage(row.file.name, lambda: iter(frames)))))
        except FacesimError:
            self.signatures = []


def cuts(row):
    """Each pass, with a quarter of a second of the empty scene on either side."""
    frames = list(open_footage(row.file))
    for turn, walk in enumerate(find_walks(row.file)[:PASSES]):
        start, end = walk.crossing.times[[0, -1]]
        margin = 0.25 + 0.25 * (end - start)
        yield Cut(row, turn, [frame for frame in frames if start - margin <= frame.time <= end + margin])


def right(probe, passes, allowed, method):
    gallery = {}
    for known in passes:
        if allowed(probe, known) and known.signatures:
            gallery.setdefault(known.label, []).extend(known.signatures)
    return (
        bool(probe.signatures and gallery) and next(iter(distances(probe.signatures, gallery, method))) == probe.label
    )


def run(data: Path) -> dict:
    rows = read_labels(data / "walkers" / "labels.csv")
    passes = [cut for row in rows for cut in cuts(row)]
    print(f"  passes found: {sum(bool(cut.signatures) for cut in passes)} of {PASSES * len(rows)}")
    for title, allowed in PROTOCOLS.items():
        asked = PASSES * len(rows) // (2 if "door" in title else 1)
        shares = {method: np.sum([right(cut, passes, allowed, method) for cut in passes]) / asked for method in METHODS}
        print(f"  {title}: " + ", ".join(f"{method} {share:.0%}" for method, share in shares.items()) + f" of {asked}")
    return {}
