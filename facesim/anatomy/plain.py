"""Colours for a mesh that came without any, painted by its parts and landmarks."""

import numpy as np
from scipy.spatial import KDTree

from facesim.anatomy import contours
from facesim.anatomy.bundled import person_of
from facesim.anatomy.bundled.colouring import as_texture, colouring_of, mix, noise
from facesim.anatomy.bundled.eyes import eye_texture
from facesim.anatomy.bundled.skin import IRIS_SHARE
from facesim.anatomy.geometry import curve_through, fade
from facesim.anatomy.head import Head, Part


def appearance_of(head: Head) -> dict[str, np.ndarray]:
    """The head's own appearance, or a plain one if it has neither texture nor colours."""
    coloured = "colours" in head.appearance or any(key.startswith("texture_") for key in head.appearance)
    return head.appearance if coloured else _plain_looks(head)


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
