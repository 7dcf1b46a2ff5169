"""The Scene: one head under studio light, for a file, an overlay or a window."""

from typing import Self

import cv2
import numpy as np
import pyvista as pv
from numpy.typing import ArrayLike
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkUnsignedCharArray
from vtkmodules.vtkRenderingCore import vtkRenderWindow

from facesim.anatomy.head import Head
from facesim.anatomy.neck import head_size, pivot, share_of_turn
from facesim.rendering.actors import shaded_actor, texture
from facesim.rendering.gl import require_gl
from facesim.rendering.light import Light
from facesim.rendering.look import BACKGROUND, FRAMINGS, Framing
from facesim.rendering.materials import Surface, surfaces_of
from facesim.rendering.shaders import has_wrinkles, shader_code
from facesim.rendering.shadows import Shadows
from facesim.rendering.stretch import Stretch
from facesim.rendering.wrinkles import FINEST, Wrinkles
from facesim.rotations import head_rotation

_DISTANCE = 0.75  # of the camera from the eyes, for a head of usual size [m]
_MOVING = ("direction", "reach", "depths")


class Scene:
    """Close it, or use it in a `with` block. With no `plotter`, it draws offscreen.

    `yaw` [degrees] turns the whole bust towards the subject's left. Offscreen, edges are smoothed by drawing
    `oversampling` times as large, 1 to 2: without a GPU that is both finer and faster than multisampling.
    """

    def __init__(
        self,
        head: Head,
        size: tuple[int, int] = (640, 480),
        yaw: float = 0.0,
        plotter: pv.Plotter | None = None,
        oversampling: float = 1.5,
        light: Light | None = None,
        framing: Framing = FRAMINGS["head"],
    ) -> None:
        self.head, self.size, self._framing = head, size, framing
        self._scale, self._pivot = head_size(head), pivot(head).astype(np.float32)
        self._stance = head_rotation(yaw, 0)
        self._turning = share_of_turn(head, head.vertices)[:, None].astype(np.float32)
        surfaces, opaque = surfaces_of(head)
        self._stretch, light = Stretch(head.vertices, head.triangles), light or Light()
        self._shadows = Shadows(head, self._stretch.measure(head.vertices)[0], opaque, light)
        self._wrinkles = Wrinkles(head, self._shadows.exposed)

        self._offscreen = plotter is None
        self.plotter = _offscreen_plotter(size, oversampling) if plotter is None else plotter
        self.plotter.set_background(BACKGROUND)
        # Skin whose maps are about as fine as the picture needs no mipmaps, which are slow without a GPU.
        zoom = FRAMINGS["head"].height / framing.height
        fineness = max(zoom * oversampling * size[1] / 200, 1.5) if self._offscreen else FINEST
        relief = {f"relief{k}": texture(image, mipmap=False) for k, image in enumerate(self._wrinkles.maps(fineness))}
        self._meshes = [(surface.sources, _mesh(surface, head.vertices, self._wrinkles.uv)) for surface in surfaces]
        self.actors = []
        for surface, (_, mesh) in zip(surfaces, self._meshes, strict=True):
            skin = has_wrinkles(surface.finish)
            fitted = skin and self._offscreen
            albedo = texture(surface.texture_at(fineness, head.vertices) if fitted else surface.texture, not fitted)
            self.actors.append(_actor(surface, mesh, {"albedo": albedo} | (relief if skin else {}), light))
            self.plotter.renderer.AddActor(self.actors[-1])
        self._pixels = vtkUnsignedCharArray()
        self.reset_camera()
        self.show(head.vertices)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if hasattr(self, "plotter"):
            self.plotter.close()
            del self.plotter  # PyVista prints errors about a plotter that lives until Python exits

    def reset_camera(self) -> None:
        camera, (width, height) = self.plotter.camera, self.size
        level, across, upright, reach = self._framing
        focus = np.array([reach * self._stance[0, 2], level, 0])
        camera.position, camera.focal_point = (focus + [0, 0, _DISTANCE]) * self._scale, focus * self._scale
        camera.up = 0, 1, 0
        camera.view_angle = np.degrees(2 * np.arctan(max(upright, across * height / width) / 2 / _DISTANCE))
        camera.clipping_range = 0.2 * self._scale, 2 * self._scale
        self.plotter.camera_set = True

    def show(self, vertices: np.ndarray, angles: ArrayLike = (0.0, 0.0, 0.0), at: np.ndarray | None = None) -> None:
        """Move the mesh to vertices [m] in the head frame (vertex, 3), and turn it by yaw, pitch and roll [degrees].

        Given other places (vertex, 3), it is shaded as that pose is, but drawn `at` those.
        """
        vertices, rotation = vertices.astype(np.float32, copy=False), head_rotation(*np.asarray(angles))
        normals, compression = self._stretch.measure(vertices)
        reach = self._shadows.light(vertices, normals, compression, self._stance @ rotation)
        self.vertices = (
            self._turned(vertices - self._pivot, self._turning, rotation) + self._pivot if at is None else at
        )
        """As they are drawn [m], (vertex, 3)."""
        moving = self._turned(normals, self._turning, rotation), reach, self._wrinkles.depths(vertices)
        for sources, mesh in self._meshes:
            arrays = [mesh.GetPoints().GetData(), *map(mesh.GetPointData().GetArray, _MOVING)]
            for array, values in zip(arrays, (self.vertices, *moving), strict=True):
                values.take(sources, axis=0, out=vtk_to_numpy(array), mode="clip")
                array.Modified()

    def posed(self, points: np.ndarray, angles: ArrayLike = (0.0, 0.0, 0.0)) -> np.ndarray:
        """Where `show` would draw points (point, 3) of the head frame."""
        share, rotation = share_of_turn(self.head, points)[:, None], head_rotation(*np.asarray(angles))
        return self._turned(points - self._pivot, share, rotation) + self._pivot

    def project(self, points: np.ndarray) -> np.ndarray:
        """The pixels (point, 2) at which drawn points (point, 3) appear. Pixel centres lie at whole numbers."""
        width, height = self._picture_size
        matrix = pv.array_from_vtkmatrix(
            self.plotter.camera.GetCompositeProjectionTransformMatrix(width / height, -1, 1)
        )
        x, y, _, w = matrix[:, :3] @ points.T + matrix[:, 3:]
        return np.column_stack([(1 + x / w) * width / 2, (1 - y / w) * height / 2]) - 0.5

    def image(self) -> np.ndarray:
        """RGB (row, column, 3), uint8."""
        self._window.Render()
        width, height = self._window.GetSize()
        self._window.GetPixelData(0, 0, width - 1, height - 1, self._window.GetSwapBuffers(), self._pixels, 0)
        drawn = vtk_to_numpy(self._pixels).reshape(height, width, 3)
        return cv2.flip(cv2.resize(drawn, self._picture_size), 0)

    def cutout(self) -> np.ndarray:
        """With no background: RGBA (row, column, 4), uint8, whose colours are premultiplied."""
        self.plotter.set_background((0, 0, 0))
        self.plotter.renderer.SetBackgroundAlpha(0)
        self._window.Render()
        self.plotter.set_background(BACKGROUND)
        (width, height), pixels = self._window.GetSize(), vtkUnsignedCharArray()
        self._window.GetRGBACharPixelData(0, 0, width - 1, height - 1, self._window.GetSwapBuffers(), pixels, 0)
        return cv2.flip(cv2.resize(vtk_to_numpy(pixels).reshape(height, width, 4), self._picture_size), 0)

    @property
    def _window(self) -> vtkRenderWindow:
        assert self.plotter.render_window is not None, "the scene is closed"
        return self.plotter.render_window

    @property
    def _picture_size(self) -> tuple[int, int]:
        return self.size if self._offscreen else self._window.GetSize()

    def _turned(self, vectors: np.ndarray, share: np.ndarray, rotation: np.ndarray) -> np.ndarray:
        still, turned = (matrix.T.astype(vectors.dtype) for matrix in (self._stance, self._stance @ rotation))
        return vectors @ still + share * (vectors @ (turned - still))


def _offscreen_plotter(size: tuple[int, int], oversampling: float) -> pv.Plotter:
    require_gl()
    plotter = pv.Plotter(off_screen=True, window_size=[round(oversampling * side) for side in size], lighting="none")
    assert plotter.render_window is not None
    plotter.render_window.SetMultiSamples(0)
    plotter.render_window.SwapBuffersOff()  # the picture is read where it was drawn
    return plotter


def _mesh(surface: Surface, vertices: np.ndarray, wrinkle_places: np.ndarray) -> pv.PolyData:
    mesh = pv.PolyData.from_regular_faces(vertices[surface.sources].astype(np.float32), surface.triangles)
    arrays = {name: np.zeros((len(surface.sources), 3)) for name in _MOVING}
    arrays |= {"tint": surface.colours, "places": np.column_stack([surface.uv, wrinkle_places[surface.sources]])}
    for name, values in arrays.items():
        mesh.point_data.set_array(values.astype(np.float32), name)
    return mesh


def _actor(surface: Surface, mesh: pv.PolyData, textures: dict[str, pv.Texture], light: Light) -> pv.Actor:
    actor = shaded_actor(mesh, textures, *shader_code(surface, light))
    actor.prop.culling = "none" if surface.see_through or surface.finish == "cloth" else "back"
    return actor
