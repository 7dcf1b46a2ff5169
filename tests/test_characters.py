"""A user's glTF character is rigged, and comes back as itself. It is a coarse, sealed scan that wears glasses."""

import json
from dataclasses import replace

import numpy as np
import pytest
import shipping
import trimesh
from glb import Glb
from PIL import Image
from scans import front_of

import facesim
from facesim import facs
from facesim.anatomy import neck
from facesim.anatomy.head import EYES, Part
from facesim.errors import FacesimError, FacesimWarning
from facesim.export.meshes import write_mesh
from facesim.formats.arkit import SHAPES
from facesim.formats.gltf import INDICES, VERTICES, Document
from facesim.formats.gltf_packing import self_contained
from facesim.formats.meshes import read_mesh
from facesim.rigging.corrections import NEEDED, read_landmarks
from facesim.rigging.mesh import head_of
from facesim.rotations import head_rotation

MM = 0.001
NECK = np.array([0, -0.08, -0.06])
OWN_SHAPES = ["wink", "MouthSmile_L", "jawOpen"]  # the last is an empty one


@pytest.fixture(scope="module")
def source(face, tmp_path_factory):
    file, (points, triangles) = Document(), front_of(face.head, 2.5 * MM)
    used, triangles = np.unique(triangles, return_inverse=True)
    points = points[used]

    def mesh(name, points, triangles, targets=(), **attributes):
        attributes = {key: file.array(values, VERTICES) for key, values in {"POSITION": points, **attributes}.items()}
        primitive = {
            "attributes": attributes,
            "indices": file.array(triangles.ravel().astype("u2"), INDICES),
            "mode": 4,
        }
        primitive["targets"] = [{"POSITION": file.offsets(target)} for target in targets]
        return file.add("meshes", name=name, primitives=[primitive])

    bound = {"JOINTS_0": np.tile(np.uint8([1, 0, 0, 0]), (len(points), 1)), "WEIGHTS_0": np.eye(4)[[0] * len(points)]}
    skin = mesh("Skin", points, triangles, [0.1 * points, 0.2 * points, 0 * points], TEXCOORD_0=points[:, :2], **bound)
    file.gltf.meshes[skin].extras = {"targetNames": OWN_SHAPES}
    rim = trimesh.creation.torus(0.02, 0.0015, 16, 6)
    lens, worn = mesh("Rim", rim.vertices, rim.faces), {"extras": {"maker": "someone"}}
    glasses = [
        file.add("nodes", name="Glasses", mesh=lens, translation=[x, 0.08, 0.092], **worn) for x in (0.03, -0.03)
    ]
    head = file.add("nodes", name="Head", translation=NECK.tolist(), children=glasses)
    root = file.add("nodes", name="Root", children=[head])
    unbinding = np.array([np.eye(4), trimesh.transformations.translation_matrix(-NECK).T])
    file.add("skins", joints=[root, head], inverseBindMatrices=file.array(unbinding))
    node = file.add("nodes", name="Skin", mesh=skin, skin=0, weights=[0, 0, 0])
    file.add("scenes", nodes=[root, node])
    sampler = {"input": file.array(np.array([0, 1.0])), "output": file.array(np.array([0, 0.5, 0, 1, 0, 0]))}
    channel = {"sampler": 0, "target": {"node": node, "path": "weights"}}
    file.gltf.animations.append({"name": "idle", "samplers": [sampler], "channels": [channel]})
    file.gltf.extensions, file.gltf.extensionsUsed = {"ACME_bones": {"head": head}}, ["ACME_bones"]
    file.save(path := tmp_path_factory.mktemp("character") / "character.glb")
    return path


@pytest.fixture(scope="module")
def given(face):
    return {name: face.head.landmarks[number] for name, number in NEEDED.items()}


@pytest.fixture(scope="module")
def character(source, given):
    """Rigged by landmarks in Blender's axes, saved and opened again, with coarse tissue to be quick."""
    rows = [f"{name.upper()};{x};{-z};{y}".replace(".", ",") for name, (x, y, z) in given.items()]
    (table := source.with_suffix(".csv")).write_text("\n".join(["Landmark;X;Y;Z", *rows]))
    facesim.rig(source, landmarks=table, picture=source.with_suffix(".png")).save(source.with_suffix(".face"))
    return replace(facesim.load_face(source.with_suffix(".face")), spacing=6 * MM)


@pytest.fixture(scope="module")
def motion(character):
    levels = facs.activations_of({"jaw_open": [0, 1, 0], "AU45": [0, 0, 1], "AU12_left": [0, 0, 0.5]})
    track = facesim.Track.from_activations(np.arange(3) / 2, levels, head_yaw=np.array([0, 0, 20.0]))
    return facesim.simulate(track, character, static=True)


@pytest.fixture(scope="module")
def poses(motion):
    return np.array([pose.vertices for pose in motion.poses()])


@pytest.fixture(scope="module")
def played(motion, source):
    write_mesh(motion, path := source.with_name("played.glb"))
    return path


@pytest.fixture(scope="module")
def performed(motion, source):
    with pytest.warns(FacesimWarning, match="1 of the 52 shapes"):
        facesim.render(motion, path := source.with_name("performed.glb"), arkit=True)
    return path


def test_rig_says_and_shows_what_it_found(character, source):
    assert facesim.rigged_parts(character) == {
        "skin": ["Skin"],
        "rigid": ["Glasses"],
        "cut": ["lips", "lids"],
        "added": ["eyeballs", "teeth and tongue", "the mouth's lining"],
    }
    assert source.with_suffix(".png").read_bytes().startswith(b"\x89PNG")


def test_glasses_stay_still_and_carved_eyes_do_not_smear(character, poses):
    head = character.head
    moved = np.linalg.norm(poses - head.vertices, axis=2).max(axis=0)
    assert head.is_rigid.sum() == 2 * 96 and moved[head.is_rigid | np.isin(head.parts, EYES)].max() < 1e-7
    assert moved[head.nearest_skin(head.landmarks[386])] > 6 * MM


def test_a_part_can_be_named_soft_or_rigid(source, given):
    head = facesim.rig(source, landmarks=given, soft="glasses", rigid=["piece_3"]).head
    assert (head.parts == Part.HAIR).sum() == 2 * 96 and not head.is_rigid.any()
    with pytest.raises(FacesimError, match="character.glb: it has no part named 'glass'.* Glasses"):
        facesim.rig(source, rigid=["glass"])


def test_wrong_landmarks_are_refused(source, given, tmp_path):
    other = {"left": "right", "right": "left"}
    swapped = {"_".join(other.get(word, word) for word in name.split("_")): place for name, place in given.items()}
    faults = {"swapped": swapped, "chin is not on the mesh": given | {"chin": (0, -1, 0)}, "'ear'": {"ear": (0, 0, 0)}}
    faults["do not lie as"] = given | {"chin": given["nose_tip"], "nose_tip": given["chin"]}
    for cause, landmarks in faults.items():
        with pytest.raises(FacesimError, match=cause):
            facesim.rig(source, landmarks=landmarks)
    (table := tmp_path / "a.csv").write_text("landmark,x,y,z\nchin,0,1,2\nnose_tip,0,,2\n")
    with pytest.raises(FacesimError, match="line 3"):
        read_landmarks(table)


def test_the_character_comes_back_with_all_that_it_had(source, played):
    before, after = Glb(source), Glb(played)
    for kind in ("nodes", "skins"):
        for old, new in zip(before.json[kind], after.json[kind], strict=False):
            assert old == new | ({"weights": new["weights"][:3]} if "weights" in new else {})
    assert [mesh["name"] for mesh in after.json["meshes"]] == ["Skin", "Rim", "mouth_and_eyes"]
    assert after.json["meshes"][1] == before.json["meshes"][1] and after.json["extensions"] == before.json["extensions"]
    count, points = len(before.attributes["POSITION"]), after.attributes["POSITION"]
    assert all(np.array_equal(after.attributes[name][:count], own) for name, own in before.attributes.items())
    assert after.mesh["extras"]["targetNames"][:3] == OWN_SHAPES
    # The vertices that the cuts made lie in its texture and its own shapes as their neighbours do.
    assert len(points) > count and np.allclose(after.attributes["TEXCOORD_0"], points[:, :2], atol=0.2 * MM)
    assert np.allclose(after.targets[1], 0.2 * points, atol=0.1 * MM)
    (idle,) = after.json["animations"][1:]
    weights = after.array(idle["samplers"][idle["channels"][0]["sampler"]]["output"]).reshape(2, len(after.targets))
    assert weights[:, :2].tolist() == [[0, 0.5], [1, 0]] and not weights[:, 2:].any()


def test_its_lips_part_in_the_glb(character, played):
    glb, lips = Glb(played), facesim.load_face().head.landmarks[13]
    corners = glb.array(glb.mesh["primitives"][0]["indices"]).astype(int).reshape(-1, 3)
    corners = corners[np.linalg.norm(glb.attributes["POSITION"][corners[:, 0]] - lips, axis=1) < 8 * MM]
    heights = glb.morphed(glb.curve("weights")[1][1])[corners, 1]
    assert np.ptp(heights) > 25 * MM and np.ptp(heights, axis=1).max() < 8 * MM  # no triangle spans the gap


def test_obj_and_npz_keep_the_files_vertices_and_polygons(source, motion, tmp_path):
    mesh = read_mesh(source)
    write_mesh(motion, tmp_path / "a.obj")
    write_mesh(motion, tmp_path / "a.npz")
    arrays, apex = np.load(tmp_path / "a.npz"), read_mesh(tmp_path / "a.obj")
    assert np.allclose(arrays["vertices"][0], mesh.vertices, atol=0.01 * MM)
    assert np.array_equal(arrays["faces"], mesh.triangles) and np.array_equal(apex.triangles, mesh.triangles)
    assert np.allclose(apex.appearance["uv"], mesh.appearance["uv"], atol=1e-5)


def test_arkit_curves_drive_its_own_shapes_and_ours(performed):
    glb = Glb(performed)
    names = glb.mesh["extras"]["targetNames"]
    assert names == [*OWN_SHAPES, *(name for name in SHAPES if name not in ("mouthSmileLeft", "jawOpen"))]
    assert glb.targets[2, :, 1].min() < -20 * MM
    assert glb.json["meshes"][2]["extras"]["targetNames"] == list(SHAPES)
    curves = dict(zip(names, glb.curve("weights")[1].T.tolist(), strict=True))
    assert curves["jawOpen"] == [0, 1, 0] and curves["eyeBlinkRight"] == [0, 0, 1] and not any(curves["wink"])
    assert curves["MouthSmile_L"] == [0, 0, 0.5]
    assert np.allclose(glb.targets[1], 0.2 * glb.attributes["POSITION"], atol=0.1 * MM)


def test_its_own_shapes_are_replaced_when_asked(character, tmp_path):
    assert facesim.blendshapes(tmp_path / "a.glb", character, replace_shapes=True) == []
    glb = Glb(tmp_path / "a.glb")
    moved = glb.attributes["POSITION"][np.linalg.norm(glb.targets[1], axis=1) > 3 * MM]
    assert glb.mesh["extras"]["targetNames"][:3] == OWN_SHAPES and len(glb.targets) == 53
    assert moved[:, 0].mean() > 15 * MM and moved[:, 1].max() < 0


def test_blender_plays_it_and_turns_its_own_head_bone(character, poses, played, blender):
    head = character.head
    pivot = np.linalg.solve(head.to_source, [*NECK, 1])[:3]
    turned = np.array([*poses[:2], (poses[2] - pivot) @ head_rotation(20, 0).T + pivot])
    assert np.linalg.norm(pivot - neck.pivot(head)) > 5 * MM
    assert shipping.misses(head, turned, shipping.in_blender(played, np.arange(3) / 2)).max() < 0.35


def test_the_validator_passes_it(played, performed, validator):
    assert shipping.complaints(played) == shipping.complaints(performed) == ([], [])


def test_a_gltf_with_files_beside_it_comes_back_as_one_file(tmp_path):
    ball = trimesh.creation.icosphere(1)
    ball.export(path := tmp_path / "a.gltf")
    Image.new("RGB", (2, 2), "red").save(tmp_path / "my skin.png")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"images": [{"uri": "my%20skin.png"}]}))
    (packed := tmp_path / "other" / "a.glb").parent.mkdir()
    packed.write_bytes(self_contained(path))
    assert np.allclose(read_mesh(packed).vertices, ball.vertices, atol=1e-6)
    assert (tmp_path / "my skin.png").read_bytes() in packed.read_bytes() and b'"uri"' not in packed.read_bytes()
    (elsewhere := packed.with_suffix(".gltf")).write_text(path.read_text().replace('"uri": "', '"uri": "../'))
    with pytest.raises(FacesimError, match="outside its folder"):
        self_contained(elsewhere)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("character.glb", {"eyes": "EyeLeft", "teeth": "Wolf3D_Teeth", "rigid": "Wolf3D_Hair, Wolf3D_Glasses"}),
        ("stylised_meshopt.glb", {"eyes": "EyeIris", "soft": "FaceEyeline", "rigid": "Body, Hair"}),
        ("scan.glb", {"opened": "eyes", "added": "eyeballs, teeth"}),
    ],
)
def test_outside_characters(data, name, expected):
    found = facesim.rigged_parts(facesim.Face(head_of(read_mesh(data / "heads" / name))))
    assert all(names in ", ".join(found[kind]) for kind, names in expected.items())
