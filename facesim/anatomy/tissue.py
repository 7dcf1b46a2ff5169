"""What the lattice is made of: springs, volumes, masses and ligaments, in SI units, from the tissue's moduli."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facesim.anatomy.geometry import sides_of, smoothstep
from facesim.anatomy.lattice import SHEETS, Lattice
from facesim.anatomy.tables import KPA, MM, Table

# An edge's springs, as the sheet at each of its two columns: one in each sheet, and a cross in each layer.
EDGE_SPRINGS = np.array([(0, 0), (1, 1), (2, 2), (3, 3), (0, 1), (1, 2), (2, 3), (1, 0), (2, 1), (3, 2)])

_RIM_TETHER = 1500 * KPA  # stands for the scalp and neck beyond the lattice [Pa/m]


@dataclass(frozen=True, eq=False)
class Tissue:
    """Nodes are numbered `column * SHEETS + sheet`."""

    springs: np.ndarray
    """Nodes, (spring, 2): the EDGE_SPRINGS of each edge, then three along each column."""
    stiffness: np.ndarray
    """[N/m], (spring,)."""
    knee: np.ndarray
    """The strain beyond which a spring stiffens, (spring,)."""
    stiffening: float
    prestrain: np.ndarray
    """The share of its length by which a spring is stretched at rest, (spring,)."""
    bulk: np.ndarray
    """[Pa], (triangle,)."""
    mass: np.ndarray
    """[kg], (column, sheet)."""
    damping: float
    """[1/s]."""
    tether: np.ndarray
    """Holds a node to its place on the skeleton [N/m], (column, sheet)."""
    adhesion: np.ndarray
    """Holds the deepest node at its height over the bone, and lets it slide [N/m], (column,)."""
    contact: np.ndarray
    """Against bone, and against the facing lip or lid [N/m], (column,)."""
    stroke: float
    """The shortening at which a muscle's force would fall to nothing [m]."""
    grip: np.ndarray
    """The area that a muscle can take hold of; slack skin gives it little [m^2], (column,)."""

    @classmethod
    def of(cls, lattice: Lattice, table: Table, stiffness: float = 1.0) -> Self:
        """`stiffness` scales the moduli and the ligaments."""
        layout, material, sites = lattice.layout, table["material"], table["sites"]
        weights = layout.site_weights(sites, lattice.uv)
        firmness, tether, adhesion = (
            np.exp(weights @ np.log([site[name] for site in sites.values()]))
            for name in ("firmness", "tether", "adhesion")
        )
        lid = _lid_skin(lattice, table["lids"])
        slackness = table["lids"]["firmness"] ** lid
        firmness = stiffness * firmness * slackness
        area, volumes = lattice.to_columns(lattice.triangle_areas), lattice.volumes()

        rim = smoothstep((layout.chart.outwardness(lattice.uv) - 0.85) / 0.15)
        tethers = np.zeros((len(area), SHEETS))
        tethers[:, -1] = stiffness * (KPA * tether * slackness + _RIM_TETHER * rim**2)
        tethers += KPA * np.einsum("elc,l->c", lattice.skeleton.plate, table["lids"]["tether"])[:, None] / SHEETS

        # The lids and the throat take up their slack in folds finer than the lattice. A spring that is nearly all
        # prestrain does the same without buckling.
        loose = np.maximum(lid, lattice.skeleton.throat)
        springs = _spring_nodes(lattice)
        shear = KPA / 3 * np.array(material["young"])[:, None] * _harmonic_mean(firmness[lattice.triangles])
        return cls(
            springs=springs,
            stiffness=_spring_stiffness(lattice, springs, shear),
            knee=material["knee"] + 2 * loose[springs // SHEETS].max(axis=1),
            stiffening=material["stiffening"],
            prestrain=material["prestrain"] + (0.9 - material["prestrain"]) * loose[springs // SHEETS].max(axis=1),
            bulk=KPA
            * material["bulk"]
            * _harmonic_mean((firmness * 0.1**lid * 0.5**lattice.skeleton.throat)[lattice.triangles]),
            mass=material["density"] * _to_sheets(np.array([lattice.to_columns(layer) for layer in volumes])).T,
            damping=material["damping"],
            tether=tethers * area[:, None],
            adhesion=stiffness * KPA * adhesion * slackness * area,
            contact=KPA * material["contact"] * slackness * 0.1**lattice.skeleton.throat * area,
            stroke=material["stroke"] * MM,
            grip=slackness * area,
        )


def _harmonic_mean(values: np.ndarray) -> np.ndarray:
    return 1 / (1 / values).mean(axis=-1)


def _to_sheets(layers: np.ndarray) -> np.ndarray:
    """Share a quantity of the layers (layer, n) between the sheets that bound them, (sheet, n)."""
    return (np.pad(layers, ((1, 0), (0, 0))) + np.pad(layers, ((0, 1), (0, 0)))) / 2


def _lid_skin(lattice: Lattice, lids: Table) -> np.ndarray:
    """1 on the lids, whose skin is thin and folded, and 0 from the orbit's rim outward, (column,)."""
    shares, (above, below) = [], lids["skin"]
    for eye in lattice.layout.eyes:
        reach = np.where(eye.height(lattice.uv) > 0, above, below) * MM * lattice.layout.chart.size
        shares.append(1 - smoothstep(2 * eye.distance(lattice.uv) / reach - 1))
    return np.maximum(*shares)


def _spring_nodes(lattice: Lattice) -> np.ndarray:
    along_edges = lattice.edges[:, None, :] * SHEETS + EDGE_SPRINGS
    along_columns = np.arange(len(lattice.uv))[:, None, None] * SHEETS + [(0, 1), (1, 2), (2, 3)]
    return np.vstack([along_edges.reshape(-1, 2), along_columns.reshape(-1, 2)])


def _spring_stiffness(lattice: Lattice, springs: np.ndarray, shear: np.ndarray) -> np.ndarray:
    """Stiffnesses that give each prism (layer, triangle) its shear modulus [Pa], whatever the lattice's spacing.

    A spring that stands for a volume V of modulus w has stiffness w V / l^2. The crosses set the shear between
    sheets; the other springs make up what those leave of the stiffness along and across the layer.
    """
    volumes, areas = lattice.volumes(), lattice.triangle_areas
    squared_width, squared_height = areas * 4 / np.sqrt(3), (volumes / areas) ** 2
    level = squared_width / (squared_width + squared_height)  # squared cosine of a cross's slope
    cross = np.minimum(2 / (level * (1 - level)), 6 / level**2)
    flat = 8 - cross * level**2
    upright = np.maximum(3 - cross * (1 - level) ** 2, 1)

    sides = np.sort(sides_of(lattice.triangles), axis=1) @ [len(lattice.uv), 1]
    edge_of_side = np.searchsorted(lattice.edges @ [len(lattice.uv), 1], sides)

    def to_edges(values: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(edge_of_side, np.repeat(layer / 3, 3)) for layer in values * shear * volumes])

    crosses = to_edges(cross) / 2
    along_columns = np.array([lattice.to_columns(layer) for layer in upright * shear * volumes])
    work = np.concatenate(
        [np.vstack([_to_sheets(to_edges(flat)), crosses, crosses]).T.ravel(), along_columns.T.ravel()]
    )
    ends = lattice.flat_nodes[springs]
    return work / ((ends[:, 0] - ends[:, 1]) ** 2).sum(axis=1)
