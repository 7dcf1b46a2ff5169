"""Read OBJ, PLY, STL, glTF and VRM files, keeping the count and order of their vertices."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from facesim.errors import FacesimError
from facesim.files import PathLike, existing_file
from facesim.formats.obj import read_obj
from facesim.formats.ply import read_ply
from facesim.formats.surface import MAX_FILE_BYTES, Mesh, check_triangles

MESH_SUFFIXES = (".obj", ".ply", ".stl", ".glb", ".gltf", ".vrm")


def read_mesh(path: PathLike) -> Mesh:
    path = existing_file(path)
    kind = path.suffix.lower()
    if kind not in MESH_SUFFIXES:
        raise FacesimError(f"{path}: not a kind of mesh that can be read; export it as {', '.join(MESH_SUFFIXES)}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise FacesimError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MiB; decimate the mesh")
    with reading(path):
        mesh = _read(path, kind)
    check_triangles(path, len(mesh.triangles))
    if not len(mesh.vertices):
        raise FacesimError(f"{path}: holds no mesh; export it again with the head selected")
    if not np.isfinite(mesh.vertices).all():
        raise FacesimError(f"{path}: some vertices are not finite numbers; repair the mesh and export it again")
    if ((mesh.triangles < 0) | (mesh.triangles >= len(mesh.vertices))).any():
        raise FacesimError(f"{path}: its polygons name vertices that it does not have; export it again")
    return mesh


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FacesimError:
        raise
    except Exception as error:  # the parsers raise whatever a damaged file leads them into
        raise FacesimError(f"{path}: damaged, or not {path.suffix[1:].upper()} at all; export it again") from error


def _read(path: Path, kind: str) -> Mesh:
    if kind in (".obj", ".ply"):
        return read_obj(path) if kind == ".obj" else read_ply(path)
    if kind == ".stl":
        import trimesh  # it is slow to import

        soup = trimesh.load_mesh(path, file_type="stl", process=False)
        return Mesh(np.array(soup.vertices).reshape(-1, 3), np.array(soup.faces, int).reshape(-1, 3))
    from facesim.formats.gltf_scene import read_gltf

    return read_gltf(path)
