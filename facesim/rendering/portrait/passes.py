"""The sitter's head drawn over the photo's face: its shading, and where in the photo each pixel comes from."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyvista as pv
from vtkmodules.util.numpy_support import vtk_to_numpy

from facesim.anatomy.head import EYES, Part
from facesim.rendering.actors import shaded_actor
from facesim.rendering.light import Light
from facesim.rendering.look import Framing
from facesim.rendering.portrait.sitter import Sitter
from facesim.rendering.scene import Scene

_STEP = 0.05  # of the flow, which has 11 bits for each axis [mm]
_LIP_LINING = -1.2  # the edge loop up to which the lips wear the photo

_VERTEX = """//VTK::System::Dec
in vec4 vertexMC;
in vec3 flow;
uniform mat4 MCDCMatrix;
out vec3 carried;
void main() {
    gl_Position = MCDCMatrix * vertexMC;
    carried = flow;
}
"""
_FRAGMENT = """//VTK::System::Dec
in vec3 carried;
//VTK::Output::Dec
void main() {
    vec2 code = clamp(floor(carried.xy + 1024.5), 0.0, 2047.0), high = floor(code / 256.0);
    float rest = high.x + 8.0 * high.y + 64.0 * floor(carried.z + 0.5);
    gl_FragData[0] = vec4(code - 256.0 * high, rest, 255.0) / 255.0;
}
"""


class Layer(IntEnum):
    NOTHING = 0
    SKIN = 1
    EYE = 2
    MOUTH = 3


class Drawn(NamedTuple):
    shaded: np.ndarray
    """RGB (row, column, 3), uint8."""
    layer: np.ndarray
    """The Layer in front, (row, column)."""
    flow: np.ndarray
    """From each pixel to its place in the photo [px of the photo], (row, column, 2)."""


class Passes:
    """They cover a box of the photo, from `corner` [px] and of `extent` [px], with a grid of `size` pixels."""

    def __init__(self, sitter: Sitter, corner: np.ndarray, extent: np.ndarray, size: tuple[int, int], light: Light):
        head, self._scale = sitter.head, sitter.view.pixels_per_metre
        self._middle, self._towards = corner + (extent - 1) / 2, sitter.view.rotation[2]
        width, height = extent / self._scale
        self._scene = scene = Scene(head, size, oversampling=1, light=light, framing=Framing(0, width, height))
        self._squeeze = height / width * size[0] / size[1]  # the grid's pixels are not quite square
        camera = scene.plotter.camera
        camera.position, camera.focal_point, camera.parallel_projection = (0, 0, 1), (0, 0, 0), True
        camera.parallel_scale, camera.clipping_range = height / 2, (0.7, 1.4)
        scene.plotter.set_background((0, 0, 0))
        self.close = scene.close

        layers = _layers(sitter)
        keys, corners = np.unique(head.triangles * len(Layer) + layers[:, None], return_inverse=True)
        self._sources, layer = np.divmod(keys, len(Layer))
        triangles: np.ndarray = corners.reshape(-1, 3)
        self._mesh = pv.PolyData.from_regular_faces(np.zeros((len(keys), 3), np.float32), triangles)
        self._mesh.point_data.set_array(np.outer(layer, [0, 0, 1]).astype(np.float32), "flow")
        self._actor = shaded_actor(self._mesh, {}, _VERTEX, _FRAGMENT)
        self._actor.prop.culling = "back"
        scene.plotter.renderer.AddActor(self._actor)

    def draw(self, vertices: np.ndarray, pixels: np.ndarray, sources: np.ndarray) -> Drawn:
        """A pose [m] (vertex, 3), whose vertices appear at `pixels` and take the photo's colour at `sources` [px]."""
        flat = (pixels - self._middle) * [self._squeeze, -1] / self._scale
        places = np.column_stack([flat, vertices @ self._towards]).astype(np.float32)
        self._scene.show(vertices, at=places)
        step = _STEP / 1000 * self._scale
        points, flow = self._mesh.GetPoints().GetData(), self._mesh.GetPointData().GetArray("flow")
        vtk_to_numpy(points)[:] = places[self._sources]
        vtk_to_numpy(flow)[:, :2] = (sources - pixels)[self._sources] / step
        points.Modified(), flow.Modified()
        shaded, coded = self._image(coded=False), self._image(coded=True)
        high = np.dstack([coded[..., 2] & 7, coded[..., 2] >> 3 & 7])
        return Drawn(shaded, coded[..., 2] >> 6, (high * np.float32(256) + coded[..., :2] - 1024) * np.float32(step))

    def _image(self, coded: bool) -> np.ndarray:
        self._actor.visibility = coded
        for actor in self._scene.actors:
            actor.visibility = not coded
        return self._scene.image()


def _layers(sitter: Sitter) -> np.ndarray:
    """(triangle,)."""
    head, plan = sitter.head, sitter.layout
    layers = np.where(np.isin(head.triangle_parts, EYES), Layer.EYE, Layer.MOUTH)
    skin = head.triangle_parts == Part.SKIN
    lip, lid = (rings[head.triangles[skin]].mean(axis=1) for rings in (plan.lip_ring, plan.lid_ring))
    layers[skin] = np.select([lip < _LIP_LINING, lid < 0], [Layer.MOUTH, Layer.EYE], Layer.SKIN)
    return layers
