"""Who is walking (Niyogi and Adelson): signatures of the moving outline, matched against a gallery."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from facesim.errors import FacesimError, unknown_name
from facesim.files import PathLike, existing_file
from facesim.formats.labels import read_labels
from facesim.person_analysis.gait.stride import Walk, walk_of
from facesim.person_analysis.gait.walkers import HEAD, HEIGHT, find_passes
from facesim.person_analysis.gallery import read_gallery
from facesim.person_analysis.overlay import VIDEO_SUFFIXES, Mark, check_overlay, write_video
from facesim.person_analysis.scene import check_camera_fixed, shrunk, thinned
from facesim.vision.footage import Footage, open_footage

PICTURE_ROWS = 120
MAX_MINUTES = 5
METHODS = {"outline": (0.4, 1.0, 0.08), "contours": (1.0, 0.0, 0.0)}
"""The weights of the snakes' contours (the published signature), the whole outline, and the step length."""


@dataclass(frozen=True)
class Signature:
    """One step of a pass. Each part is scaled so that two people are about 1 apart."""

    contours: np.ndarray
    outline: np.ndarray
    step: float

    @classmethod
    def of(cls, walk: Walk) -> Self:
        harmonics = np.moveaxis(walk.over_one_step(walk.crossing.outlines), 0, -1)
        rims = cv2.GaussianBlur(harmonics - cv2.GaussianBlur(harmonics, (0, 0), 3), (0, 0), 0.8)
        rims = rims[: HEAD + HEIGHT - 6]  # the feet merge with their shadows
        return cls(walk.over_one_step(walk.contours) / 0.6, rims / np.linalg.norm(rims) / 0.7, walk.step / 0.05)

    def distance(self, other: Self, method: str) -> float:
        contours, outline = np.abs(self.contours - other.contours).mean(), np.linalg.norm(self.outline - other.outline)
        return float(np.array([contours, outline, abs(self.step - other.step)]) @ METHODS[method])


Walkers = dict[str, list[Signature]]


@dataclass(frozen=True)
class Gait:
    label: str
    """The nearest walker in the gallery."""
    distances: dict[str, float]
    """To each of them, nearest first."""
    passes: int


def gait(
    source: PathLike | Footage, gallery: PathLike | Walkers, method: str = "outline", overlay: PathLike | None = None
) -> Gait:
    """Which walker of a gallery (a labels CSV, or `read_walkers`'s result) crosses a clip.

    `method` is `outline` or `contours`, and `overlay` names a check video to write.
    """
    if method not in METHODS:
        raise unknown_name("gait method", method, METHODS)
    known_clips = [] if isinstance(gallery, dict) or not overlay else [row.file for row in read_labels(gallery, False)]
    check_overlay(overlay, VIDEO_SUFFIXES, [source, *known_clips])
    walks = find_walks(source)
    found = distances(map(Signature.of, walks), gallery if isinstance(gallery, dict) else read_walkers(gallery), method)
    label = next(iter(found))
    if overlay:
        figures = [pair for walk in walks for pair in zip(walk.crossing.times, walk.stick_figure(), strict=True)]
        marks = [Mark(time, figure, label) for time, figure in figures]
        write_video(overlay, open_footage(source), marks, lasting=0.04, rows=PICTURE_ROWS)
    return Gait(label, found, len(walks))


def distances(signatures: Iterable[Signature], gallery: Walkers, method: str) -> dict[str, float]:
    """Each pass goes to a walker's nearest pass, and the passes are averaged."""
    nearest = [[min(one.distance(other, method) for other in own) for own in gallery.values()] for one in signatures]
    return dict(sorted(zip(gallery, np.mean(nearest, axis=0).tolist(), strict=True), key=lambda item: item[1]))


def read_walkers(labels: PathLike) -> Walkers:
    rows = read_labels(labels, need_subjects=False)
    for row in rows:
        existing_file(row.file)
    gallery: Walkers = {}
    for label, signatures in read_gallery(labels, "clip", rows, lambda row: (row.label, _signatures(row.file))):
        gallery.setdefault(label, []).extend(signatures)
    return gallery


def _signatures(clip: PathLike) -> list[Signature]:
    return list(map(Signature.of, find_walks(clip)))


def find_walks(source: PathLike | Footage) -> list[Walk]:
    """Each pass across a clip, in pixels of the picture scaled to PICTURE_ROWS."""
    footage = open_footage(source)
    if footage.live:
        raise FacesimError(f"{footage.name}: gait is read from files; record a clip first")
    too_long = FacesimError(f"{footage.name}: over the limit of {MAX_MINUTES} minutes for gait; cut out the passes")
    if (footage.count or 0) / footage.fps > 60 * MAX_MINUTES + 1:
        raise too_long
    times: list[float] = []
    images: list[np.ndarray] = []
    for frame in thinned(footage, 30):
        if frame.time > 60 * MAX_MINUTES:
            raise too_long
        image = shrunk(frame.grey, PICTURE_ROWS)
        times.append(frame.time)
        images.append(cv2.resize(image, images[0].shape[::-1]) if images else image)
    clip = np.array(times), np.array(images)
    check_camera_fixed(footage.name, *clip, "film from a tripod")
    walks: list[Walk] = []
    for walk in filter(None, map(walk_of, find_passes(*clip) if len(times) >= 10 else ())):
        if not any(other.crossing.times[0] < walk.crossing.times.mean() < other.crossing.times[-1] for other in walks):
            walks.append(walk)
    if not walks:
        raise FacesimError(
            f"{footage.name}: no walker is found; film one whole person crossing side-on for three steps"
        )
    return sorted(walks, key=lambda walk: walk.crossing.times[0])
