import json

import cv2
import numpy as np
import pytest

import facesim
from facesim.person_analysis.learnt import learnt
from facesim.person_analysis.posture import spans
from facesim.person_analysis.posture.body import Sighting
from facesim.vision.footage import footage_of

# Head, shoulder, hip, knee and ankle, side-on [px].
FIGURES = {
    "standing": [(120, 40), (120, 66), (120, 124), (120, 172), (120, 220)],
    "sitting": [(120, 92), (120, 116), (120, 172), (166, 172), (166, 220)],
    "squatting": [(136, 136), (130, 156), (104, 200), (146, 180), (126, 220)],
    "lying": [(60, 214), (86, 214), (144, 214), (192, 214), (240, 214)],
}
ROOM = np.full((240, 320, 3), (150, 175, 200), np.uint8)


def drawn(joints):
    image = cv2.polylines(ROOM.copy(), [np.array(joints[1:])], False, (20, 70, 40), 24)
    return cv2.circle(image, joints[0], 14, (200, 140, 110), -1)


def test_a_silhouette_goes_through_every_posture():
    images = [ROOM] * 10 + [drawn(joints) for joints in FIGURES.values() for _ in range(15)]
    found = facesim.posture(footage_of(images, 10), "silhouette")
    assert [span.posture for span in found if span.end - span.start > 0.4] == ["unknown", *FIGURES]
    assert (found[0].start, found[-1].end) == (0, 7)
    assert found[-1].start == pytest.approx(5.5, abs=0.2)


@pytest.mark.parametrize(
    ("shoulder_height", "trunk_slope", "thigh_drop", "knee_angle", "posture"),
    [
        (1.25, 88, 1.0, 175, "standing"),
        (0.8, 10, 1.0, 170, "standing"),
        (0.9, 85, 0.1, 90, "sitting"),
        (0.53, 85, 0.0, 170, "sitting"),
        (0.65, 60, -0.2, 40, "squatting"),
        (0.05, 3, 0.0, 170, "lying"),
        (0.05, 3, 1.0, 170, "unknown"),
    ],
)
def test_joint_measures_combine(shoulder_height, trunk_slope, thigh_drop, knee_angle, posture):
    measures = {name: value for name, value in locals().items() if name != "posture"}
    seen = [Sighting(k / 10, measures, np.empty((0, 2))) for k in range(6)]
    assert [span.posture for span in spans(seen, "pose", learnt("posture"))] == [posture]


@pytest.mark.parametrize("method", ["pose", "silhouette"])
def test_an_empty_room_is_refused(method):
    with pytest.raises(facesim.FacesimError, match="nobody is seen"):
        facesim.posture(footage_of([ROOM] * 5, 10), method)


def test_a_real_fall_from_a_chair(data, cli, tmp_path):
    result = cli("posture", data / "postures" / "s1_Fall_15.mp4", "--json", "--overlay", tmp_path / "check.mp4")
    found = json.loads(result.stdout)
    assert [row["posture"] for time in (1, 5.5) for row in found if row["start"] < time < row["end"]] == [
        "sitting",
        "lying",
    ]
    assert result.stderr == "" and (tmp_path / "check.mp4").exists()


@pytest.mark.parametrize("clip", ["smile.mp4", "no_face.mp4"])
def test_neither_a_bust_nor_lettering_is_a_body(data, clip):
    with pytest.raises(facesim.FacesimError, match="shoulders to knees"):
        facesim.posture(data / "clips" / clip)
