"""A Head's `appearance` as surfaces that can each be drawn in one go."""

from dataclasses import dataclass

import cv2
import numpy as np

from facesim.anatomy.geometry import area_normals
from facesim.anatomy.head import Head
from facesim.anatomy.plain import appearance_of

_FINISH_OF_PART = np.array(["skin", "eye", "eye", "wet", "wet", "cloth"])
WHITE = np.full((1, 1, 3), 255, np.uint8)


@dataclass(frozen=True)
class Surface:
    """Triangles of one material and finish. Its corners are the head's vertices, split at texture seams."""

    sources: np.ndarray
    """The head's vertex of each corner, (corner,)."""
    triangles: np.ndarray
    uv: np.ndarray
    """(corner, 2)."""
    colours: np.ndarray
    """sRGB from 0 to 1, which multiplies the texture, (corner, 3)."""
    texture: np.ndarray
    finish: str

    @property
    def see_through(self) -> bool:
        return self.texture.shape[2] == 4

    def texture_at(self, fineness: float, vertices: np.ndarray) -> np.ndarray:
        """The texture, scaled down if it has more texels to the millimetre than that on the head's vertices [m]."""
        texels = np.pad(self.uv * self.texture.shape[1::-1], ((0, 0), (0, 1)))
        on_texture, on_head = (
            np.linalg.norm(area_normals(points, self.triangles), axis=1) for points in (texels, vertices[self.sources])
        )
        own = np.sqrt(np.percentile(on_texture / (on_head + 1e-20), 70)) / 1000
        if own <= fineness:
            return self.texture
        size = np.ceil(np.array(self.texture.shape[1::-1]) * fineness / own).astype(int).tolist()
        return cv2.resize(self.texture, size, interpolation=cv2.INTER_AREA)


def surfaces_of(head: Head) -> tuple[list[Surface], np.ndarray]:
    """The surfaces in the order of drawing, and which of the head's triangles are opaque (triangle,)."""
    looks = appearance_of(head)
    count = len(head.triangles)
    materials, uv = looks.get("material", np.zeros(count, int)), looks.get("uv", np.zeros((count, 3, 2)))
    colours = looks.get("colours", np.full((len(head.vertices), 3), 255)) / 255
    finishes = looks["finishes"][materials] if "finishes" in looks else _FINISH_OF_PART[head.triangle_parts]

    surfaces, opaque = [], np.ones(count, bool)
    for material in np.unique(materials):
        for finish in np.unique(finishes[materials == material]):
            chosen = (materials == material) & (finishes == finish)
            vertices, corner_uv = head.triangles[chosen].ravel(), uv[chosen].reshape(-1, 2)
            keys = vertices.astype(np.int64) << 32 | np.round(corner_uv * 8192).astype(np.int64) % 65536 @ [65536, 1]
            _, first, corners = np.unique(keys, return_index=True, return_inverse=True)
            texture, sources = looks.get(f"texture_{material}", WHITE), vertices[first]
            surfaces.append(
                Surface(sources, corners.reshape(-1, 3), corner_uv[first], colours[sources], texture, str(finish))
            )
            opaque[chosen] = not surfaces[-1].see_through or texture[..., 3].mean() > 200
    return sorted(surfaces, key=lambda surface: surface.see_through), opaque
