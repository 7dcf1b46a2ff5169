"""Girondel's posture measures: a silhouette against an adaptive background, and a face found by its colour."""

from collections.abc import Iterable, Iterator
from itertools import islice

import cv2
import numpy as np

from facesim.errors import FacesimError
from facesim.person_analysis.posture.body import Sighting
from facesim.person_analysis.scene import check_camera_fixed, shrunk, thinned
from facesim.vision.footage import Footage
from facesim.vision.frame import Frame

ROWS = 120
CHANGE = 22  # grey levels
SKIN = np.array([[139, 86], [175, 140]])  # least and most Cr and Cb
_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
_SQUARE = np.ones((3, 3), np.uint8)
_FIX = "use the pose method"


def silhouette_sightings(footage: Footage, rate: float) -> list[Sighting]:
    """Lengths are shares of the person's standing height, which is taken from the clip itself."""
    sightings = list(_sightings(thinned(footage, rate), _first_background(footage, rate), rate))
    upright = [seen.measures["height"] for seen in sightings if seen.measures.get("slenderness", 0) > 1.7]
    if len(upright) < 3 or (standing := float(np.percentile(upright, 75))) < ROWS / 4:
        raise FacesimError(f"{footage.name}: nobody is seen to stand apart from the background; {_FIX}")
    for seen in sightings:
        seen.measures.update({name: value / standing for name, value in seen.measures.items() if name != "slenderness"})
    return sightings


def _sightings(frames: Iterable[Frame], background: np.ndarray, rate: float) -> Iterator[Sighting]:
    """`background` (row, column, YCrCb) is adapted in place."""
    person, before, skin = np.zeros(background.shape[:2], bool), None, SKIN.astype(float)
    for frame in frames:
        image = _colours(frame.rgb, background.shape[1])
        image[..., 0] -= np.median(image[::4, ::4, 0] - background[::4, ::4, 0])  # automatic exposure
        moving = _differs(image, image if before is None else before)
        foreground, ghosts = _foreground(image, background)
        blobs = _blobs(foreground)
        # The person is the blob that overlaps the last one, or else the largest.
        person = max(blobs, key=lambda blob: blob.sum() + 3 * (blob & (person | moving)).sum(), default=person & False)
        still = ~(moving | cv2.dilate(person.view(np.uint8), _DISC).view(bool))
        background[still] += 0.5 / rate * (image - background)[still]
        background[ghosts & still] = image[ghosts & still]
        before = image
        if not person.any():
            yield Sighting(frame.time, {}, np.empty((0, 2)))
            continue
        face, skin = _face(image, person, skin)
        outline = max(cv2.findContours(person.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
        yield Sighting(frame.time, _measures(person, face), outline[:, 0] * frame.size[1] / ROWS, sure=True)


def _colours(rgb: np.ndarray, columns: int) -> np.ndarray:
    small = cv2.resize(rgb, (columns, ROWS), interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb).astype(np.float32)


def _first_background(footage: Footage, rate: float) -> np.ndarray:
    """The first frame, after a rehearsal of twenty seconds in which whoever stood in it may have moved away."""
    opening = [
        Frame.from_rgb(shrunk(frame.rgb, ROWS), time=frame.time)
        for frame in islice(thinned(footage, rate), round(20 * rate))
    ]
    greys = np.array([cv2.resize(frame.grey, opening[0].size) for frame in opening])
    check_camera_fixed(footage.name, np.array([frame.time for frame in opening]), greys, _FIX)
    background = _colours(opening[0].rgb, opening[0].size[0])
    list(_sightings(opening, background, rate))
    return background


def _differs(image: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Colour counts for more than brightness, which shadows change too."""
    return np.abs(image - other) @ np.array([0.7, 1.5, 1.5], np.float32) > CHANGE


def _blobs(changed: np.ndarray) -> list[np.ndarray]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(changed.view(np.uint8))
    return [labels == label for label in 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] > 0.01 * ROWS**2)]


def _foreground(image: np.ndarray, background: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What stands before the background; and ghosts, where someone used to be, whose rims show only in it."""
    changed = cv2.morphologyEx(_differs(image, background).view(np.uint8), cv2.MORPH_OPEN, _SQUARE)
    changed = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, _DISC)
    plain = (cv2.medianBlur(one.clip(0, 255).astype(np.uint8), 5) for one in (image, background))  # a pattern is no rim
    now, then = (cv2.morphologyEx(one, cv2.MORPH_GRADIENT, _SQUARE).sum(2, dtype=np.float32) for one in plain)
    rim = cv2.morphologyEx(changed, cv2.MORPH_GRADIENT, _SQUARE)
    real = cv2.GaussianBlur((1.5 * now - then) * rim, (0, 0), ROWS / 10) >= 0
    return changed.view(bool) & real, changed.view(bool) & ~real


def _face(image: np.ndarray, person: np.ndarray, skin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre (x, y) of the highest patch of skin, or NaN; and the skin's colour limits, drawn toward its own."""
    is_skin = person & ((image[..., 1:] >= skin[0]) & (image[..., 1:] <= skin[1])).all(axis=2)
    _, labels, stats, centres = cv2.connectedComponentsWithStats(is_skin.view(np.uint8))
    patches = 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] > 0.015 * person.sum())
    if not len(patches):
        return np.full(2, np.nan), SKIN.astype(float)
    face = patches[centres[patches, 1].argmin()]
    own = image[labels == face, 1:].mean(0) + [[-12], [12]]
    return centres[face], np.clip(0.9 * skin + 0.1 * own, *SKIN)


def _measures(person: np.ndarray, face: np.ndarray) -> dict[str, float]:
    """[px], but for slenderness."""
    points = np.argwhere(person)[:, ::-1]
    height = np.ptp(points[:, 1]) + 1
    return {
        "height": float(height),
        "face_height": float(points[:, 1].max() - face[1]),
        "face_to_centre": float(np.linalg.norm(face - points.mean(0))),
        "long_axis": float(np.sqrt(12 * np.linalg.eigvalsh(np.cov(points.T))[1])),
        "slenderness": float(height / np.sqrt(len(points))),
    }
