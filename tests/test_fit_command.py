"""`facesim fit` on one clip: its outputs, its formats and its overlay."""

import io
import signal
from functools import partial

import av
import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from short_clips import FPS, LEVELS, SmilingCamera, smile_frames, write_clip
from typer.testing import CliRunner

import facesim
from facesim import FacesimError, facs
from facesim.cli import app
from facesim.rendering.bars import SIDE_COLOURS, Bars
from facesim.vision.detection import find_faces


def fit(*arguments):
    return CliRunner().invoke(app, ["fit", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clips") / "sourire d'été.mp4")


def test_the_track_goes_to_stdout_and_the_overlay_shows_each_frame_at_its_time(clip, tmp_path):
    result = fit(clip, "--overlay", tmp_path / "check.mp4")
    table = pd.read_csv(io.StringIO(result.stdout))
    assert table.time.tolist() == pytest.approx(np.arange(len(LEVELS)) / FPS)
    assert table.AU12.iloc[-1] > 0.4 > 0.1 > table.AU12.iloc[0]
    with av.open(tmp_path / "check.mp4") as video:
        frames = list(video.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx(table.time.tolist())

    picture = frames[-1].to_ndarray(format="rgb24")
    filmed, made, _ = np.split(picture, [540, 960], axis=1)
    rows, columns = np.nonzero(filmed[:500, :, 1].astype(int) - filmed[:500, :, 0] > 25)  # the green outlines
    (landmarks,) = find_faces(cv2.resize(smile_frames()[-1], (540, 540)))
    extent = [columns.min(), columns.max(), rows.min(), rows.max()]
    assert extent == pytest.approx([landmarks[70, 0], landmarks[300, 0], landmarks[105, 1], landmarks[17, 1]], abs=10)
    assert len(find_faces(np.ascontiguousarray(made))) == 1


def test_bars_put_the_subjects_left_on_the_right():
    activations = facs.activations_of({"AU12_left": 1, "AU12_right": 0.5})
    image = Bars(540).draw(activations, 0 * activations)[20:]
    left, right = (np.nonzero((image == SIDE_COLOURS[side]).all(axis=2))[1] for side in facs.SIDES)
    assert right.max() < left.min() and np.ptp(left) == pytest.approx(2 * np.ptp(right), abs=2)


def test_the_openface_format_has_its_landmarks_on_the_face_and_zeros_where_it_is_lost(tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", [*smile_frames(), np.zeros_like(smile_frames()[0])])
    fit(clip, "-o", tmp_path / "clip.csv", "--format", "openface", "--overlay", tmp_path / "check.png")
    table = pd.read_csv(tmp_path / "clip.csv", skipinitialspace=True)
    assert table.success.tolist() == [1] * len(LEVELS) + [0] and not table.iloc[-1, 5:].any()
    (landmarks,) = find_faces(smile_frames()[0])
    for theirs, ours in {36: 33, 45: 263, 48: 61, 57: 17}.items():
        assert table.loc[0, [f"x_{theirs}", f"y_{theirs}"]].tolist() == pytest.approx(landmarks[ours, :2], abs=4)
    assert Image.open(tmp_path / "check.png").height == 540


def test_the_openface_format_has_the_columns_and_the_3d_shape_of_a_real_file(data, tmp_path):
    fit(data / "openface" / "subject01.mp4", "-o", tmp_path / "a.csv", "--format", "openface")
    ours, theirs = (pd.read_csv(path) for path in (tmp_path / "a.csv", data / "openface" / "subject01.csv"))
    assert list(ours) == [name for name in theirs if not name.startswith(" p_")]
    assert (ours - theirs).filter(regex="eye_lmk_[xy]").abs().mean().mean() < 4  # [px]
    shapes = [np.stack([table.filter(regex=f"^ {axis}_").mean() for axis in "XYZ"]) for table in (ours, theirs)]
    assert np.abs(np.subtract(*(shape - shape.mean(axis=1, keepdims=True) for shape in shapes))).mean() < 5  # [mm]


def test_an_overlay_that_fills_the_disk_does_not_cost_the_track(clip, tmp_path):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    fit(clip)  # so that no cache is left to write
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, before[1]))
    try:
        with pytest.raises(FacesimError, match="a.mp4: cannot be written .*the track was written"):
            fit(clip, "-o", tmp_path / "a.csv", "--overlay", tmp_path / "a.mp4")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]
    assert len(facesim.read_track(tmp_path / "a.csv")) == len(LEVELS)


def test_ctrl_c_ends_a_camera_run_and_keeps_its_track_and_overlay(tmp_path, monkeypatch):

    monkeypatch.setattr(cv2, "VideoCapture", partial(SmilingCamera, at_end=partial(signal.raise_signal, signal.SIGINT)))
    assert fit(0, "-o", tmp_path / "me.csv", "--overlay", tmp_path / "me.mp4").exit_code == 0
    assert len(facesim.read_track(tmp_path / "me.csv")) == len(LEVELS)
    with av.open(tmp_path / "me.mp4") as video:
        assert len(list(video.decode(video=0))) == len(LEVELS)


def test_bad_input_leaves_nothing_and_no_input_is_replaced(clip, tmp_path):
    blank = write_clip(tmp_path / "blank.mp4", [np.zeros((64, 64, 3), np.uint8)] * 2)
    with pytest.raises(FacesimError, match="blank.mp4: no face"):
        fit(blank, "-o", tmp_path / "a.csv", "--overlay", tmp_path / "a.mp4")
    assert list(tmp_path.iterdir()) == [blank]
    for arguments in (["-o", clip], ["--overlay", clip], ["--neutral", blank, "--overlay", blank]):
        with pytest.raises(FacesimError, match="would replace an input"):
            fit(clip, *arguments)


@pytest.mark.parametrize(
    "call",
    ["a.mp4 b.mp4", "a.mp4 b.mp4 -o all.csv", "a.mp4 -o b.mp4", "a.mp4 --overlay b.avi", "a.mp4 --format excel"]
    + [
        "a.mp4 -o out/ --jobs 0",
        "a.mp4 -o out/ --overlay b.mp4",
        "0 -o out/",
        "a.mp4 --scheduler x",
        "a.mp4 --ipd 6.3",
    ],
)
def test_a_wrong_call_exits_2(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert fit(*call.split()).exit_code == 2
    assert not list(tmp_path.iterdir())


def test_a_real_smile_is_broad_in_the_other_tools_formats(data, tmp_path):
    for format, column, least in (("openface", "AU12_r", 2), ("arkit", "MouthSmileLeft", 0.4)):
        fit(data / "clips" / "smile.mp4", "-o", tmp_path / "a.csv", "--format", format)
        assert pd.read_csv(tmp_path / "a.csv", skipinitialspace=True)[column].max() > least
