import csv
import json

import numpy as np
import pytest
from made_tracks import between, syllables, track_of

import facesim
from facesim import facs
from facesim.recognition import gesturing
from facesim.recognition.gesturing.retina import ORIENTATIONS, Retina, oriented_energy
from facesim.recognition.sources import Reading


def lids(*closures, sides=("left", "right")):
    return {
        f"orbicularis_oculi_palpebral_{side}": lambda time: sum(between(*closure)(time) for closure in closures)
        for side in sides
    }


def swaying(start, cycles, hertz, degrees):
    return lambda time: degrees * np.sin(2 * np.pi * np.clip(hertz * (time - start), 0, cycles))


def names(track):
    return [gesture.gesture for gesture in facesim.gestures(track)]


@pytest.mark.parametrize("fps", [15, 30, 120])
@pytest.mark.parametrize(("hertz", "degrees"), [(1.2, 12), (3, 4)])
def test_each_gesture_is_timed(fps, hertz, degrees):
    turns = {"head_pitch": swaying(1, 2, hertz, degrees), "head_yaw": swaying(4, 3, hertz, degrees)}
    found = facesim.gestures(track_of(15, fps=fps, **turns, **lids((8, 8.25)), jaw_open=between(10, 13, 0.8)))
    assert [gesture.gesture for gesture in found] == ["nod", "shake", "blink", "yawn"]
    expected = [(1, 1 + 2 / hertz), (4, 4 + 3 / hertz), (8, 8.25), (10, 13)]
    assert np.array([gesture[1:] for gesture in found]) == pytest.approx(np.array(expected), abs=0.2)


def test_two_nods_with_a_pause_are_two():
    twice = track_of(8, head_pitch=lambda time: swaying(1, 2, 2, 8)(time) + swaying(3, 2, 2, 8)(time))
    assert names(twice) == ["nod", "nod"]


def test_what_is_no_gesture():
    assert names(track_of(9, jaw_open=lambda time: 1.7 * syllables(time))) == []
    assert names(track_of(9, head_yaw=swaying(0, 3, 0.3, 9))) == []
    assert names(track_of(9, head_yaw=lambda time: np.interp(time, [2, 2.3], [0, 30]))) == []
    assert names(track_of(9, **lids((2, 2.3), sides=["left"]))) == []
    assert names(track_of(3, (0, "surprise"))) == []
    assert names(track_of(0.04)) == []


@pytest.mark.parametrize(("hertz", "degrees"), [(0.7, 30), (0.5, 25), (0.7, 12)])
def test_a_slow_wide_swing_counts(hertz, degrees):
    assert names(track_of(9, head_yaw=swaying(1, 3, hertz, degrees))) == ["shake"]
    assert names(track_of(9, head_pitch=swaying(1, 3, hertz, degrees))) == ["nod"]


def unit(name, start, end, level):
    return {
        facs.ACTUATORS[k]: between(start, end, level * facs.RECIPES[name][k]) for k in facs.RECIPES[name].nonzero()[0]
    }


def test_lids_that_are_down_in_a_busy_face_are_no_sleep():
    down = lids((2, 6))
    assert names(track_of(9, **down, **unit("AU04", 2.5, 6, 0.5))) == []
    assert names(track_of(9, **down, head_pitch=swaying(2.5, 4, 1.5, 6))) == ["nod"]
    assert names(track_of(9, **down, head_yaw=lambda time: np.interp(time, [2, 4], [0, 30]))) == []
    assert names(track_of(9, **down, head_pitch=lambda time: np.interp(time, [2, 5], [0, -25]))) == ["drowsy"]


def test_a_gape_of_surprise_or_laughter_is_no_yawn():
    wide, slight = {"jaw_open": between(2, 5, 0.8)}, {"jaw_open": between(2, 5, 0.5)}
    assert names(track_of(9, **wide, **unit("AU05", 2, 5, 0.5))) == []
    assert names(track_of(9, **wide, **unit("AU12", 2, 5, 0.9), **lids((3, 4)))) == []
    assert names(track_of(9, **slight)) == names(track_of(9, jaw_open=between(2, 3.2))) == []
    assert names(track_of(9, **slight, **unit("AU01", 2, 5, 0.6), **lids((3, 4)))) == ["yawn"]


def test_eyes_that_close_in_a_yawn_do_not_blink_or_sleep():
    assert names(track_of(9, jaw_open=between(2, 6, 0.9), **lids((3, 5)))) == ["yawn"]


def test_drowsiness_takes_sleep_or_several_signs_within_a_minute():
    def yawns(*starts):
        return lambda time: sum(between(start, start + 2.5, 0.8)(time) for start in starts)

    assert facesim.gestures(track_of(9, **lids((2, 5)))) == [("drowsy", pytest.approx(2), pytest.approx(5))]
    assert names(track_of(30, **lids((2, 3)))) == []
    assert names(track_of(30, **lids((2, 3), (20, 21)))) == ["drowsy"]
    assert "drowsy" not in names(track_of(150, jaw_open=yawns(5, 70, 140)))
    assert "drowsy" in names(track_of(60, jaw_open=yawns(5, 25, 50)))
    assert "drowsy" not in names(track_of(60, jaw_open=yawns(5, 25)))
    assert "drowsy" in names(track_of(60, jaw_open=yawns(5, 25), head_yaw=swaying(30, 3, 0.25, 25)))


@pytest.mark.parametrize(("velocity", "orientation"), [((1, 0), 0), ((0, 1), ORIENTATIONS // 2)])
def test_the_retina_sees_the_contours_that_move_in_any_light(velocity, orientation):
    y, x = np.mgrid[:48, :48]

    def moving_energy(speed, light):
        retina = Retina((48, 48))
        for step in speed * np.arange(12):
            plaid = np.sin(0.7 * (x - velocity[0] * step)) + np.sin(0.7 * (y - velocity[1] * step))
            moving = retina(light * (1 + 0.2 * plaid))[1]
        return oriented_energy(moving)

    bright = moving_energy(0.5, 160)
    assert bright.argmax() == orientation
    assert moving_energy(0, 160).sum() < 1e-3 * bright.sum()
    assert moving_energy(0.5, 40).sum() == pytest.approx(bright.sum(), rel=0.1)


def test_the_command_prints_json_and_the_retina_needs_pictures(cli, tmp_path):
    track_of(3, **lids((1, 1.2))).save(tmp_path / "a.csv")
    [blink] = json.loads(cli("gestures", tmp_path / "a.csv", "--json").stdout)
    assert blink == {"gesture": "blink", "start": pytest.approx(1, abs=0.1), "end": pytest.approx(1.2, abs=0.1)}
    with pytest.raises(facesim.FacesimError, match="needs the pictures"):
        facesim.gestures(tmp_path / "a.csv", "retina")


def test_both_methods_on_the_rendered_clip(data):
    with (data / "gestures" / "truth.csv").open() as file:
        truth = list(csv.DictReader(file))
    clip = Reading(data / "gestures" / "gestures.mp4", [gesturing.module_of("retina").WATCHER]).run()
    for method in gesturing.METHODS:
        found = gesturing.find_gestures(clip, method)
        assert [gesture.gesture for gesture in found] == [row["gesture"] for row in truth]
        assert [gesture.start for gesture in found] == pytest.approx([float(row["start"]) for row in truth], abs=0.4)
