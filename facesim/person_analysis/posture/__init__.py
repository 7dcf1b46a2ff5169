"""Standing, sitting, squatting or lying (Girondel and others): distance measures, combined by belief theory."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facesim.errors import FacesimError, unknown_name
from facesim.evidence import UNKNOWN, Masses, combined, discounted, graded, shares
from facesim.files import PathLike
from facesim.person_analysis.learnt import learnt
from facesim.person_analysis.overlay import VIDEO_SUFFIXES, Mark, check_overlay, write_video
from facesim.person_analysis.posture.body import Sighting, body_sightings
from facesim.person_analysis.posture.silhouette import silhouette_sightings
from facesim.person_analysis.scene import thinned
from facesim.progress import progress
from facesim.vision.footage import Footage, open_footage
from facesim.vision.frame import Frame

POSTURES = STANDING, SITTING, SQUATTING, LYING = "standing", "sitting", "squatting", "lying"
RATE = 10  # looks a second
LEAST_LOOKS = 3  # a posture held for fewer is a flicker
STEADYING = 0.35  # s, either side

Thresholds = Mapping[str, Sequence[float]]
"""For each measure: where the low postures end, and where the high ones begin. Between them is doubt."""

# method: measure: the postures that a low value allows, and those that a high one does
RULES = {
    "pose": {
        "shoulder_height": ({LYING}, {STANDING, SITTING, SQUATTING}),
        "trunk_slope": (set(POSTURES), {STANDING, SITTING, SQUATTING}),
        "thigh_drop": ({SITTING, SQUATTING, LYING}, {STANDING}),
        "knee_angle": ({SQUATTING, LYING}, {STANDING, SITTING, LYING}),
    },
    "silhouette": {
        "height": ({SITTING, SQUATTING, LYING}, {STANDING}),
        "face_height": ({SQUATTING, LYING}, {STANDING, SITTING}),
        "face_to_centre": ({SITTING, SQUATTING}, {STANDING, LYING}),
        "long_axis": ({SITTING, SQUATTING}, {STANDING, LYING}),
        "slenderness": ({LYING}, {STANDING, SITTING, SQUATTING}),
    },
}
# From the body's proportions, as in the published method. The pose method's two other thresholds are learnt.
SET_BY_ANATOMY: Thresholds = {
    "knee_angle": (50, 62),
    "trunk_slope": (55, 80),
    "height": (0.76, 0.88),
    "face_height": (0.45, 0.6),
    "face_to_centre": (0.3, 0.42),
    "long_axis": (0.66, 0.8),
    "slenderness": (1.0, 1.35),
}


@dataclass(frozen=True)
class Span:
    posture: str
    start: float
    """[s]."""
    end: float


def posture(source: PathLike | Footage, method: str = "pose", overlay: PathLike | None = None) -> list[Span]:
    """One person's postures through a clip, with no gaps. `method` is `pose` or `silhouette`.

    `overlay` names a check video to write.
    """
    check_overlay(overlay, VIDEO_SUFFIXES, [source])
    seen = sightings(source, method)
    found = spans(seen, method, learnt("posture"))
    if overlay:
        names = [found[k].posture for k in np.searchsorted([span.end for span in found[:-1]], [s.time for s in seen])]
        marks = [Mark(one.time, one.outline, name) for one, name in zip(seen, names, strict=True)]
        write_video(overlay, open_footage(source), marks[:-1], lasting=1)
    return found


def sightings(source: PathLike | Footage, method: str) -> list[Sighting]:
    """The measures through a clip. A last, empty sighting marks its end."""
    if method not in RULES:
        raise unknown_name("posture method", method, RULES)
    footage = open_footage(source)
    if footage.live:
        raise FacesimError(f"{footage.name}: posture is read from files; record a clip first")
    ends = [0.0]

    def frames() -> Iterator[Frame]:
        for frame in progress(footage, "Watching", footage.count):
            ends[0] = frame.time + 1 / footage.fps
            yield frame

    if method == "pose":
        seen = list(body_sightings(thinned(frames(), RATE)))
    else:
        seen = silhouette_sightings(Footage(footage.name, frames), RATE)
    # Lettering can pass for someone lying down, but not clearly for three looks on end.
    if not sliding_window_view([one.sure for one in seen], min(3, len(seen))).all(axis=1).any():
        raise FacesimError(f"{footage.name}: nobody is seen from shoulders to knees; film the whole body")
    return [*seen, Sighting(ends[0], {}, np.empty((0, 2)))]


def spans(seen: list[Sighting], method: str, thresholds: Thresholds) -> list[Span]:
    *looks, last = seen
    times = np.array([look.time for look in looks])
    belief = shares(combined(_masses(looks, method, {**SET_BY_ANATOMY, **thresholds})), POSTURES)
    present = np.array([bool(look.measures) for look in looks])
    totals = np.pad(np.cumsum(np.array(list(belief.values())) * present, axis=1), ((0, 0), (1, 0)))
    nearby = totals[:, np.searchsorted(times, times + STEADYING)] - totals[:, np.searchsorted(times, times - STEADYING)]
    names = np.where(nearby.sum(0) > 0.5, np.array(list(belief))[nearby.argmax(0)], UNKNOWN)

    borders = np.round([0.0, *(times[1:] + times[:-1]) / 2, last.time], 3).tolist()
    runs = [(str(name), list(run)) for name, run in groupby(range(len(names)), key=names.__getitem__)]
    held = [(name, run) for name, run in runs if len(run) >= LEAST_LOOKS] or runs
    starts = [(name, borders[next(group)[1][0]]) for name, group in groupby(held, key=lambda run: run[0])]
    borders = [0.0, *(start for _, start in starts[1:]), borders[-1]]
    return [Span(name, *borders[k : k + 2]) for k, (name, _) in enumerate(starts)]


def _masses(looks: list[Sighting], method: str, thresholds: Thresholds) -> list[Masses]:
    sources = []
    for name, (low, high) in RULES[method].items():
        below, above = thresholds[name]
        values = [look.measures.get(name, np.nan) for look in looks]
        masses = graded(values, [(below, low), ((below + above) / 2, low | high), (above, high)])
        sources.append(discounted(masses, 0.9 if method == "pose" else 0.6, POSTURES))
    return sources
