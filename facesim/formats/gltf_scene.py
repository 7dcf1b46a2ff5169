"""A glTF scene, flattened into one Mesh.

It is walked here because trimesh reads no normalised or sparse accessors, skins, or second sets of texture coordinates.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from facesim.formats.gltf import to_srgb
from facesim.formats.gltf_file import GltfFile, Json
from facesim.formats.gltf_materials import base_colour, textures_of
from facesim.formats.surface import Mesh, check_triangles, fans, strips

_TRIANGLES, _STRIP = 4, 5  # modes; a fan is 6


def read_gltf(path: Path) -> Mesh:
    """The meshes of a scene follow one another in the file's order, each where its node or its skin puts it."""
    file = GltfFile(path)
    blocks: list[np.ndarray] = []
    triangles, colours, corners, materials, start = [], [], [], [], 0
    for primitive, matrix in _primitives(file):
        paint = base_colour(file, primitive.get("material"))
        arrays, indices = file.primitive(primitive, ["POSITION", "COLOR_0", paint.coordinates])
        vertices = arrays["POSITION"] @ matrix[:3, :3].T + matrix[:3, 3]
        own = _triangles(indices, primitive.get("mode", _TRIANGLES))
        if not blocks or not np.array_equal(vertices, blocks[-1]):  # materials may share their vertices
            start += len(blocks[-1]) if blocks else 0
            blocks.append(vertices)
            colours.append(np.full(vertices.shape, 255, np.uint8))
        if "COLOR_0" in arrays:
            colours[-1][:] = to_srgb(arrays["COLOR_0"][:, :3])
        triangles.append(start + own)
        check_triangles(path, sum(map(len, triangles)))
        corners.append(paint.mapped(arrays[paint.coordinates])[own] if paint.coordinates in arrays else None)
        materials.append(primitive.get("material"))
    if not blocks:
        return Mesh(np.zeros((0, 3)), np.zeros((0, 3), int))

    appearance = textures_of(file, materials, [len(own) for own in triangles])
    if appearance or any(uv is not None for uv in corners):
        whole = [np.zeros((len(own), 3, 2)) if uv is None else uv for own, uv in zip(triangles, corners, strict=True)]
        appearance["uv"] = np.vstack(whole).astype(np.float32)
    if any((own < 255).any() for own in colours):
        appearance["colours"] = np.vstack(colours)
    return Mesh(np.vstack(blocks), np.vstack(triangles), None, appearance)


def _primitives(file: GltfFile) -> Iterator[tuple[Json, np.ndarray]]:
    """Each that has polygons, and the matrix (4, 4) that places it."""
    nodes, scenes = file.json.get("nodes", []), file.json.get("scenes")
    children = {child for node in nodes for child in node.get("children", ())}
    roots = [index for index in range(len(nodes)) if index not in children]
    world = _matrices(nodes, roots)
    shown = _matrices(nodes, scenes[file.json.get("scene", 0)].get("nodes", [])) if scenes else world
    for mesh, index in sorted((nodes[index]["mesh"], index) for index in shown if "mesh" in nodes[index]):
        skin = nodes[index].get("skin")
        matrix = shown[index] if skin is None else _skin_matrix(file, file.json["skins"][skin], world)
        for primitive in file.json["meshes"][mesh]["primitives"]:
            if primitive.get("mode", _TRIANGLES) >= _TRIANGLES and "POSITION" in primitive["attributes"]:
                yield primitive, matrix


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
