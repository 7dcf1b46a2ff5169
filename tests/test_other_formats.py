"""OpenFace's and Live Link Face's files: their headers, axes and signs."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from facesim import FacesimError, Track, facs, read_track
from facesim.anatomy.bundled import bundled_head
from facesim.errors import FacesimWarning
from facesim.expressions import levels_of
from facesim.formats import arkit
from facesim.formats.livelink import write_livelink
from facesim.formats.openface import POINTS, write_openface
from facesim.rotations import head_angles, head_rotation


def track_of(levels, time=(0, 0.04), **pose):
    activations = np.tile(facs.activations_of(levels), (len(time), 1))
    return Track.from_activations(time, activations, **{name: np.full(len(time), float(v)) for name, v in pose.items()})


def text_track(tmp_path, text):
    (tmp_path / "take.csv").write_text(text)
    return read_track(tmp_path / "take.csv")


def test_openface_gets_its_own_names_scales_and_signs(tmp_path):
    place = {"head_x": 100, "head_y": 38, "head_z": 613}
    track = track_of({"AU12": 0.6, "AU28": 0.5}, head_yaw=0, head_pitch=0, head_roll=0, **place)
    track.columns["head_yaw"][1] = 30
    write_openface(track, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().startswith("frame, face_id, timestamp, confidence, success, pose_Tx, ")
    table = pd.read_csv(tmp_path / "a.csv", skipinitialspace=True)
    assert table.shape == (2, 5 + 6 + 17 + 18)
    first = table.loc[0, ["frame", "AU12_r", "AU12_c", "AU28_c", "AU04_c", "pose_Tx", "pose_Ty", "pose_Tz"]]
    assert first.tolist() == [1, 3, 1, 1, 0, 100, 0, 600]
    assert table.pose_Ry[1] == pytest.approx(-np.pi / 6, abs=1e-3)  # its yaw is positive to the subject's right


def test_openface_gets_gaze_and_3d_landmarks_in_its_camera_frame(tmp_path):
    pose = {"head_yaw": 20, "head_pitch": 0, "head_roll": 0, "head_x": 50, "head_y": 30, "head_z": 600}
    track = track_of({}, (0,), gaze_yaw=-10, gaze_pitch=15, **pose)
    shape = 1000 * bundled_head().landmarks[POINTS]
    placed = (shape @ head_rotation(20, 0).T + (50, 30, -600)) * (1, -1, -1)
    write_openface(track, tmp_path / "a.csv", np.hstack([320 + 700 * placed[:, :2] / placed[:, 2:], shape])[None])
    table = pd.read_csv(tmp_path / "a.csv", skipinitialspace=True)

    def group(prefix):
        return np.column_stack([table.filter(regex=f"^{prefix}{axis}_").iloc[0] for axis in "xyXYZ"])

    assert group("")[:, 2:] == pytest.approx(placed[:68], abs=0.1)
    assert table.loc[0, ["gaze_1_x", "gaze_1_y", "gaze_1_z"]].tolist() == pytest.approx(
        [0.168, -0.259, -0.951], abs=1e-3
    )
    back = read_track(tmp_path / "a.csv")
    assert back.gaze[0] == pytest.approx([-10, 15], abs=0.1)
    eyes = group("eye_lmk_")
    assert eyes[[8, 14, 36, 42]] == pytest.approx(group("")[[36, 39, 42, 45]])
    assert eyes[:, :2] == pytest.approx(320 + 700 * eyes[:, 2:4] / eyes[:, 4:], abs=0.2)
    assert np.linalg.norm(eyes[0, 2:] - eyes[4, 2:]) == pytest.approx(11.8, abs=0.2)  # an iris [mm]
    assert eyes[0, 0] < eyes[4, 0] and eyes[2, 1] < eyes[6, 1] and eyes[25, 1] < eyes[21, 1]  # in OpenFace's order


def test_an_openface_file_keeps_pose_units_and_lost_frames(tmp_path):
    pose = {"head_yaw": 35, "head_pitch": -20, "head_roll": 15, "head_x": -40, "head_y": 25, "head_z": 500}
    track = track_of({"AU04": 0.4, "AU26": 0.2}, **pose)
    for name in (*facs.ACTUATORS, *pose):
        track.columns[name][1] = np.nan
    write_openface(track, tmp_path / "a.csv")
    assert "nan" not in (tmp_path / "a.csv").read_text()
    back = read_track(tmp_path / "a.csv")
    assert back["status"].tolist() == ["tracked", "lost"]
    np.testing.assert_allclose(back.activations, track.activations, atol=0.005)
    assert {name: back[name][0] for name in pose} == pytest.approx(pose, abs=0.1)


def test_openface_groups_are_optional(tmp_path):
    photo = text_track(tmp_path, "face, confidence, AU12_r\n0, 0.9, 2.5\n1, 0.9, 5.2\n")
    assert photo["AU12"].tolist() == [0.5, 1] and photo["face"].tolist() == [0, 1]
    assert text_track(tmp_path, "frame, timestamp, AU12_c\n1, 0, 0\n2, 0.1, 1\n")["AU12"].tolist() == [0, 0.5]
    with pytest.warns(FacesimWarning, match="no action units"):
        nod = text_track(tmp_path, "frame, timestamp, pose_Rx, pose_Ry, pose_Rz\n1, 0, 0.5, 0, 0\n")
    assert nod["head_pitch"] == pytest.approx([-np.degrees(0.5)])


@pytest.mark.parametrize("name", ["subject01", "subject02"])
def test_the_pose_read_from_openface_moves_as_its_own_3d_landmarks_do(data, name):
    path = data / "openface" / f"{name}.csv"
    track, table = read_track(path), pd.read_csv(path, skipinitialspace=True)
    assert track["AU04"].mean() == pytest.approx(table.AU04_r.mean() / 5)
    points = np.stack([table.filter(regex=f"^{axis}_") for axis in "XYZ"], axis=-1) * (1, -1, -1)
    position = np.stack([track["head_x"], track["head_y"], -track["head_z"]], axis=1)
    assert np.abs(points[:, [36, 45]].mean(axis=1) - position).mean() < 3  # between the eyes [mm]

    angles = np.stack([track["head_yaw"], track["head_pitch"], track["head_roll"]])
    points -= points.mean(axis=1, keepdims=True)
    upright = points[0] @ head_rotation(*angles[:, 0])
    found = head_angles(np.array([Rotation.align_vectors(frame, upright)[0].as_matrix() for frame in points])).T
    assert np.abs(found - angles).mean() < 0.5
    assert (np.corrcoef(found, angles).diagonal(3) > 0.8).all()


def test_there_are_52_shapes_and_each_does_something():
    assert len(arkit.SHAPES) == 52
    assert all(shape.controls.any() or shape.eye for shape in arkit.SHAPES.values())


@pytest.mark.parametrize(
    "name", [n for n, shape in arkit.SHAPES.items() if shape.levels and n not in arkit.APPROXIMATE]
)
def test_each_shape_is_written_as_itself_alone(name):
    weights = 0.8 * np.array([[other == name for other in arkit.SHAPES]])
    np.testing.assert_allclose(arkit.to_weights(*arkit.from_weights(weights)), weights, atol=1e-9)


def test_live_link_gets_its_header_timecodes_and_signs(tmp_path):
    track = track_of({"AU12_left": 0.7}, (0, 0.04, 3661.9999999), gaze_yaw=7, gaze_pitch=-14, head_yaw=9, head_pitch=4)
    write_livelink(track, tmp_path / "a.csv")
    table = pd.read_csv(tmp_path / "a.csv")
    assert list(table.columns[[0, 1, 2, 17, 53, 54, 62]]) == (
        ["Timecode", "BlendshapeCount", "EyeBlinkLeft", "JawRight", "TongueOut", "HeadYaw", "RightEyeRoll"]
    )
    assert table.Timecode.tolist() == ["00:00:00:00.000", "00:00:00:02.400", "01:01:02:00.000"]
    first = table.iloc[0, 1:].astype(float)
    shapes = {"MouthSmileLeft": 0.7, "EyeLookOutLeft": 0.2, "EyeLookInRight": 0.2}
    shapes |= {"BlendshapeCount": 61, "EyeLookDownLeft": 0.4, "EyeLookDownRight": 0.4}
    angles = {
        "HeadYaw": -9,
        "HeadPitch": 4,
        "LeftEyeYaw": -7,
        "RightEyeYaw": -7,
        "LeftEyePitch": 14,
        "RightEyePitch": 14,
    }
    assert first[first != 0].to_dict() == pytest.approx(
        shapes | {n: np.radians(a) for n, a in angles.items()}, abs=1e-6
    )

    back = read_track(tmp_path / "a.csv")
    for name in track.columns:
        np.testing.assert_allclose(back[name], track[name], atol=1e-4, err_msg=name)


@pytest.mark.parametrize(
    ("timecodes", "times"),
    [
        (["11:54:29:59.5", "11:54:30:00.5", "11:54:30:03.000"], [0, 1 / 60, 3.5 / 60]),
        (["00:00:01:28", "00:00:01:29", "00:00:02:00"], [0, 1 / 30, 2 / 30]),
        (["00:00:00:28", "00:00:00:29"], [0, 1 / 60]),
        (["23:59:59:58.000", "00:00:00:00.000"], [0, 2 / 60]),
    ],
)
def test_timecodes_give_seconds_at_the_rate_they_show(tmp_path, timecodes, times):
    track = text_track(tmp_path, "Timecode,BlendShapeCount,jawOpen\n" + "".join(f"{t},61,0.5\n" for t in timecodes))
    assert track.time == pytest.approx(times)


def test_live_link_rows_with_no_values_are_lost_and_are_bridged_on_writing(tmp_path):
    track = text_track(tmp_path, "Timecode,BlendshapeCount,JawOpen\n0:0:0:0,61,0.2\n0:0:0:1,0\n0:0:0:2,61,0.4\n")
    assert track["status"].tolist() == ["tracked", "lost", "tracked"]
    write_livelink(track, tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv").JawOpen.tolist() == [0.2, 0.3, 0.4]


def test_live_link_weights_in_percent_are_refused(tmp_path):
    with pytest.raises(FacesimError, match="JawOpen is 40"):
        text_track(tmp_path, "Timecode,JawOpen\n0:0:0:0,40\n")


def test_the_apps_mouth_left_is_the_subjects_right_but_ours_is_the_left(tmp_path):
    track = Track.from_activations([0, 0.04], np.tile(levels_of("mouth_left,jaw_left=0.5"), (2, 1)))
    write_livelink(track, tmp_path / "ours.csv")
    table = pd.read_csv(tmp_path / "ours.csv")
    assert table[["MouthLeft", "JawLeft", "MouthRight", "JawRight"]].to_numpy().tolist() == [[1, 0.5, 0, 0]] * 2
    table.to_csv(tmp_path / "saved again.csv", index=False)
    for name in ("ours.csv", "saved again.csv"):
        np.testing.assert_allclose(read_track(tmp_path / name).activations, track.activations, atol=1e-6)
    table.assign(LeftEyeRoll=0.02).to_csv(tmp_path / "take.csv", index=False, float_format="%.10f")
    np.testing.assert_allclose(read_track(tmp_path / "take.csv").activations[0], levels_of("mouth_right,jaw_right=0.5"))


def test_a_real_take_pulls_the_mouth_to_the_side_of_its_dimple(data):
    path = data / "cases/livelink_mouth_left.csv"
    track, table = read_track(path), pd.read_csv(path)
    row = table.MouthLeft.argmax()
    assert table.MouthDimpleRight[row] > 2 * table.MouthDimpleLeft[row]
    assert track["risorius_right"][row] > track["risorius_left"][row] + 0.5
    assert track["jaw_right"][row] > 0.1 > track["jaw_left"][row]
