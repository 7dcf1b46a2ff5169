"""The Head: the mesh that is seen, and the landmarks by which tissue and muscles are placed on it."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from facesim.rotations import head_rotation


class Part(IntEnum):
    SKIN = 0  # with the lining of the mouth and of the lids
    EYE_LEFT = 1  # turns with the gaze
    EYE_RIGHT = 2
    UPPER_TEETH = 3  # with their gums; fixed to the skull
    LOWER_TEETH = 4  # with their gums and the tongue; fixed to the jaw
    HAIR = 5  # lashes, brows and anything else; it rides on the skin, unless it is `rigid`


EYES = (Part.EYE_LEFT, Part.EYE_RIGHT)
TEETH = (Part.UPPER_TEETH, Part.LOWER_TEETH)


@dataclass(frozen=True, eq=False)
class Head:
    """A head at rest, in the head frame.

    That frame is in metres at life size, with its origin midway between the centres of the eyeballs,
    x to the subject's left, y up and z out of the face.
    """

    vertices: np.ndarray
    """[m], (vertex, 3), in the order of the source file."""
    triangles: np.ndarray
    """Vertex indices, (triangle, 3)."""
    parts: np.ndarray
    """The Part of each vertex, (vertex,)."""
    landmarks: np.ndarray
    """Where the landmark model's points lie on the surface [m], (478, 3).
    The lid contours lie on the lid margins, and the inner lip contours on the line where the lips part."""
    eye_centres: np.ndarray
    """Left, then right [m], (2, 3). Estimated where the mesh has no eyeballs."""
    eye_radii: np.ndarray
    """[m], (2,)."""
    to_source: np.ndarray = field(default_factory=lambda: np.eye(4))
    """From the head frame to the units and axes of the source file, (4, 4)."""
    appearance: dict[str, np.ndarray] = field(default_factory=dict)
    """Texture coordinates, textures and colours. Only rendering and export read them."""
    source_vertices: np.ndarray | None = None
    """Our vertex for each vertex of the source file, where that file split them at seams, (source vertex,)."""
    rigid: np.ndarray | None = None
    """Which of the HAIR goes with the skull instead of the skin, as glasses, hats and a head of hair do, (vertex,)."""

    @property
    def is_rigid(self) -> np.ndarray:
        """(vertex,)."""
        return np.zeros(len(self.vertices), bool) if self.rigid is None else self.rigid

    @property
    def source_index(self) -> np.ndarray:
        """Our vertex for each of the source file's, (source vertex,)."""
        return np.arange(len(self.vertices)) if self.source_vertices is None else self.source_vertices

    @property
    def triangle_parts(self) -> np.ndarray:
        """The Part of each triangle, (triangle,)."""
        return self.parts[self.triangles[:, 0]]

    def triangles_of(self, *parts: Part) -> np.ndarray:
        return self.triangles[np.isin(self.triangle_parts, parts)]

    def nearest_skin(self, points: np.ndarray) -> np.ndarray:
        """The skin's vertex (...,) that is nearest to each of a few points [m] (..., 3)."""
        skin = np.unique(self.triangles_of(Part.SKIN))
        places = self.vertices[skin]
        nearest = [np.linalg.norm(places - point, axis=1).argmin() for point in points.reshape(-1, 3)]
        return skin[nearest].reshape(points.shape[:-1])

    def in_source_frame(self, vertices: np.ndarray) -> np.ndarray:
        """Vertices (..., vertex, 3) in the order, units and axes of the source file."""
        if self.source_vertices is not None:
            vertices = vertices[..., self.source_vertices, :]
        return (vertices @ self.to_source[:3, :3].T + self.to_source[:3, 3]).astype(np.float32)

    def with_gaze(self, vertices: np.ndarray, gaze: tuple[float, float]) -> np.ndarray:
        """Turn the eyeballs among `vertices` (vertex, 3), in place, by a yaw and a pitch [degrees]."""
        if any(gaze):
            for part, centre in zip(EYES, self.eye_centres, strict=True):
                eye = self.parts == part
                vertices[eye] = centre + (self.vertices[eye] - centre) @ head_rotation(*gaze).T
        return vertices
