"""The Track: named, timed activations. Synthesis reads it, analysis writes it, recognition labels it."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Self, TextIO, overload

import numpy as np

from facesim import facs
from facesim.errors import FacesimError, FacesimWarning, unknown_name
from facesim.files import Kind, PathLike, first_rows, whole_file

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

POSE_COLUMNS = ("head_yaw", "head_pitch", "head_roll", "gaze_yaw", "gaze_pitch", "head_x", "head_y", "head_z")
PLACE_COLUMNS = ("picture_x", "picture_y")
_MOVING = ("brow_rise", "lid_gap", "corner_out", "corner_rise", "lip_rise", "lip_gap", "commissure")
_RESTING = ("rest_brow", "rest_lid", "rest_mouth_corner")
DISTANCE_COLUMNS = (
    *(f"{name}_{side}_mm" for name in _MOVING for side in facs.SIDES),
    *(f"smile_angle_{side}" for side in facs.SIDES),
    *(f"{name}_{side}_mm" for name in _RESTING for side in facs.SIDES),
    *(f"{name}_mm" for name in _RESTING),
)
"""Measured on the person's own face. The last three are left less right."""
_AREAS = ("eye", "cheek", "nose", "mouth", "chin")
PARTS = tuple(f"{area}_{side}" for side in facs.SIDES for area in _AREAS)
"""Of a face, that can be hidden one by one."""
HIDDEN_COLUMNS = tuple(f"hidden_{part}" for part in PARTS)
CHECKSUM = "muscle_checksum"
"""The column by which a reader knows that a file's muscles are untouched, so that an edited action unit counts."""
SAME_TIME = 1e-4
"""Times this close [s] are one, since files round them."""
SURE = 0.1
"""The standard deviation of a muscle that is seen well."""
STAYING = 0.4
"""A face that is seen in this share as many frames as the one seen most is one of the company, and no passer-by."""
_FLAGS = ("measured", "neutral_given", *HIDDEN_COLUMNS)
_STILL_LEVEL, _STILL_ANGLE = 0.1, 3.0  # the ranges within which a picture of a face seems to move; [degrees]


def checksum(activations: np.ndarray) -> np.ndarray:
    """(row,). The two sides weigh differently, so that swapping them shows."""
    order = np.arange(len(facs.ACTUATORS))
    return activations @ (1 + order % 2 + order / len(order))


def in_words(parts: Sequence[str]) -> str:
    """Some PARTS, such as "left eye, mouth": the side is named only if the other is not among them."""
    sides = {area: [side for side in facs.SIDES if f"{area}_{side}" in parts] for area in _AREAS}
    return ", ".join(f"{found[0]} {area}" if len(found) == 1 else area for area, found in sides.items() if found)


def _is_track(path: Path) -> bool:
    """As facesim writes one, in any format, or as one is typed. Other programs' measurements cannot be made again."""
    names, row = first_rows(path)
    if "timecode" in names:
        return row.lstrip('"').startswith("00:00:00:00.000")
    if {"timestamp", "success"} <= names:
        return "x_0" in names and "p_scale" not in names
    levels = {name for name in names if facs.canonical_name(name)}
    return "time" in names and (
        levels >= set(facs.ACTUATORS) or names - levels <= {"time", "frame", "face", "status", *POSE_COLUMNS}
    )


TRACK = Kind("a track of facesim's", _is_track)


@dataclass(frozen=True, eq=False)
class Track:
    """One row for each frame and face. A lost face's values are NaN."""

    columns: Mapping[str, np.ndarray]
    """Arrays (row,) by CSV column name: `time` [s] and every actuator, and where they were measured `frame`, `face`,
    `status`, the POSE_COLUMNS `measured` and the `<name>_sd` of actuators and units.
    Action units are not stored: they are derived when asked for."""
    unknown: frozenset[str] = frozenset()
    """The muscles and action units that its file does not show, such as the sides in OpenFace's. They are played at
    rest, or as their unit is, and are empty in tables."""

    @classmethod
    def from_activations(cls, time: np.ndarray, activations: np.ndarray, **others: np.ndarray) -> Self:
        """A track of activations (row, actuator or control) at times [s] (row,). Idle ORAL ones get no column."""
        levels = zip(facs.CONTROLS, facs.as_controls(activations).T, strict=True)
        columns = {name: values for name, values in levels if name not in facs.ORAL or (values > 0).any()}
        return cls({"time": np.asarray(time, float), **others, **columns})

    @staticmethod
    def from_dataframe(frame: "pandas.DataFrame") -> "Track":
        """A track of a DataFrame with the columns of a track's file: `time`, and any muscles or action units."""
        return resolve_name("facesim:read_track")(frame)  # an import would put every module into the caches' keys

    def __len__(self) -> int:
        return len(self.time)

    def __contains__(self, name: str) -> bool:
        return name in self.columns or name in facs.RECIPES or name == CHECKSUM

    @overload
    def __getitem__(self, name: str) -> np.ndarray: ...
    @overload
    def __getitem__(self, name: slice) -> Self: ...
    def __getitem__(self, name: str | slice) -> np.ndarray | Self:
        """A column (row,), or for `track[1.5:3]` the rows `between` those seconds.

        A muscle or action unit named without a side is the mean of both.
        """
        if isinstance(name, slice):
            if name.step is not None:
                raise FacesimError("a track is sliced by seconds, with no step; `rows` picks rows")
            return self.between(name.start, name.stop)
        if name in self.columns:
            return self.columns[name]
        if known := facs.canonical_name(name):
            return facs.unit_level(known, self.activations)
        if name == CHECKSUM:
            return checksum(self.activations)
        raise unknown_name("column", name, self.names, "see the track's `names`")

    def __repr__(self) -> str:
        return f"Track({len(self)} rows, {np.ptp(self.time) if len(self) else 0:.2f} s)"

    def _repr_html_(self) -> str:
        from facesim.plotting import notebook_view

        return notebook_view(self)

    def plot(self, *names: str, ax: "Axes | None" = None, face_id: int | None = None) -> "Axes":
        """Draw columns against time, by default the most active muscles, in bands of two standard deviations."""
        from matplotlib import pyplot

        from facesim.plotting import draw_track

        return draw_track(self, names, ax or pyplot.subplots(figsize=(8, 3), layout="constrained")[1], face_id)

    @property
    def time(self) -> np.ndarray:
        """[s], (row,)."""
        return self.columns["time"]

    @property
    def activations(self) -> np.ndarray:
        """(row, actuator), in the order of `facs.ACTUATORS`."""
        return np.stack([self.columns[name] for name in facs.ACTUATORS], axis=1)

    @property
    def controls(self) -> np.ndarray:
        """(row, control): the activations, then air and tongue, which are at rest if the track lacks them."""
        return np.hstack([self.activations, self._or_zero(tuple(facs.ORAL))])

    @property
    def seen(self) -> np.ndarray:
        """False where the face was lost, (row,)."""
        return np.isfinite(self.columns[facs.ACTUATORS[0]])

    @property
    def head_angles(self) -> np.ndarray:
        """Yaw, pitch and roll [degrees], (row, 3); zero for a column that the track lacks."""
        return self._or_zero(POSE_COLUMNS[:3])

    @property
    def gaze(self) -> np.ndarray:
        """Yaw and pitch [degrees], (row, 2); zero for a column that the track lacks."""
        return self._or_zero(POSE_COLUMNS[3:5])

    def _or_zero(self, names: tuple[str, ...]) -> np.ndarray:
        return np.column_stack([self.columns.get(name, np.zeros(len(self))) for name in names])

    @property
    def names(self) -> list[str]:
        """Every column of the CSV, in order."""
        actuators = [name + suffix for name in facs.ACTUATORS for suffix in ("", "_sd")]
        usual = [
            name for name in ("frame", "time", "face", "status", *POSE_COLUMNS, *actuators) if name in self.columns
        ]
        return list(dict.fromkeys([*usual, *facs.UNIT_COLUMNS, *self.columns, CHECKSUM]))

    def rows(self, selection: np.ndarray | slice) -> Self:
        return replace(self, columns={name: values[selection] for name, values in self.columns.items()})

    def between(self, start: float | None = None, end: float | None = None) -> Self:
        """The rows from `start` up to but not including `end` [s]. They keep their times."""
        start, end = -np.inf if start is None else start, np.inf if end is None else end
        return self.rows((self.time >= start - SAME_TIME) & (self.time < end - SAME_TIME))

    @property
    def has_levels(self) -> bool:
        """False if its file held only the head's pose."""
        return not self.unknown >= {*facs.MUSCLE_PAIRS, *facs.UNIT_COLUMNS}

    @property
    def faces(self) -> np.ndarray:
        """Each row's face, (row,)."""
        return self.columns.get("face", np.zeros(len(self), int))

    @property
    def is_still(self) -> bool:
        """Whether one face's muscles and head never move."""
        ranges = (self.activations[self.seen], _STILL_LEVEL), (self.head_angles[self.seen], _STILL_ANGLE)
        return not any(len(values) and (np.ptp(values, axis=0) > still).any() for values, still in ranges)

    def in_view(self, muscles: Sequence[str]) -> np.ndarray:
        """Whether each is seen, (row, muscle). In a partly hidden face, only its error bar can vouch for that."""
        whole = self["status"] != "partial" if "status" in self else self.seen
        errors = np.column_stack([self.columns.get(f"{name}_sd", np.ones(len(self))) for name in muscles])
        return self.seen[:, None] & (whole[:, None] | (errors < SURE))

    @property
    def main_face(self) -> int:
        """The living face that is seen longest. One that never moves, as on a poster, is taken only if all are so."""

        def rank(number: int) -> tuple[bool, int]:
            own = self.rows(self.seen & (self.faces == number))
            return not own.is_still, len(own)

        numbers = np.unique(self.faces).tolist()
        return max(numbers, key=rank) if len(numbers) > 1 else numbers[0]

    def one_face(self, face_id: int | None = None, name: object = "the track") -> Self:
        """The rows of one face: `face_id`, or else the `main_face`, with a warning if the track `name` has others."""
        numbers = np.unique(self.faces).tolist()
        listed = ", ".join(map(str, numbers))
        if face_id is None:
            face_id = self.main_face
            if len(numbers) > 1:
                message = f"{name} has faces {listed}; using face {face_id}, the living one seen longest"
                warnings.warn(f"{message} (--face-id chooses another)", FacesimWarning, stacklevel=2)
        elif face_id not in numbers:
            raise FacesimError(f"there is no face {face_id}; choose from {listed}")
        return self.rows(self.faces == face_id)

    def each_face(self) -> dict[int, Self]:
        """The rows of each face that is ever seen, by its number."""
        numbers = np.unique(self.faces[self.seen]).tolist()
        alone = len(numbers) == 1 and (self.faces == numbers[0]).all()
        return {number: self if alone else self.rows(self.faces == number) for number in numbers}

    @property
    def company(self) -> list[int]:
        """The faces that stay, from the picture's left to its right; or by number, if the track does not say where."""
        numbers, counts = np.unique(self.faces[self.seen], return_counts=True)
        staying = numbers[counts >= STAYING * counts.max(initial=0)].tolist()
        if len(staying) < 2 or (places := self.places) is None:
            return staying
        return sorted(staying, key=lambda number: np.nanmedian(places[self.faces == number, 0]))

    @property
    def places(self) -> np.ndarray | None:
        """In the picture, as shares of its width and height from the top left, (row, 2). Other tools' are a guess."""
        if set(PLACE_COLUMNS) <= set(self.columns):
            return self._or_zero(PLACE_COLUMNS)
        if not {"head_x", "head_y", "head_z"} <= set(self.columns):
            return None
        return 0.5 + self._or_zero(("head_x", "head_y")) * [1, -1.5] / self["head_z"][:, None]

    def _table(self, empty: frozenset[str]) -> dict[str, np.ndarray]:
        activations = self.activations
        derived = {name: facs.unit_level(name, activations) for name in facs.UNIT_COLUMNS}
        known = derived | {CHECKSUM: checksum(activations), **self.columns}
        return {name: np.full(len(self), np.nan) if name in empty else known[name] for name in self.names}

    def to_dataframe(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self._table(self.unknown))

    def save(self, path: PathLike) -> None:
        """Write the track CSV. Muscles that are `unknown` are written as they are played."""
        with whole_file(path, TRACK) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            self.write(file)

    def write(self, file: TextIO, header: bool = True) -> None:
        """The same, to an open file."""
        if header:
            file.write(",".join(self.names) + "\n")
        for start in range(0, len(self), 2000):  # in blocks, so that memory stays flat
            table = self.rows(slice(start, start + 2000))._table(self.unknown - set(facs.ACTUATORS))
            formats = {name: "%.4f" if values.dtype.kind == "f" else "%s" for name, values in table.items()}
            line = ",".join("%.0f" if name in _FLAGS else form for name, form in formats.items()) + "\n"
            rows = zip(*(values.tolist() for values in table.values()), strict=True)
            file.writelines((line % row).replace("nan", "") for row in rows)
