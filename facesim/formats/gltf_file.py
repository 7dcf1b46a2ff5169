"""The JSON of a .gltf, .glb or .vrm file, and the arrays and bytes that it points to, however they are compressed."""

import json
import struct
from base64 import b64decode
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from facesim.errors import FacesimError
from facesim.formats.surface import MAX_FILE_BYTES

Json = dict[str, Any]

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
MESHOPT, DRACO = ("EXT_meshopt_compression", "KHR_meshopt_compression"), "KHR_draco_mesh_compression"


def extension(holder: Json, *names: str) -> Json:
    """The first of these extensions that an object has, or an empty one."""
    return next((holder["extensions"][name] for name in names if name in holder.get("extensions", ())), {})


def embedded(uri: str) -> bytes | None:
    """The content of a `data:` URI."""
    return b64decode(uri.partition(",")[2]) if uri.startswith("data:") else None


class GltfFile:
    def __init__(self, path: Path, content: bytes | None = None) -> None:
        self.path, content = path, content or path.read_bytes()
        self._buffers: dict[int, bytes] = {}
        self._views: dict[int, bytes] = {}
        self.binary = b""
        if content.startswith(b"glTF"):
            (length,) = struct.unpack_from("<I", content, 12)
            content, self.binary = content[20 : 20 + length], content[28 + length :]
        self.json: Json = json.loads(content)

    def primitive(self, primitive: Json, names: list[str]) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Those of the named attributes that it has, each (vertex, component), and its indices (index,)."""
        accessors = {name: primitive["attributes"][name] for name in names if name in primitive["attributes"]}
        unpacked, indices = {}, None
        if draco := extension(primitive, DRACO):
            import DracoPy

            mesh = DracoPy.decode(self.view(draco["bufferView"]))
            unpacked = {name: mesh.get_attribute_by_unique_id(k)["data"] for name, k in draco["attributes"].items()}
            indices = mesh.faces
        elif "indices" in primitive:
            indices = self.array(primitive["indices"])
        arrays = {name: self.array(index, unpacked.get(name)) for name, index in accessors.items()}
        return arrays, np.arange(len(arrays["POSITION"])) if indices is None else np.ravel(indices).astype(int)

    def array(self, index: int, unpacked: np.ndarray | None = None) -> np.ndarray:
        """An accessor's values (element, component). `unpacked` is what Draco holds in place of its view."""
        accessor = self.json["accessors"][index]
        shape, component = (accessor["count"], _WIDTHS[accessor["type"]]), accessor["componentType"]
        self.check_size(shape[0] * shape[1] * 4)
        if unpacked is not None:
            values = unpacked.reshape(-1, shape[1]).astype(_COMPONENTS[component])
        elif "bufferView" in accessor:
            values = self._stored(accessor, component, shape)
        else:
            values = np.zeros(shape, _COMPONENTS[component])
        if sparse := accessor.get("sparse"):
            rows = self._stored(sparse["indices"], sparse["indices"]["componentType"], (sparse["count"], 1))
            values = values.copy()
            values[rows[:, 0]] = self._stored(sparse["values"], component, (sparse["count"], shape[1]))
        if accessor.get("normalized") and values.dtype.kind in "iu":
            return np.maximum(values / np.iinfo(values.dtype).max, -1)
        return values

    def view(self, index: int) -> bytes:
        if index not in self._views:
            view = self.json["bufferViews"][index]
            packed = extension(view, *MESHOPT)
            place = packed or view
            start = place.get("byteOffset", 0)
            content = self._buffer(place["buffer"])[start : start + place["byteLength"]]
            if packed:
                import meshopt

                count, stride, method = packed["count"], packed["byteStride"], packed.get("filter", "NONE")
                self.check_size(count * stride)
                content = meshopt.decode_gltf_buffer(content, count, stride, packed["mode"], method).tobytes()
            self._views[index] = content
        return self._views[index]

    def _stored(self, holder: Json, component: int, shape: tuple[int, int]) -> np.ndarray:
        kind, index = np.dtype(_COMPONENTS[component]), holder["bufferView"]
        stride = self.json["bufferViews"][index].get("byteStride") or kind.itemsize * shape[1]
        return np.ndarray(shape, kind, self.view(index), holder.get("byteOffset", 0), (stride, kind.itemsize))

    def _buffer(self, index: int) -> bytes:
        if index not in self._buffers:
            uri = self.json["buffers"][index].get("uri")
            self._buffers[index] = self.binary if uri is None else embedded(uri) or self._beside(unquote(uri))
        return self._buffers[index]

    def _beside(self, name: str) -> bytes:
        if not (path := self.path.parent / name).is_file():
            raise FacesimError(f"{self.path}: its geometry is in {name}, which is not beside it; copy that too")
        self.check_size(path.stat().st_size)
        return path.read_bytes()

    def check_size(self, size: int) -> None:
        if size > MAX_FILE_BYTES:
            raise FacesimError(
                f"{self.path}: unpacks to over the limit of {MAX_FILE_BYTES >> 20} MiB; decimate the mesh"
            )
