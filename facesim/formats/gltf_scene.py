"""A glTF scene, flattened into one Mesh.

It is walked here because trimesh reads no normalised or sparse accessors, skins, or second sets of texture coordinates.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from facesim.formats.gltf import to_srgb
from facesim.formats.gltf_file import GltfFile, Json
from facesim.formats.gltf_materials import base_colour, textures_of
from facesim.formats.surface import Mesh, by_name, check_triangles, fans, strips

_TRIANGLES, _STRIP = 4, 5  # modes; a fan is 6


@dataclass(frozen=True, eq=False)
class Placed:
    """A primitive where one node shows it, and its place in the flattened Mesh."""

    node: int
    number: int
    """Among the primitives of that node's mesh."""
    primitive: Json
    matrix: np.ndarray
    """From its own coordinates to the scene's, (4, 4)."""
    vertices: np.ndarray
    """In the scene, (vertex, 3)."""
    triangles: np.ndarray
    """Of its own vertices, (triangle, 3)."""
    first_vertex: int
    first_triangle: int


def read_gltf(path: Path) -> Mesh:
    """The meshes of a scene follow one another in the file's order, each where its node or its skin puts it."""
    file = GltfFile(path)
    placed = list(primitives_of(file))
    if not placed:
        return Mesh(np.zeros((0, 3)), np.zeros((0, 3), int))
    vertices = np.vstack(list({own.first_vertex: own.vertices for own in placed}.values()))
    colours, corners = np.full(vertices.shape, 255, np.uint8), []
    materials, counts = [own.primitive.get("material") for own in placed], [len(own.triangles) for own in placed]
    for own, material in zip(placed, materials, strict=True):
        paint = base_colour(file, material)
        arrays, _ = file.primitive(own.primitive, ["POSITION", "COLOR_0", paint.coordinates])
        if "COLOR_0" in arrays:
            colours[own.first_vertex :][: len(own.vertices)] = to_srgb(arrays["COLOR_0"][:, :3])
        corners.append(paint.mapped(arrays[paint.coordinates])[own.triangles] if paint.coordinates in arrays else None)

    appearance = textures_of(file, materials, counts)
    if appearance or any(uv is not None for uv in corners):
        whole = [np.zeros((count, 3, 2)) if uv is None else uv for count, uv in zip(counts, corners, strict=True)]
        appearance["uv"] = np.vstack(whole).astype(np.float32)
    if (colours < 255).any():
        appearance["colours"] = colours
    nodes = [file.json["nodes"][own.node] for own in placed]
    objects = by_name([node.get("name") or file.json["meshes"][node["mesh"]].get("name") for node in nodes], counts)
    paints = by_name([None if k is None else file.json["materials"][k].get("name") for k in materials], counts)
    triangles = np.vstack([own.first_vertex + own.triangles for own in placed])
    return Mesh(vertices, triangles, None, appearance, objects, paints)


def primitives_of(file: GltfFile) -> Iterator[Placed]:
    """Each that has polygons."""
    nodes, scenes, world = file.json.get("nodes", []), file.json.get("scenes"), node_matrices(file)
    shown = _matrices(nodes, scenes[file.json.get("scene", 0)].get("nodes", [])) if scenes else world
    last, first_vertex, first_triangle = np.zeros((0, 3)), 0, 0
    for mesh, index in sorted((nodes[index]["mesh"], index) for index in shown if "mesh" in nodes[index]):
        skin = nodes[index].get("skin")
        matrix = shown[index] if skin is None else _skin_matrix(file, file.json["skins"][skin], world)
        for number, primitive in enumerate(file.json["meshes"][mesh]["primitives"]):
            if primitive.get("mode", _TRIANGLES) >= _TRIANGLES and "POSITION" in primitive["attributes"]:
                arrays, indices = file.primitive(primitive, ["POSITION"])
                vertices = arrays["POSITION"] @ matrix[:3, :3].T + matrix[:3, 3]
                if not np.array_equal(vertices, last):  # materials may share their vertices
                    last, first_vertex = vertices, first_vertex + len(last)
                triangles = _triangles(indices, primitive.get("mode", _TRIANGLES))
                yield Placed(index, number, primitive, matrix, last, triangles, first_vertex, first_triangle)
                first_triangle += len(triangles)
                check_triangles(file.path, first_triangle)


def node_matrices(file: GltfFile) -> dict[int, np.ndarray]:
    """From each node to the scene, (4, 4). Parents come first."""
    nodes = file.json.get("nodes", [])
    children = {child for node in nodes for child in node.get("children", ())}
    return _matrices(nodes, [index for index in range(len(nodes)) if index not in children])


def _matrices(nodes: list[Json], roots: list[int]) -> dict[int, np.ndarray]:
    """From each node under these roots to the scene, (4, 4)."""
    found, waiting = {}, [(root, np.eye(4)) for root in roots]
    while waiting:
        index, parent = waiting.pop()
        if index in found:
            continue
        node = nodes[index]
        own = np.array(node.get("matrix", np.eye(4)), float).reshape(4, 4).T
        if "matrix" not in node:
            own[:3, :3] = Rotation.from_quat(node.get("rotation", (0, 0, 0, 1))).as_matrix() * node.get("scale", 1)
            own[:3, 3] = node.get("translation", 0)
        found[index] = parent @ own
        waiting += [(child, found[index]) for child in node.get("children", ())]
    return found


def _skin_matrix(file: GltfFile, skin: Json, world: dict[int, np.ndarray]) -> np.ndarray:
    """A skinned mesh goes with its skeleton's root, in the shape in which it was bound. Its scale may be here too."""
    order = list(world)  # parents come first
    root = min(skin["joints"], key=order.index)
    if "inverseBindMatrices" not in skin:
        return world[root]
    return world[root] @ file.array(skin["inverseBindMatrices"])[skin["joints"].index(root)].reshape(4, 4).T


def _triangles(indices: np.ndarray, mode: int) -> np.ndarray:
    if mode == _TRIANGLES:
        return indices.reshape(-1, 3)
    return strips(indices) if mode == _STRIP else indices[fans(np.array([len(indices)]))]
