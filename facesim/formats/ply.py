"""PLY. It is read here because mesh libraries split its vertices at seams, or refuse a mix of triangles and quads."""

import re
import struct
from pathlib import Path

import numpy as np

from facesim.formats.surface import (
    Mesh,
    byte_colours,
    check_materials,
    check_triangles,
    fans,
    file_beside,
    flipped_uv,
    read_texture,
    strips,
)

_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}
_UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"))

_Property = tuple[str, np.dtype | None, np.dtype]  # its name, the type of a list's length, and that of its values
_Columns = dict[str, tuple[np.ndarray, np.ndarray]]  # how many values each record has, and all of them end to end


def read_ply(path: Path) -> Mesh:
    header, body = re.split(rb"end_header[ \t]*\r?\n", path.read_bytes(), maxsplit=1)
    text = header.decode(errors="replace")
    check_triangles(path, sum(map(int, re.findall(r"(?m)^element\s+face\s+(\d+)", text))))
    elements = _elements(text, body)
    vertex = {name: values for name, (_, values) in elements["vertex"].items()}
    face, nothing = elements.get("face", {}), (np.zeros(0, int),) * 2
    sizes, indices = face.get("vertex_indices") or face.get("vertex_index") or nothing
    if not len(sizes) and "tristrips" in elements:
        lengths, joined = next(iter(elements["tristrips"].values()))
        indices = strips(np.insert(joined.astype(int), np.cumsum(lengths), -1)).ravel()
        face, sizes = {}, np.full(len(indices) // 3, 3)
    corners = fans(sizes)
    triangles = indices.astype(int)[corners]

    appearance = {}
    if "red" in vertex:
        colours = np.column_stack([vertex[name] for name in ("red", "green", "blue")]).astype(float)
        appearance["colours"] = byte_colours(colours)
    uv = [np.column_stack([vertex[u], vertex[v]])[triangles] for u, v in _UV_NAMES if u in vertex]
    if "texcoord" in face:
        uv = [face["texcoord"][1].reshape(-1, 2)[corners]]
    if uv:
        appearance["uv"] = flipped_uv(uv[0])
        images = [file_beside(path, name) for name in re.findall(r"(?im)^comment TextureFile (.+)", text)]
        check_materials(path, len(images))
        if images and all(images):
            numbers = face["texnumber"][1] if "texnumber" in face else np.zeros(len(sizes))
            appearance["material"] = np.repeat(numbers, np.maximum(sizes - 2, 0)).clip(0, len(images) - 1).astype("u1")
            appearance |= {f"texture_{number}": read_texture(image) for number, image in enumerate(images) if image}
    vertices = np.column_stack([vertex[axis] for axis in "xyz"]).astype(float)
    return Mesh(vertices, triangles, sizes[sizes > 2] if (sizes > 3).any() else None, appearance)


def _elements(header: str, body: bytes) -> dict[str, _Columns]:
    is_text = "format ascii" in header
    if is_text:  # the same layout, with every value a double
        body = np.fromstring(body, sep=" ").astype("<f8").tobytes()

    def dtype(name: str) -> np.dtype:
        return np.dtype("f8" if is_text else _TYPES.get(name, name)).newbyteorder(
            ">" if "big_endian" in header else "<"
        )

    elements, start = {}, 0
    for block in re.split(r"(?m)^element\s+", header)[1:]:
        name, count = block.split()[:2]
        lines = [line.split() for line in re.findall(r"(?m)^property\s+(.+)", block)]
        properties = [(words[-1], dtype(words[1]) if words[0] == "list" else None, dtype(words[-2])) for words in lines]
        if not 0 <= int(count) <= len(body):
            raise ValueError("the file is shorter than its header says")
        elements[name], start = _records(body, start, int(count), properties)
    return elements


def _records(body: bytes, start: int, count: int, properties: list[_Property]) -> tuple[_Columns, int]:
    """An element's values, and where it ends."""
    has_lists = any(length for _, length, _ in properties)
    lengths = _lengths(body, start, count, properties) if has_lists else np.ones((count, len(properties)), int)
    prefixes = np.array([length.itemsize if length else 0 for _, length, _ in properties])
    widths = prefixes + lengths * [kind.itemsize for _, _, kind in properties]
    firsts = start + np.cumsum(widths).reshape(widths.shape) - widths + prefixes

    columns = {}
    for (name, _, kind), first, length in zip(properties, firsts.T, lengths.T, strict=True):
        at_any_byte = np.ndarray(len(body) - kind.itemsize + 1, kind, body, strides=1)
        within = np.arange(length.sum()) - np.repeat(np.cumsum(length) - length, length)
        columns[name] = length, at_any_byte[np.repeat(first, length) + within * kind.itemsize]
    return columns, start + int(widths.sum())


def _lengths(body: bytes, start: int, count: int, properties: list[_Property]) -> np.ndarray:
    """How many values each property has, (record, property). Lists differ in length, so the records are walked."""
    steps = [
        (length and struct.Struct(length.str[0].replace("|", "<") + length.char), kind.itemsize)
        for _, length, kind in properties
    ]
    lengths = []
    for _ in range(count):
        for prefix, size in steps:
            lengths.append(max(int(prefix.unpack_from(body, start)[0]), 0) if prefix else 1)
            start += lengths[-1] * size + (prefix.size if prefix else 0)
    if start > len(body):
        raise ValueError("the file is shorter than its header says")
    return np.array(lengths, int).reshape(count, len(properties))
