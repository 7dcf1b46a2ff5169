"""A head drawn without the hair of its scalp."""

import warnings
from dataclasses import replace

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from facesim.anatomy.bundled import atlas, person_of
from facesim.anatomy.bundled.colouring import as_texture, mix
from facesim.anatomy.bundled.complexion import blemishes
from facesim.anatomy.bundled.hair import hairline_depth
from facesim.anatomy.geometry import fade, sides_of
from facesim.anatomy.head import Head, Part
from facesim.anatomy.neck import head_size
from facesim.errors import FacesimWarning

_SKIN_TEXTURE = "texture_1"  # of heads that are assembled from the bundled one's parts


def without_hair(head: Head) -> Head:
    """Brows, lashes and beard stay, and so do all the vertices."""
    looks = dict(head.appearance)
    if "hair" in looks.get("finishes", ()) and np.shape(looks.get(_SKIN_TEXTURE, ()))[:2] == atlas.SHAPE:
        hair = looks["finishes"][looks["material"]] == "hair"
        looks[_SKIN_TEXTURE] = _bare_scalp(looks[_SKIN_TEXTURE])
    elif not (hair := _over_scalp(head)).any():
        warnings.warn("this head's hair is no part by itself, so it stays", FacesimWarning, stacklevel=2)
    looks |= {name: looks[name][~hair] for name in ("uv", "material") if name in looks}
    return replace(head, triangles=head.triangles[~hair], appearance=looks)


def _bare_scalp(texture: np.ndarray) -> np.ndarray:
    """With the forehead's colour carried on over the painted hair."""
    x, y, z = atlas.template().vertices.T
    ear = fade(0, 0.003, np.abs(x) - np.interp(z, [-0.1, -0.07], [0.068, 0.074])) * fade(0.012, 0.006, y)
    forehead = atlas.spread((np.abs(x) < 0.035) & (np.abs(y - 0.046) < 0.008) & (z > 0)) > 0.5
    skin = blemishes(person_of(None, None, None), np.random.default_rng(2))
    skin = skin * np.median(texture[forehead] / skin[forehead], axis=0)
    cover = fade(-0.016, -0.007, atlas.spread(hairline_depth() - 0.02 * ear))
    return as_texture(mix(texture, skin, cv2.GaussianBlur(cover, (0, 0), 2)))


def _over_scalp(head: Head) -> np.ndarray:
    """The triangles (triangle,) of the pieces of hair that reach above the brows or behind the ears."""
    ends = sides_of(head.triangles_of(Part.HAIR))
    piece = connected_components(sparse.coo_array((np.ones(len(ends)), ends.T), (len(head.vertices),) * 2))[1]
    _, y, z = head.vertices.T / head_size(head)
    on_scalp = (head.parts == Part.HAIR) & ((y > 0.05) | (z < -0.12) & (y > -0.12))
    return np.isin(piece, piece[on_scalp])[head.triangles[:, 0]]
