"""Where the eyes, nose and mouth are in a photo."""

from dataclasses import dataclass

import cv2
import numpy as np

from facesim.errors import FacesimError, unknown_name
from facesim.files import PathLike
from facesim.person_analysis.learnt import learnt
from facesim.person_analysis.locate.groups import grouped_face
from facesim.person_analysis.locate.portraits import LAYOUT, Portraits, best_face
from facesim.person_analysis.overlay import check_overlay, write_picture
from facesim.vision.footage import read_photo

NAMES = "right_eye", "left_eye", "nose", "mouth"
LEAST_SCORE = 0.25  # log odds

# The landmark model's points: each region's own, and those that bound it.
_POINTS = [[468], [473], [1], [13, 14]]
_BOUNDS = [[33, 133, 145, 70, 105, 107], [263, 362, 374, 300, 334, 336], [129, 358, 2, 5], [61, 291, 0, 37, 267, 17]]
_CORNERS = [[0, 1], [2, 1], [2, 3], [0, 3], [0, 1]]
_SIZES = np.array([[0.7, 0.55], [0.7, 0.55], [0.6, 0.4], [0.9, 0.5]])  # pupil distances


@dataclass(frozen=True)
class Region:
    """In pixels of the upright photo. Left and right in a name are the subject's; an eye includes its brow."""

    name: str
    x: float
    y: float
    box: tuple[float, float, float, float]
    """Left, top, right and bottom."""


def locate(photo: PathLike | np.ndarray, method: str = "mesh", overlay: PathLike | None = None) -> list[Region]:
    """The regions of one face in a photo or an RGB image, by the landmark model (`mesh`), `edges` or `groups`.

    `overlay` names a check picture to write.
    """
    finders = {"mesh": by_mesh, "edges": lambda rgb: by_edges(rgb, learnt("portraits")), "groups": by_groups}
    if method not in finders:
        raise unknown_name("locate method", method, finders)
    check_overlay(overlay, [".png"], [photo])
    rgb = photo if isinstance(photo, np.ndarray) else read_photo(photo)
    if not (regions := finders[method](rgb)):
        fix = "use a photo that shows one" if method == "mesh" else "use an upright portrait, or the mesh method"
        raise FacesimError(f"{'the image' if rgb is photo else photo}: no face is found; {fix}")
    if overlay:
        write_picture(overlay, rgb, [np.take(region.box, _CORNERS) for region in regions])
    return regions


def by_mesh(rgb: np.ndarray) -> list[Region]:
    from facesim.vision.detection import find_faces

    if not (faces := find_faces(rgb)):
        return []
    marks = faces[0][:, :2]
    boxes = [[*marks[bounds].min(0), *marks[bounds].max(0)] for bounds in _BOUNDS]
    return _regions(np.array([marks[points].mean(0) for points in _POINTS]), np.array(boxes))


def by_edges(rgb: np.ndarray, portraits: Portraits) -> list[Region]:
    score, centres = best_face(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), portraits)
    if score < LEAST_SCORE:
        return []
    pupils = np.sqrt(centres.var(0).sum() / LAYOUT.var(0).sum())
    points = centres - [[0, LAYOUT[0, 1] * pupils]] * np.array([[1], [1], [0], [0]])  # the eye lies below its brow
    return _regions(points, np.hstack([centres - _SIZES * pupils / 2, centres + _SIZES * pupils / 2]))


def by_groups(rgb: np.ndarray) -> list[Region]:
    boxes = grouped_face(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
    return [] if boxes is None else _regions((boxes[:, :2] + boxes[:, 2:]) / 2, boxes)


def _regions(points: np.ndarray, boxes: np.ndarray) -> list[Region]:
    rows = np.hstack([points, boxes]).astype(float).round(1).tolist()
    return [Region(name, x, y, tuple(box)) for name, (x, y, *box) in zip(NAMES, rows, strict=True)]
