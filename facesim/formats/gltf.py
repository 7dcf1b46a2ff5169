"""Write binary glTF 2.0. Mesh libraries write neither morph targets nor animation."""

import io
import json
import struct
from collections import defaultdict
from typing import Any

import numpy as np

from facesim import __version__
from facesim.files import PathLike, whole_file

VERTICES, INDICES = 34962, 34963
_COMPONENTS = {"uint8": 5121, "uint16": 5123, "uint32": 5125, "float32": 5126}
_TYPES = {(): "SCALAR", (2,): "VEC2", (3,): "VEC3", (4,): "VEC4", (4, 4): "MAT4"}


class Document:
    """A glTF file as it is put together. Each method returns the index of what it added."""

    def __init__(self) -> None:
        self.lists: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self.binary = bytearray()

    def add(self, kind: str, **fields: Any) -> int:
        self.lists[kind].append(fields)
        return len(self.lists[kind]) - 1

    def _view(self, data: bytes, **fields: int) -> int:
        start = len(self.binary)
        self.binary += data + bytes(-len(data) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=start, byteLength=len(data), **fields)

    def _accessor(self, values: np.ndarray, **fields: Any) -> int:
        if values.ndim < 3:
            fields |= {"min": np.ravel(values.min(axis=0)).tolist(), "max": np.ravel(values.max(axis=0)).tolist()}
        component, kind = _COMPONENTS[values.dtype.name], _TYPES[values.shape[1:]]
        return self.add("accessors", componentType=component, type=kind, count=len(values), **fields)

    def array(self, values: np.ndarray, target: int | None = None, **fields: Any) -> int:
        """Floats are stored as float32. `target` is VERTICES or INDICES for what a mesh is drawn from."""
        values = values.astype(np.float32) if values.dtype.kind == "f" else values
        view = self._view(values.tobytes(), **({"target": target} if target else {}))
        return self._accessor(values, bufferView=view, **fields)

    def offsets(self, values: np.ndarray) -> int:
        """Vectors (vertex, 3), of which only those that are not zero are stored, if that is shorter."""
        values = values.astype(np.float32)
        rows = np.flatnonzero(values.any(axis=1)) if values.any() else np.zeros(1, int)
        if len(rows) > 0.75 * len(values):
            return self.array(values, VERTICES)
        rows = smallest_indices(rows)
        indices = {"bufferView": self._view(rows.tobytes()), "componentType": _COMPONENTS[rows.dtype.name]}
        stored = {"bufferView": self._view(values[rows].tobytes())}
        return self._accessor(values, sparse={"count": len(rows), "indices": indices, "values": stored})

    def texture(self, pixels: np.ndarray) -> int:
        """sRGB (row, column, 3), or 4 with alpha."""
        from PIL import Image

        kind = "png" if pixels.shape[2] == 4 or pixels.size < 1 << 18 else "jpeg"
        Image.fromarray(pixels).save(encoded := io.BytesIO(), kind, quality=92)
        image = self.add("images", bufferView=self._view(encoded.getvalue()), mimeType=f"image/{kind}")
        return self.add("textures", source=image)

    def save(self, path: PathLike) -> None:
        header = {"asset": {"version": "2.0", "generator": f"facesim {__version__}"}, "scene": 0}
        text = json.dumps({**header, **self.lists, "buffers": [{"byteLength": len(self.binary)}]}).encode()
        text += b" " * (-len(text) % 4)
        with whole_file(path) as partial, partial.open("wb") as file:
            file.write(struct.pack("<4sII", b"glTF", 2, 28 + len(text) + len(self.binary)))
            file.write(struct.pack("<I4s", len(text), b"JSON") + text)
            file.write(struct.pack("<I4s", len(self.binary), b"BIN") + self.binary)


def smallest_indices(indices: np.ndarray) -> np.ndarray:
    return indices.astype(np.uint16 if indices.max() < 0xFFFF else np.uint32)


def to_linear(srgb: np.ndarray) -> np.ndarray:
    """glTF's colours, but for its textures', are linear light from 0 to 1."""
    value = srgb / 255
    return np.where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: np.ndarray) -> np.ndarray:
    value = np.clip(linear, 0, 1)
    return np.round(255 * np.where(value <= 0.0031308, 12.92 * value, 1.055 * value ** (1 / 2.4) - 0.055)).astype("u1")
