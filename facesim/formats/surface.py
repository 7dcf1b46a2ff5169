"""The Mesh: what a mesh file holds, in that file's own order, units and axes."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

import numpy as np

from facesim.errors import FacesimError, FacesimWarning

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_FILE_BYTES = 512 << 20
MAX_TEXTURE_SIDE = 4096
MAX_MATERIALS = 64
MAX_TRIANGLES = 1_100_000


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
    objects: dict[str, np.ndarray] = field(default_factory=dict)
    """The triangles of each object or group that the file names."""
    materials: dict[str, np.ndarray] = field(default_factory=dict)
    """The triangles of each material that it names."""


def by_name(names: list[str | None], counts: list[int] | np.ndarray) -> dict[str, np.ndarray]:
    """The triangles of each name, for runs of triangles that follow one another."""
    runs: dict[str, list[np.ndarray]] = {}
    for name, run in zip(names, np.split(np.arange(np.sum(counts, dtype=int)), np.cumsum(counts)), strict=False):
        if name and len(run):
            runs.setdefault(name, []).append(run)
    return {name: np.concatenate(own) for name, own in runs.items()}


def is_coloured(appearance: dict[str, np.ndarray]) -> bool:
    return "colours" in appearance or "material" in appearance


def fans(sizes: np.ndarray) -> np.ndarray:
    """Triangles (triangle, 3), as indices into the corners of polygons of these sizes, laid end to end."""
    counts = np.maximum(sizes - 2, 0)
    first = np.repeat(np.cumsum(sizes) - sizes, counts)
    step = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.column_stack([first, first + step + 1, first + step + 2])


def strips(indices: np.ndarray) -> np.ndarray:
    """Triangles (triangle, 3), wound one way, of strips that -1 parts. Those that only join two strips are left out."""
    place = np.arange(len(indices))
    along = place - np.maximum.accumulate(np.where(indices < 0, place + 1, 0))
    first, odd = place[:-2], along[:-2] % 2
    triangles = indices[np.column_stack([first, first + 1 + odd, first + 2 - odd])]
    return triangles[(triangles >= 0).all(axis=1) & (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]


def flipped_uv(uv: np.ndarray) -> np.ndarray:
    """Texture coordinates (..., 2) with v upward, as most files have them, turned to run downward."""
    return (np.nan_to_num(uv, posinf=0, neginf=0) * (1, -1) + (0, 1)).astype(np.float32)


def byte_colours(colours: np.ndarray) -> np.ndarray:
    """Colours that run from 0 to 1, or from 0 to 255, as uint8."""
    return (colours * (255 if colours.max() <= 1 else 1)).clip(0, 255).round().astype(np.uint8)


def file_beside(path: Path, name: str) -> Path | None:
    """A file that the mesh names. Exporters often leave the folder it had on their own machine."""
    named = PureWindowsPath(name.strip().strip('"'))
    for candidate in (path.parent / named.as_posix(), path.parent / named.name):
        if candidate.is_file():
            return candidate
    warnings.warn(f"{path}: {named.name} is not beside it, so its colours are not used", FacesimWarning, stacklevel=2)
    return None


def read_texture(path: Path) -> np.ndarray:
    from PIL import Image

    try:
        with Image.open(path) as image:
            return texture_of(image)
    except (OSError, Image.DecompressionBombError) as error:
        raise FacesimError(f"{path}: this texture cannot be read; save it again as PNG or JPEG") from error


def texture_of(image: "Image") -> np.ndarray:
    """sRGB, uint8, (row, column, 3), or 4 if some of it is transparent."""
    image = image.convert("RGBA")
    image.thumbnail((MAX_TEXTURE_SIDE, MAX_TEXTURE_SIDE))
    pixels = np.asarray(image)
    return pixels if pixels[..., 3].min() < 255 else pixels[..., :3]


def check_triangles(path: Path, count: int) -> None:
    if count > MAX_TRIANGLES:
        raise FacesimError(f"{path}: has more than the limit of {MAX_TRIANGLES:,} triangles; decimate the mesh")


def check_materials(path: Path, count: int) -> None:
    if count > MAX_MATERIALS:
        raise FacesimError(f"{path}: has {count} materials, and the limit is {MAX_MATERIALS}; export the head alone")
