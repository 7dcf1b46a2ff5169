"""Muscles: bundles of curved fibres, tied to landmarks, that put forces on the lattice."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from facesim.anatomy.lattice import SHEETS, Lattice
from facesim.anatomy.tables import MM, Table
from facesim.anatomy.tissue import Tissue
from facesim.facs import ACTUATORS, INDEX, SIDES

# How a force is shared among the sheets. Fibres run under the fat, and send slips to the dermis.
_PULL = np.array([0.0, 0.45, 0.4, 0.15])
_ROLL = np.array([0.5, 0.5, 0.0, -1.0])
_SWELL = np.array([0.0, 0.5, 0.5, 0.0])

_FIBRES_DRAWN = np.linspace(-1, 1, 7)  # across a bundle, in widths


@dataclass(frozen=True, eq=False)
class Bundle:
    """One bundle on one side. It works on the chart mirrored so that this side is the left."""

    numbers: Table
    lattice: Lattice
    area: np.ndarray
    """What the fibres can hold of each column [m^2], (column,)."""
    flip: np.ndarray
    insertion: np.ndarray
    """[m], (2,)."""
    chord: np.ndarray
    """From the insertion to the origin [m], (2,)."""

    @classmethod
    def of(cls, numbers: Table, side: int, lattice: Lattice, area: np.ndarray, sites: Table) -> Self:
        flip, layout = np.array([1 - 2 * side, 1]), lattice.layout
        insertion, origin = (
            layout.landmarks[sites[site]["landmark"][side], :2] * flip + np.array(offset) * MM * layout.chart.size
            for site, *offset in (numbers["insertion"], numbers["origin"])
        )
        return cls(numbers, lattice, area, flip, insertion, origin - insertion)

    def _length(self, name: str) -> float:
        return self.numbers.get(name, 0.0) * MM * self.lattice.layout.chart.size

    def _in_space(self, directions: np.ndarray) -> np.ndarray:
        vectors = np.einsum("ck,ckx->cx", directions * self.flip, self.lattice.tangents[:, :2])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def forces(self) -> np.ndarray:
        """At full activation [N], (column, sheet, 3)."""
        numbers, uv = self.numbers, self.lattice.uv * self.flip
        length, width, bow = float(np.linalg.norm(self.chord)), self._length("width"), self._length("bow")
        forward = self.chord / length
        sideways = np.array([-forward[1], forward[0]])
        along = (uv - self.insertion) @ forward
        share = np.clip(along / length, 0, 1)
        aside = (uv - self.insertion) @ sideways - 4 * bow * share * (1 - share)
        slope = 4 * bow * (1 - 2 * share) / length
        across = _bell(aside / width) * self.area
        normal = self.lattice.tangents[:, 2]

        if numbers["kind"] == "sphincter":
            # It ends at the midline or the inner canthus, where the other half of the ring takes over.
            grip = _unit_sum(across * _bell(np.minimum(along, 0) / width) * expit((length - along) / (2 * MM)))
            draw = self._in_space(forward + slope[:, None] * sideways) * 2 * (1 - share[:, None])
            inward = self._in_space(sideways - slope[:, None] * forward) * (1 if numbers["arc"] == "upper" else -1)
            middle = 1.5 * share[:, None] * (2 - share[:, None])  # the ring squeezes least at its corners
            pull = numbers["force"] * draw + middle * (numbers["squeeze"] * inward + numbers["protrude"] * normal)
            return _spread(grip, pull, _PULL) + _spread(grip, numbers["roll"] * middle * inward, _ROLL)

        if numbers["kind"] == "linear":  # the fibres fan out from the origin
            slope = slope - aside / np.maximum(length - along, length / 2)
        fibre = self._in_space(forward + slope[:, None] * sideways)
        dip = np.radians(numbers["dip"])
        grip = _unit_sum(across * _bell(along / np.where(along > 0, self._length("reach"), self._length("overrun"))))
        belly = _unit_sum(across * _bell((along / length - numbers["belly"]) / 0.25))
        pull = numbers["force"] * (np.cos(dip) * fibre - np.sin(dip) * normal)
        roll = _spread(grip, numbers.get("roll", 0) * fibre, _ROLL)
        return _spread(grip, pull, _PULL) + roll + _spread(belly, numbers["bulge"] * normal, _SWELL)

    def fibres(self) -> np.ndarray:
        """Chart positions to draw (fibre, point, 2), from the insertion to the origin."""
        share = np.linspace(0, 1, 16)
        taper = 1 - 0.6 * share * (self.numbers["kind"] == "linear")
        aside = (
            4 * self._length("bow") * share * (1 - share) + 0.7 * self._length("width") * _FIBRES_DRAWN[:, None] * taper
        )
        sideways = np.array([-self.chord[1], self.chord[0]]) / np.linalg.norm(self.chord)
        return (self.insertion + share[:, None] * self.chord + aside[..., None] * sideways) * self.flip


def _bell(x: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * x * x)


def _unit_sum(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum()


def _spread(weights: np.ndarray, vectors: np.ndarray, sheets: np.ndarray) -> np.ndarray:
    return (weights[:, None] * vectors)[:, None, :] * sheets[:, None]


def bundles(lattice: Lattice, tissue: Tissue, muscles: Table, sites: Table) -> dict[str, list[Bundle]]:
    """Each sided muscle's bundles."""
    lowerness = lattice.layout.mouth.lowerness(lattice.uv)
    areas = {"both": tissue.grip, "lower": tissue.grip * lowerness, "upper": tissue.grip * (1 - lowerness)}
    return {
        f"{name}_{side}": [
            Bundle.of(numbers, index, lattice, areas[numbers.get("lip", "both")], sites) for numbers in listed
        ]
        for name, listed in muscles.items()
        for index, side in enumerate(SIDES)
    }


def muscle_forces(lattice: Lattice, muscles: dict[str, list[Bundle]]) -> np.ndarray:
    """At full activation [N], (actuator, node, 3). A larger head has stronger muscles."""
    forces = np.zeros((len(ACTUATORS), len(lattice.uv), SHEETS, 3), np.float32)
    for name, listed in muscles.items():
        forces[INDEX[name]] = sum(bundle.forces() for bundle in listed) * lattice.layout.chart.size**2
    forces[np.abs(forces) < 1e-9] = 0  # subnormal numbers are slow
    return forces.reshape(len(ACTUATORS), -1, 3)


def fibre_paths(lattice: Lattice, muscles: dict[str, list[Bundle]]) -> dict[str, np.ndarray]:
    """Fibres to draw [m], (fibre, point, 3), for every muscle. Those of the lids lie on the tarsal plates."""
    paths = {name: np.vstack([bundle.fibres() for bundle in listed]) for name, listed in muscles.items()}
    for side, eye in zip(SIDES, lattice.layout.eyes, strict=True):
        u = np.linspace(eye.u[0], eye.u[-1], 16)
        upper, lower = eye.margins(u)
        arch = np.sin(np.linspace(0.3, np.pi - 0.3, 16)) * MM
        for name, heights in (("palpebral", (1.5, 3)), ("preseptal", (4.5, 6))):
            arcs = [margin + sign * height * arch for margin, sign in ((upper, 1), (lower, -1)) for height in heights]
            paths[f"orbicularis_oculi_{name}_{side}"] = np.stack(np.broadcast_arrays(u, arcs), axis=-1)
        rising = upper[5:11, None] + np.linspace(2, 11, 16) * MM
        paths[f"levator_palpebrae_{side}"] = np.stack(np.broadcast_arrays(u[5:11, None], rising), axis=-1)
    surfaces = lattice.surfaces
    layer = 0.75 * surfaces.deep + 0.25 * surfaces.skin
    return {name: lattice.layout.chart.point(uv, surfaces.sample(layer, uv)) for name, uv in paths.items()}
