"""Muscles: bundles of curved fibres, tied to landmarks, that put forces on the lattice."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from facesim.anatomy.lattice import SHEETS, Lattice
from facesim.anatomy.tables import MM, Table
from facesim.anatomy.tissue import Tissue
from facesim.facs import SIDES

# How a force is shared among the sheets.
_ROLL = np.array([0.5, 0.5, 0.0, -1.0])
_SWELL = np.array([0.0, 0.5, 0.5, 0.0])

_FIBRES_DRAWN = np.linspace(-1, 1, 7)  # across a bundle
_FORCES = ("force", "bulge", "squeeze", "protrude", "pinch", "roll")
_STRENGTH_SD, _ORIGIN_SD, _INSERTION_SD = 0.15, 2.5, 0.8  # from person to person: as a factor, and [mm]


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

    def forces(self, jaw_open: float = 0) -> np.ndarray:
        """At full activation [N], (column, sheet, 3). A larger head has stronger muscles."""
        number, uv = lambda name: self.numbers.get(name, 0.0), self.lattice.uv * self.flip
        length, width, bow = float(np.linalg.norm(self.chord)), self._length("width"), self._length("bow")
        forward = self.chord / length
        sideways = np.array([-forward[1], forward[0]])
        along = (uv - self.insertion) @ forward - self._length("grip_along")
        share = np.clip(along / length, 0, 1)
        aside = (uv - self.insertion) @ sideways - 4 * bow * share * (1 - share) - self._length("grip_aside")
        slope = 4 * bow * (1 - 2 * share) / length
        if self.numbers["kind"] == "linear":  # the fibres fan out from the origin
            slope = slope - aside / np.maximum(length - along, length / 2)
        fibre, crosswise = (
            self._in_space(a + slope[:, None] * b) for a, b in ((forward, sideways), (sideways, -forward))
        )
        across, normal = _bell(aside / width) * self.area, self.lattice.tangents[:, 2]
        pinch = -number("pinch") * (aside / width)[:, None] * crosswise

        if self.numbers["kind"] in ("sphincter", "air"):
            # It ends at the midline or the inner canthus, where the other half of the ring takes over.
            grip = _unit_sum(across * _bell(np.minimum(along, 0) / width) * expit((length - along) / (2 * MM)))
            inward = crosswise * (-1 if number("arc") == "lower" else 1)
            middle = number("corner") + (1 - number("corner")) * 1.5 * share[:, None] * (2 - share[:, None])
            pull = 2 * number("force") * (1 - share[:, None]) * fibre
            pull += middle * (number("squeeze") * inward + number("protrude") * normal + pinch)
            # The rounder a ring, the harder it closes.
            pull += jaw_open * (number("seal") + number("purse") * (1 - 2 * share[:, None] ** 2)) * inward
            others = _spread(grip, number("roll") * middle * inward, _ROLL)
        else:
            dip, veer = np.radians([number("dip"), number("veer")])
            reach = np.where(along > 0, self._length("reach"), self._length("overrun"))
            grip, belly = (
                _unit_sum(across * _bell(x)) for x in (along / reach, 4 * (along / length - number("belly")))
            )
            heading = np.cos(dip) * (np.cos(veer) * fibre + np.sin(veer) * crosswise) - np.sin(dip) * normal
            pull = number("force") * heading + pinch
            others = _spread(grip, number("roll") * fibre, _ROLL) + _spread(belly, number("bulge") * normal, _SWELL)
        return (_spread(grip, pull, self._sheets) + others) * self.lattice.layout.chart.size**2

    @property
    def _sheets(self) -> np.ndarray:
        """Each sheet's share of the pull, (sheet,). Fibres run under the fat, and send slips to the dermis."""
        return _unit_sum(_bell(np.arange(SHEETS) - 1 - 1.6 * self.numbers["depth"]) * (np.arange(SHEETS) > 0))

    def fibres(self) -> np.ndarray:
        """Chart positions to draw (fibre, point, 2), from the insertion to the origin."""
        share = np.linspace(0, 1, 16)
        taper = 1 - 0.6 * share * (self.numbers["kind"] == "linear")
        aside = 4 * self._length("bow") * share * (1 - share) + self._length("breadth") / 2 * np.outer(
            _FIBRES_DRAWN, taper
        )
        sideways = np.array([-self.chord[1], self.chord[0]]) / np.linalg.norm(self.chord)
        return (self.insertion + share[:, None] * self.chord + aside[..., None] * sideways) * self.flip


def _bell(x: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * x * x)


def _unit_sum(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum()


def _spread(weights: np.ndarray, vectors: np.ndarray, sheets: np.ndarray) -> np.ndarray:
    return (weights[:, None] * vectors)[:, None, :] * sheets[:, None]


def varied(muscles: Table, identity: int) -> Table:
    """One person's muscles, which lie and pull a little differently from the usual ones. Identity 0 has those."""
    random = np.random.default_rng([identity, 1])

    def own(numbers: Table) -> Table:
        strength, changed = np.exp(random.normal(0, _STRENGTH_SD)), {}
        for end, spread in (("origin", _ORIGIN_SD), ("insertion", _INSERTION_SD)):
            site, *offset = numbers[end]
            changed[end] = [site, *random.normal(offset, spread * ("arc" not in numbers))]  # a ring keeps to its rim
        return numbers | changed | {name: strength * numbers[name] for name in _FORCES if name in numbers}

    return {name: [own(numbers) for numbers in listed] for name, listed in muscles.items()} if identity else muscles


def bundles(lattice: Lattice, tissue: Tissue, muscles: Table, sites: Table) -> dict[str, list[Bundle]]:
    """The bundles of each sided muscle, and of the air, which acts on both sides at once."""
    lowerness = lattice.layout.mouth.lowerness(lattice.uv)
    areas = {"both": tissue.grip, "lower": tissue.grip * lowerness, "upper": tissue.grip * (1 - lowerness)}
    found: dict[str, list[Bundle]] = {}
    for name, listed in muscles.items():
        for index, side in enumerate(SIDES):
            found.setdefault(name if listed[0]["kind"] == "air" else f"{name}_{side}", []).extend(
                Bundle.of(numbers, index, lattice, areas[numbers.get("lip", "both")], sites) for numbers in listed
            )
    return found


def total_force(listed: list[Bundle], jaw_open: float = 0) -> np.ndarray:
    """Of one muscle at full activation [N], (node, 3), float32."""
    forces = np.sum([bundle.forces(jaw_open) for bundle in listed], axis=0).reshape(-1, 3)
    return np.where(np.abs(forces) < 1e-9, 0, forces).astype(np.float32)  # subnormal numbers are slow


def fibre_paths(lattice: Lattice, muscles: dict[str, list[Bundle]]) -> dict[str, np.ndarray]:
    """Fibres to draw [m], (fibre, point, 3), each muscle's at its depth. Those of the lids lie on the tarsal plates."""
    paths = {
        name: np.vstack([bundle.fibres() for bundle in listed if "breadth" in bundle.numbers] or [np.empty((0, 16, 2))])
        for name, listed in muscles.items()
        if listed[0].numbers["kind"] != "air"
    }
    for side, eye in zip(SIDES, lattice.layout.eyes, strict=True):
        u = np.linspace(eye.u[0], eye.u[-1], 16)
        upper, lower = eye.margins(u)
        arch = np.sin(np.linspace(0.3, np.pi - 0.3, 16)) * MM
        for name, heights in (("palpebral", (1.5, 3)), ("preseptal", (4.5, 6))):
            arcs = [margin + sign * height * arch for margin, sign in ((upper, 1), (lower, -1)) for height in heights]
            paths[f"orbicularis_oculi_{name}_{side}"] = np.stack(np.broadcast_arrays(u, arcs), axis=-1)
        rising = upper[5:11, None] + np.linspace(2, 11, 16) * MM
        paths[f"levator_palpebrae_{side}"] = np.stack(np.broadcast_arrays(u[5:11, None], rising), axis=-1)

    def in_space(name: str, uv: np.ndarray) -> np.ndarray:
        surfaces, share = lattice.surfaces, 0.4 + 0.55 * muscles[name][0].numbers["depth"]
        return lattice.layout.chart.point(uv, surfaces.sample(share * surfaces.deep + (1 - share) * surfaces.skin, uv))

    return {name: in_space(name, uv) for name, uv in paths.items()}
