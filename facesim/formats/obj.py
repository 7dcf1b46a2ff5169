"""Wavefront OBJ. It is read here because mesh libraries split, merge or reorder its vertices."""

import re
from pathlib import Path

import numpy as np

from facesim.formats.surface import (
    Mesh,
    by_name,
    byte_colours,
    check_materials,
    check_triangles,
    fans,
    file_beside,
    flipped_uv,
    read_texture,
)

_MAP_OPTIONS = re.compile(r"^(-\w+(\s+(on|off|[-+.\d]+)(?=\s))*\s+)*")


def read_obj(path: Path) -> Mesh:
    """Raises ValueError or IndexError if the file is damaged."""
    text = "\n" + path.read_text(encoding="utf-8-sig", errors="replace").replace("\\\n", " ")
    check_triangles(path, text.count("\nf "))
    table = _numbers(_statements(text, "v"), 3)
    polygons = _statements(text, "f")
    sizes = np.array([len(polygon.split()) for polygon in polygons], int)
    corners = fans(sizes)
    vertex_of, uv_of = _corner_indices(" ".join(polygons))
    triangles = _from_zero(vertex_of, text, "v", sizes)[corners]

    appearance = {}
    if table.shape[1] >= 6:
        appearance["colours"] = byte_colours(table[:, 3:6])
    if uv_of.any():
        uv = _numbers(_statements(text, "vt"), 2)[_from_zero(uv_of, text, "vt", sizes)[corners], :2]
        appearance["uv"] = flipped_uv(uv)
        appearance |= _materials(text, path, np.maximum(sizes - 2, 0))
    groups, objects, materials = (_named(text, keyword, sizes) for keyword in ("g", "o", "usemtl"))
    polygon_sizes = sizes[sizes > 2] if (sizes > 3).any() else None
    return Mesh(table[:, :3], triangles, polygon_sizes, appearance, objects | groups, materials)


def _named(text: str, keyword: str, sizes: np.ndarray) -> dict[str, np.ndarray]:
    """The triangles that follow each statement of a kind."""
    names = [None, *(name.strip() for name in re.findall(rf"\n[ \t]*{keyword}[ \t]([^\n#]*)", text))]
    if len(names) == 1:
        return {}
    counts = np.bincount(_last_before_polygons(text, keyword), np.maximum(sizes - 2, 0), len(names))
    return by_name(names, counts.astype(int))


def _statements(text: str, keyword: str) -> list[str]:
    return re.findall(rf"\n[ \t]*{keyword}[ \t]+([^\n#]*)", text)


def _numbers(lines: list[str], least: int) -> np.ndarray:
    """(line, column): all the columns if every line has them, and otherwise the first `least`."""
    if not lines:
        return np.zeros((0, least))
    lines = "\n".join(lines).replace(",", ".").split("\n")  # some exporters follow the locale
    try:
        return np.loadtxt(lines, ndmin=2, usecols=range(max(least, len(lines[0].split()))))
    except ValueError:
        return np.loadtxt(lines, ndmin=2, usecols=range(least))


def _corner_indices(corners: str) -> tuple[np.ndarray, np.ndarray]:
    """The vertex and the texture coordinate (0 for none) of corners written `v`, `v/vt`, `v//vn` or `v/vt/vn`."""
    if "/" not in corners:
        vertices = np.array(corners.split(), int)
        return vertices, np.zeros_like(vertices)
    vertex_text = re.sub(r"/\S*", "", corners)
    uv_text = re.sub(r"(?<!\S)[^\s/]+(?:/([^\s/]+))?\S*", lambda found: found[1] or "0", corners)
    return np.array(vertex_text.split(), int), np.array(uv_text.split(), int)


def _last_before_polygons(text: str, keyword: str) -> np.ndarray:
    """For each polygon, how many statements of a kind come before it."""
    kinds = np.array(re.findall(rf"\n[ \t]*({keyword}|f)[ \t]", text))
    return np.cumsum(kinds == keyword)[kinds == "f"]


def _from_zero(indices: np.ndarray, text: str, keyword: str, sizes: np.ndarray) -> np.ndarray:
    """OBJ counts from 1, or backward from the latest statement."""
    if (indices < 0).any():
        return np.where(indices < 0, indices + np.repeat(_last_before_polygons(text, keyword), sizes), indices - 1)
    return indices - 1


def _materials(text: str, path: Path, triangle_counts: np.ndarray) -> dict[str, np.ndarray]:
    """The material of each triangle and a texture for each material, or nothing if all are plain colours."""
    defined: dict[str, tuple[str, Path]] = {}  # by name: a material's statements, and the library that they are in
    for library in filter(None, (file_beside(path, name) for name in dict.fromkeys(_statements(text, "mtllib")))):
        blocks = re.split(r"(?m)^[ \t]*newmtl[ \t]+", library.read_text(encoding="utf-8-sig", errors="replace"))[1:]
        defined |= {block.partition("\n")[0].strip(): (block, library) for block in blocks}
    if not any(_statements(block, "map_Kd") for block, _ in defined.values()):
        return {}
    used = [next(iter(defined)), *(name.strip() for name in _statements(text, "usemtl"))]
    names, material_of = np.unique(np.array(used)[_last_before_polygons(text, "usemtl")], return_inverse=True)
    check_materials(path, len(names))

    plain, textures = {}, {}
    for number, (block, library) in enumerate(defined.get(name, ("", path)) for name in names):
        maps = _statements(block, "map_Kd")
        if maps and (found := file_beside(library, _MAP_OPTIONS.sub("", maps[0]))):
            textures[f"texture_{number}"] = read_texture(found)
        else:
            colour = _numbers(_statements(block, "Kd") or ["0.8 0.8 0.8"], 3)[:1, None, :3]
            plain[f"texture_{number}"] = (255 * colour.clip(0, 1)).round().astype(np.uint8)
    return textures and {"material": np.repeat(material_of, triangle_counts).astype(np.uint8), **plain, **textures}
