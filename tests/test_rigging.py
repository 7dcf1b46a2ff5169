"""Strangers made from the bundled head have known landmarks and parts, which rigging must find from shape alone."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scans import front_of
from scipy.spatial.transform import Rotation

import facesim
from facesim.anatomy import contours
from facesim.anatomy.bundled import bundled_head
from facesim.anatomy.bundled.skin import layout
from facesim.anatomy.geometry import area_normals
from facesim.anatomy.head import EYES, TEETH, Part
from facesim.anatomy.raster import rasterise
from facesim.errors import FacesimError
from facesim.formats.meshes import read_mesh
from facesim.formats.surface import Mesh
from facesim.rigging import topology
from facesim.rigging.corrections import LANDMARKS, Corrections
from facesim.rigging.mesh import head_of
from facesim.rigging.parts import find_rigid

MM = 0.001
TURN = Rotation.from_euler("xyz", (100, 20, 170), degrees=True)


def to_source(head, points):
    return trimesh.transform_points(points, head.to_source)


@pytest.fixture(scope="module")
def stranger():
    return bundled_head(age=45, sex="male", identity=11)


@pytest.fixture(scope="module")
def soup(stranger, tmp_path_factory):
    """An STL in millimetres, tumbled and inside out, and its face."""
    path = tmp_path_factory.mktemp("soup") / "head.stl"
    trimesh.Trimesh(TURN.apply(stranger.vertices / MM), stranger.triangles[:, ::-1], process=False).export(path)
    return path, facesim.rig(path)


def test_landmarks_land_on_the_same_anatomy(stranger, soup):
    head = soup[1].head
    miss = (TURN.inv().apply(to_source(head, head.landmarks)) - stranger.landmarks / MM)[:468]
    lids = [*contours.UPPER_LID["left"][1:6], *contours.LOWER_LID["right"][1:6]]
    assert np.linalg.norm(miss, axis=1).mean() < 2.5
    assert abs(miss[lids, 1]).max() < 0.5
    assert abs(miss[[*contours.UPPER_LIP_INNER, *contours.LOWER_LIP_INNER], 1]).max() < 0.5


def test_the_head_frame_is_level_and_true_to_size(stranger, soup):
    head = soup[1].head
    assert np.allclose(TURN.inv().apply(head.to_source[:3, 0]), (1000, 0, 0), atol=2)
    assert np.allclose(head.eye_centres, stranger.eye_centres, atol=0.2 * MM)
    assert np.allclose(head.eye_radii, stranger.eye_radii, atol=0.2 * MM)


def test_parts_are_told_apart_and_turned_outward(stranger, soup):
    head = soup[1].head
    assert np.array_equal(head.parts[head.source_vertices], stranger.parts[stranger.triangles[:, ::-1].ravel()])
    hair = head.parts == Part.HAIR
    lashes = hair & (np.linalg.norm(head.vertices[:, None] - head.eye_centres, axis=2).min(axis=1) < 25 * MM)
    assert lashes.any() and np.array_equal(head.is_rigid, hair & ~lashes)
    skin = stranger.parts[stranger.triangles[:, 0]] == Part.SKIN
    ours, theirs = (area_normals(h.vertices, h.triangles[skin]) for h in (head, stranger))
    assert (np.sum(ours * theirs, axis=1) > 0).all()


def test_a_saved_face_keeps_the_files_vertices(soup, tmp_path):
    path, face = soup
    face.save(tmp_path / "me.face")
    head = facesim.load_face(tmp_path / "me.face").head
    assert len(head.vertices) < len(head.source_vertices) / 5
    assert np.allclose(head.in_source_frame(head.vertices), read_mesh(path).vertices, atol=0.01)


def test_a_mask_that_faces_away_gets_eyes_teeth_and_lining(stranger):
    _, y, z = stranger.vertices.T
    outer_skin = np.isin(np.arange(len(y)), np.flatnonzero(layout().lip_ring >= -1))
    kept = (outer_skin & (z > -0.06) & (y > -0.14))[stranger.triangles].all(axis=1)
    looks = {key: values[kept] if key in ("uv", "material") else values for key, values in stranger.appearance.items()}
    looks.pop("finishes")
    head = head_of(Mesh(stranger.vertices * (-37, 37, -37), stranger.triangles[kept], appearance=looks))

    centres = to_source(head, head.eye_centres) / (-37, 37, -37)
    assert np.linalg.norm(centres - stranger.eye_centres, axis=1).max() < 2.5 * MM
    assert set(head.parts[head.source_vertices.max() + 1 :]) == {Part.SKIN, Part.EYE_LEFT, Part.EYE_RIGHT, *TEETH}
    assert np.array_equal(head.appearance["uv"][: kept.sum()], looks["uv"])
    assert len(head.appearance["uv"]) == len(head.appearance["material"]) == len(head.triangles)


@pytest.fixture(scope="module")
def sleeper(stranger):
    """A scan with its lips sealed and its eyes shut."""
    asleep = replace(stranger, vertices=facesim.Simulator(facesim.Face(stranger)).settle("AU45").vertices)
    return facesim.Simulator(facesim.Face(head_of(Mesh(*front_of(asleep, 1.3 * MM)))))


def test_the_shut_eyes_of_a_scan_open_and_blink(sleeper):
    head = sleeper.face.head

    def eyes_seen(vertices):
        """[mm^2]."""
        seen = rasterise((vertices + (0.06, 0.02, 0)) / MM, head.triangles, (40, 120)).triangle
        return np.isin(head.triangle_parts[seen[seen >= 0]], EYES).sum()

    assert eyes_seen(head.vertices) > 200 and eyes_seen(sleeper.settle("AU45").vertices) < 10
    assert eyes_seen(head.vertices - head.appearance["source_opening"]) < 3


def test_the_sealed_lips_of_a_scan_part(sleeper):
    head, opened = sleeper.face.head, sleeper.settle({"jaw_open": 0.6}).vertices
    front = head.triangles[(head.parts[head.triangles[:, 0]] == Part.SKIN)]
    front = front[np.linalg.norm(head.vertices[front[:, 0]] - head.landmarks[13], axis=1) < 8 * MM]
    assert np.ptp(opened[front, 1] - head.vertices[front, 1]) > 15 * MM
    assert np.ptp(opened[front, 1], axis=1).max() < 5 * MM  # no triangle spans the gap


def test_a_painted_eye_becomes_an_eyeball_of_its_colour(stranger):
    points, triangles = front_of(stranger, 2 * MM)
    from_pupil = np.linalg.norm(points[:, None, :2] - stranger.eye_centres[:, :2], axis=2).min(axis=1)[:, None]
    colours = np.where(from_pupil < 5 * MM, np.uint8([0, 90, 0]), np.uint8([220, 200, 190]))
    given = Corrections(landmarks={name: stranger.landmarks[number] for name, number in LANDMARKS.items()})
    head = head_of(Mesh(points, triangles, appearance={"colours": colours}), given)
    for part in EYES:
        texture = head.appearance[f"texture_{head.appearance['material'][head.triangle_parts == part][0]}"]
        assert texture[128, 128].tolist() == [0, 90, 0] and texture[20, 128].tolist() == [220, 200, 190]


def test_beards_and_brows_ride_on_the_skin_and_what_is_worn_does_not(stranger):
    skin, marks = trimesh.Trimesh(stranger.vertices, stranger.triangles_of(Part.SKIN)), stranger.landmarks

    def box(size, landmark, shift):
        return (
            trimesh.creation.box(np.multiply(size, MM))
            .subdivide()
            .apply_translation(marks[landmark] + np.multiply(shift, MM))
        )

    soft = [box((30, 70, 10), 199, (0, -30, 2)), box((16, 4, 1), 296, (0, 0, 1)), box((2, 2, 1), 280, (0, 0, 0))]
    hat, lens = box((180, 60, 200), 10, (0, 25, -85)), box((45, 35, 2), 473, (0, 0, 14))
    worn = [hat, lens, box((3, 6, 3), 412, (1, 0, 1)), box((120, 30, 120), 152, (0, -45, -70))]  # a nose pad, a collar
    whole = trimesh.util.concatenate([skin, *soft, *worn])
    number = np.repeat(np.arange(8), [len(own.vertices) for own in (skin, *soft, *worn)])
    parts = np.where(number, Part.HAIR, Part.SKIN)
    assert np.array_equal(find_rigid(Mesh(whole.vertices, whole.faces), parts, number, marks), number > 3)


def test_what_is_no_face_is_refused(tmp_path, cli):
    trimesh.creation.torus(1, 0.4).export(tmp_path / "ring.ply")
    result = cli("rig", tmp_path / "ring.ply", "-o", tmp_path / "ring.face")
    assert (
        result.returncode == 1 and "ring.ply: no face can be seen" in result.stderr and result.stderr.count("\n") == 1
    )
    assert [path.name for path in tmp_path.iterdir()] == ["ring.ply"]


def test_a_flat_picture_of_a_face_is_refused(stranger):
    flat = Mesh(stranger.vertices * (1, 1, 0.02), stranger.triangles, appearance=stranger.appearance)
    with pytest.raises(FacesimError, match="lacks the shape"):
        head_of(flat)


def test_points_and_huge_meshes_are_refused():
    cloud = Mesh(np.eye(3), np.zeros((0, 3), int))
    with pytest.raises(FacesimError, match="no polygons"):
        head_of(cloud)
    with pytest.raises(FacesimError, match="limit of 500,000 vertices"):
        head_of(Mesh(np.resize(np.eye(3), (500_001, 3)), np.array([[0, 1, 2]])))


def test_welding_joins_seams_but_not_surfaces_that_touch():
    ball = trimesh.creation.icosphere(1)
    touching = trimesh.util.concatenate(ball, ball.copy().apply_translation(2 * ball.vertices[0]))
    assert len(set(topology.weld(touching.vertices, touching.faces))) == 2 * len(ball.vertices)
    corners = ball.triangles.reshape(-1, 3)
    assert len(set(topology.weld(corners, np.arange(len(corners)).reshape(-1, 3)))) == len(ball.vertices)


def test_mixed_winding_is_made_consistent():
    ball = trimesh.creation.icosphere(2)
    flipped = np.random.default_rng(0).random(len(ball.faces)) < 0.5
    mixed = np.where(flipped[:, None], ball.faces[:, ::-1], ball.faces)
    assert len(set(topology.against_neighbours(mixed) == flipped)) == 1


def test_an_outside_head_with_its_mouth_open(data):
    rest, shapes = read_mesh(data / "shapes/head.obj"), np.load(data / "shapes/shapes.npz")
    head = head_of(replace(rest, vertices=rest.vertices + 0.4 * shapes["jawOpen"]))
    teeth = slice(17039, 21451)  # the file's group of that name, whose lower ones go with its jaw
    with_jaw = np.linalg.norm(shapes["jawOpen"][teeth], axis=1) > 0.5
    assert np.array_equal(head.parts[teeth], np.where(with_jaw, Part.LOWER_TEETH, Part.UPPER_TEETH))
    assert head.parts[21451:].tolist() == [Part.EYE_LEFT] * 1570 + [Part.EYE_RIGHT] * 1570
    assert np.linalg.norm(head.to_source[:3, 0]) == pytest.approx(100)
    assert 10 * MM < head.landmarks[13, 1] - head.landmarks[14, 1] < 18 * MM
