"""Any glTF file as one GLB that needs no file beside it and no decoder: Blender, for one, cannot read meshopt."""

from pathlib import Path
from urllib.parse import unquote

from pygltflib import Image, Primitive

from facesim.formats.gltf import INDICES, VERTICES, Document, as_attribute, smallest_indices
from facesim.formats.gltf_file import DRACO, MESHOPT, GltfFile, Json, embedded, extension
from facesim.formats.surface import file_beside

GLTF_SUFFIXES = (".glb", ".gltf", ".vrm")
_SIGNATURES = {b"\x89PNG": "png", b"\xff\xd8": "jpeg", b"RIFF": "webp", b"\xabKTX": "ktx2", b"\0\0\0": "avif"}


def self_contained(path: Path) -> bytes:
    """Every object keeps its index, so extensions that we do not know still hold."""
    file = GltfFile(path)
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
    for name, values in arrays.items():
        setattr(primitive.attributes, name, document.array(as_attribute(name, values), VERTICES))
    primitive.indices = document.array(smallest_indices(indices), INDICES)
    del primitive.extensions[DRACO]


def _embed(document: Document, image: Image, path: Path) -> None:
    """One that is missing, or is no picture, keeps its name."""
    content = embedded(image.uri)
    if content is None and (beside := file_beside(path, unquote(image.uri))):
        content = beside.read_bytes()
    for signature, kind in _SIGNATURES.items():
        if content and content.startswith(signature):
            image.uri, image.mimeType, image.bufferView = None, f"image/{kind}", document.view(content)
