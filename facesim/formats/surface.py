"""The Mesh: what a mesh file holds, in that file's own order, units and axes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from facesim.errors import FacesimError

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_TEXTURE_SIDE = 4096
MAX_MATERIALS = 64


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: np.ndarray
    """(vertex, 3)."""
    triangles: np.ndarray
    """Vertex indices, (triangle, 3). A polygon is a fan of consecutive triangles."""
    polygon_sizes: np.ndarray | None = None
    """The corners of each polygon, (polygon,), where the file has more than triangles."""
    appearance: dict[str, np.ndarray] = field(default_factory=dict)
    """Those that the file has of `colours` (vertex, 3), `uv` (triangle, 3, 2) with v downward, `material` (triangle,)
    and `texture_0`, `texture_1`, ... (row, column, 3 or 4). Colours are sRGB, uint8."""


def fans(sizes: np.ndarray) -> np.ndarray:
    """Triangles (triangle, 3), as indices into the corners of polygons of these sizes, laid end to end."""
    counts = np.maximum(sizes - 2, 0)
    first = np.repeat(np.cumsum(sizes) - sizes, counts)
    step = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.column_stack([first, first + step + 1, first + step + 2])


def texture_of(image: "Image") -> np.ndarray:
    """sRGB, uint8, (row, column, 3), or 4 if some of it is transparent."""
    image = image.convert("RGBA")
    image.thumbnail((MAX_TEXTURE_SIDE, MAX_TEXTURE_SIDE))
    pixels = np.asarray(image)
    return pixels if pixels[..., 3].min() < 255 else pixels[..., :3]


def check_materials(path: Path, count: int) -> None:
    if count > MAX_MATERIALS:
        raise FacesimError(f"{path}: has {count} materials, and the limit is {MAX_MATERIALS}; export the head alone")
