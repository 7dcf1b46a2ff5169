"""What rigging found on a mesh, in words and as a picture, so that it can be checked and corrected."""

from collections.abc import Mapping

import cv2
import numpy as np

from facesim.anatomy import contours
from facesim.anatomy.face import Face
from facesim.anatomy.geometry import vertex_normals
from facesim.anatomy.head import EYES, TEETH, Head, Part
from facesim.export.source import origins, source_corners
from facesim.files import PathLike, whole_file
from facesim.formats.surface import Mesh
from facesim.rigging.corrections import LANDMARKS
from facesim.rigging.locating import portrait
from facesim.rigging.views import affine, moved
from facesim.rotations import head_rotation

KINDS = {
    "skin": (228, 184, 162),
    "eyes": (120, 200, 255),
    "teeth": (255, 255, 255),
    "soft": (110, 200, 110),
    "rigid": (150, 140, 200),
}
"""And the colour of each in the picture."""
_KIND_OF_PART = np.array([0, 1, 1, 2, 2, 3])
_PIXELS = 640


def kinds_of(head: Head) -> np.ndarray:
    """Each vertex's number in KINDS, (vertex,)."""
    return np.where(head.is_rigid, len(KINDS) - 1, _KIND_OF_PART[head.parts])


def named_parts(head: Head, names: Mapping[str, np.ndarray]) -> np.ndarray:
    """Kinds and names (part, 2): the first of the `names` that cover the head, among those that are of one kind."""
    kinds, found = kinds_of(head)[head.triangles[:, 0]], []
    left = np.ones(len(kinds), bool)
    for name, triangles in names.items():
        if left[triangles].any() and not np.ptp(kinds[triangles]):
            found.append((list(KINDS)[kinds[triangles[0]]], name))
            left[triangles] = False
    return np.array(found, str).reshape(-1, 2)


def rigged_parts(face: Face) -> dict[str, list[str]]:
    """The mesh's names for each of the KINDS that it has, and what was `cut`, `opened` or `added`."""
    head, added = face.head, origins(face.head) < 0
    named = head.appearance.get("source_parts", np.zeros((0, 2), str))
    found = {kind: named[named[:, 0] == kind, 1].tolist() for kind in KINDS}
    at_mouth = head.vertices[:, 1] < head.landmarks[4, 1]
    made = head.triangles[(source_corners(head) < 0) & ~added[:, None]]
    parts, lining = head.triangle_parts[added], at_mouth[head.triangles[added, 0]]
    done = {
        ("cut", "lips"): at_mouth[made].any(),
        ("cut", "lids"): not at_mouth[made].all(),
        ("opened", "eyes"): "source_opening" in head.appearance,
        ("added", "eyeballs"): np.isin(parts, EYES).any(),
        ("added", "teeth and tongue"): np.isin(parts, TEETH).any(),
        ("added", "the mouth's lining"): (lining & (parts == Part.SKIN)).any(),
    }
    for kind, what in (key for key, was_done in done.items() if was_done):
        found.setdefault(kind, []).append(what)
    return {kind: names for kind, names in found.items() if names}


def draw_findings(head: Head, path: PathLike) -> None:
    """A PNG of the landmarks from the front, and of the parts by colour from the front, the side and without skin."""
    tinted = {"colours": np.array(list(KINDS.values()), np.uint8)[kinds_of(head)]}
    normals, whole = vertex_normals(head.vertices, head.triangles), Mesh(head.vertices, head.triangles, None, tinted)
    inner = Mesh(head.vertices, head.triangles[kinds_of(head)[head.triangles[:, 0]] % 4 > 0], None, tinted)
    closer = affine(1.35 * np.eye(3), np.array([0.015, 0.025, 0]))
    front = portrait(Mesh(head.vertices, head.triangles, None, head.appearance), normals, closer, _PIXELS)
    aside = affine(head_rotation(60, 0), np.array([0.04, 0, 0]))
    views = [
        portrait(mesh, normals, turn, _PIXELS) for mesh, turn in ((whole, np.eye(4)), (whole, aside), (inner, aside))
    ]
    pictures = [view.picture() for view in (front, *views)]

    def write(picture: np.ndarray, text: str, place: tuple[int, int], colour: tuple[int, ...]) -> None:
        for ink, shift in (((0, 0, 0), 1), (colour, 0)):
            cv2.putText(
                picture, text, (place[0] + shift, place[1] + shift), cv2.FONT_HERSHEY_SIMPLEX, 0.45, ink, 1, cv2.LINE_AA
            )

    places = moved(head.landmarks, front.to_pixels)[:, :2].round().astype(np.int32)
    outlines = (*contours.EYE.values(), contours.INNER_LIPS, contours.OUTER_LIPS, contours.OVAL)
    cv2.polylines(pictures[0], [places[list(line)] for line in outlines], True, (0, 255, 255), 1, cv2.LINE_AA)
    cv2.polylines(pictures[0], [places[list(line)] for line in contours.BROW_TOP.values()], False, (0, 255, 255))
    for row, (name, number) in enumerate(LANDMARKS.items(), 1):
        cv2.circle(pictures[0], places[number].tolist(), 3, (255, 255, 0), -1, cv2.LINE_AA)
        write(
            pictures[0],
            str(row),
            (places[number, 0] + 4, places[number, 1] + (14 if "lower" in name else -5)),
            (255, 255, 0),
        )
        write(pictures[0], f"{row} {name}", (8, 18 * row), (255, 255, 0))
    for row, (kind, colour) in enumerate(KINDS.items(), 1):
        write(pictures[1], kind, (8, 18 * row), colour)
    sheet = np.vstack([np.hstack(pictures[:2]), np.hstack(pictures[2:])])
    with whole_file(path) as partial:
        partial.write_bytes(cv2.imencode(".png", sheet[..., ::-1])[1].tobytes())
