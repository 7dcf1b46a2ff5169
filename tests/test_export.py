from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import shipping
import trimesh
from glb import Glb
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import facesim
from facesim import facs
from facesim.anatomy import neck
from facesim.anatomy.head import Part
from facesim.export.compression import principal_components
from facesim.export.meshes import write_mesh
from facesim.export.truth import open_truth, truth_paths
from facesim.formats.arkit import SHAPES
from facesim.formats.meshes import read_mesh

MM = 0.001
Z_UP_CENTIMETRES = np.array([[100, 0, 0, 3], [0, 0, -100, 4], [0, 100, 0, 170], [0, 0, 0, 1.0]])


@pytest.fixture(scope="module")
def motion(face):
    """On the bundled head, as if it had come from a file with other axes and its vertices in reverse."""
    index = np.arange(len(face.head.vertices))[::-1]
    looks = face.head.appearance | {"source_triangles": index[face.head.triangles]}
    head = replace(face.head, to_source=Z_UP_CENTIMETRES, source_vertices=index, appearance=looks)
    levels = facs.activations_of({"AU12": [0, 0.4, 1, 0.6], "jaw_open": [0, 0.5, 0.2, 0], "AU45": [0, 0, 1, 0]})
    turn = np.array([0.0, 10, 20, 30])
    track = facesim.Track.from_activations(5 + np.arange(4) / 10, levels, head_yaw=turn, gaze_pitch=turn / 2)
    played = facesim.simulate(track, facesim.Face(head))
    poses = list(played.poses())
    fields = {name: getattr(played, name) for name in ("face", "track", "time", "apex")}
    fields["lead_up_to_apex"] = played.lead_up_to_apex
    return type("Recorded", (SimpleNamespace,), {"__len__": lambda _: 4})(poses=lambda: iter(poses), **fields)


@pytest.fixture(scope="module")
def expected(motion):
    return np.array([trimesh.transform_points(pose.vertices[::-1], Z_UP_CENTIMETRES) for pose in motion.poses()])


@pytest.fixture(scope="module")
def animation(motion, tmp_path_factory):
    write_mesh(motion, path := tmp_path_factory.mktemp("glb") / "motion.glb")
    return path


@pytest.fixture(scope="module")
def shapes(face, tmp_path_factory):
    empty = facesim.blendshapes(path := tmp_path_factory.mktemp("glb") / "arkit.glb", face)
    assert empty == []
    return path


def test_npz_and_obj_are_in_the_source_files_frame(motion, expected, tmp_path):
    write_mesh(motion, tmp_path / "a.npz")
    write_mesh(motion, tmp_path / "a.obj")
    arrays, apex = np.load(tmp_path / "a.npz"), read_mesh(tmp_path / "a.obj")
    assert np.allclose(arrays["vertices"], expected, atol=1e-4) and np.array_equal(arrays["time"], motion.time)
    assert np.allclose(apex.vertices, expected[2], atol=1e-4)
    head = motion.face.head
    assert np.array_equal(head.source_vertices[arrays["faces"]], head.triangles)
    assert np.array_equal(apex.triangles, arrays["faces"])
    assert np.allclose(apex.appearance["uv"], head.appearance["uv"], atol=1e-5)


def test_an_obj_of_a_long_track_simulates_only_its_last_second(face, tmp_path, monkeypatch):
    time = np.arange(600) / 10
    track = facesim.Track.from_activations(time, facs.activations_of({"AU12": np.exp(-((time - 50) ** 2))}))
    expected = facesim.simulate(track.rows(slice(475, 501)), face).vertices[-1]
    steps, advance = [], facesim.Simulator.advance
    monkeypatch.setattr(facesim.Simulator, "advance", lambda *given: steps.append(given[2]) or advance(*given))
    write_mesh(facesim.simulate(track, face), tmp_path / "a.obj")
    assert sum(steps) == pytest.approx(1) and abs(read_mesh(tmp_path / "a.obj").vertices - expected).max() < 0.1 * MM


def test_the_glb_plays_the_simulation(animation, expected):
    glb = Glb(animation)
    times, weights = glb.curve("weights")
    error = np.linalg.norm(glb.morphed(weights)[:, : expected.shape[1]] - expected, axis=2) * 10  # [mm]
    assert np.allclose(times, [0, 0.1, 0.2, 0.3])
    assert np.sqrt(np.mean(error**2, axis=1)).max() < 0.05


def test_the_glbs_weights_run_from_0_to_1_and_none_is_the_resting_face(animation, motion):
    glb, head = Glb(animation), motion.face.head
    weights = glb.curve("weights")[1]
    assert (weights.min(), weights.max()) == (0, 1)
    assert np.allclose(glb.attributes["POSITION"][: len(head.vertices)], head.in_source_frame(head.vertices), atol=1e-4)
    turns = np.array([glb.array(target["NORMAL"]) for target in glb.mesh["primitives"][0]["targets"]])
    assert abs(np.tensordot(weights[0], turns, 1)).max() < 0.02  # the first frame is at rest


def test_blender_plays_the_simulation(animation, expected, blender):
    glb, frames = Glb(animation), shipping.in_blender(animation, np.arange(4) / 10)
    seams = KDTree(glb.attributes["POSITION"][: expected.shape[1]]).query(glb.attributes["POSITION"])[1]
    for shown, simulated, turn in zip(frames, expected, glb.curve("rotation")[1], strict=True):
        millimetres = 10 * KDTree(glb.skinned(simulated[seams], turn)).query(shown)[0]
        assert len(shown) >= len(simulated) and millimetres.max() < 0.1


def test_the_glb_turns_the_head_on_its_neck(animation, motion):
    glb, head = Glb(animation), motion.face.head
    turned = glb.skinned(glb.attributes["POSITION"], glb.curve("rotation")[1][3])
    turned = trimesh.transform_points(turned, np.linalg.inv(Z_UP_CENTIMETRES))[: len(head.vertices)][::-1]
    nose, shoulder, pivot = head.vertices[:, 2].argmax(), head.vertices[:, 1].argmin(), neck.pivot(head)
    to_the_left = Rotation.from_euler("y", 30, degrees=True).apply(head.vertices[nose] - pivot) + pivot
    assert np.allclose(turned[[nose, shoulder]], [to_the_left, head.vertices[shoulder]], atol=0.01 * MM)


def test_the_glb_keeps_its_textures_when_read_back(animation, motion):
    mesh, looks = read_mesh(animation), motion.face.head.appearance
    by_material = np.argsort(looks["material"], kind="stable")
    assert np.allclose(mesh.appearance["uv"], looks["uv"][by_material], atol=1e-5)
    assert abs(mesh.appearance["texture_1"] - looks["texture_1"].astype(int)).mean() < 3
    assert len(mesh.vertices) < 1.2 * len(motion.face.head.vertices)


def test_compression_reports_its_own_error():
    random = np.random.default_rng(0)
    frames = np.tensordot(random.normal(size=(40, 5)) * 0.5 ** np.arange(5), random.normal(size=(5, 300, 3)), 1) * MM
    components = principal_components(frames)
    assert len(components.shapes) == 5 and abs(components.weights).max() == pytest.approx(1)
    for count, error in enumerate(components.errors):
        rest = frames - np.tensordot(components.weights[:, :count], components.shapes[:count], 1)
        assert np.sqrt((rest**2).sum(axis=2).mean(axis=1)).max() == pytest.approx(error, abs=1e-8)
    needed = components.needed(2 * MM, 0)
    kept = np.tensordot(components.weights, components.shapes * (np.arange(5)[:, None] < needed)[..., None], 1)
    assert np.linalg.norm(frames - kept, axis=2).max() < 2 * MM and needed.min() < 5
    assert not principal_components(np.zeros((3, 10, 3))).shapes.any()


def test_arkit_shapes_are_named_and_move_what_they_name(shapes, face):
    glb, head = Glb(shapes), face.head
    names = glb.mesh["extras"]["targetNames"]
    assert names == list(SHAPES) and len(names) == 52
    moves = dict(zip(names, glb.targets[:, : len(head.vertices)] / MM, strict=True))
    left, right, chin, pupil = (
        np.linalg.norm(head.vertices - head.landmarks[k], axis=1).argmin() for k in (291, 61, 152, 473)
    )
    assert moves["mouthSmileLeft"][left, 1] > 3 > abs(moves["mouthSmileLeft"][right, 1])
    assert moves["jawOpen"][chin, 1] < -15 and abs(moves["mouthClose"][chin, 1]) < 10
    assert moves["eyeLookOutLeft"][pupil, 0] > 5 and not moves["eyeLookOutLeft"][head.parts != Part.EYE_LEFT].any()


def test_khronos_validator_finds_no_errors(animation, shapes, validator):
    assert shipping.complaints(animation) == shipping.complaints(shapes) == ([], [])


def test_truth_follows_a_known_slide(motion, tmp_path):
    head = motion.face.head
    drawn = head.vertices * (400, -400, 1) + (60, 50, 0)
    with open_truth(tmp_path / "a.mp4", motion, (160, 120)) as record:
        for frame, pose in enumerate(motion.poses()):
            record(pose, drawn + frame * np.array([3, -1, 0]))
    table, arrays = truth_paths(tmp_path / "a.mp4")
    truth = np.load(arrays)
    assert truth["flow"].shape == (3, 120, 160, 2)
    assert truth["flow"][1, 60, 63].tolist() == [3, -1] and not truth["flow"][:, 0, -1].any()
    assert np.allclose(truth["landmarks"][2], head.landmarks[:, :2] * (400, -400) + (66, 48), atol=0.1)
    assert truth["visible"][:, [1, 13, 33, 468]].all()
    assert pd.read_csv(table)["zygomaticus_major_left"].tolist() == [0, 0.4, 1, 0.6]


def test_a_failed_render_leaves_no_truth(motion, tmp_path):
    with pytest.raises(KeyboardInterrupt), open_truth(tmp_path / "a.mp4", motion, (32, 32)):
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
