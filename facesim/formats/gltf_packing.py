"""Any glTF file as one GLB that needs no file beside it and no decoder: Blender, for one, cannot read meshopt."""

import re
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from pygltflib import Image, Primitive

from facesim.errors import FacesimError
from facesim.formats.gltf import INDICES, VERTICES, Document, as_attribute, smallest_indices
from facesim.formats.gltf_file import DRACO, MESHOPT, GltfFile, Json, embedded, extension
from facesim.formats.surface import file_beside

GLTF_SUFFIXES = (".glb", ".gltf", ".vrm")
_SIGNATURES = {
    "png": rb"\x89PNG",
    "jpeg": rb"\xff\xd8",
    "webp": rb"RIFF....WEBP",
    "ktx2": rb"\xabKTX",
    "avif": rb"....ftypavi",
}


def self_contained(path: Path) -> bytes:
    """Every object keeps its index, so extensions that we do not know still hold."""
    file = GltfFile(path)
    file.check_size(sum(view["byteLength"] for view in file.json.get("bufferViews", ())))
    for name in (unquote(own["uri"]) for own in file.json.get("buffers", ()) if own.get("uri", "data:")[:5] != "data:"):
        if Path(name).is_absolute() or ".." in Path(name).parts:  # its bytes would be handed on with the character
            raise FacesimError(f"{path}: its geometry is in {name}, outside its folder; export it as one .glb")
    document = Document(file.json)
    gltf = document.gltf
    for number, view in enumerate(gltf.bufferViews):
        view.buffer, view.byteOffset = 0, document.store(file.view(number))
        view.extensions = {name: own for name, own in (view.extensions or {}).items() if name not in MESHOPT}
    for mesh, stored in zip(gltf.meshes, file.json["meshes"], strict=True):
        for primitive, packed in zip(mesh.primitives, stored["primitives"], strict=True):
            if extension(packed, DRACO):
                _unpack(document, primitive, file, packed)
    for image in gltf.images:
        if image.uri:
            _embed(document, image, path)
    gltf.extensionsUsed, gltf.extensionsRequired = (
        [name for name in names or () if name not in (*MESHOPT, DRACO)]
        for names in (gltf.extensionsUsed, gltf.extensionsRequired)
    )
    return document.packed()


def _unpack(document: Document, primitive: Primitive, file: GltfFile, packed: Json) -> None:
    arrays, indices = file.primitive(packed, list(packed["attributes"]))
    if weights := {name: values for name, values in arrays.items() if name.startswith("WEIGHTS")}:
        total = np.hstack(list(weights.values())).sum(axis=1, keepdims=True)  # Draco rounds each by itself
        arrays |= {name: values / np.maximum(total, 1e-9) for name, values in weights.items()}
    for name, values in arrays.items():
        setattr(primitive.attributes, name, document.array(as_attribute(name, values), VERTICES))
    primitive.indices = document.array(smallest_indices(indices), INDICES)
    del primitive.extensions[DRACO]


def _embed(document: Document, image: Image, path: Path) -> None:
    """One that is missing, or is no picture, keeps its name."""
    content = embedded(image.uri)
    if content is None and (beside := file_beside(path, unquote(image.uri))):
        content = beside.read_bytes()
    for kind, signature in _SIGNATURES.items():
        if content and re.match(signature, content, re.DOTALL):
            image.uri, image.mimeType, image.bufferView = None, f"image/{kind}", document.view(content)
