"""The edges of the lips and the lids: how far they have parted or shut, and where parted lips take their colour."""

from collections.abc import Iterator

import numpy as np

from facesim.anatomy.contours import LOWER_LID, UPPER_LID
from facesim.anatomy.geometry import fade
from facesim.rendering.portrait.sitter import Sitter

_SEAM = 1.5  # how far to either side the dark line between shut lips reaches [mm]


class Margins:
    """It works in millimetres along and down the face, however the photo is tilted."""

    def __init__(self, sitter: Sitter) -> None:
        across = sitter.seen[473] - sitter.seen[468]
        x, y = across / np.linalg.norm(across)
        self._to_face = np.array([[x, -y], [y, x]]) * 1000 / sitter.view.pixels_per_metre
        self._rest, plan = sitter.pixels @ self._to_face, sitter.layout
        self._lips = [self._in_order((plan.lip_ring == 0) & (plan.lip_side * side >= 0)) for side in (1, -1)]
        self._near_lips = np.flatnonzero((plan.lip_ring < 6) & (plan.lip_side != 0))
        self._side, self._lining = -np.sign(plan.lip_side[self._near_lips]), plan.lip_ring[self._near_lips] < 0
        self._lids = [
            [sitter.head.nearest_skin(sitter.head.landmarks[list(lid[side][::-1])]) for lid in (UPPER_LID, LOWER_LID)]
            for side in UPPER_LID
        ]

    def upper_lids(self, pixels: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
        """Each one's margin [px] (point, 2), and the share of the way that it has come down to the lower lid."""
        for upper, lower in self._lids:
            middle = upper[len(upper) // 2]
            drop = (pixels[middle] @ self._to_face - self._rest[middle])[1]
            room = (pixels[lower[len(lower) // 2]] @ self._to_face - self._rest[middle])[1]
            yield pixels[upper], float(np.clip(drop / max(room, 2), 0, 1))

    def sources(self, pixels: np.ndarray) -> np.ndarray:
        """For vertices that have moved to `pixels`, their places in the photo [px], (vertex, 2)."""
        sources = self._rest.copy()
        x, y = sources[self._near_lips].T
        seam = np.interp(x, *self._rest[self._lips[0]].T)
        parted = fade(0.2, 2.5, np.interp(x, self._rest[self._lips[0], 0], self._gaps(pixels), 0, 0))
        # Parted lips leave their dark seam behind, and their lining mirrors what lies outside it.
        height = np.maximum((y - seam) * self._side, 0)
        height = np.where(self._lining, np.minimum(height, 2), height)
        clear = height + _SEAM * np.exp(-height / (1.3 * _SEAM))
        sources[self._near_lips, 1] += parted * (seam + self._side * clear - y)
        return sources @ np.linalg.inv(self._to_face)

    def opening(self, pixels: np.ndarray) -> float:
        """0 while the lips touch, and 1 once anything can be seen between them."""
        return float(fade(0.1, 0.8, self._gaps(pixels).max()))

    def _gaps(self, pixels: np.ndarray) -> np.ndarray:
        """How much further apart the lips are than at rest [mm], at each vertex of the upper one's edge."""
        upper, lower = self._lips
        moved = (pixels @ self._to_face - self._rest)[:, 1]
        return np.interp(self._rest[upper, 0], self._rest[lower, 0], moved[lower]) - moved[upper]

    def _in_order(self, chosen: np.ndarray) -> np.ndarray:
        vertices = np.flatnonzero(chosen)
        return vertices[np.argsort(self._rest[vertices, 0])]
