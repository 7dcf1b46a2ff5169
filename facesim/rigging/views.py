"""Pictures of a mesh for the landmark model to read, and the way back from their pixels to the surface."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from facesim.anatomy.geometry import area_normals
from facesim.anatomy.raster import Raster, rasterise
from facesim.formats.surface import Mesh, is_coloured
from facesim.vision.frame import Frame

_CLAY = np.array([228.0, 184.0, 162.0])
_WHITE = np.full((1, 1, 3), 255)
_BACKDROP = 70
FRONT_LIGHT = (0.0, 0.35, 1.0)


def moved(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Points (..., 3) under an affine map (4, 4)."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def affine(linear: np.ndarray, shift: np.ndarray | float = 0.0) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = linear, shift
    return matrix


def first_hit(vertices: np.ndarray, triangles: np.ndarray, place: np.ndarray) -> tuple[float, bool]:
    """The z at which a line of sight meets some triangles, and whether it meets their front."""
    raster = rasterise(vertices - (*place[:2], 0), triangles, (1, 1))
    depth = raster.interpolate(triangles, vertices[:, 2], -np.inf).item()
    return depth, bool(np.isfinite(depth) and area_normals(vertices, triangles[raster.triangle[0]])[0, 2] > 0)


@dataclass(frozen=True, eq=False)
class View:
    """A square picture without perspective."""

    mesh: Mesh
    normals: np.ndarray
    to_view: np.ndarray
    """From the mesh's coordinates to those in which the picture spans -1 to 1, with y up and z toward the eye."""
    pixels: int

    @cached_property
    def to_pixels(self) -> np.ndarray:
        """From the mesh's coordinates to column, row and nearness, (4, 4)."""
        half = self.pixels / 2
        return affine(np.diag([half, -half, half]), np.array([half - 0.5, half - 0.5, 0])) @ self.to_view

    @cached_property
    def raster(self) -> Raster:
        return rasterise(moved(self.mesh.vertices, self.to_pixels), self.mesh.triangles, (self.pixels,) * 2)

    @cached_property
    def surface(self) -> np.ndarray:
        """The point that each pixel shows, in the mesh's coordinates, or NaN, (row, column, 3)."""
        return self.raster.interpolate(self.mesh.triangles, self.mesh.vertices)

    @cached_property
    def facing(self) -> np.ndarray:
        """Unit normals in the view's axes, turned toward the eye, (row, column, 3)."""
        normals = self.raster.interpolate(self.mesh.triangles, self.normals @ self.to_view[:3, :3].T, 0.0)
        length = np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-300
        return normals / np.copysign(length, normals[..., 2:])

    @cached_property
    def _unlit(self) -> np.ndarray:
        """The surface's colours, darkened in its hollows as the light of a room leaves them, (row, column, 3)."""
        hit = self.raster.triangle >= 0
        nearness = np.where(hit, moved(self.surface, self.to_pixels)[..., 2], 0).astype(np.float32)
        reach = self.pixels / 100
        around = cv2.GaussianBlur(nearness, (0, 0), reach) / (cv2.GaussianBlur(hit * 1.0, (0, 0), reach) + 1e-9)
        return self.colours() * (0.25 + 0.75 * np.exp(-np.maximum(around - nearness, 0) / (0.8 * reach)))[..., None]

    def colours(self) -> np.ndarray:
        """sRGB from 0 to 255, unlit, (row, column, 3), or (3,) for a mesh that has none."""
        appearance, triangle = self.mesh.appearance, self.raster.triangle
        if not is_coloured(appearance):
            return _CLAY
        colours = np.full((*triangle.shape, 3), 255.0)
        if "colours" in appearance:
            colours = self.raster.interpolate(self.mesh.triangles, appearance["colours"], 0.0)
        if "material" in appearance:
            uv = np.einsum("rck,rckj->rcj", self.raster.barycentric, appearance["uv"][triangle]) % 1
            material = appearance["material"][triangle]
            for number in np.unique(material):
                texture, here = appearance.get(f"texture_{number}", _WHITE), material == number
                column, row = (uv[here] * texture.shape[1::-1] * (1 - 1e-9)).astype(int).T
                colours[here] *= texture[row, column, :3] / 255
        return colours

    def picture(self, light: tuple[float, float, float] = FRONT_LIGHT) -> np.ndarray:
        """sRGB, uint8, (row, column, 3)."""
        shade = 0.3 + 0.7 * np.maximum(self.facing @ light / np.linalg.norm(light), 0)
        image = np.where(self.raster.triangle[..., None] >= 0, self._unlit * shade[..., None], _BACKDROP)
        return cv2.GaussianBlur(image.astype(np.uint8), (0, 0), 0.6)

    def frame(self, light: tuple[float, float, float] = FRONT_LIGHT) -> Frame:
        return Frame.from_rgb(self.picture(light))

    def under(self, places: np.ndarray) -> np.ndarray:
        """The surface (point, 3) at columns and rows (point, 2 or more), or NaN."""
        column, row = np.clip(places[:, :2].round().astype(int), 0, self.pixels - 1).T
        return self.surface[row, column]
