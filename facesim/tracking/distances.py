"""Millimetres on the person's own face, as seen from the front: what a clinic would measure on a photograph.

They come from the flow and the landmarks. The model gives the head's pose, each point's depth, and how the skin's
motion varies within about a centimetre, over which the flow is averaged. The muscles' scale has no part in them.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np

from facesim.anatomy import contours
from facesim.facs import SIDES
from facesim.track import DISTANCE_COLUMNS
from facesim.tracking.camera import rotation_of
from facesim.tracking.measurements.flow import Flow
from facesim.tracking.person import Person
from facesim.tracking.template import COLUMNS, LANDMARKS, NODES, ROWS, template, with_lips_apart
from facesim.tracking.tracker import Keyframe
from facesim.vision.flow import CELL

# Landmarks, the left side's first.
_BROW = np.array([[*contours.BROW_TOP[side][2:4], *contours.BROW_BOTTOM[side][2:4]] for side in SIDES])
_BROW_TOP = np.array([contours.BROW_TOP[side][2] for side in SIDES])
_UPPER_LID, _LOWER_LID = (
    np.array([lid[side][4] for side in SIDES]) for lid in (contours.UPPER_LID, contours.LOWER_LID)
)
_PUPIL = np.array([contours.IRIS[side][0] for side in SIDES])
_CORNER, _UPPER_LIP = np.array([291, 61]), np.array([269, 39])
_INNER_UPPER_LIP, _INNER_LOWER_LIP = np.array([311, 81]), np.array([402, 178])  # halfway to the corner
_LOWER_LIP = np.array(contours.LOWER_LIP_OUTER[3:8])
_ON_SKIN = np.concatenate([*_BROW, _CORNER, _UPPER_LIP, _INNER_UPPER_LIP, _INNER_LOWER_LIP, _LOWER_LIP])
_OUTWARD = np.array([1, -1])

_USUAL_IPD = 0.063  # [m]
_LID_MARGINS = (0.006, 0.010), (0.0013, 0.0005)
"""Gaps between the lids' landmarks, and by how much they are too wide there, since they lie on the lashes [m]."""
_REACH, _CORNER_REACH = 0.005, 0.014  # [m]; the corner's own shadow slides, and would drag the flow along
_FLOW_MATCH = (0.65, 0.9)  # correlations between which the flow takes over from the landmarks
_NEAR_REST = 0.002  # [m]
_LOW_BROWS = 0.005  # [m]; heavy brows pass for a frown of up to this
_MIRROR_PIXEL = 0.0005  # [m]
_LEAST_LIKENESS = 0.5  # the correlation of a feature with its mirror image, under which its landmarks are believed
_WINDOWS = {"brow": ((0.014, 0.006), (0.001, 0.005)), "mouth_corner": ((0.006, 0.004), (0.003, 0.003))}
"""Half the width and height [m] of the patch that is matched to its mirror image, and of the search."""
_AREAS = {"brow": 0, "lid": 0, "corner": 3, "lip": 3, "commissure": 3, "smile": 3}  # of the template's AREAS


@dataclass(frozen=True, eq=False)
class _Rest:
    """What is worked out once for each person."""

    levelled: np.ndarray
    """From the head frame's x and y to those along and square to the pupils' line, at the usual scale, (2, 2)."""
    landmarks: np.ndarray
    """So levelled [m], (478, 2)."""
    values: dict[str, np.ndarray]
    """The left and the right side's [m], (2,); and last their differences."""


def distances(keyframe: Keyframe) -> np.ndarray:
    """The DISTANCE_COLUMNS, in the model's metres or in degrees. NaN for what is hidden, or never at rest."""
    rest = _rest_of(keyframe.view.person)
    landmarks, skin = (points @ rest.levelled for points in _seen_from_front(keyframe))
    moved = skin - rest.landmarks
    midline = rest.landmarks[_PUPIL, 0].mean()
    across, up = (skin[_CORNER] - [midline, np.interp(midline, *skin[_LOWER_LIP].T)]).T
    values = {
        "brow_rise": moved[_BROW, 1].mean(axis=1),
        "lid_gap": _lid_gaps(landmarks),
        "corner_out": moved[_CORNER, 0] * _OUTWARD,
        "corner_rise": moved[_CORNER, 1],
        "lip_rise": moved[_UPPER_LIP, 1],
        "lip_gap": np.maximum(skin[_INNER_UPPER_LIP, 1] - skin[_INNER_LOWER_LIP, 1], 0),
        "commissure": np.hypot(across, up),
        "smile_angle": 90 + np.degrees(np.arctan2(up, across * _OUTWARD)),
    }
    hidden = keyframe.view.hidden[:, [_AREAS[name.split("_")[0]] for name in values]].T
    row = np.where(hidden, np.nan, list(values.values()))
    return np.concatenate([row.ravel(), *rest.values.values()])


def in_millimetres(values: np.ndarray, millimetres: float) -> np.ndarray:
    """Those, where one of the model's metres has so many millimetres."""
    return values * np.where(_are_lengths(), millimetres, 1)


@cache
def _are_lengths() -> np.ndarray:
    return np.array([name.endswith("_mm") for name in DISTANCE_COLUMNS])


def _lid_gaps(landmarks: np.ndarray) -> np.ndarray:
    gaps = landmarks[_UPPER_LID, 1] - landmarks[_LOWER_LID, 1]
    return np.maximum(gaps - np.interp(gaps, *_LID_MARGINS), 0)


def _seen_from_front(keyframe: Keyframe) -> tuple[np.ndarray, np.ndarray]:
    """The landmarks' x and y in the head frame [m], (478, 2): as the network saw them, and as the flow carried them.

    The network draws an uneven face towards an even one, which the flow does not. The flow falls behind where the skin
    folds, and there the network's are taken.
    """
    view, skin = keyframe.view, keyframe.fusion.skin
    rotation, camera = rotation_of(skin.values), view.camera
    eye = -skin.values[3:6].astype(np.float32) @ rotation
    eye, to_rays = eye[:, None], rotation[:2].T * np.array([1, -1], np.float32) / float(camera.focal)

    def on_face(pixels: np.ndarray, depths: np.ndarray) -> np.ndarray:
        rays = to_rays @ (pixels - camera.centre) - rotation[2, :, None]
        return (eye[:2] + rays[:2] * ((depths - eye[2]) / rays[2])).T

    landmarks = on_face(view.detection.landmarks[:, :2].T, skin.shape[2, LANDMARKS])
    flow = next((one for one in keyframe.observations if isinstance(one, Flow)), None)
    if flow is None:
        return landmarks, landmarks
    match, nearness = flow.match.ravel(), _nearness()
    trust = np.square(np.square(np.maximum(match, 0.05)))
    unexplained = on_face(flow.nodes, skin.shape[2, NODES]) - skin.shape[:2, NODES].T
    carried = skin.shape[:2, _ON_SKIN].T + ((unexplained.T * trust) @ nearness.T / (nearness @ trust)).T
    blended = landmarks.copy()
    blended[_ON_SKIN] += np.interp(nearness @ match, _FLOW_MATCH, [0, 1])[:, None] * (carried - landmarks[_ON_SKIN])
    return landmarks, blended


@cache
def _nearness() -> np.ndarray:
    """How much each node of the flow counts for each point that is followed, (point, node)."""
    places = with_lips_apart(template().points)
    reach = np.where(np.isin(_ON_SKIN, _CORNER), _CORNER_REACH, _REACH)[:, None]
    weights = np.exp(-0.5 * ((places[_ON_SKIN, None] - places[NODES]) ** 2).sum(axis=2) / reach**2) * template().usable
    return np.where((shares := weights / weights.sum(axis=1, keepdims=True)) > 1e-6, shares, 0).astype(np.float32)


@lru_cache(maxsize=32)
def _rest_of(person: Person) -> _Rest:
    held = person.displacement(person.resting.held).T if person.resting else 0 * person.rest
    shape = (person.rest + held)[:, :2].astype(float)
    x, y = _OUTWARD @ shape[_PUPIL]
    scale = np.clip(_USUAL_IPD / np.hypot(x, y), 0.9, 1.1)
    levelled = np.array([[x, -y], [y, x]]) / np.hypot(x, y) * scale
    points = shape @ levelled
    heights = points[:, 1] - points[_PUPIL, 1].mean()
    values = {"brow": heights[_BROW_TOP], "lid": _lid_gaps(points), "mouth_corner": heights[_CORNER]}
    for part, marks in (("brow", _BROW[:, :2]), ("mouth_corner", _CORNER[:, None])):
        difference = _mirror_offset(person, points, points[marks].mean(axis=1), *_WINDOWS[part])
        values[part] = values[part].mean() + _OUTWARD * difference / 2
    # One brow, lid or corner that seems to be held down is what a weak face looks like at rest.
    seen = {
        part: bool(np.linalg.norm(held[marks], axis=1).min() <= most and held[marks, 1].max() <= _NEAR_REST)
        for part, marks, most in (
            ("brow", _BROW_TOP, _LOW_BROWS),
            ("lid", _UPPER_LID, _NEAR_REST),
            ("mouth_corner", _CORNER, _NEAR_REST),
        )
    }
    sides = {part: pair if seen[part] else np.full(2, np.nan) for part, pair in values.items()}
    differences = np.array([_OUTWARD @ pair for pair in sides.values()])
    return _Rest(levelled, points[LANDMARKS], sides | {"differences": differences})


def _mirror_offset(
    person: Person, points: np.ndarray, centres: np.ndarray, patch: tuple[float, float], search: tuple[float, float]
) -> float:
    """How much higher [m] a feature lies on the left than on the right, by matching each to the other's mirror image.

    `points` (point, 2) are the template's on the resting face, and `centres` (2, 2) the feature's by the landmarks.
    """
    by_landmarks = float(_OUTWARD @ centres[:, 1])
    if person.image is None:
        return by_landmarks
    margin = np.rint(np.divide(search, _MIRROR_PIXEL)).astype(int)
    reach = np.rint(np.divide(patch, _MIRROR_PIXEL)).astype(int) + margin
    across, down = np.meshgrid(*(_MIRROR_PIXEL * np.arange(-half, half + 1) for half in reach))
    left, right = (
        _image_at(person.image, points[NODES], centre[0] + sign * across, centre[1] - down)
        for centre, sign in zip(centres, _OUTWARD, strict=True)
    )
    inner = np.s_[margin[1] : -margin[1], margin[0] : -margin[0]]
    likeness = cv2.matchTemplate(right, left[inner], cv2.TM_CCOEFF_NORMED)
    likeness = likeness + cv2.matchTemplate(left, right[inner], cv2.TM_CCOEFF_NORMED)[::-1, ::-1]
    by_row = likeness.max(axis=1) / 2
    best = int(by_row.argmax())
    if by_row[best] < _LEAST_LIKENESS or best in (0, len(by_row) - 1):
        return by_landmarks
    above, peak, below = by_row[best - 1 : best + 2]
    return by_landmarks + _MIRROR_PIXEL * float(
        best - margin[1] + (above - below) / (above - 2 * peak + below - 1e-9) / 2
    )


def _image_at(image: np.ndarray, nodes: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The detail of an image that is seen through nodes [m] (node, 2), at places [m] (row, column) on the face."""
    grid = nodes.reshape(ROWS, COLUMNS, 2)
    middle = grid[abs(grid[..., 1].mean(axis=1) - y.mean()).argmin()]
    column = np.interp(x[0], middle[:, 0], np.arange(COLUMNS))
    heights = np.array([np.interp(column, np.arange(COLUMNS), row) for row in grid[..., 1]])
    row = np.column_stack([np.interp(-y[:, 0], -height, np.arange(ROWS)) for height in heights.T])
    across, down = ((CELL * (index + 0.5) - 0.5).astype(np.float32) for index in np.broadcast_arrays(column, row))
    seen = cv2.remap(image, across, down, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return np.log(np.maximum(seen, 1)) - cv2.GaussianBlur(np.log(np.maximum(seen, 1)), (0, 0), 10)
