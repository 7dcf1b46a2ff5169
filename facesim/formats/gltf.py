"""Write binary glTF 2.0. pygltflib holds the file's objects and packs them; this puts arrays and pictures in."""

import io
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pygltflib
from pygltflib import GLTF2

from facesim import __version__
from facesim.files import PathLike, whole_file

VERTICES, INDICES = pygltflib.ARRAY_BUFFER, pygltflib.ELEMENT_ARRAY_BUFFER
_COMPONENTS = {"uint8": 5121, "uint16": 5123, "uint32": 5125, "float32": 5126}
_TYPES = {(): "SCALAR", (1,): "SCALAR", (2,): "VEC2", (3,): "VEC3", (4,): "VEC4", (4, 4): "MAT4"}


@dataclass
class Node(pygltflib.Node):
    weights: list[float] | None = None
    """Of its mesh's morph targets. pygltflib would drop them."""


_KINDS = {
    "accessors": pygltflib.Accessor,
    "bufferViews": pygltflib.BufferView,
    "images": pygltflib.Image,
    "materials": pygltflib.Material,
    "meshes": pygltflib.Mesh,
    "nodes": Node,
    "scenes": pygltflib.Scene,
    "skins": pygltflib.Skin,
    "textures": pygltflib.Texture,
}


class Document:
    """A glTF file with one buffer, new or to be added to. Each method returns the index of what it added."""

    def __init__(self, stored: dict[str, Any] | None = None, binary: bytes = b"") -> None:
        """From a file's JSON and its buffer, if there is one."""
        stored = stored or {"asset": {"version": "2.0", "generator": f"facesim {__version__}"}, "scene": 0}
        self.gltf, self.binary = GLTF2.gltf_from_json(json.dumps(stored)), bytearray(binary)
        nodes = zip(self.gltf.nodes, stored.get("nodes", ()), strict=True)
        self.gltf.nodes = [Node(**vars(node), weights=own.get("weights")) for node, own in nodes]
        self.gltf.asset.generator = stored["asset"].get("generator")

    def add(self, kind: str, **fields: Any) -> int:
        items = getattr(self.gltf, kind)
        items.append(_KINDS[kind](**fields))
        return len(items) - 1

    def store(self, data: bytes) -> int:
        """Gives where in the buffer the bytes start."""
        self.binary += bytes(-len(self.binary) % 4) + data
        return len(self.binary) - len(data)

    def view(self, data: bytes, **fields: int) -> int:
        return self.add("bufferViews", buffer=0, byteOffset=self.store(data), byteLength=len(data), **fields)

    def _accessor(self, values: np.ndarray, **fields: Any) -> int:
        if values.ndim < 3:
            fields |= {"min": np.ravel(values.min(axis=0)).tolist(), "max": np.ravel(values.max(axis=0)).tolist()}
        component, kind = _COMPONENTS[values.dtype.name], _TYPES[values.shape[1:]]
        return self.add("accessors", componentType=component, type=kind, count=len(values), **fields)

    def array(self, values: np.ndarray, target: int | None = None, **fields: Any) -> int:
        """Floats are stored as float32. `target` is VERTICES or INDICES for what a mesh is drawn from."""
        values = values.astype(np.float32) if values.dtype.kind == "f" else values
        view = self.view(values.tobytes(), **({"target": target} if target else {}))
        return self._accessor(values, bufferView=view, **fields)

    def offsets(self, values: np.ndarray) -> int:
        """Vectors (vertex, 3), of which only those that are not zero are stored, if that is shorter."""
        values = values.astype(np.float32)
        rows = np.flatnonzero(values.any(axis=1)) if values.any() else np.zeros(1, int)
        if len(rows) > 0.75 * len(values):
            return self.array(values, VERTICES)
        rows = smallest_indices(rows)
        indices = {"bufferView": self.view(rows.tobytes()), "componentType": _COMPONENTS[rows.dtype.name]}
        stored = {"bufferView": self.view(values[rows].tobytes())}
        return self._accessor(values, sparse={"count": len(rows), "indices": indices, "values": stored})

    def texture(self, pixels: np.ndarray) -> int:
        """sRGB (row, column, 3), or 4 with alpha."""
        from PIL import Image

        kind = "png" if pixels.shape[2] == 4 or pixels.size < 1 << 18 else "jpeg"
        Image.fromarray(pixels).save(encoded := io.BytesIO(), kind, quality=92)
        image = self.add("images", bufferView=self.view(encoded.getvalue()), mimeType=f"image/{kind}")
        return self.add("textures", source=image)

    def packed(self) -> bytes:
        for accessor in self.gltf.accessors:  # pygltflib's default is an error where there is no view
            accessor.byteOffset = accessor.byteOffset or None
        self.gltf.buffers = [pygltflib.Buffer(byteLength=len(self.binary))]
        self.gltf.set_binary_blob(self.binary)
        return b"".join(self.gltf.save_to_bytes())

    def save(self, path: PathLike) -> None:
        with whole_file(path) as partial:
            partial.write_bytes(self.packed())


def as_attribute(name: str, values: np.ndarray) -> np.ndarray:
    """Values (vertex, component) that were unpacked or blended, as the attribute of that name must hold them."""
    if name.startswith("JOINTS"):
        return values.astype(np.uint16)
    values = values.astype(np.float32)
    if name in ("NORMAL", "TANGENT"):
        length = np.linalg.norm(values[:, :3], axis=1, keepdims=True)
        values[:, :3] = np.where(length > 1e-6, values[:, :3] / np.maximum(length, 1e-6), (0, 0, 1))
        values[:, 3:] = np.copysign(1, values[:, 3:])
    return values


def smallest_indices(indices: np.ndarray) -> np.ndarray:
    return indices.astype(np.uint16 if indices.max() < 0xFFFF else np.uint32)


def to_linear(srgb: np.ndarray) -> np.ndarray:
    """glTF's colours, but for its textures', are linear light from 0 to 1."""
    value = srgb / 255
    return np.where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: np.ndarray) -> np.ndarray:
    value = np.clip(linear, 0, 1)
    return np.round(255 * np.where(value <= 0.0031308, 12.92 * value, 1.055 * value ** (1 / 2.4) - 0.055)).astype("u1")
