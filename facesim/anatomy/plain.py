"""Colours for a mesh that came without any, painted by its parts and landmarks."""

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator

from facesim.anatomy import contours
from facesim.anatomy.bundled import atlas, bundled_head, person_of
from facesim.anatomy.bundled.colouring import as_texture, colouring_of, mix, noise
from facesim.anatomy.bundled.eyes import eye_texture
from facesim.anatomy.bundled.skin import IRIS_SHARE
from facesim.anatomy.geometry import fade, vertex_normals
from facesim.anatomy.head import EYES, TEETH, Head, Part
from facesim.anatomy.raster import rasterise
from facesim.anatomy.tables import MM
from facesim.formats.surface import is_coloured

_MATERIAL_OF_PART = np.array([0, 1, 1, 2, 2, 2], np.uint8)
_LINING = (205, 125, 140)  # multiplies the skin's colour
_ENAMEL, _GUM = (238, 232, 216), (186, 104, 104)


def appearance_of(head: Head) -> dict[str, np.ndarray]:
    """The head's own appearance, or a plain one if it has neither texture nor colours."""
    return head.appearance if is_coloured(head.appearance) else _plain_looks(head)


def _plain_looks(head: Head) -> dict[str, np.ndarray]:
    """The default person's skin, lips, brows and irises, and white teeth in pink gums."""
    colouring, points = colouring_of(person_of(None, None, None)), head.vertices
    colours = mix((255, 255, 255), _LINING, _in_mouth(head) * (head.parts == Part.SKIN))
    teeth = np.isin(head.parts, TEETH)
    colours[teeth] = mix(_ENAMEL, _GUM, _gum(head))[teeth]
    colours[head.parts == Part.HAIR] = colouring.hair * 0.6

    uv = skin_uv(head, mirrored=True)
    for eye, part in enumerate(EYES):
        eyeball = head.parts == part
        uv[eyeball] = 0.5 + np.clip((points[eyeball] - head.eye_centres[eye])[:, :2] * IRIS_SHARE / 0.0118, -0.49, 0.49)
    skin, eye_picture = _bald_skin(), eye_texture(colouring)[::-1]
    return {
        "uv": uv[head.triangles],
        "material": _MATERIAL_OF_PART[head.triangle_parts],
        "colours": as_texture(colours),
        "texture_0": skin if Part.EYE_LEFT in head.parts else _with_painted_eye(skin, eye_picture),
        "texture_1": eye_picture,
    }


def skin_uv(head: Head, mirrored: bool) -> np.ndarray:
    """Each vertex's place in the bundled head's texture (vertex, 2).

    If `mirrored`, both sides use one half of it, so that there is no seam at the back.
    """
    own, theirs = head.landmarks[:468], bundled_head().landmarks[:468]
    points = head.vertices + RBFInterpolator(own, theirs - own, kernel="linear", smoothing=2e-4)(head.vertices)
    if mirrored:
        points[:, 0] = abs(points[:, 0])
    return atlas.uv_of(points).clip(0.002, 0.998)


def _bald_skin() -> np.ndarray:
    """The bundled head's face, fading into bare skin."""
    template = bundled_head()
    texture = template.appearance[f"texture_{template.appearance['finishes'].tolist().index('skin')}"]
    outline = atlas.texel_of(template.landmarks[list(contours.OVAL)]).astype(np.int32)
    inside = cv2.distanceTransform(cv2.fillPoly(np.zeros(atlas.SHAPE, np.uint8), [outline], 1), cv2.DIST_L2, 3)
    random = np.random.default_rng(9)
    grain = 1 + sum(0.008 * noise(random, atlas.SHAPE, cell) for cell in (2, 6, 18))
    bare = np.median(texture[(inside > 20) & (inside < 60)], axis=0) * np.asarray(grain)[..., None]
    return as_texture(mix(bare, texture, fade(10, 60, inside)))


def _with_painted_eye(skin: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """For scans and sculptures, whose eyes are of one piece with the skin."""
    texels = atlas.texel_of(bundled_head().landmarks).astype(np.float32)
    pupil_and_rim = (0.5 + IRIS_SHARE / 2 * np.array([[0, 0], [1, 0], [0, 1]], np.float32)) * len(picture)
    to_skin = cv2.getAffineTransform(pupil_and_rim, texels[list(contours.IRIS["left"][:3])])
    eye = cv2.warpAffine(picture, to_skin, atlas.SHAPE[::-1], borderMode=cv2.BORDER_REPLICATE)
    lids = texels[contours.EYE["left"]].round().astype(np.int32)
    opening = cv2.GaussianBlur(cv2.fillPoly(np.zeros(atlas.SHAPE, np.float32), [lids], 1), (0, 0), 1.5)
    return as_texture(mix(skin, 0.85 * eye, opening))


def _in_mouth(head: Head) -> np.ndarray:
    """1 behind the lips and 0 on the face, (vertex,)."""
    upper, lower = (head.landmarks[list(lip)] for lip in (contours.UPPER_LIP_INNER, contours.LOWER_LIP_INNER))
    x, y, z = head.vertices.T
    low, shape = np.array([-42, lower[5, 1] / MM - 30, 0]), (round((upper - lower)[5, 1] / MM) + 60, 85)
    pixels = head.vertices / MM - low
    skin = head.triangles_of(Part.SKIN)
    depths = rasterise(pixels, skin, shape).interpolate(skin, z, -1.0)
    column, row = pixels[:, :2].round().astype(int).T
    near = (column >= 0) & (column < shape[1]) & (row >= 0) & (row < shape[0]) & (z > upper[5, 2] - 0.11)
    away_from_mouth = np.sum(vertex_normals(head.vertices, skin) * (head.vertices - upper[5]) * (1, 1, 0), axis=1) > 0
    near &= ~away_from_mouth | (z > upper[5, 2] - 0.025)  # the throat is behind the chin, but not inside
    front = depths[row * near, column * near]

    top, bottom, lips = (np.interp(x, lip[:, 0], lip[:, axis]) for lip, axis in ((upper, 1), (lower, 1), (lower, 2)))
    between_lips = (y < top + MM) & (y > bottom - MM) & (abs(x) < upper[-1, 0])
    return near * fade(4 * MM, 8 * MM, np.where(between_lips, np.maximum(front, lips), front) - z)


def _gum(head: Head) -> np.ndarray:
    """1 away from each jaw's biting edge and within its arch, (vertex,)."""
    x, y, z = head.vertices.T
    bite = np.where(head.parts == Part.UPPER_TEETH, head.landmarks[13, 1], head.landmarks[14, 1])
    within_arch = np.hypot(x / 0.019, (z - head.landmarks[13, 2] + 0.045) / 0.029) < 1
    return np.maximum(fade(0.008, 0.011, abs(y - bite)), within_arch)
