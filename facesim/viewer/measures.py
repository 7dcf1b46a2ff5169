"""What the tissue can be coloured by, and the scales that say what the colours mean."""

from dataclasses import dataclass

import numpy as np

from facesim.anatomy.bundled.colouring import ramp
from facesim.anatomy.lattice import Lattice
from facesim.viewer.controls import Colouring

_ENERGY_FADE = 2.0  # [s]


@dataclass(frozen=True)
class Scale:
    title: str
    low: float
    high: float
    ramp: tuple[tuple[int, int, int], ...]
    ticks: tuple[str, ...]
    """Evenly spaced."""

    def colours(self, values: np.ndarray) -> np.ndarray:
        """RGB from 0 to 1 (value, 3)."""
        stops = np.linspace(self.low, self.high, len(self.ramp))
        return ramp(values, stops, np.divide(self.ramp, 255))


_CLAY = (214, 214, 218)
SCALES = {
    Colouring.STRAIN: Scale(
        "Strain",
        -0.15,
        0.15,
        ((30, 70, 190), (95, 165, 235), _CLAY, (250, 150, 90), (195, 30, 45)),
        ("-15% squeezed", "0", "stretched 15%"),
    ),
    Colouring.DISPLACEMENT: Scale(
        "Displacement",
        0,
        0.012,
        (_CLAY, (150, 225, 195), (50, 175, 200), (55, 95, 200), (85, 35, 140)),
        ("0", "6", "12 mm"),
    ),
    Colouring.ENERGY: Scale(
        "Motion energy: recent travel",
        0,
        0.024,
        (_CLAY, (253, 224, 150), (250, 160, 70), (218, 70, 60), (130, 20, 80)),
        ("0", "12", "24 mm"),
    ),
}
ACTIVATION = Scale(
    "Activation", 0, 1, ((168, 78, 80), (232, 72, 48), (255, 140, 40), (255, 222, 100)), ("0", "0.5", "1")
)


class Measures:
    """Follows the lattice. Each measure is given for every node, (sheet, column)."""

    def __init__(self, lattice: Lattice) -> None:
        self._edges, self._rest = lattice.edges.T, lattice.nodes
        self._nodes, self._energy = self._rest, np.zeros(self._rest.shape[:2])

    def follow(self, nodes: np.ndarray, dt: float) -> None:
        """Call it only while the face moves: the energy then holds when the face does."""
        travel = np.linalg.norm(nodes - self._nodes, axis=2)
        self._nodes, self._energy = nodes, self._energy * np.exp(-dt / _ENERGY_FADE) + travel

    def of(self, colouring: Colouring, sheet: int) -> np.ndarray:
        """(column,)."""
        if colouring is Colouring.ENERGY:
            return self._energy[sheet]
        if colouring is Colouring.DISPLACEMENT:
            return np.linalg.norm(self._nodes[sheet] - self._rest[sheet], axis=1)
        now, rest = (self._spring_lengths(nodes[sheet]) for nodes in (self._nodes, self._rest))
        return now / rest - 1

    def _spring_lengths(self, nodes: np.ndarray) -> np.ndarray:
        """Of all the springs of one sheet that meet at each node [m], (column,)."""
        lengths = np.linalg.norm(nodes[self._edges[0]] - nodes[self._edges[1]], axis=1)
        return np.bincount(self._edges.ravel(), np.tile(lengths, 2))
