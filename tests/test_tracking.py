"""Fitting: geometry against finite differences, behaviour on drawn clips, and accuracy on the outside data."""

import pickle
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from short_clips import FPS, LEVELS, smile_frames, write_clip

import facesim
from facesim import FacesimError, facs
from facesim.errors import FacesimWarning
from facesim.rotations import head_rotation
from facesim.tracking import bundle
from facesim.tracking.camera import Camera, pose_slopes, rotation_of
from facesim.tracking.fitting import fit_frames
from facesim.tracking.neutral import learn_person
from facesim.tracking.template import template
from facesim.vision import detection
from facesim.vision.footage import footage_of

CAMERA = Camera.with_fov((640, 480), 50)
POSE = np.array([0.4, -0.2, 0.3, 0.05, -0.02, -0.6])


def fit(images, **options):
    return facesim.fit(footage_of(images, FPS), **options)


@pytest.fixture(scope="module")
def frames():
    return smile_frames()


@pytest.fixture(scope="module")
def track(frames):
    return fit(frames)


def test_rotation_follows_the_convention():
    np.testing.assert_allclose(rotation_of(POSE), head_rotation(*np.degrees(POSE[:3])), atol=1e-6)


def test_pose_jacobian_against_finite_differences():
    points = template().points[::50].T
    slopes = np.einsum("rcp,scp->srp", CAMERA.slopes(POSE, points), pose_slopes(POSE, points))
    for slope, step in zip(slopes, 2e-3 * np.eye(6), strict=True):
        expected = (CAMERA.project(POSE + step, points) - CAMERA.project(POSE - step, points)) / 4e-3
        np.testing.assert_allclose(slope, expected, atol=0.1)


def test_bundle_adjustment_finds_depth_and_focal_length():
    guess = np.ascontiguousarray(template().points[::4].T)
    true = guess + np.random.default_rng(0).normal(0, 0.003, guess.shape).astype(np.float32) * [[0], [0], [1]]
    poses = [np.array([yaw, pitch, 0, 0, 0, -0.4]) for yaw in (-0.5, 0, 0.5) for pitch in (-0.2, 0.2)]
    wrong, rest = replace(CAMERA, focal=1.3 * CAMERA.focal), guess
    views = [
        bundle.View(wrong, pose * [1, 1, 1, 1, 1, 1.3], 0 * guess, CAMERA.project(pose, true), 0 * guess[:2] + 3)
        for pose in poses
    ]
    for _ in range(6):
        zoomed = float(np.log(views[0].camera.focal / wrong.focal))
        views, rest = bundle.adjust(views, rest, guess, np.array([0.002, 0.002, 0.004]), zoomed)
    assert np.std(rest[2] - true[2]) < 0.0005
    assert views[0].camera.focal == pytest.approx(CAMERA.focal, rel=0.05)


def test_a_drawn_smile_is_recovered(track):
    assert set(track["status"]) == {"tracked"} and track.time == pytest.approx(np.arange(8) / FPS)
    for side in facs.SIDES:
        assert track[f"zygomaticus_major_{side}"] == pytest.approx(LEVELS, abs=0.17)
    assert max(abs(track[name]).max() for name in ("head_yaw", "head_roll", "gaze_yaw")) < 2
    assert max(abs(track[f"rest_{part}_mm"][0]) for part in ("brow", "lid", "mouth_corner")) < 0.5


@pytest.mark.parametrize("fast", [False, True])
def test_a_change_is_measured_on_its_own_frame(frames, fast):
    flash = facesim.fit(footage_of([frames[0]] * 9 + [frames[-1]] + [frames[0]] * 5, fps=60), fast=fast)["AU12"]
    assert flash.argmax() == 9 and flash[9] > 0.4 and flash[:9].max() < 0.1


def test_the_same_input_gives_the_same_output(frames, track):
    pd.testing.assert_frame_equal(fit(frames).to_dataframe(), track.to_dataframe(), check_exact=True)


def test_a_causal_fit_gives_each_frame_before_it_reads_the_next(frames):
    footage, read = footage_of(frames, FPS), []
    camera = replace(footage, read=lambda: (read.append(frame) or frame for frame in footage), live=True)
    fits = [(len(read), one.faces[0].activations[facs.INDEX["zygomaticus_major_left"]]) for one in fit_frames(camera)]
    assert [count for count, _ in fits] == list(range(1, 9)) and fits[-1][1] > 0.5 > 0.1 > fits[0][1]


def test_a_lost_face_is_empty_and_returns_under_its_number(frames):
    black = np.zeros_like(frames[0])
    track = fit([black, *frames[:4], black, black, *frames[4:]])
    lost = track["status"] == "lost"
    assert np.flatnonzero(lost).tolist() == [0, 5, 6] and set(track["face"]) == {0}
    assert np.isnan(track.activations[lost]).all() and np.isnan(track["head_yaw"][lost]).all()
    assert track["AU12"][-1] > 0.6


def test_a_face_that_slides_out_and_back_keeps_its_number(frames):
    shifts = [0, 0, 60, 120, 150, 180, 320, 180, 165, 150, 135, 120, 60, 0]
    track = fit([cv2.warpAffine(frames[0], np.float32([[1, 0, x], [0, 1, 0]]), (320, 320)) for x in shifts])
    assert set(track["face"]) == {0} and track["status"][[0, 6, -1]].tolist() == ["tracked", "lost", "tracked"]


def test_a_covered_mouth_is_partial_and_uncertain(frames):
    mouth = next(fit_frames(footage_of(frames[:1]))).faces[0].landmarks()[2].astype(int)
    covered = cv2.rectangle(frames[0].copy(), (0, int(mouth[1])), (320, 320), (90, 120, 150), -1)
    track = fit([frames[0]] * 5 + [covered] * 3)
    assert track["status"].tolist() == ["tracked"] * 5 + ["partial"] * 3
    assert track["jaw_open_sd"][-1] > 3 * track["jaw_open_sd"][1]
    assert fit([covered])["status"][0] == "partial"
    assert track["hidden_mouth_left"].tolist() == [0] * 5 + [1] * 3 and not track["hidden_eye_left"].any()
    assert track["frontalis_lateral_left_sd"][-1] < 1.5 * track["frontalis_lateral_left_sd"][1]


def test_the_side_that_is_hidden_is_named(frames):
    x, y = next(fit_frames(frames[:1])).faces[0].landmarks()[291].astype(int)
    patched = cv2.circle(frames[0].copy(), (int(x) + 8, int(y)), 26, (60, 120, 70), -1)
    for picture in (patched, frames[0][:, : x - 14]):
        hidden = [*fit_frames([frames[0][:, : picture.shape[1]], picture])][-1].faces[0].hidden
        assert "mouth_left" in hidden and not {"mouth_right", "eye_right"} & set(hidden)


def test_two_faces_keep_their_numbers(frames):
    smaller = cv2.copyMakeBorder(cv2.resize(frames[0], (256, 256)), 32, 32, 32, 32, cv2.BORDER_REPLICATE)
    pairs = [np.hstack([smaller, frame]) for frame in frames]
    track = fit(pairs)
    assert track["face"].tolist() == [0, 1] * 8
    assert track.one_face(0)["AU12"][-1] > 0.6 and track.one_face(1)["AU12"].max() < 0.05
    assert set(fit(pairs[:2], face_id=1)["face"]) == {1}


def test_past_the_limit_on_faces_the_largest_are_kept(frames, monkeypatch):
    monkeypatch.setattr(detection, "MAX_FACES", 1)
    smaller = cv2.copyMakeBorder(cv2.resize(frames[0], (256, 256)), 32, 32, 32, 32, cv2.BORDER_REPLICATE)
    larger_but_grey = frames[0][..., [1, 1, 1]]  # so that the detector is surer of the other
    (kept,) = detection.find_faces(np.hstack([smaller, larger_but_grey]))
    assert kept[:, 0].min() > 320
    monkeypatch.setattr("facesim.tracking.fitting.MAX_FACES", 1)
    with pytest.warns(FacesimWarning, match="only the 1 largest"):
        fit(frames[:1])


def test_a_small_face_in_a_large_frame(frames):
    canvas = np.full((1080, 1920, 3), 120, np.uint8)
    width = np.ptp(next(fit_frames(footage_of(frames[:1]))).faces[0].landmarks()[:, 0])
    side = round(320 * 48 / width)
    large = [canvas.copy(), canvas]
    for image, frame in zip(large, (frames[0], frames[-1]), strict=True):
        image[800 : 800 + side, 1500 : 1500 + side] = cv2.resize(frame, (side, side), interpolation=cv2.INTER_AREA)
    assert np.diff(fit(large)["AU12"]) > 0.3


def test_upside_down(frames, track):
    turned = fit([np.ascontiguousarray(frame[::-1, ::-1]) for frame in frames])
    assert turned["AU12"] == pytest.approx(track["AU12"], abs=0.05) and abs(turned["head_roll"]).min() > 175


def test_every_form_of_neutral(tmp_path, frames, face):
    cv2.imwrite(str(tmp_path / "rest.png"), frames[0][..., ::-1])
    clip = write_clip(tmp_path / "clip.mp4")
    face.save(tmp_path / "me.face")
    person = pickle.loads(pickle.dumps(learn_person(clip)))
    for neutral in (tmp_path / "rest.png", clip, tmp_path, [clip], tmp_path / "me.face", person):
        assert fit(frames[-1:], neutral=neutral)["AU12"][0] == pytest.approx(LEVELS[-1], abs=0.3), neutral
    assert fit(frames[:1], neutral=tmp_path / "rest.png").activations.max() < 0.02
    assert fit(frames, neutral="0.5:0.7")["AU12"][-1] < 0.05


def test_ipd_scales_the_millimetres(frames):
    usual, wide = (fit(frames[:1], ipd=ipd, fov=40) for ipd in (None, 70))
    assert wide["head_z"][0] / usual["head_z"][0] == pytest.approx(70 / 63) and usual["head_z"][0] > 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ipd": float("nan")}, "ipd"),
        ({"fov": 200}, "fov"),
        ({"measure": "flo"}, "flow"),
        ({"face_id": 3}, "no face 3"),
        ({"neutral": "5:6"}, "no face is seen"),
        ({"neutral": "2:1"}, "ends before"),
        ({"neutral": "missing.jpg"}, "no such file"),
    ],
)
def test_bad_options(frames, options, message):
    with pytest.raises(FacesimError, match=message):
        fit(frames[:1], **options)


def test_no_face():
    with pytest.raises(FacesimError, match="no face was found"):
        fit([np.random.default_rng(0).integers(0, 255, (90, 120, 3), np.uint8)])


def test_fitting_is_quiet_and_loads_nothing_heavy(tmp_path, track):
    script = (
        "import sys, facesim; facesim.fit(sys.argv[1]);"
        "print({'taichi', 'vtkmodules', 'pandas', 'torch'} & {*sys.modules})"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, write_clip(tmp_path / "a.mp4")], capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("set()\n", "")


def test_known_actions(data):
    found, truth = facesim.fit(data / "actions/024.mp4").to_dataframe(), pd.read_csv(data / "actions/024.truth.csv")
    assert found.corrwith(truth.filter(like="AU"), numeric_only=True).mean() > 0.9
    assert (found.head_yaw - truth.head_yaw).std() < 1


def test_a_real_smile_whole_mirrored_and_held(data):
    images = []
    plain = facesim.fit(data / "clips/smile.mp4", on_frame=lambda one: images.append(one.frame.rgb))
    mirrored = facesim.fit(data / "awkward/mirrored.mp4")
    assert plain["AU12"][:10].max() < 0.05 and min(plain[f"AU12_{side}"][40] for side in facs.SIDES) > 0.5
    assert abs(mirrored["AU12_left"] - plain["AU12_right"]).mean() < 0.05
    assert facesim.fit(footage_of(images[35:55]))["AU12"].min() > 0.4


def test_a_real_smile_outlasts_a_hand_over_the_mouth(data):
    plain, covered = (facesim.fit(data / name) for name in ("clips/smile.mp4", "awkward/mouth_covered.mp4"))
    assert abs(covered["AU12"] - plain["AU12"]).mean() < 0.1 and "partial" in covered["status"]


def test_a_cartoon_is_not_a_face(data):
    track = facesim.fit(data / "clips/noface_face.mov")
    first = np.flatnonzero(track["status"] != "lost")[0]
    assert set(track["face"]) == {0} and 90 < first < 100 and "lost" not in track["status"][first:-1]
