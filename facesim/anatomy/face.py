"""The Face: a head with tissue and muscles under its skin, and the `.face` file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from facesim import facs
from facesim.anatomy.chart import Chart
from facesim.anatomy.head import Head, Part
from facesim.anatomy.tables import MM, muscle_table, tissue_table
from facesim.archive import load_arrays, save_arrays
from facesim.errors import FacesimError
from facesim.files import PathLike

if TYPE_CHECKING:
    from facesim.anatomy.binding import Binding
    from facesim.anatomy.lattice import Lattice
    from facesim.anatomy.muscles import Bundle
    from facesim.anatomy.tissue import Tissue

FORMAT_VERSION = 2
SPACING = 3.2 * MM
USUAL_AGE = 30.0


@dataclass(frozen=True, eq=False)
class Face:
    """Frozen data. The anatomy is laid out on first use, since fitting needs only the head (and no SciPy)."""

    head: Head
    spacing: float = SPACING
    """Between the lattice's columns at the lips [m]."""
    stiffness: float = 1.0
    """Of the tissue, over the usual."""
    strength: np.ndarray = field(default_factory=lambda: np.ones(len(facs.ACTUATORS)))
    """The share of its activation that each actuator turns into force, (actuator,)."""
    name: str = "this head"
    """For messages: its file."""
    age: float = USUAL_AGE
    """[years]. An older face droops more where it is weak."""
    identity: int = 0
    """Seeds how this person's muscles differ from the usual ones, which 0 has."""

    def __post_init__(self) -> None:
        if not 0.1 <= self.stiffness <= 10:
            raise FacesimError(f"the stiffness is {self.stiffness}: give a factor from 0.1 to 10")
        if not 0.7 * MM <= self.spacing <= 6 * MM:
            raise FacesimError(f"the lattice spacing is {self.spacing} m: give one from 0.0007 to 0.006")

    def __repr__(self) -> str:
        return f"Face({len(self.head.vertices)} vertices)"

    @cached_property
    def lattice(self) -> "Lattice":
        from facesim.anatomy.lattice import Lattice

        with np.errstate(invalid="ignore"):
            lattice = Lattice.of(self.head, self.spacing, tissue_table())
        # A column that is in no prism has no mass or stiffness, and no solver can place it.
        if len(np.unique(lattice.triangles)) < len(lattice.uv) or not np.isfinite(lattice.nodes).all():
            raise FacesimError(
                f"{self.name}: cannot be simulated, as tissue does not fit around its eyes and mouth; "
                "rig a whole, relaxed human face"
            )
        return lattice

    @cached_property
    def tissue(self) -> "Tissue":
        from facesim.anatomy.tissue import Tissue

        return Tissue.of(self.lattice, tissue_table(), self.stiffness)

    @cached_property
    def binding(self) -> "Binding":
        from facesim.anatomy.binding import Binding

        # What is rigid is bound as the upper teeth are: to the skull alone.
        parts = np.where(self.head.is_rigid, np.uint8(Part.UPPER_TEETH), self.head.parts)
        return Binding.of(replace(self.head, parts=parts), self.lattice)

    @cached_property
    def bundles(self) -> dict[str, list["Bundle"]]:
        from facesim.anatomy.muscles import bundles, varied

        return bundles(self.lattice, self.tissue, varied(muscle_table(), self.identity), tissue_table()["sites"])

    @cached_property
    def fibres(self) -> dict[str, np.ndarray]:
        """Each muscle's fibres at rest [m], (fibre, point, 3)."""
        from facesim.anatomy.muscles import fibre_paths

        return fibre_paths(self.lattice, self.bundles)

    @cached_property
    def face_region(self) -> np.ndarray:
        """The outer skin from the forehead to the chin and from cheek to cheek, (vertex,) bool."""
        chart, surfaces = Chart.of(self.head), self.lattice.surfaces
        located = chart.locate(self.head.vertices)
        outer = located[:, 2] > surfaces.sample(surfaces.skin, located[:, :2]) - 6 * MM
        in_front = self.head.vertices[:, 2] > chart.axis_z
        return (self.head.parts == Part.SKIN) & outer & in_front & (chart.outwardness(located[:, :2]) < 0.85)

    @cached_property
    def _lost_tone(self) -> np.ndarray:
        """(actuator,)."""
        from facesim.anatomy.tone import resting_tone

        return resting_tone(self.age) * (1 - self.strength)

    def effort(self, levels: np.ndarray) -> np.ndarray:
        """How hard each control acts (..., control) at some levels (..., actuator or control).

        0 is the healthy face at rest, so a muscle that has lost its tone is below that.
        """
        effort, actuators = facs.as_controls(np.asarray(levels, float)), np.s_[..., : len(facs.ACTUATORS)]
        effort[actuators] = effort[actuators] * self.strength - self._lost_tone
        jaw, room = facs.INDEX["jaw_open"], np.minimum(2.5 * effort[..., facs.INDEX["tongue_out"]], 1)
        effort[..., jaw] = np.maximum(effort[..., jaw], room * tissue_table()["tongue"]["jaw_open"])
        return effort

    def weakened(self, shares: Mapping[str, float]) -> Self:
        """This face with some muscles left only a share of their strength.

        A name is a muscle, an action unit, a branch of the facial nerve (`buccal_left`) or a side (`left`).
        """
        strength = self.strength.copy()
        for name, share in shares.items():
            if not 0 <= share <= 1:
                raise FacesimError(f"{name} is weakened to {share}: give the share that is left, from 0 to 1")
            strength *= 1 - (1 - share) * facs.supplied_by(name)
        weak = replace(self, strength=strength)
        weak.__dict__.update({k: v for k, v in self.__dict__.items() if k not in ("strength", "_lost_tone")})
        return weak

    def stiffened(self, factor: float) -> Self:
        """This face with its tissue and ligaments `factor` times as stiff."""
        return replace(self, stiffness=self.stiffness * factor)

    def save(self, path: PathLike) -> None:
        """Write a `.face` file. It holds the head and the settings; the anatomy is laid out again on loading."""
        head = {item.name: getattr(self.head, item.name) for item in fields(Head) if item.name != "appearance"}
        arrays = {f"head.{name}": array for name, array in head.items() if array is not None}
        arrays |= {f"appearance.{name}": array for name, array in self.head.appearance.items()}
        arrays |= {"spacing": self.spacing, "stiffness": self.stiffness, "age": self.age, "identity": self.identity}
        version = FORMAT_VERSION if "source_origins" in self.head.appearance else 1  # only rigged meshes need more
        save_arrays(path, "face", version, arrays | {"actuators": facs.ACTUATORS, "strength": self.strength})


def load_face(
    path: PathLike | None = None,
    *,
    age: float | None = None,
    sex: str | float | None = None,
    skin_tone: float | None = None,
    identity: int = 0,
) -> Face:
    """A `.face` file, or the bundled head by age in years, sex, skin tone from 0 to 1, and seeded identity."""
    if path is None:
        from facesim.anatomy.bundled import bundled_head

        return Face(
            bundled_head(age, sex, skin_tone, identity), age=USUAL_AGE if age is None else age, identity=identity
        )
    if (age, sex, skin_tone, identity) != (None, None, None, 0):
        raise FacesimError(f"{path}: age, sex, skin tone and identity vary the bundled head only; leave them out")
    _, arrays = load_arrays(path, "face", FORMAT_VERSION)

    def group(prefix: str) -> dict:
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    try:
        head = Head(**group("head."), appearance=group("appearance."))
        saved = dict(zip(arrays["actuators"].tolist(), arrays["strength"].clip(0, 1), strict=True))
        strength = np.array([saved.get(name, 1.0) for name in facs.ACTUATORS])
        _check(head, strength)
        person = float(arrays.get("age", USUAL_AGE)), int(arrays.get("identity", 0))
        if not (np.isfinite(person[0]) and person[1] >= 0):
            raise ValueError("not a person")
        return Face(head, float(arrays["spacing"]), float(arrays["stiffness"]), strength, str(path), *person)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise FacesimError(f"{path}: the face in this file is damaged; rig it again") from error


def _check(head: Head, strength: np.ndarray) -> None:
    """Raise ValueError or TypeError for arrays that would fail later, far from the file's name."""
    count, corners = len(head.vertices), len(head.triangles)
    measures: list[tuple[np.ndarray, tuple[int, ...]]] = [
        (head.vertices, (count, 3)),
        (head.landmarks, (478, 3)),
        (head.eye_centres, (2, 3)),
    ]
    measures += [(head.eye_radii, (2,)), (head.to_source, (4, 4)), (strength, (len(facs.ACTUATORS),))]
    looks = {"uv": (corners, 3, 2), "material": (corners,), "colours": (count, 3), "wrinkles_at_rest": (1,)}
    looks |= {"wrinkle_seed": (1,), "wrinkle_depth": (1,), "source_opening": (count, 3)}
    looks |= {"source_origins": (corners,), "source_shares": (corners, 3, 3)}
    measures += [(head.appearance[name], shape) for name, shape in looks.items() if name in head.appearance]
    if not all(array.shape == shape and np.isfinite(array).all() for array, shape in measures):
        raise ValueError("wrong shapes, or not numbers")
    indices = [(head.triangles, (corners, 3), count), (head.parts, (count,), len(Part))]
    if head.source_vertices is not None:
        indices.append((head.source_vertices, (head.source_vertices.size,), count))
    for array, shape, end in indices:
        if array.shape != shape or array.dtype.kind not in "iu" or not 0 <= array.min() <= array.max() < end:
            raise ValueError("wrong indices")
    if head.is_rigid.shape != (count,) or head.is_rigid.dtype != bool:
        raise ValueError("not a choice of vertices")
    textures = [array for name, array in head.appearance.items() if name.startswith("texture_")]
    if not all(array.shape[2:] in ((3,), (4,)) and array.size and array.dtype == np.uint8 for array in textures):
        raise ValueError("not pictures")
    if not np.abs(head.landmarks).max() < 0.3 or not 0.4 < Chart.of(head).size < 2:
        raise ValueError("not a life-size head")
