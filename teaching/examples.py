"""Labelled features, from renders and from real photos."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from facesim.facs import FULL_GAP
from facesim.tracking.alignment import align
from facesim.tracking.excerpt import Excerpt
from facesim.tracking.mesh import mesh_pair
from facesim.tracking.reader.features import features_of
from facesim.tracking.reader.network import UNITS
from facesim.tracking.template import AREAS, NODES, area_centres, template
from facesim.vision.detection import find_faces
from facesim.vision.footage import read_photo
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box
from teaching import poses
from teaching.covers import covered
from teaching.filming import filmed

RENDER, RESTING, SMILING, TURNED = range(4)
_IN_SMILES = np.isin(UNITS, ("AU06", "AU07", "AU12", "AU14", "AU16", "AU25", "AU26"))
_LEAST_PRESENCE = 3.0


class Examples(NamedTuple):
    """Arrays with a row for each picture."""

    features: np.ndarray
    """(picture, side, feature), float16."""
    units: np.ndarray
    """NaN where unknown, (picture, side, unit)."""
    hidden: np.ndarray
    """The share of each area that is covered, (picture, side, area)."""
    person: np.ndarray
    kind: np.ndarray
    spoilt: np.ndarray
    """Whether it was `filmed`."""

    @classmethod
    def joined(cls, parts: Iterable["Examples"]) -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def rows(self, chosen: np.ndarray) -> "Examples":
        return Examples(*(values[chosen] for values in self))


def of_renders(person: int, renders: dict[str, np.ndarray]) -> Examples:
    random, order = np.random.default_rng(person), [(*poses.UNITS, "AU25").index(unit) for unit in UNITS]
    found: list[Examples] = []
    for image, units, gap in zip(*(np.concatenate(renders[name]) for name in ("images", "units", "gap")), strict=True):
        labels = np.vstack([units, [np.clip(gap / FULL_GAP, 0, 1.5)] * 2])[order].T
        found += _versions(image, labels, person, RENDER, random, plain=0.15, spoilt=2, hidden=0.4)
    return Examples.joined(found)


def of_photos(person: int, photos: list[Path]) -> Examples:
    """A resting face shows no unit. Of a smile it is known only that it shows no unit that smiles lack."""
    random = np.random.default_rng(1000 + person)
    found: list[Examples] = []
    for photo in photos:
        image, folder = read_photo(photo), photo.parent.name
        kind = SMILING if "smiling" in folder else RESTING if folder == "neutral" else TURNED
        labels = np.tile(np.where(_IN_SMILES & (kind == SMILING), np.nan, 0), (2, 1))
        image = cv2.resize(image, (340, 340), interpolation=cv2.INTER_AREA) if len(image) > 400 else image
        frontal = folder in ("neutral", "smiling")
        found += _versions(
            image, labels, person, kind, random, plain=1, spoilt=7 if frontal else 1, hidden=1 + 5 * frontal
        )
    return Examples.joined(found)


def _versions(
    image: np.ndarray, units: np.ndarray, person: int, kind: int, random: np.random.Generator, **counts: float
) -> Iterator[Examples]:
    """So many copies, on average, that are `plain`, `spoilt`, and spoilt with something `hidden`."""
    for landmarks in find_faces(image, _LEAST_PRESENCE)[:1]:
        for version in (name for name, count in counts.items() for _ in range(int(count + random.random()))):
            picture, opacity = covered(image, landmarks, random) if version == "hidden" else (image, None)
            picture = picture if version == "plain" else filmed(picture, landmarks, random)
            box, frame = Box.around(landmarks * len(picture) / len(image)), Frame.from_rgb(picture)
            shift, zoom, turn = random.normal(0, 0.01 * box.side, 2), random.normal(1, 0.025), random.normal(0, 0.015)
            meshes = mesh_pair(frame, Box(box.centre + shift, box.side * zoom, box.angle + turn), _LEAST_PRESENCE)
            if meshes:
                seen = meshes.landmarks
                features = features_of(meshes, align(seen), Excerpt(frame, Box.around(seen)))
                hidden = np.zeros((2, len(AREAS))) if opacity is None else _shares(opacity, landmarks)
                row = features.astype(np.float16), units, hidden, person, kind, version != "plain"
                yield Examples(*(np.asarray(value)[None] for value in row))


def _shares(opacity: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """How much of the middle of each area is covered, (side, area)."""
    x, y = align(landmarks).nodes
    at_nodes = cv2.remap(opacity.astype(np.float32), x[None], y[None], cv2.INTER_LINEAR)[0]
    nearness = np.exp(-0.5 * ((area_centres()[..., None, :] - template().points[NODES, :2]) ** 2).sum(-1) / 0.008**2)
    return nearness @ at_nodes / nearness.sum(axis=-1)
