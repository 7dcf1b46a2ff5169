"""Actors for what lies under the skin, and the means to cut and recolour the skin itself."""

import numpy as np
import pyvista as pv
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkRenderingCore import vtkPolyDataMapper

from facesim.anatomy.head import Head
from facesim.rendering.materials import surfaces_of
from facesim.rendering.scene import Scene
from facesim.rendering.shadows import KEY

_HEADER = "//VTK::System::Dec\n"
_LIGHT = f"""
float lit(vec3 normal) {{
    return 0.38 + 0.46 * max(dot(normal, vec3{tuple(KEY.round(3).tolist())}), 0.0) + 0.24 * abs(normal.z);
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
out vec2 keptAndBared;
void main() {
    natural();
    float light = lit(normalize(direction + 1e-9));
    washed = vec4(wash.rgb * light, wash.a);
    keptAndBared = vec2(cut.x, cut.y * light);
}
"""
_CUT_FRAGMENT = """
in vec4 washed;
in vec2 keptAndBared;
void main() {
    if (keptAndBared.x < 0.0) discard;
    natural();
    vec3 colour = max(gl_FragData[0].rgb, texture(albedo, place).rgb * keptAndBared.y);
    colour = mix(colour, washed.rgb, washed.a);
    colour = mix(vec3(0.93, 0.72, 0.62), colour, smoothstep(0.0004, 0.0008, keptAndBared.x));
    gl_FragData[0].rgb = gl_FrontFacing || gl_FragData[0].a < 1.0 ? colour : vec3(0.3, 0.12, 0.12);
}
"""


def _fill(mesh: pv.PolyData, name: str | None, values: np.ndarray) -> None:
    array = mesh.GetPointData().GetArray(name) if name else mesh.GetPoints().GetData()
    vtk_to_numpy(array)[:] = values
    array.Modified()


class Piece:
    """A textured mesh, or a set of lines, under the head's own key light."""

    def __init__(self, scene: Scene, cells: np.ndarray, places: np.ndarray, texture: np.ndarray) -> None:
        """Cells are triangles (cell, 3) or lines (cell, 2). Places (point, 2) are in the RGB texture, from 0 to 1."""
        blank = np.zeros((len(places), 3), np.float32)
        listed = {"faces" if cells.shape[1] == 3 else "lines": pv.CellArray.from_regular_cells(cells)}
        self._mesh, mapper = pv.PolyData(blank.copy(), **listed), vtkPolyDataMapper()  # type: ignore[arg-type]
        mapper.SetInputData(self._mesh)
        mapper.ScalarVisibilityOff()
        mapper.SetVBOShiftScaleMethod(0)
        for name in ("direction", "tint", "places"):
            self._mesh.point_data.set_array(blank.copy(), name)
            mapper.MapDataArrayToVertexAttribute(name, name, 0, -1)
        self._places = places
        image = pv.Texture(np.ascontiguousarray(texture[::-1]))
        image.interpolate = True
        self.actor = pv.Actor(mapper=mapper)
        self.actor.ForceOpaqueOn()
        self.actor.prop.lighting = False
        self.actor.prop.SetTexture("albedo", image)
        self.actor.GetShaderProperty().SetVertexShaderCode(_HEADER + _LIGHT + _VERTEX)
        self.actor.GetShaderProperty().SetFragmentShaderCode(_HEADER + _FRAGMENT)
        scene.plotter.renderer.AddActor(self.actor)

    def show(self, points: np.ndarray, normals: np.ndarray, tint: np.ndarray, kept: np.ndarray) -> None:
        """It is cut away where `kept` (point,) is below zero."""
        places = np.column_stack([self._places, kept])
        for name, values in ((None, points), ("direction", normals), ("tint", tint), ("places", places)):
            _fill(self._mesh, name, values)


class Skin:
    """The scene's head, which can be cut away and washed with colour. Left whole, it keeps its faster shaders."""

    def __init__(self, scene: Scene, head: Head) -> None:
        self._parts = []
        for actor, surface in zip(scene.actors, surfaces_of(head)[0], strict=True):
            mapper, shaders = actor.GetMapper(), actor.GetShaderProperty()
            mesh = pv.wrap(mapper.GetInput())
            for name, width in (("wash", 4), ("cut", 2)):
                mesh.point_data.set_array(np.zeros((len(surface.sources), width), np.float32), name)
            own = shaders.GetVertexShaderCode(), shaders.GetFragmentShaderCode(), actor.prop.culling
            self._parts.append((actor, mesh, surface, own))
        self._altered = False

    def restore(self) -> None:
        if self._altered:
            self._altered = False
            for actor, _, _, own in self._parts:
                for name in ("wash", "cut"):
                    actor.GetMapper().RemoveVertexAttributeMapping(name)
                _dress(actor, *own)

    def alter(self, kept: np.ndarray, bared: np.ndarray, wash: np.ndarray) -> None:
        """For each vertex: how far it is from being cut away [m], whether it is lit in spite of shadows, and RGBA."""
        cut = np.column_stack([kept, bared])
        for actor, mesh, surface, (vertex_code, fragment_code, culling) in self._parts:
            _fill(mesh, "cut", cut[surface.sources])
            _fill(mesh, "wash", wash[surface.sources])
            actor.prop.culling = "none" if (cut[surface.sources, 0] < 0).any() else culling
            if not self._altered:
                for name in ("wash", "cut"):
                    actor.GetMapper().MapDataArrayToVertexAttribute(name, name, 0, -1)
                vertex_code, fragment_code = (
                    code.replace("void main()", "void natural()") for code in (vertex_code, fragment_code)
                )
                _dress(actor, vertex_code + _LIGHT + _CUT_VERTEX, fragment_code + _CUT_FRAGMENT, actor.prop.culling)
        self._altered = True


def _dress(actor: pv.Actor, vertex_code: str, fragment_code: str, culling: str) -> None:
    actor.GetShaderProperty().SetVertexShaderCode(vertex_code)
    actor.GetShaderProperty().SetFragmentShaderCode(fragment_code)
    actor.prop.culling = culling
