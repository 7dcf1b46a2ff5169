"""The base colours of a glTF file's materials, as a Mesh's textures."""

import io
import warnings
from dataclasses import dataclass
from urllib.parse import unquote

import numpy as np
from PIL import Image

from facesim.errors import FacesimWarning
from facesim.formats.gltf import to_srgb
from facesim.formats.gltf_file import GltfFile, Json, embedded, extension
from facesim.formats.surface import check_materials, file_beside, read_texture, texture_of


@dataclass(frozen=True)
class BaseColour:
    factor: tuple[float, ...]
    """Linear RGB, and alpha."""
    texture: int | None
    coordinates: str
    """The attribute by which the texture is laid on."""
    transform: Json
    see_through: bool

    def mapped(self, uv: np.ndarray) -> np.ndarray:
        """Coordinates (vertex, 2) as the texture is sampled, after KHR_texture_transform."""
        angle = self.transform.get("rotation", 0)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        scaled = np.nan_to_num(uv.astype(float), posinf=0, neginf=0) * self.transform.get("scale", 1)
        return scaled @ turn + self.transform.get("offset", 0)


def base_colour(file: GltfFile, index: int | None) -> BaseColour:
    material = {} if index is None else file.json["materials"][index]
    glossy, metallic = (
        extension(material, "KHR_materials_pbrSpecularGlossiness"),
        material.get("pbrMetallicRoughness", {}),
    )
    use = glossy.get("diffuseTexture") or metallic.get("baseColorTexture", {})
    transform = extension(use, "KHR_texture_transform")
    return BaseColour(
        factor=tuple(glossy.get("diffuseFactor") or metallic.get("baseColorFactor", (1, 1, 1, 1))),
        texture=use.get("index"),
        coordinates=f"TEXCOORD_{transform.get('texCoord', use.get('texCoord', 0))}",
        transform=transform,
        see_through=material.get("alphaMode") in ("BLEND", "MASK"),
    )


def textures_of(file: GltfFile, materials: list[int | None], counts: list[int]) -> dict[str, np.ndarray]:
    """`material` and a texture for each, for runs of triangles. One grey all over is a default, and gives none."""
    paints = {index: base_colour(file, index) for index in materials}
    used = dict.fromkeys(paint.texture for paint in paints.values())
    images = {index: None if index is None else _image(file, index) for index in used}
    textured = any(image is not None for image in images.values())
    if not textured and np.ptp([paint.factor[:3] for paint in paints.values()]) < 0.01:
        return {}
    check_materials(file.path, len(paints))
    appearance = {"material": np.repeat([list(paints).index(index) for index in materials], counts).astype(np.uint8)}
    for number, paint in enumerate(paints.values()):
        appearance[f"texture_{number}"] = _tinted(images[paint.texture], paint)
    return appearance


def _tinted(image: np.ndarray | None, paint: BaseColour) -> np.ndarray:
    pixels = np.full((1, 1, 3), 255, np.uint8) if image is None else image
    tint = np.append(to_srgb(np.array(paint.factor[:3])) / 255, paint.factor[3]).astype(np.float32)
    if not paint.see_through:
        return (pixels[..., :3] * tint[:3]).round().astype(np.uint8)
    with_alpha = np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)])[..., :4]
    return (with_alpha * tint).round().astype(np.uint8)


def _image(file: GltfFile, index: int) -> np.ndarray | None:
    texture = file.json["textures"][index]
    source = texture if "source" in texture else extension(texture, "EXT_texture_webp", "EXT_texture_avif")
    if not source:
        message = f"{file.path}: KTX2 textures are not read, so their colours are not used; export PNG, JPEG or WebP"
        warnings.warn(message, FacesimWarning, stacklevel=2)
        return None
    image = file.json["images"][source["source"]]
    content = file.view(image["bufferView"]) if "bufferView" in image else embedded(image["uri"])
    if content is None:
        path = file_beside(file.path, unquote(image["uri"]))
        return read_texture(path) if path else None
    with Image.open(io.BytesIO(content)) as stored:
        return texture_of(stored)
