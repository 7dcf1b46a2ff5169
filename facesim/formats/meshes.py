"""Read OBJ, PLY, STL and glTF files, keeping the count and order of their vertices."""

from pathlib import Path

import numpy as np

from facesim.errors import FacesimError
from facesim.files import PathLike, existing_file
from facesim.formats.obj import read_obj
from facesim.formats.surface import Mesh

MESH_SUFFIXES = (".obj", ".ply", ".stl", ".glb", ".gltf")
MAX_FILE_BYTES = 512 << 20


def read_mesh(path: PathLike) -> Mesh:
    """The mesh in a file. The meshes of a glTF scene follow one another, each placed where its node puts it."""
    path = existing_file(path)
    kind = path.suffix.lower()
    if kind not in MESH_SUFFIXES:
        raise FacesimError(f"{path}: not a kind of mesh that can be read; export it as {', '.join(MESH_SUFFIXES)}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise FacesimError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MiB; decimate the mesh")
    try:
        mesh = read_obj(path) if kind == ".obj" else _read_scene(path)
    except FacesimError:
        raise
    except Exception as error:  # the parsers raise whatever a damaged file leads them into
        raise FacesimError(f"{path}: damaged, or not {kind[1:].upper()} at all; export it again") from error
    if not len(mesh.vertices):
        raise FacesimError(f"{path}: holds no mesh; export it again with the head selected")
    if not np.isfinite(mesh.vertices).all():
        raise FacesimError(f"{path}: some vertices are not finite numbers; repair the mesh and export it again")
    if ((mesh.triangles < 0) | (mesh.triangles >= len(mesh.vertices))).any():
        raise FacesimError(f"{path}: its polygons name vertices that it does not have; export it again")
    return mesh


def _read_scene(path: Path) -> Mesh:
    import trimesh

    scene = trimesh.load_scene(path, file_type=path.suffix.lower()[1:], process=False, fix_texture=False)
    order = {name: index for index, name in enumerate(scene.geometry)}
    placed = sorted((scene.graph[node] for node in scene.graph.nodes_geometry), key=lambda node: order[node[1]])
    pieces = [(scene.geometry[name], matrix) for matrix, name in placed]
    vertices = [trimesh.transform_points(piece.vertices, matrix) for piece, matrix in pieces]
    faces = [getattr(piece, "faces", np.zeros((0, 3), int)) for piece, _ in pieces]
    starts = np.cumsum([0, *map(len, vertices)])
    triangles = np.vstack([np.zeros((0, 3), int), *(own + start for own, start in zip(faces, starts, strict=False))])
    return Mesh(np.vstack([np.zeros((0, 3)), *vertices]), triangles)
