"""glTF and STL, read by trimesh and flattened into one Mesh."""

from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from facesim.errors import FacesimError
from facesim.formats.gltf import to_srgb
from facesim.formats.surface import Mesh, check_materials, check_triangles, flipped_uv, texture_of


def read_scene(path: Path) -> Mesh:
    """The meshes of a scene follow one another in the file's order, each where its node puts it."""
    scene = trimesh.load_scene(path, file_type=path.suffix.lower()[1:], process=False)
    order = {name: index for index, name in enumerate(scene.geometry)}
    nodes = sorted((scene.graph[node] for node in scene.graph.nodes_geometry), key=lambda node: order[node[1]])
    placed = [(scene.geometry[name], matrix) for matrix, name in nodes if hasattr(scene.geometry[name], "faces")]
    if not placed:
        return Mesh(np.zeros((0, 3)), np.zeros((0, 3), int))
    check_triangles(path, sum(len(piece.faces) for piece, _ in placed))
    if not all(piece.vertices.any() for piece, _ in placed):
        raise FacesimError(f"{path}: its geometry is compressed; export it without Draco or meshopt compression")

    blocks: list[np.ndarray] = []
    triangles, colours, start = [], [], 0
    for piece, matrix in placed:
        vertices = trimesh.transform_points(piece.vertices, matrix)
        if not blocks or not np.array_equal(vertices, blocks[-1]):  # materials may share their vertices
            start += len(blocks[-1]) if blocks else 0
            blocks.append(vertices)
            colours.append(_colours(piece))
        triangles.append(start + piece.faces)

    appearance = _textures([piece for piece, _ in placed], path)
    if any((own < 255).any() for own in colours):
        appearance["colours"] = np.vstack(colours)
    return Mesh(np.vstack(blocks), np.vstack(triangles), None, appearance)


def _colours(piece: trimesh.Trimesh) -> np.ndarray:
    """sRGB, (vertex, 3); white where it has none."""
    visual: Any = piece.visual
    linear = visual.vertex_colors if visual.kind == "vertex" else getattr(visual, "vertex_attributes", {}).get("color")
    if linear is None:
        return np.full((len(piece.vertices), 3), 255, np.uint8)
    return to_srgb(linear[:, :3] / (np.iinfo(linear.dtype).max if linear.dtype.kind == "u" else 1))


def _textures(pieces: list[Any], path: Path) -> dict[str, np.ndarray]:
    """`uv`, and if any material has a texture, `material` and a texture for each."""
    coordinates = [getattr(piece.visual, "uv", None) for piece in pieces]
    if all(uv is None for uv in coordinates):
        return {}
    corners = [
        np.zeros((len(piece.faces), 3, 2), np.float32) if uv is None else flipped_uv(uv[piece.faces])
        for piece, uv in zip(pieces, coordinates, strict=True)
    ]
    appearance = {"uv": np.vstack(corners)}
    own = [getattr(piece.visual, "material", None) for piece in pieces]
    materials = {id(material): material for material in own}
    if any(getattr(material, "baseColorTexture", None) for material in own):
        check_materials(path, len(materials))
        numbers = [list(materials).index(id(material)) for material in own]
        appearance["material"] = np.repeat(numbers, [len(piece.faces) for piece in pieces]).astype(np.uint8)
        appearance |= {f"texture_{number}": _texture(material) for number, material in enumerate(materials.values())}
    return appearance


def _texture(material: Any) -> np.ndarray:
    image, factor = getattr(material, "baseColorTexture", None), getattr(material, "baseColorFactor", None)
    pixels = texture_of(image) if image else np.full((1, 1, 3), 255)
    tint = np.full(4, 255) if factor is None else np.append(to_srgb(factor[:3] / 255), factor[3])
    if getattr(material, "alphaMode", None) not in ("BLEND", "MASK"):
        return (pixels[..., :3] * (tint[:3] / 255)).astype(np.uint8)
    with_alpha = np.dstack([pixels, np.full(pixels.shape[:2], 255)])[..., :4]
    return (with_alpha * (tint / 255)).astype(np.uint8)
