"""Actors for what lies under the skin, and the means to cut and recolour the skin itself."""

import numpy as np
import pyvista as pv
from vtkmodules.util.numpy_support import vtk_to_numpy

from facesim.anatomy.head import Head
from facesim.rendering.actors import shaded_actor, texture
from facesim.rendering.light import Light
from facesim.rendering.materials import Surface, surfaces_of
from facesim.rendering.scene import Scene

_UNDERSIDE = 0.035  # [m]
_CUT_ATTRIBUTES = {"wash": 4, "cut": 2}
_HEADER = "//VTK::System::Dec\n"
_KEY = tuple(Light().directions[0].round(3).tolist())
_LIGHT = f"""
float lit(vec3 normal) {{
    return 0.38 + 0.46 * max(dot(normal, vec3{_KEY}), 0.0) + 0.24 * abs(normal.z);
}}
"""
_VERTEX = """
in vec4 vertexMC;
in vec3 direction, tint;
in vec3 places;  // in the texture, and then the distance from being cut away
uniform mat4 MCDCMatrix;
out vec3 diffuse, place;
void main() {
    gl_Position = MCDCMatrix * vertexMC;
    place = places;
    diffuse = tint * lit(normalize(direction + 1e-9));
}
"""
_FRAGMENT = """
uniform sampler2D albedo;
in vec3 diffuse, place;
//VTK::Output::Dec
void main() {
    if (place.z < 0.0) discard;
    gl_FragData[0] = vec4(texture(albedo, place.xy).rgb * diffuse, 1.0);
}
"""
# The head's own shaders run first, as `natural`.
_CUT_VERTEX = """
in vec4 wash;
in vec2 cut;
out vec4 washed;
out vec3 bared;
out float kept;
void main() {
    natural();
    float light = lit(normalize(direction + 1e-9));
    washed = vec4(wash.rgb * light, wash.a);
    bared = cut.y * light * tint;
    kept = cut.x;
}
"""
_CUT_FRAGMENT = """
in vec4 washed;
in vec3 bared;
in float kept;
void main() {
    if (kept < 0.0) discard;
    natural();
    vec3 colour = max(gl_FragData[0].rgb, texture(albedo, place.xy).rgb * bared);
    colour = mix(colour, washed.rgb, washed.a);
    gl_FragData[0].rgb = mix(vec3(0.93, 0.72, 0.62), colour, smoothstep(0.0004, 0.0008, kept));
}
"""


def _fill(mesh: pv.PolyData, name: str | None, values: np.ndarray) -> None:
    array = mesh.GetPointData().GetArray(name) if name else mesh.GetPoints().GetData()
    vtk_to_numpy(array)[:] = values
    array.Modified()


class Piece:
    """A textured mesh, or a set of lines, under the head's own key light."""

    def __init__(self, scene: Scene, cells: np.ndarray, places: np.ndarray, image: np.ndarray) -> None:
        """Cells are triangles (cell, 3) or lines (cell, 2). Places (point, 2) are in the RGB image, from 0 to 1."""
        blank: np.ndarray = np.zeros((len(places), 3), np.float32)
        self._mesh = pv.PolyData()
        self._mesh.points = blank.copy()
        for name in ("direction", "tint", "places"):
            self._mesh.point_data.set_array(blank.copy(), name)
        self._cells, self._places, self._kept = cells, places, np.zeros(0)
        textures = {"albedo": texture(image, mipmap=False)}
        self.actor = shaded_actor(self._mesh, textures, _HEADER + _LIGHT + _VERTEX, _HEADER + _FRAGMENT)
        scene.plotter.renderer.AddActor(self.actor)

    def show(self, points: np.ndarray, normals: np.ndarray, tint: np.ndarray, kept: np.ndarray) -> None:
        """It is cut away where `kept` (point,) is below zero."""
        if not np.array_equal(kept, self._kept):
            self._kept, cells = kept, pv.CellArray.from_regular_cells(_left(self._cells, kept), deep=True)
            (self._mesh.SetPolys if self._cells.shape[1] == 3 else self._mesh.SetLines)(cells)
            _fill(self._mesh, "places", np.column_stack([self._places, kept]))
        for name, values in ((None, points), ("direction", normals), ("tint", tint)):
            _fill(self._mesh, name, values)


class Skin:
    """The scene's head, which can be cut away and washed with colour. Left whole, it keeps its faster shaders."""

    def __init__(self, scene: Scene, head: Head) -> None:
        self._parts = [_SkinPart(*pair) for pair in zip(scene.actors, surfaces_of(head)[0], strict=True)]
        self._altered = False

    def restore(self) -> None:
        for part in self._parts if self._altered else ():
            part.restore()
        self._altered = False

    def cut(self, kept: np.ndarray, bared: np.ndarray) -> None:
        """For each vertex: how far it is from being cut away [m], and how far it is lit in spite of shadows."""
        for part in self._parts:
            part.cut(kept[part.surface.sources], bared[part.surface.sources])
        self._altered = True

    def wash(self, colours: np.ndarray) -> None:
        """RGBA (vertex, 4). It shows once the skin has been `cut`, if only by nothing."""
        for part in self._parts:
            _fill(part.mesh, "wash", colours[part.surface.sources])


class _SkinPart:
    def __init__(self, actor: pv.Actor, surface: Surface) -> None:
        self.surface, self._mapper, self._shaders = surface, actor.GetMapper(), actor.GetShaderProperty()
        self.mesh = pv.wrap(self._mapper.GetInput())
        for name, width in _CUT_ATTRIBUTES.items():
            self.mesh.point_data.set_array(np.zeros((len(surface.sources), width), np.float32), name)
        self._own = self._shaders.GetVertexShaderCode(), self._shaders.GetFragmentShaderCode()

    def restore(self) -> None:
        for name in _CUT_ATTRIBUTES:
            self._mapper.RemoveVertexAttributeMapping(name)
        self._dress(self.surface.triangles, *self._own)

    def cut(self, kept: np.ndarray, bared: np.ndarray) -> None:
        """Beside the cut the skin gets an underside, which could not be seen before."""
        _fill(self.mesh, "cut", np.column_stack([kept, bared]))
        for name in _CUT_ATTRIBUTES:
            self._mapper.MapDataArrayToVertexAttribute(name, name, 0, -1)
        triangles = _left(self.surface.triangles, kept)
        underside = triangles[(kept[triangles] < _UNDERSIDE).any(axis=1) & (not self.surface.see_through), ::-1]
        vertex_code, fragment_code = (code.replace("void main()", "void natural()") for code in self._own)
        self._dress(
            np.vstack([triangles, underside]), vertex_code + _LIGHT + _CUT_VERTEX, fragment_code + _CUT_FRAGMENT
        )

    def _dress(self, triangles: np.ndarray, vertex_code: str, fragment_code: str) -> None:
        self.mesh.SetPolys(pv.CellArray.from_regular_cells(triangles, deep=True))
        self._shaders.SetVertexShaderCode(vertex_code)
        self._shaders.SetFragmentShaderCode(fragment_code)


def _left(cells: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The cells that are not wholly cut away. The shaders trim the others."""
    return cells[(kept[cells] >= 0).any(axis=1)]
