"""Gait on `walkers/`. Clips are cut between passes, so that no frame of a probe helps to make the gallery."""

from pathlib import Path

import numpy as np

from facesim import FacesimError
from facesim.formats.labels import read_labels
from facesim.person_analysis.gait import METHODS, Signature, distances, find_walks, gait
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


def spoilt(images: np.ndarray) -> dict[str, np.ndarray]:
    """A clip (frame, row, column) as it would be in worse conditions, with a camera's noise."""
    background, noise = np.median(images[::5], axis=0), np.random.default_rng(0).normal(0, 1, images.shape)
    legs = np.interp(np.arange(images.shape[1]) / images.shape[1], [0.45, 0.55], [1, 0.3])[:, None]
    clips = {
        "dim": 0.15 * images,
        "hazy": 140 + 0.3 * images,
        "pale trousers": background + legs * (images - background),
    }
    return {name: (clip + noise).round().clip(0, 255).astype(np.uint8) for name, clip in clips.items()}


def hard_clips(rows, passes):
    """The first half of each clip is spoilt, and the gallery has the clean passes of the second."""
    gallery, results = {}, {}
    for cut in (cut for cut in passes if cut.turn >= 2):
        gallery.setdefault(cut.label, []).extend(cut.signatures)
    for row in rows:
        images = np.array([frame.grey for frame in open_footage(row.file)])
        for name, clip in spoilt(images[: len(images) // 2]).items():
            try:
                label = gait(open_footage(clip, fps=25), gallery).label
            except FacesimError:
                label = None
            results.setdefault(name, []).append((label is not None, label == row.label))
    for name, outcomes in results.items():
        print("  {}: a walker is found in {} and named in {} of {}".format(name, *np.sum(outcomes, axis=0), len(rows)))


def run(data: Path) -> dict:
    rows = read_labels(data / "walkers" / "labels.csv")
    passes = [cut for row in rows for cut in cuts(row)]
    print(f"  passes found: {sum(bool(cut.signatures) for cut in passes)} of {PASSES * len(rows)}")
    for title, allowed in PROTOCOLS.items():
        asked = PASSES * len(rows) // (2 if "door" in title else 1)
        shares = {method: np.sum([right(cut, passes, allowed, method) for cut in passes]) / asked for method in METHODS}
        print(f"  {title}: " + ", ".join(f"{method} {share:.0%}" for method, share in shares.items()) + f" of {asked}")
    hard_clips(rows, passes)
    return {}
