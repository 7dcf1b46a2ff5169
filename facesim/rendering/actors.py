"""VTK actors that are drawn by our own shaders."""

from collections.abc import Mapping

import numpy as np
import pyvista as pv
from vtkmodules.vtkRenderingCore import vtkPolyDataMapper


def texture(image: np.ndarray, mipmap: bool) -> pv.Texture:
    """Of an image (row, column, 3 or 4), uint8, whose first row lies at v = 0."""
    result = pv.Texture(np.ascontiguousarray(image[::-1]))  # PyVista turns it over again
    result.interpolate, result.mipmap = True, mipmap
    result.SetMaximumAnisotropicFiltering(1)
    return result


def shaded_actor(
    mesh: pv.PolyData, textures: Mapping[str, pv.Texture], vertex_code: str, fragment_code: str
) -> pv.Actor:
    """The shaders get each of the mesh's point arrays, and each texture, under its name."""
    mapper = vtkPolyDataMapper()
    mapper.SetInputData(mesh)
    mapper.ScalarVisibilityOff()
    mapper.SetVBOShiftScaleMethod(0)  # the shaders work in metres
    for name in mesh.point_data:
        mapper.MapDataArrayToVertexAttribute(name, name, 0, -1)
    actor = pv.Actor(mapper=mapper)
    actor.ForceOpaqueOn()  # lashes are blended in the order of drawing, which spares VTK's slow translucent pass
    actor.prop.lighting = False
    for name, image in textures.items():
        actor.prop.SetTexture(name, image)
    actor.GetShaderProperty().SetVertexShaderCode(vertex_code)
    actor.GetShaderProperty().SetFragmentShaderCode(fragment_code)
    return actor
