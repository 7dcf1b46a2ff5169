"""The motion-energy map: how much each point of the skin moved, painted on the bundled head."""

import io

import numpy as np
from PIL import Image

from facesim.anatomy.bundled import bundled_head
from facesim.anatomy.bundled.colouring import ramp
from facesim.anatomy.geometry import vertex_normals
from facesim.anatomy.head import EYES, Part
from facesim.anatomy.raster import rasterise
from facesim.physics.reduction import bundled_model

RAMP = np.array([(226, 226, 228), (253, 224, 150), (250, 160, 70), (218, 70, 60), (130, 20, 80)])
"""RGB, from no motion to the most."""

_SIZE = (760, 920)  # columns and rows, shown at half size
_PIXELS_A_METRE = 4100
_EYE_LEVEL = 0.41  # down the picture
_MOST_ROWS = 20_000


def motion_energy(activations: np.ndarray) -> np.ndarray:
    """The root mean square of each vertex's distance from rest [mm], (vertex,), over activations (row, actuator)."""
    model = bundled_model()
    terms = model.terms(activations[:: len(activations) // _MOST_ROWS + 1])
    basis = model.basis.reshape(len(model.basis), -1)
    squares = (terms.T @ terms / len(terms) @ basis * basis).sum(axis=0).reshape(-1, 3).sum(axis=1)
    return 1000 * np.sqrt(np.maximum(squares, 0))


def energy_picture(shares: np.ndarray, activations: np.ndarray) -> bytes:
    """A JPEG of the head, posed by activations (actuator,) and coloured by shares (vertex,) of the ramp."""
    head = bundled_head()
    vertices = bundled_model().positions(activations)
    triangles = head.triangles[head.triangle_parts != Part.HAIR]
    colours = ramp(shares, np.linspace(0, 1, len(RAMP)), RAMP)
    colours[head.parts != Part.SKIN] = 250
    for part, centre, radius in zip(EYES, head.eye_centres, head.eye_radii, strict=True):
        colours[(head.parts == part) & (head.vertices[:, 2] - centre[2] > 0.9 * radius)] = 95  # the iris

    points = vertices * (_PIXELS_A_METRE, -_PIXELS_A_METRE, 1) + (_SIZE[0] / 2, _SIZE[1] * _EYE_LEVEL, 0)
    lit = colours * _brightness(vertices, triangles)[:, None]
    image = rasterise(points, triangles, _SIZE[::-1]).interpolate(triangles, lit, background=255)
    file = io.BytesIO()
    Image.fromarray(image.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=88)
    return file.getvalue()


def _brightness(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(vertex,), under a light that is straight ahead and above, so that it favours neither side."""
    return 0.5 + 0.55 * np.maximum(vertex_normals(vertices, triangles) @ (0, 0.4, 0.92), 0)
