"""From a mesh file to a Head, with no clicks."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from facesim.anatomy import contours
from facesim.anatomy.bundled import bundled_head
from facesim.anatomy.geometry import area_normals, sum_by
from facesim.anatomy.head import EYES, Head, Part
from facesim.errors import FacesimError
from facesim.facs import SIDES
from facesim.files import PathLike
from facesim.formats.gltf_packing import GLTF_SUFFIXES, self_contained
from facesim.formats.meshes import read_mesh, reading
from facesim.formats.surface import Mesh, is_coloured
from facesim.rigging import landmarks as marks
from facesim.rigging.completion import with_mouth
from facesim.rigging.corrections import NEEDED, Corrections, bent_to, check_layout, landmarks_on, triangles_named
from facesim.rigging.eyes import with_eyes
from facesim.rigging.findings import named_parts
from facesim.rigging.locating import at_true_size, levelled, locate_face, placed_by, similarity
from facesim.rigging.parts import Ball, find_eyeball, find_iris, find_rigid, find_teeth, members_of, skin_pieces
from facesim.rigging.topology import against_neighbours, pieces, weld
from facesim.rigging.views import View, affine, moved

MAX_VERTICES = 500_000


def head_from_mesh(path: PathLike, corrections: Corrections | None = None) -> Head:
    """The head in an OBJ, PLY, STL or glTF file of any size and orientation."""
    source = read_mesh(path)
    try:
        head = head_of(source, corrections)
    except FacesimError as error:
        raise FacesimError(f"{path}: {error}") from None
    if Path(path).suffix.lower() not in GLTF_SUFFIXES:
        return head
    with reading(Path(path)):
        whole = np.frombuffer(self_contained(Path(path)), np.uint8)
    return replace(head, appearance=head.appearance | {"source_file": whole})


def head_of(source: Mesh, corrections: Corrections | None = None) -> Head:
    corrections = corrections or Corrections()
    if "colours" in source.appearance and not np.ptp(source.appearance["colours"], axis=0).any():  # a tool's default
        source = replace(source, appearance={key: own for key, own in source.appearance.items() if key != "colours"})
    mesh, source_vertices = _joined(source)
    template, piece = bundled_head(), pieces(mesh.triangles, len(mesh.vertices))
    names = _names(source, piece[mesh.triangles[:, 0]])
    rigid, soft = (triangles_named(own, names, len(mesh.triangles)) for own in (corrections.rigid, corrections.soft))
    if (rigid | soft).all():
        raise FacesimError("all of it is named as rigid or soft, which leaves no skin; name fewer parts")
    given, places = landmarks_on(mesh, corrections.landmarks)
    to_head, view, rough = _face_on(_only(mesh, ~(rigid | soft)), template, given, places)
    mesh = replace(mesh, vertices=view.mesh.vertices)

    parts, balls = _parts(view, piece, rough, template)
    parts[mesh.triangles[rigid | soft]] = Part.HAIR
    mesh = _turned(mesh, _facing_inward(marks.front_view(mesh) if (rigid | soft).any() else view, piece))
    points = marks.place_landmarks(rough, view, parts, template, given)
    is_rigid = find_rigid(mesh, parts, piece, points)
    is_rigid[mesh.triangles[rigid]], is_rigid[mesh.triangles[soft]] = True, False
    eyes = [
        ball or _seated(_eyeball_behind(points, template, side), points[marks.LIDS[side]])
        for side, ball in enumerate(balls)
    ]
    for side, (name, eye) in enumerate(zip(SIDES, eyes, strict=True)):
        iris = list(contours.IRIS[name])
        points[iris] = _on_ball(eye, template.landmarks[iris] - template.eye_centres[side])

    centres = np.array([eye.centre for eye in eyes])
    origin = centres.mean(axis=0)
    head = Head(
        vertices=mesh.vertices - origin,
        triangles=mesh.triangles,
        parts=parts,
        landmarks=points - origin,
        eye_centres=centres - origin,
        eye_radii=np.array([eye.radius for eye in eyes]),
        to_source=np.linalg.inv(affine(np.eye(3), -origin) @ to_head),
        appearance=mesh.appearance | _what_export_needs(source, mesh, source_vertices),
        source_vertices=None if len(source_vertices) == len(mesh.vertices) else source_vertices,
        rigid=is_rigid,
    )
    head.appearance["source_parts"] = named_parts(head, names)
    return with_mouth(with_eyes(head, template, corrections.open_eyes), template)


def _face_on(mesh: Mesh, template: Head, given: list[int], places: np.ndarray) -> tuple[np.ndarray, View, np.ndarray]:
    """The map (4, 4) to the head frame, the mesh there from the front, and roughly where its landmarks (478, 3) lie."""
    enough = set(NEEDED.values()) <= set(given)
    if enough:
        check_layout(given, places)
    found = placed_by(places, template.landmarks[given]) if enough else locate_face(mesh, template.landmarks)
    to_head = levelled(mesh, at_true_size(found))
    view, places = marks.front_view(replace(mesh, vertices=moved(mesh.vertices, to_head))), moved(places, to_head)
    if enough:
        usual = template.landmarks * np.cbrt(np.linalg.det(similarity(template.landmarks[given], places)))
        return to_head, view, bent_to(usual, given, places)
    rough = marks.read_landmarks(view, template.landmarks) - _bias(template, is_coloured(mesh.appearance))
    return to_head, view, bent_to(rough, given, places, list(NEEDED.values())) if given else rough


def _names(source: Mesh, piece: np.ndarray) -> dict[str, np.ndarray]:
    """The triangles of the file's objects, of its materials, and of its pieces (triangle,), the largest first."""
    largest = sorted(filter(len, members_of(piece)), key=len, reverse=True)
    names = dict(source.objects)
    for name, triangles in (*source.materials.items(), *((f"piece_{k}", own) for k, own in enumerate(largest, 1))):
        names.setdefault(name, triangles)
    return names


def _only(mesh: Mesh, chosen: np.ndarray) -> Mesh:
    """With some of its triangles (triangle,)."""
    looks = {key: own[chosen] if key in ("uv", "material") else own for key, own in mesh.appearance.items()}
    return Mesh(mesh.vertices, mesh.triangles[chosen], None, looks)


def _what_export_needs(source: Mesh, mesh: Mesh, source_vertices: np.ndarray) -> dict[str, np.ndarray]:
    """The file's own polygons, and which colours it had, to give results back as they came."""
    turned = np.flatnonzero(source_vertices[source.triangles[:, 0]] != mesh.triangles[:, 0])
    sizes = {} if source.polygon_sizes is None else {"source_polygon_sizes": source.polygon_sizes}
    keys = np.array(list(source.appearance), str)
    shares = np.tile(np.eye(3, dtype=np.float32), (len(mesh.triangles), 1, 1))  # of its origin's corners in each corner
    shares[turned] = shares[turned, ::-1]
    return {
        "source_triangles": source.triangles.astype(np.int32),
        "source_turned": turned,
        "source_origins": np.arange(len(mesh.triangles), dtype=np.int32),
        "source_shares": shares,
        **{f"source_{key}": own for key, own in source.appearance.items() if key in ("uv", "material")},
        "source_keys": keys,
        **sizes,
    }


def _joined(source: Mesh) -> tuple[Mesh, np.ndarray]:
    """The mesh without seams and wound one way, and its vertex for each of the source's."""
    if not len(source.triangles):
        raise FacesimError("it has points but no polygons; mesh the surface first")
    index = weld(source.vertices, source.triangles)
    kept = np.unique(index, return_index=True)[1]
    if len(kept) > MAX_VERTICES:
        raise FacesimError(f"it has more than the limit of {MAX_VERTICES:,} vertices; decimate the mesh")
    appearance = {key: values[kept] if key == "colours" else values for key, values in source.appearance.items()}
    mesh = Mesh(source.vertices[kept], index[source.triangles], appearance=appearance)
    if not area_normals(mesh.vertices, mesh.triangles).any():
        raise FacesimError("its polygons have no area; export it again")
    return _turned(mesh, against_neighbours(mesh.triangles)), index


def _turned(mesh: Mesh, which: np.ndarray) -> Mesh:
    """The mesh with some triangles (triangle,) wound the other way."""
    appearance = dict(mesh.appearance)
    if "uv" in appearance:
        appearance["uv"] = np.where(which[:, None, None], appearance["uv"][:, ::-1], appearance["uv"])
    return Mesh(mesh.vertices, np.where(which[:, None], mesh.triangles[:, ::-1], mesh.triangles), None, appearance)


@lru_cache(maxsize=2)
def _bias(template: Head, coloured: bool) -> np.ndarray:
    """How far the landmark model misses on the bundled head (478, 3). It misses alike on others."""
    view = marks.bare_view(template)
    if coloured:
        bare = template.triangle_parts != Part.HAIR
        looks = template.appearance | {key: template.appearance[key][bare] for key in ("uv", "material")}
        view = replace(view, mesh=replace(view.mesh, appearance=looks))
    return marks.read_landmarks(view, template.landmarks) - template.landmarks


def _parts(view: View, piece: np.ndarray, rough: np.ndarray, template: Head) -> tuple[np.ndarray, list[Ball | None]]:
    """The Part of each vertex, and the left and right eyeball where the mesh has them."""
    mesh, skin = view.mesh, skin_pieces(view, piece, rough)
    parts = np.where(np.isin(piece, skin), Part.SKIN, Part.HAIR).astype(np.uint8)
    loose = [own for own in members_of(piece) if len(own) > 2 and parts[own[0]] != Part.SKIN]
    surface = mesh.triangles[parts[mesh.triangles[:, 0]] == Part.SKIN]
    teeth = find_teeth(mesh, surface, loose, rough[marks.INNER_LIPS[:, 5]].mean(axis=0))
    parts[teeth > 0] = teeth[teeth > 0]
    balls = []
    for side, part in enumerate(EYES):
        guess = _eyeball_behind(rough, template, side).centre
        ball, own = find_eyeball(mesh.vertices, loose, guess)
        if not ball:
            ball, own = find_iris(mesh.vertices, surface, loose, guess)
        parts[own] = part
        balls.append(ball)
    return parts, balls


def _facing_inward(view: View, piece: np.ndarray) -> np.ndarray:
    """The triangles (triangle,) of pieces that are inside out. Those that are hidden are judged by volume."""
    mesh, count = view.mesh, piece.max() + 1
    normals, owner = area_normals(mesh.vertices, mesh.triangles), piece[mesh.triangles[:, 0]]
    seen = view.raster.triangle[view.raster.triangle >= 0]
    toward_eye = np.bincount(owner[seen], np.sign(normals[seen, 2]), count)
    middles = sum_by(piece, mesh.vertices, count) / np.bincount(piece)[:, None]
    volume = np.bincount(owner, np.sum(normals * (mesh.vertices[mesh.triangles[:, 0]] - middles[owner]), axis=1), count)
    return (np.where(toward_eye == 0, volume, toward_eye) < 0)[owner]


def _eyeball_behind(points: np.ndarray, template: Head, side: int) -> Ball:
    """Where the bundled head's eyeball would lie behind these lids."""
    lids = marks.LIDS[side].ravel()
    scale = np.cbrt(np.linalg.det(similarity(template.landmarks, points)))
    scale = max(scale, 0.85 * np.ptp(points[lids, 0]) / np.ptp(template.landmarks[lids, 0]))  # a cartoon's are larger
    offset = template.eye_centres[side] - template.landmarks[lids].mean(axis=0)
    return Ball(points[lids].mean(axis=0) + scale * offset, float(scale * template.eye_radii[side]))


def _seated(ball: Ball, lids: np.ndarray) -> Ball:
    """The ball, moved in or out until it almost touches the middle of the margins (2, point, 3)."""
    points = lids[:, 3:6].reshape(-1, 3)
    clear = points[:, 2] - _on_ball(Ball(ball.centre, ball.radius + 0.0004), points - ball.centre)[:, 2]
    return Ball(ball.centre + (0, 0, np.clip(np.percentile(clear, 25), -0.004, 0.002)), ball.radius)


def _on_ball(ball: Ball, offsets: np.ndarray) -> np.ndarray:
    """The points of its front that lie at offsets (point, 2 or more) in x and y from its centre."""
    depth = np.sqrt(np.maximum(ball.radius**2 - np.sum(offsets[:, :2] ** 2, axis=1), 0))
    return ball.centre + np.column_stack([offsets[:, :2], depth])
