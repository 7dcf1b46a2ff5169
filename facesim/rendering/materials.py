"""A Head's `appearance` as surfaces that can each be drawn in one go. A bare mesh is painted by its landmarks."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from facesim.anatomy import contours
from facesim.anatomy.bundled import person_of
from facesim.anatomy.bundled.colouring import as_texture, colouring_of, mix, noise
from facesim.anatomy.bundled.eyes import eye_texture
from facesim.anatomy.bundled.skin import IRIS_SHARE
from facesim.anatomy.geometry import curve_through, fade
from facesim.anatomy.head import Head, Part

_FINISH_OF_PART = np.array(["skin", "eye", "eye", "wet", "wet", "cloth"])
_WHITE = np.full((1, 1, 3), 255, np.uint8)


@dataclass(frozen=True)
class Surface:
    """Triangles of one material and finish. Its corners are the head's vertices, split at texture seams."""

    sources: np.ndarray
    """The head's vertex of each corner, (corner,)."""
    triangles: np.ndarray
    uv: np.ndarray
    """(corner, 2)."""
    colours: np.ndarray
    """sRGB from 0 to 1, which multiplies the texture, (corner, 3)."""
    texture: np.ndarray
    finish: str

    @property
    def see_through(self) -> bool:
        return self.texture.shape[2] == 4


def surfaces_of(head: Head) -> tuple[list[Surface], np.ndarray]:
    """The surfaces in the order of drawing, and which of the head's triangles are opaque (triangle,)."""
    looks = head.appearance
    if "colours" not in looks and not any(key.startswith("texture_") for key in looks):
        looks = _plain_looks(head)
    count = len(head.triangles)
    materials, uv = looks.get("material", np.zeros(count, int)), looks.get("uv", np.zeros((count, 3, 2)))
    colours = looks.get("colours", np.full((len(head.vertices), 3), 255)) / 255
    finishes = (
        looks["finishes"][materials] if "finishes" in looks else _FINISH_OF_PART[head.parts[head.triangles[:, 0]]]
    )

    surfaces, opaque = [], np.ones(count, bool)
    for material in np.unique(materials):
        for finish in np.unique(finishes[materials == material]):
            chosen = (materials == material) & (finishes == finish)
            vertices, corner_uv = head.triangles[chosen].ravel(), uv[chosen].reshape(-1, 2)
            keys = vertices.astype(np.int64) << 32 | np.round(corner_uv * 8192).astype(np.int64) % 65536 @ [65536, 1]
            _, first, corners = np.unique(keys, return_index=True, return_inverse=True)
            texture, sources = looks.get(f"texture_{material}", _WHITE), vertices[first]
            surfaces.append(
                Surface(sources, corners.reshape(-1, 3), corner_uv[first], colours[sources], texture, str(finish))
            )
            opaque[chosen] = not surfaces[-1].see_through or texture[..., 3].mean() > 200
    return sorted(surfaces, key=lambda surface: surface.see_through), opaque


def _plain_looks(head: Head) -> dict[str, np.ndarray]:
    """The default person's colouring: grained skin with lips and brows, irises, and white teeth in pink gums."""
    colouring, marks, points = colouring_of(person_of(None, None, None)), head.landmarks, head.vertices
    x, y, z = points.T
    top, bottom = (
        np.interp(x, *marks[list(lip), :2].T) for lip in (contours.UPPER_LIP_OUTER, contours.LOWER_LIP_OUTER)
    )
    lips = fade(-0.0006, 0.001, np.minimum(np.minimum(top - y, y - bottom), marks[291, 0] - np.abs(x))) * (z > -0.04)
    brows = [
        (marks[list(contours.BROW_TOP[side])] + marks[list(contours.BROW_BOTTOM[side])]) / 2
        for side in contours.BROW_TOP
    ]
    from_brow = KDTree(np.concatenate([curve_through(brow, np.linspace(0, 1, 40)) for brow in brows])).query(
        points, distance_upper_bound=0.01
    )[0]
    colours = mix(mix(colouring.skin, colouring.lips, lips), colouring.hair, 0.8 * fade(0.0048, 0.0015, from_brow))

    in_mouth = np.isin(head.parts, (Part.UPPER_TEETH, Part.LOWER_TEETH))
    within_arch = np.hypot(x / 0.019, (z - marks[13, 2] + 0.045) / 0.029) < 1
    gum = np.maximum(fade(0.008, 0.011, np.abs(y - marks[13, 1])), within_arch)
    colours[in_mouth] = mix((238, 232, 216), (186, 104, 104), gum)[in_mouth]
    colours[head.parts == Part.HAIR] = colouring.hair * 0.6

    uv = np.column_stack([np.arctan2(x, z + 0.07) * 0.08, y]) / 0.12
    for eye, part in enumerate((Part.EYE_LEFT, Part.EYE_RIGHT)):
        eyeball = head.parts == part
        colours[eyeball] = 255
        uv[eyeball] = 0.5 + np.clip((points[eyeball] - head.eye_centres[eye])[:, :2] * IRIS_SHARE / 0.0118, -0.49, 0.49)
    random = np.random.default_rng(9)
    grain = 246 + sum(2.6 * noise(random, (512, 512), cell) for cell in (2, 5, 14))
    return {
        "uv": uv[head.triangles],
        "material": np.isin(head.parts, (Part.EYE_LEFT, Part.EYE_RIGHT))[head.triangles[:, 0]].astype(np.uint8),
        "colours": colours,
        "texture_0": as_texture(np.dstack([grain] * 3)),
        "texture_1": eye_texture(colouring)[::-1],
    }
