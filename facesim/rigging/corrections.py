"""What a user tells `rig` where it would go wrong by itself: which parts are rigid or soft, and where landmarks lie."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import RBFInterpolator
from trimesh.triangles import closest_point

from facesim.errors import FacesimError
from facesim.files import PathLike
from facesim.formats.surface import Mesh
from facesim.formats.table import find_header, folded, read_table

NEEDED = {
    "eye_outer_left": 263,
    "eye_inner_left": 362,
    "eye_inner_right": 133,
    "eye_outer_right": 33,
    "nose_tip": 4,
    "mouth_left": 308,
    "mouth_right": 78,
    "chin": 152,
}
"""The landmarks that place a face with no help from the landmark model. Sides are the subject's."""
LANDMARKS = NEEDED | {
    "lid_upper_left": 386,
    "lid_lower_left": 374,
    "lid_upper_right": 159,
    "lid_lower_right": 145,
    "lip_upper": 13,
    "lip_lower": 14,
    "brow_left": 334,
    "brow_right": 105,
}
_FROM_BLENDER = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])  # it turns y up into z up as it imports
_ON_THE_MESH = 0.08  # of the spread of the landmarks


@dataclass(frozen=True)
class Corrections:
    rigid: Sequence[str] = ()
    """Names of parts that go with the skull."""
    soft: Sequence[str] = ()
    """Names of parts that ride on the skin."""
    landmarks: Mapping[str, ArrayLike] = field(default_factory=dict)
    """Places (3,) in the mesh's own coordinates, by their name in LANDMARKS."""
    open_eyes: bool = True


def read_landmarks(path: PathLike) -> dict[str, np.ndarray]:
    """A table with the columns `landmark`, `x`, `y` and `z`."""
    columns = ("landmark", "x", "y", "z")
    header = find_header(path, columns.__contains__, "it needs the columns landmark, x, y and z")
    header.require(*columns)
    table = read_table(header, numbers=columns[1:], texts=columns[:1])
    names = [folded(name) for name in table.texts["landmark"]]
    table.refuse(
        np.array([name not in LANDMARKS for name in names]), "landmark", f"the landmarks are {', '.join(LANDMARKS)}"
    )
    table.refuse(np.array([name in names[:row] for row, name in enumerate(names)]), "landmark", "it is given twice")
    for axis in columns[1:]:
        table.refuse(~np.isfinite(table.numbers[axis]), axis, "give the place in the mesh's own units")
    return dict(zip(names, np.column_stack([table.numbers[axis] for axis in columns[1:]]), strict=True))


def landmarks_on(mesh: Mesh, given: Mapping[str, ArrayLike]) -> tuple[list[int], np.ndarray]:
    """Their numbers, and their places (landmark, 3). They may be given in the file's axes or in Blender's."""
    if unknown := [name for name in given if name not in LANDMARKS]:
        raise FacesimError(f"there is no landmark {unknown[0]!r}; the landmarks are {', '.join(LANDMARKS)}")
    if not all(np.shape(place) == (3,) and np.isfinite(place).all() for place in given.values()):
        raise FacesimError("give each landmark as three finite numbers: x, y and z")
    points = np.array(list(given.values()), float).reshape(-1, 3)
    if not len(points):
        return [], points
    corners = mesh.vertices[mesh.triangles]
    middles, size = corners.mean(axis=1), np.ptp(points if len(points) > 3 else mesh.vertices, axis=0).max()

    def misses(places: np.ndarray) -> np.ndarray:
        near = [corners[np.argsort(np.sum((middles - place) ** 2, axis=1))[:64]] - place for place in places]
        closest = [closest_point(own * 1e3 / (size or 1), np.zeros((len(own), 3))) / 1e3 for own in near]
        return np.array([np.nanmin(np.linalg.norm(own, axis=1)) for own in closest])

    points = min(points, points @ _FROM_BLENDER, key=lambda places: misses(places).sum())
    if (off := misses(points)).max() > _ON_THE_MESH:
        name = list(given)[off.argmax()]
        raise FacesimError(f"the landmark {name} is not on the mesh; give its place in the file's own units")
    return [LANDMARKS[name] for name in given], points


def check_layout(numbers: list[int], places: np.ndarray) -> None:
    """Refuse landmarks (landmark, 3), among them all that are NEEDED, that lie as on no face."""
    own = dict(zip(numbers, places, strict=True))
    outer_left, inner_left, inner_right, outer_right, nose, left, right, chin = (own[k] for k in NEEDED.values())
    across, up = outer_left - outer_right, outer_left + outer_right - 2 * chin
    rows = [outer_right, inner_right, inner_left, outer_left], [right, left]
    in_order = all((np.diff(row, axis=0) @ across > 0.1 * across @ across).all() for row in rows)
    if not (in_order and (np.diff([chin, (left + right) / 2, nose], axis=0) @ up > 0).all()):
        raise FacesimError("its landmarks do not lie as a face's do; check that each has its own name")
    if (nose - (outer_left + outer_right + chin) / 3) @ np.cross(across, up) < 0:
        raise FacesimError("its landmarks have left and right swapped; the sides are the subject's own")


def bent_to(landmarks: np.ndarray, numbers: list[int], places: np.ndarray, held: Iterable[int] = ()) -> np.ndarray:
    """All the landmarks (478, 3), bent so that some lie at their places and those `held` stay."""
    anchors = [*numbers, *(number for number in held if number not in numbers)]
    shifts = np.pad(places - landmarks[numbers], ((0, len(anchors) - len(numbers)), (0, 0)))
    return landmarks + RBFInterpolator(landmarks[anchors], shifts, kernel="linear", smoothing=1e-6)(landmarks)


def triangles_named(wanted: Sequence[str], names: Mapping[str, np.ndarray], count: int) -> np.ndarray:
    """Which triangles have one of these names, in any letter case, (triangle,)."""
    chosen = np.zeros(count, bool)
    for name in wanted:
        matching = [name] if name in names else [own for own in names if folded(own) == folded(name)]
        if not matching:
            like = [own for own in names if folded(name) in folded(own)] or get_close_matches(name, list(names), 5, 0)
            raise FacesimError(f"it has no part named {name!r}; the nearest names are {', '.join(like[:5])}")
        for own in matching:
            chosen[names[own]] = True
    return chosen
