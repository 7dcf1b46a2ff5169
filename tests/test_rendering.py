import os
import subprocess
import sys
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import facesim
from facesim import FacesimError
from facesim.anatomy.head import Part
from facesim.cli import app
from facesim.expressions import EXPRESSIONS
from facesim.formats.labels import read_labels
from facesim.rendering import gl
from facesim.rendering.scene import BACKGROUND, Scene
from facesim.rendering.stretch import Stretch
from facesim.rendering.timing import with_in_betweens
from facesim.rendering.video import open_video
from facesim.rotations import head_rotation
from facesim.vision.detection import find_faces

FEATURES = [33, 133, 263, 362, 468, 473, 1, 61, 291, 13]


@pytest.fixture(scope="module")
def scene(face):
    with Scene(face.head) as scene:
        yield scene


def picture(scene, vertices=None, angles=(0, 0, 0)):
    scene.show(scene.head.vertices if vertices is None else vertices, angles)
    return scene.image()


def patch(scene, image, point, reach=3):
    column, row = np.round(scene.project(np.array([point]))[0]).astype(int)
    return image[row - reach : row + reach + 1, column - reach : column + reach + 1].astype(float)


@pytest.mark.parametrize("angles", [(0, 0, 0), (22, 10, -12)])
def test_the_landmark_model_finds_the_features_where_they_are_projected(scene, angles):
    (found,) = find_faces(picture(scene, angles=angles))
    expected = scene.project(scene.posed(scene.head.landmarks, angles))
    assert np.linalg.norm(found[FEATURES, :2] - expected[FEATURES], axis=1).mean() < 3.5  # 2 mm


def test_skin_has_enough_texture_for_optical_flow(scene):
    before = cv2.cvtColor(picture(scene), cv2.COLOR_RGB2GRAY)
    forehead = scene.head.landmarks[[151, 108, 337]]
    shift = np.array([0.001, 0, 0])
    after = cv2.cvtColor(picture(scene, scene.head.vertices + shift), cv2.COLOR_RGB2GRAY)
    start = scene.project(forehead).astype(np.float32)
    end = cv2.calcOpticalFlowPyrLK(before, after, start, None, winSize=(15, 15), maxLevel=0)[0]
    assert np.abs(end - scene.project(forehead + shift)).max() < 0.4


def test_only_compression_brings_out_the_forehead_lines(scene):
    def lines(factor):
        vertices = scene.head.vertices.copy()
        vertices[:, 1] = 0.04 + (vertices[:, 1] - 0.04) * factor
        grey = patch(scene, picture(scene, vertices), scene.head.landmarks[151], 12).mean(axis=(1, 2))
        return np.abs(np.diff(grey[1:].reshape(-1, 2).mean(axis=1), 2)).mean()  # coarser than pores

    assert lines(0.8) > 5 * lines(1.0) and lines(1.15) < 2 * lines(1.0)


def test_an_open_mouth_is_dark_and_its_front_teeth_are_lit(scene, face):
    image = picture(scene, facesim.simulate(["jaw_open=0.5,AU10"], face).vertices[0])
    teeth = face.head.vertices[face.head.parts == Part.UPPER_TEETH]
    edge = teeth[teeth[:, 2] > teeth[:, 2].max() - 0.002, 1].min()
    assert patch(scene, image, (0.004, edge + 0.002, 0.02), 1).mean() > 130
    assert patch(scene, image, (0, edge - 0.003, 0.02), 1).mean() < 70


def test_edges_are_anti_aliased(scene):
    image = picture(scene)[150:175, :320, 2].astype(int)  # dark hair against the backdrop
    assert ((image > 70) & (image < BACKGROUND[2] - 15)).any(axis=1).mean() > 0.25


def test_a_mesh_without_colours_is_painted(face):
    with Scene(replace(face.head, appearance={}), (320, 240)) as bare:
        image = bare.image()
        lip, cheek, pupil = (patch(bare, image, face.head.landmarks[k], 0)[0, 0] for k in (16, 50, 473))
    assert lip[1] / lip[0] < 0.9 * cheek[1] / cheek[0] and pupil.mean() < 0.6 * cheek.mean()


def test_stretch_measures_a_known_squeeze_of_a_turned_sheet():
    x, y = np.indices((6, 6)).reshape(2, -1)
    corners = np.flatnonzero((x < 5) & (y < 5))[:, None]
    triangles = np.concatenate([corners + [0, 6, 7], corners + [0, 7, 1]])
    sheet, rotation = np.column_stack([x, y, 0 * x]).astype(float), head_rotation(30, 20, 10)
    normals, compression = Stretch(sheet, triangles).measure(sheet * [1.1, 0.8, 1] @ rotation.T)
    assert np.allclose(compression, [-0.1, 0.2], atol=1e-5)
    assert np.allclose(normals / 0.88, rotation[:, 2], atol=1e-5)


@pytest.mark.parametrize("suffix", [".mp4", ".GIF"])
def test_video_keeps_colours_and_uneven_times(tmp_path, suffix):
    times, colours = [0, 0.04, 0.2, 0.25], [(200, 150, 120), (40, 60, 90)]
    image = np.repeat(np.array([colours], np.uint8), 17, axis=1).repeat(33, axis=0)
    with open_video(tmp_path / f"a{suffix}", 25) as write:
        for time in times:
            write(image, time)
    with av.open(tmp_path / f"a{suffix}") as container:
        frames = list(container.decode())
    assert [frame.time for frame in frames] == pytest.approx(times, abs=0.005)
    assert np.abs(frames[-1].to_ndarray(format="rgb24")[10, [5, 28]] - np.array(colours)).max() <= 4


def test_a_video_that_fails_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), open_video(tmp_path / "a.mp4", 30) as write:
        write(np.zeros((32, 32, 3), np.uint8))
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_track_turns_the_head_and_its_png_is_the_apex(tmp_path, face):
    (tmp_path / "t.csv").write_text("time,AU26,head_yaw\n0,0,0\n3,0,0\n3.5,0.5,25\n4,0,0\n")
    motion = facesim.simulate(tmp_path / "t.csv", face, static=True)
    facesim.render(motion, tmp_path / "t.png", (300, 300), truth=True)
    (found,) = find_faces(np.array(Image.open(tmp_path / "t.png")))
    assert found[14, 1] - found[13, 1] > 8
    assert found[1, 0] > found[[234, 454], 0].mean() + 15  # the subject's left is the picture's right
    assert facesim.read_track(tmp_path / "t.truth.csv")["jaw_open"].tolist() == [0.5]


def test_key_frames_are_filled_in_for_video_and_when_a_rate_is_given(tmp_path):
    (tmp_path / "t.csv").write_text("time,AU26\n5,0\n5.3,0.3\n")

    def render(name, *options):
        arguments = ["render", str(tmp_path / "t.csv"), "-o", str(tmp_path / name), "--size", "64x48", *options]
        assert CliRunner().invoke(app, arguments).exit_code == 0
        return tmp_path / name

    assert Image.open(render("a.gif")).n_frames == 10
    assert np.load(render("rows.npz"))["time"].tolist() == [5, 5.3]
    assert np.load(render("rate.npz", "--fps", "10"))["time"] == pytest.approx([5, 5.1, 5.2, 5.3])


def test_uneven_key_frames_do_not_freeze_and_python_agrees(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "facesim.rendering.output.frames", lambda motion, *_, **__: np.zeros((len(motion), 24, 32, 3), "u1")
    )
    (track := tmp_path / "t.csv").write_text("time,AU26\n0,0\n0.1,0.1\n0.2,0.2\n0.3,0.3\n0.5,0.6\n1.5,0\n")
    assert CliRunner().invoke(app, f"render {track} -o {tmp_path}/command.mp4 --size 32x24".split()).exit_code == 0
    facesim.render(facesim.simulate(track), tmp_path / "python.mp4", (32, 24))
    for name in ("command.mp4", "python.mp4"):
        with av.open(tmp_path / name) as container:
            assert [frame.time for frame in container.decode()] == pytest.approx(np.arange(46) / 30, abs=1e-3)


def test_frames_that_were_measured_or_asked_for_are_not_filled_in(face):
    time, rest = np.array([0, 0.03, 0.06, 0.6]), np.zeros((4, len(facesim.facs.ACTUATORS)))
    measured = facesim.Track.from_activations(time, rest, frame=np.arange(4), status=np.full(4, "tracked"))
    keys = facesim.Track.from_activations(time, rest)
    motions = [facesim.simulate(what, face, fps=4) for what in (measured, "smile", keys)]
    assert [len(with_in_betweens(motion)) for motion in motions] == [4, 8, 19]


def test_the_command_writes_a_weakened_smile_and_is_silent(tmp_path, cli):
    done = cli("render", "smile", "-o", tmp_path / "s.mp4", "--fps", 4, "--size", "321X240", "--weaken", "left=0")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    with av.open(tmp_path / "s.mp4") as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode()]
    assert len(frames) == 8 and frames[0].shape == (240, 322, 3)
    right, left = (find_faces(frames[0])[0] - find_faces(frames[4])[0])[[61, 291], 1]
    assert right > left + 2


@pytest.mark.parametrize(
    "options",
    [["--size", "big"], ["--weaken", "left"], ["--face", "a.face", "--age", "30"], ["--device", "tpu"]]
    + [["--size", "0x0"], ["--yaw", "nan"], ["--weaken", "left=2"], ["--age", "200"], ["-o", "a.xyz"]]
    + [["--light", "left"], ["--light", "0,0,2"]],
)
def test_a_wrong_call_exits_2(tmp_path, options):
    assert CliRunner().invoke(app, ["render", "smile", "-o", str(tmp_path / "a.png"), *options]).exit_code == 2


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.avi", {}, "mp4"),
        ("a.png", {"size": (9000, 10)}, "4096"),
        ("a.png", {"yaw": float("nan")}, "finite"),
        ("a.obj", {"truth": True}, "picture"),
    ],
)
def test_what_cannot_be_rendered_is_refused(tmp_path, face, name, options, cause):
    with pytest.raises(FacesimError, match=cause):
        facesim.render(facesim.simulate("smile", face), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere OpenGL comes with the system")
def test_without_opengl_one_line_names_the_packages(tmp_path):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("VTK_")}
    environment["__EGL_VENDOR_LIBRARY_DIRS"] = str(tmp_path)  # EGL then finds no driver
    if any(gl._library(f"libOSMesa.so.{version}") for version in (8, 6)):
        pytest.skip("OSMesa would take over")
    command = [sys.executable, "-m", "facesim", "render", "smile", "-o", tmp_path / "a.png"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "apt install libegl1" in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_stimulus_demo_lists_every_picture(tmp_path, run_demo):
    run_demo("stimuli.py", tmp_path, "--people", 1, "--strengths", 1, "--jobs", 1)
    listed = read_labels(tmp_path / "manifest.csv")
    assert {row.label for row in listed} == set(EXPRESSIONS)
    assert len({row.file.read_bytes() for row in listed}) == len(listed)


def test_in_the_palsy_demo_the_healthy_side_drags_the_mouth(tmp_path, run_demo, capsys):
    run_demo("weakness.py", tmp_path / "w.gif", "--shares", 0, "--fps", 2)
    left_x, left_y, right_x, right_y, lip_x, _ = map(float, capsys.readouterr().out.split()[-6:])
    assert max(right_x, lip_x) < -1 and left_x < 0 and right_y > left_y + 3
    assert Image.open(tmp_path / "w.gif").n_frames == 4
