"""The CSV of OpenFace 2. Its camera frame has x to the right of the image, y down and z away from the camera."""

import warnings
from dataclasses import replace

import numpy as np

from facesim import facs
from facesim.errors import FacesimWarning
from facesim.files import PathLike
from facesim.formats.levels import unknown_given
from facesim.formats.rows import checked_levels, statuses, timed_track
from facesim.formats.table import Header, Table, read_table, write_table
from facesim.rotations import about_axis, head_angles, head_rotation
from facesim.track import Track

UNITS = tuple(f"AU{number:02}" for number in (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45))
FLAGGED_UNITS = tuple(sorted((*UNITS, "AU28")))
FULL_INTENSITY = 5
PRESENT = 0.2
"""The level from which a unit is flagged as present: 1 on OpenFace's scale."""

# fmt: off
LANDMARKS = [
    127, 234, 137, 215, 138, 136, 149, 148, 152, 377, 378, 365, 367, 435, 366, 454, 356,  # jaw, right to left
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300,  # brows
    168, 197, 195, 4, 240, 97, 2, 326, 460,  # nose
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,  # eyes
    61, 40, 37, 0, 267, 270, 291, 321, 314, 17, 84, 91,  # lips, outside
    78, 81, 13, 311, 308, 402, 14, 178,  # lips, inside
]
"""The landmark model's point for each of OpenFace's 68."""
_LIDS = [
    33, 161, 160, 159, 158, 157, 133, 154, 153, 145, 144, 163,
    362, 384, 385, 386, 387, 388, 263, 390, 373, 374, 380, 381,
]
POINTS = LANDMARKS + _LIDS
"""All that the file needs: those, and 12 around each eye, the right one first."""
# fmt: on

_INTENSITIES = {f"{unit.lower()}_r": unit for unit in UNITS}
_FLAGS = {f"{unit.lower()}_c": unit for unit in FLAGGED_UNITS}
_TURN, _PLACE = ("pose_rx", "pose_ry", "pose_rz"), ("pose_tx", "pose_ty", "pose_tz")
_GAZE = ("gaze_angle_x", "gaze_angle_y")
MEASURES = {*_INTENSITIES, *_FLAGS, *_TURN, *_PLACE, *_GAZE}
COLUMNS = {"frame", "face_id", "face", "timestamp", "success", *MEASURES}

_Columns = dict[str, tuple[str, np.ndarray]]

_FLIP = np.array([1, -1, -1])  # between its axes and ours
_ORIGIN = np.array([0, -38, 13])  # its head's origin, amid the 68 points, in our head frame [mm]
_ASSUMED_RATE = 30
_EYEBALL, _IRIS, _PUPIL = 12, 5.9, 2.5  # radii [mm]
_TO_EYEBALL = np.array([0, 2, -7])  # from between an eye's corners, in our head frame [mm]


def read_openface(header: Header) -> Track:
    table = read_table(header, COLUMNS)
    numbers, rows = table.numbers, len(table.lines)
    lost = table.whole_numbers("success") == 0 if "success" in numbers else np.zeros(rows, bool)
    face = next((table.whole_numbers(name) for name in ("face_id", "face") if name in numbers), np.zeros(rows, int))
    frame = table.whole_numbers("frame", 1) - 1 if "frame" in numbers else np.zeros(rows, int)
    if "timestamp" in numbers and numbers["timestamp"].any():
        clock, time = "timestamp", numbers["timestamp"]
    elif "frame" in numbers:  # from a folder of images
        clock, time = "frame", frame / _ASSUMED_RATE
        if frame.any():
            warnings.warn(FacesimWarning(f"{header.path}: no times; taken as {_ASSUMED_RATE} frames/s"), stacklevel=2)
    else:  # from one photo, with a row for each face
        if len(set(face)) < rows:
            header.require("timestamp")
        clock, time = "face", np.zeros(rows)
    others = {"frame": frame, "face": face, "status": statuses(lost), **_pose(table, lost)}
    levels = _levels(table, lost)
    return replace(
        timed_track(table, clock, time, lost, _activations(levels, rows), others), unknown=unknown_given(levels)
    )


def _levels(table: Table, lost: np.ndarray) -> dict[str, np.ndarray]:
    if names := [name for name in _INTENSITIES if name in table.numbers]:
        levels = {_INTENSITIES[n]: level for n, level in checked_levels(table, names, lost, FULL_INTENSITY, 1).items()}
    elif names := [name for name in _FLAGS if name in table.numbers]:
        levels = {_FLAGS[name]: level / 2 for name, level in checked_levels(table, names, lost).items()}
    else:
        warnings.warn(FacesimWarning(f"{table.header.path}: no action units, so the face is at rest"), stacklevel=2)
        levels = {}
    return levels


def _activations(units: dict[str, np.ndarray], rows: int) -> np.ndarray:
    levels = dict(units)
    parted = levels.pop("AU25", np.zeros(rows))
    already = facs.unit_level("AU25", facs.activations_of(levels))  # an open jaw parts the lips by itself
    return facs.activations_of(levels | {"AU25": np.maximum(parted - already, 0)})


def _pose(table: Table, lost: np.ndarray) -> dict[str, np.ndarray]:
    def group(names: tuple[str, ...], limit: float, unit: str) -> np.ndarray | None:
        if not set(names) <= set(table.numbers):
            return None
        for name in names:
            table.refuse(~lost & ~(np.abs(table.numbers[name]) < limit), name, f"it must be a number of {unit}")
        return np.stack([table.numbers[name] for name in names], axis=1)

    columns: dict[str, np.ndarray] = {}
    rotation = np.broadcast_to(np.eye(3), (len(lost), 3, 3))
    if (turn := group(_TURN, 7, "radians")) is not None:
        rotation = about_axis(0, turn[:, 0]) @ about_axis(1, -turn[:, 1]) @ about_axis(2, -turn[:, 2])
        columns |= dict(zip(("head_yaw", "head_pitch", "head_roll"), head_angles(rotation).T, strict=True))
    if (place := group(_PLACE, 1e7, "millimetres")) is not None:
        position = (place * _FLIP - rotation @ _ORIGIN) * (1, 1, -1)
        columns |= dict(zip(("head_x", "head_y", "head_z"), position.T, strict=True))
    if (gaze := group(_GAZE, 7, "radians")) is not None:  # its gaze is relative to the camera, and ours to the head
        rise = np.arctan(np.tan(gaze[:, 1]) * np.cos(gaze[:, 0]))  # each of its angles is seen along the other axis
        yaw, pitch, _ = head_angles(rotation.mT @ head_rotation(np.degrees(gaze[:, 0]), -np.degrees(rise))).T
        columns |= {"gaze_yaw": yaw, "gaze_pitch": pitch}
    return columns


def write_openface(track: Track, path: PathLike, points: np.ndarray | None = None) -> None:
    """Write the groups that there are values for, in OpenFace's order. `points` (row, point, 5) are the POINTS: in the
    image [px], and on a standard head in its own frame [mm].

    A lost face has `success` 0 and zeros for values, as in OpenFace's own files.
    """
    activations, seen = track.activations, track.seen
    confidence = np.where(track.columns.get("status", statuses(~seen)) == "partial", 0.5, 1.0) * seen
    columns: _Columns = {
        "frame": ("%d", track.columns.get("frame", np.arange(len(track))) + 1),
        "face_id": ("%d", track.columns.get("face", np.zeros(len(track), int))),
        "timestamp": ("%.3f", track.time),
        "confidence": ("%.2f", confidence),
        "success": ("%d", seen),
    }
    posed = all(f"head_{name}" in track for name in ("yaw", "pitch", "roll"))
    if points is not None:
        face = _Face(track, points)
        columns |= face.eye_columns() | _pose_columns(track) | _point_columns("", face.points[:, :68])
    elif posed:
        columns |= _pose_columns(track)
    levels = {unit: facs.unit_level(unit, activations) for unit in FLAGGED_UNITS}
    columns |= {f"{unit}_r": ("%.2f", FULL_INTENSITY * levels[unit]) for unit in UNITS}
    columns |= {f"{unit}_c": ("%.2f", levels[unit] >= PRESENT) for unit in FLAGGED_UNITS}
    write_table(path, {name: (style, np.nan_to_num(values)) for name, (style, values) in columns.items()}, ", ")


class _Face:
    """The points, the irises and the gaze in OpenFace's camera frame.

    A point lies on the ray through its pixel, at the depth that it has on the standard head.
    """

    def __init__(self, track: Track, points: np.ndarray) -> None:
        self.rotation = head_rotation(*track.head_angles.T) * _FLIP[:, None]
        self.gaze = self.rotation @ head_rotation(*track.gaze.T)
        """The eyes' axes as columns, (row, 3, 3): to the subject's left, up, and along the line of sight."""
        position = np.stack([track["head_x"], -track["head_y"], track["head_z"]], axis=1)
        placed = points[..., 2:] @ self.rotation.mT + position[:, None]
        pixels, rays, depth = points[..., :2], placed[..., :2] / placed[..., 2:], placed[..., 2:]
        self._middle, self._axis = pixels.mean(axis=1, keepdims=True), rays.mean(axis=1, keepdims=True)
        spreads = [offsets.std(axis=(1, 2), keepdims=True) for offsets in (pixels - self._middle, rays - self._axis)]
        self._focal = np.maximum(spreads[0] / spreads[1], 1)  # of the pinhole that takes the one set to the other
        across = depth * (self._axis + (pixels - self._middle) / self._focal)
        self.points = np.concatenate([pixels, across, depth], axis=2, dtype=np.float32)
        """x and y [px], then X, Y and Z [mm], (row, point, 5)."""

    def eye_columns(self) -> _Columns:
        """Both eyes have one line of sight. The iris and the pupil are circles of the usual size around it."""
        sight = self.gaze[..., 2]
        columns = {f"gaze_{eye}_{axis}": ("%.6f", sight[:, k]) for eye in (0, 1) for k, axis in enumerate("xyz")}
        columns |= {f"gaze_angle_{a}": ("%.3f", np.arctan2(sight[:, k], -sight[:, 2])) for k, a in enumerate("xy")}
        eyes = []
        for lids in np.split(self.points[:, 68:], 2, axis=1):
            pupil = lids[:, [0, 6], 2:].mean(axis=1) + self.rotation @ _TO_EYEBALL + _EYEBALL * sight
            eyes += [self._circle(pupil, _IRIS, 180, -45), lids, self._circle(pupil, _PUPIL, 225, 45)]
        return columns | _point_columns("eye_lmk_", np.concatenate(eyes, axis=1))

    def _circle(self, centre: np.ndarray, radius: float, start: float, step: float) -> np.ndarray:
        """Eight points (row, 8, 5), at angles [degrees] from the subject's left towards the top."""
        angles = np.radians(start + step * np.arange(8))
        rim = centre[:, None] + radius * np.column_stack([np.cos(angles), np.sin(angles)]) @ self.gaze[..., :2].mT
        pixels = self._middle + self._focal * (rim[..., :2] / rim[..., 2:] - self._axis)
        return np.concatenate([pixels, rim], axis=2, dtype=np.float32)


def _point_columns(prefix: str, points: np.ndarray) -> _Columns:
    numbers = range(points.shape[1])
    return {f"{prefix}{axis}_{i}": ("%.1f", points[:, i, k]) for k, axis in enumerate("xyXYZ") for i in numbers}


def _pose_columns(track: Track) -> _Columns:
    columns: _Columns = {}
    rotation = head_rotation(track["head_yaw"], track["head_pitch"], track["head_roll"])
    if all(f"head_{axis}" in track for axis in "xyz"):
        position = np.stack([track["head_x"], track["head_y"], -track["head_z"]], axis=1)
        place = (position + rotation @ _ORIGIN) * _FLIP
        columns |= {f"pose_T{axis}": ("%.1f", place[:, k]) for k, axis in enumerate("xyz")}
    return columns | {
        "pose_Rx": ("%.3f", np.arctan2(-rotation[:, 1, 2], rotation[:, 2, 2])),
        "pose_Ry": ("%.3f", -np.arcsin(rotation[:, 0, 2].clip(-1, 1))),
        "pose_Rz": ("%.3f", np.arctan2(rotation[:, 0, 1], rotation[:, 0, 0])),
    }
