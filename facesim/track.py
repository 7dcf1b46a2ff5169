"""The Track: named, timed activations. Synthesis reads it, analysis writes it, recognition labels it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from facesim import facs
from facesim.errors import FacesimError, unknown_name
from facesim.files import PathLike, whole_file

if TYPE_CHECKING:
    import pandas

POSE_COLUMNS = ("head_yaw", "head_pitch", "head_roll", "gaze_yaw", "gaze_pitch", "head_x", "head_y", "head_z")


@dataclass(frozen=True, eq=False)
class Track:
    """One row for each frame and face. A lost face's values are NaN."""

    columns: Mapping[str, np.ndarray]
    """Arrays (row,) by CSV column name: `time` [s] and every actuator, and where they were measured `frame`, `face`,
    `status`, the POSE_COLUMNS and `<actuator>_sd`. Action units are not stored: they are derived when asked for."""

    @classmethod
    def from_activations(cls, time: np.ndarray, activations: np.ndarray, **others: np.ndarray) -> Self:
        """A track of activations (row, actuator) at times [s] (row,)."""
        return cls({"time": np.asarray(time, float), **others, **dict(zip(facs.ACTUATORS, activations.T, strict=True))})

    def __len__(self) -> int:
        return len(self.time)

    def __contains__(self, name: str) -> bool:
        return name in self.columns or name in facs.RECIPES

    def __getitem__(self, name: str) -> np.ndarray:
        """A column (row,). A muscle or action unit named without a side is the mean of both."""
        if name in self.columns:
            return self.columns[name]
        if known := facs.canonical_name(name):
            return facs.unit_level(known, self.activations)
        raise unknown_name("column", name, self.names, "see the track's `names`")

    def __repr__(self) -> str:
        return f"Track({len(self)} rows, {np.ptp(self.time) if len(self) else 0:.2f} s)"

    @property
    def time(self) -> np.ndarray:
        """[s], (row,)."""
        return self.columns["time"]

    @property
    def activations(self) -> np.ndarray:
        """(row, actuator), in the order of `facs.ACTUATORS`."""
        return np.stack([self.columns[name] for name in facs.ACTUATORS], axis=1)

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
        return [*usual, *facs.UNIT_COLUMNS, *(name for name in self.columns if name not in usual)]

    def rows(self, selection: np.ndarray | slice) -> Self:
        return replace(self, columns={name: values[selection] for name, values in self.columns.items()})

    def one_face(self, face_id: int | None = None) -> Self:
        """The rows of one face: `face_id`, or the one seen longest."""
        faces = self.columns.get("face", np.zeros(len(self), int))
        if face_id is None:
            numbers, position = np.unique(faces, return_inverse=True)
            face_id = numbers[np.bincount(position, self.seen).argmax()]
        elif face_id not in faces:
            raise FacesimError(f"there is no face {face_id}; choose from {', '.join(map(str, np.unique(faces)))}")
        return self.rows(faces == face_id)

    def _table(self) -> dict[str, np.ndarray]:
        activations = self.activations
        return {n: self.columns[n] if n in self.columns else facs.unit_level(n, activations) for n in self.names}

    def to_dataframe(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self._table())

    def save(self, path: PathLike) -> None:
        """Write the track CSV."""
        with whole_file(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            file.write(",".join(self.names) + "\n")
            for start in range(0, len(self), 2000):  # in blocks, so that memory stays flat
                table = self.rows(slice(start, start + 2000))._table()
                line = ",".join("%.4f" if values.dtype.kind == "f" else "%s" for values in table.values()) + "\n"
                rows = zip(*(values.tolist() for values in table.values()), strict=True)
                file.writelines((line % row).replace("nan", "") for row in rows)
