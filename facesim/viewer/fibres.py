"""The muscles' fibres as ribbons that ride on the lattice."""

import numpy as np

from facesim import facs
from facesim.anatomy.binding import node_weights
from facesim.anatomy.chart import Layout
from facesim.anatomy.face import Face
from facesim.anatomy.geometry import unit
from facesim.anatomy.tables import MM

_HALF_WIDTHS = (0.6 * MM, 2.6 * MM)
_STACK = 2.0 * MM  # muscles are drawn at different heights within this, so that they cross cleanly
_TILT = 0.55  # of the normals at a ribbon's edges, which makes it look round


class Fibres:
    def __init__(self, face: Face) -> None:
        lattice, chart = face.lattice, face.lattice.layout.chart
        counts = [len(fibres) for fibres in face.fibres.values()]
        self.actuators = np.repeat([facs.INDEX[name] for name in face.fibres], counts)
        """Of each fibre, (fibre,)."""
        located = chart.locate(np.concatenate(list(face.fibres.values())))
        uv, r = _around_openings(lattice.layout, located[..., :2]), located[..., 2]
        self.weights = node_weights(lattice, uv.reshape(-1, 2), r.ravel())[0]
        """From the nodes to the points of the fibres, (fibre * point, node)."""
        paths = chart.point(uv, r)
        self.normals = unit(chart.point(uv, r + MM) - paths)
        """(fibre, point, 3)."""

        belly = 0.15 + 0.85 * np.sin(np.linspace(0, np.pi, paths.shape[1])).clip(0) ** 0.45
        spacing = np.concatenate([_spacing(fibres) for fibres in face.fibres.values()])
        half_widths = np.clip(0.58 * spacing, *_HALF_WIDTHS) * belly
        self._belly, self._order = belly[:, None], self._stacked(face)
        self.rest = paths
        """[m], (fibre, point, 3)."""
        aside = unit(np.cross(self.normals, np.gradient(paths, axis=1)))
        self._aside = aside * half_widths[..., None]
        self.corner_normals = _edges(self.normals, _TILT * aside)

    def _stacked(self, face: Face) -> np.ndarray:
        """From 0 for the deepest muscle to 1 for the most superficial, and both of a pair alike, (fibre,)."""
        depths = np.array([face.bundles[name][0].numbers["depth"] for name in facs.MUSCLES[::2]])
        rank = depths.argsort(kind="stable").argsort()
        _, firsts, muscles = np.unique(self.actuators, return_index=True, return_inverse=True)
        within = np.arange(len(self.actuators)) - firsts[muscles]  # a muscle's own bundles cross too
        return 1 - rank[self.actuators // 2] / len(rank) + 0.002 * within

    def heights(self, activations: np.ndarray) -> np.ndarray:
        """The order in which fibres lie, in which a working muscle comes to the top, (fibre,)."""
        return self._order + 1.5 * activations[self.actuators]

    def paths(self, displacement: np.ndarray) -> np.ndarray:
        """[m], (fibre, point, 3), for the nodes' displacement (node, 3)."""
        return self.rest + (self.weights @ displacement).reshape(self.rest.shape)

    def ribbons(self, paths: np.ndarray, activations: np.ndarray) -> np.ndarray:
        """Both edges of each fibre [m], (corner, 3). A working muscle swells."""
        lift = _STACK * self.heights(activations)[:, None, None] * self._belly
        return _edges(paths + lift * self.normals, self._aside * (0.95 + 0.3 * activations[self.actuators, None, None]))

    @property
    def triangles(self) -> np.ndarray:
        first = np.arange(2 * self.rest[..., 0].size).reshape(len(self.rest), -1)[:, :-2:2].reshape(-1, 1, 1)
        return (first + [[0, 1, 2], [1, 3, 2]]).reshape(-1, 3)

    @property
    def places(self) -> np.ndarray:
        """Of the ribbons' corners in `strands`, (corner, 2)."""
        along, across = np.meshgrid(np.linspace(0.02, 0.98, self.rest.shape[1]), [0.03, 0.97], indexing="ij")
        return np.tile(np.stack([across, along], axis=2).reshape(-1, 2), (len(self.rest), 1))


def _edges(middle: np.ndarray, aside: np.ndarray) -> np.ndarray:
    return np.stack([middle + aside, middle - aside], axis=2).reshape(-1, 3)


def _around_openings(layout: Layout, uv: np.ndarray) -> np.ndarray:
    """A fibre (fibre, point, 2) keeps to one side of the mouth and of each eye, or it would be strung across them."""
    u, v = uv[..., 0], uv[..., 1]
    for opening in layout.openings:
        upper, lower = opening.margins(u)
        beside = opening.spans(u) & (np.abs(opening.height(uv)) < 15 * MM)
        above = ((v - (upper + lower) / 2) * beside).sum(axis=1, keepdims=True) > 0
        v = np.where(beside, np.where(above, np.maximum(v, upper + MM), np.minimum(v, lower - MM)), v)
    return np.stack([u, v], axis=2)


def _spacing(fibres: np.ndarray) -> np.ndarray:
    """From each point to the like point of the nearest other fibre [m], (fibre, point)."""
    distances = np.linalg.norm(fibres[:, None] - fibres, axis=3)
    distances[np.diag_indices(len(fibres))] = np.inf
    return distances.min(axis=1)


def strands() -> np.ndarray:
    """A fibre's texture, as shades of grey (along, across, 3), uint8."""
    across, along = np.meshgrid(np.linspace(-1, 1, 32), np.linspace(-1, 1, 32))
    shade = (0.55 + 0.45 * np.sqrt(1 - across**2)) * (0.96 + 0.04 * np.cos(3 * np.pi * across)) * (1 - 0.3 * along**2)
    return np.dstack([(255 * shade).astype(np.uint8)] * 3)
