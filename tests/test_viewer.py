"""The viewer's parts that need no browser."""

from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from short_clips import FPS, LEVELS, SmilingCamera
from waiting import until

import facesim
from facesim import facs
from facesim.viewer.controls import GROUPS, POSE, PRESETS, Colouring, Controls, Listing, levels_in, sides_of
from facesim.viewer.inputs import prepare, sort_out
from facesim.viewer.measures import SCALES, Measures
from facesim.viewer.player import Player
from facesim.viewer.saving import Saver
from facesim.viewer.takes import Take
from facesim.viewer.timeline import Timeline

SLIDERS = {listing: [name for names in GROUPS[listing].values() for name in names] for listing in Listing}
SIDED = [one for names in SLIDERS.values() for name in names for one in (name, *sides_of(name))]


def level(controls, name):
    return levels_in(controls.pose, (name,))[0]


def test_every_value_of_a_pose_and_every_reported_unit_has_a_slider():
    assert set(SIDED) >= {*POSE, *facs.UNIT_COLUMNS}


@given(st.sampled_from([n for n in SIDED if n in facs.RECIPES]), st.sampled_from(list(PRESETS)), st.floats(0, 1))
def test_a_slider_reads_as_it_is_set(name, preset, wanted):
    (controls := Controls()).take(PRESETS[preset])
    controls.set({name: wanted})
    facs.check_activations(controls.levels)
    assert level(controls, name) == pytest.approx(wanted, abs=1e-4)


def test_a_drag_through_rest_keeps_the_stronger_side():
    (controls := Controls()).take(facs.controls_of({"AU12_left": 1}))
    for wanted, continued in (0.4, False), (0, True), (0.4, True):
        controls.set({"AU12": wanted}, continued)
    assert (level(controls, "AU12_left"), level(controls, "AU12_right")) == pytest.approx((0.8, 0), abs=1e-4)


def test_the_measures_of_known_motions(face):
    measures, rest = Measures(face.lattice), face.lattice.nodes
    measures.follow(rest + [0.003, 0.004, 0], 0)
    assert np.allclose(measures.of(Colouring.DISPLACEMENT, 1), 0.005)
    assert np.allclose(measures.of(Colouring.STRAIN, 1), 0)
    measures.follow(rest, 0)
    assert np.allclose(measures.of(Colouring.ENERGY, 1), 0.01)
    measures.follow(0.9 * rest, 0)
    assert np.allclose(measures.of(Colouring.STRAIN, 1), -0.1)
    assert set(SCALES) == set(Colouring) - {Colouring.NATURAL}


def test_a_recording_keeps_the_clocks_time_through_a_resize_and_nothing_is_replaced(tmp_path):
    sizes, saved = iter([40, 40, 30, 40, 40, 40]), []
    saver = Saver(tmp_path, lambda: np.zeros((next(sizes), 50, 3), np.uint8), saved.append)
    saver.record()
    for _ in range(3):
        saver.advance(0.25)
    saver.record(), saver.screenshot(), saver.screenshot()
    assert [path.name for path in saved] == ["recording-001.mp4", "screenshot-001.png", "screenshot-002.png"]
    with av.open(saved[0]) as video:
        assert [frame.time for frame in video.decode(video=0)] == pytest.approx([0, 0.25, 0.5, 0.75], abs=1 / 30)


def test_a_track_glides_between_rows_holds_where_it_is_lost_and_starts_again():
    activations = facs.activations_of({"AU12": np.array([0.1, 0.2, 0, 0.3, 0.6])})
    activations[2] = np.nan
    player = Player(prepare(facesim.Track.from_activations(np.arange(5) / FPS, activations)), controls := Controls())

    def after(dt):
        player.advance(dt)
        return round(level(controls, "AU12"), 3)

    assert [after(dt) for dt in (0, 0.2, 0.15, 0.1)] == [0.1, 0.2, 0.45, 0.1]
    player.seek(4, "frame"), player.seek(-2, "rows")
    assert after(1) == 0.2


def test_what_a_file_does_not_hold_is_empty(tmp_path):
    (tmp_path / "typed.csv").write_text("time,AU12\n0,0.5\n1,0.5\n")
    take = Take(facesim.read_track(tmp_path / "typed.csv"), (0, 1))
    levels, sd, _ = take.measures(("AU12", "AU12_left", "AU01", "AU11", "head_yaw", "tongue_out"), [0])
    assert levels[0, 0] == 0.5 and np.isnan(levels[0, 1:]).all() and np.isnan(sd).all()


def test_a_blink_survives_in_the_curve_of_an_hour():
    blink = np.arange(100_000) == 54_321
    track = facesim.Track.from_activations(np.arange(len(blink)) / 30, facs.activations_of({"AU45": blink}))
    (player := Player(prepare(track), controls := Controls(pinned=("AU45",)))).advance(0)
    line = Timeline(player, controls).state(None)["lanes"][0]["curves"][0]["line"]
    assert " 542 0 " in line and len(line) < 5000


def test_the_face_follows_this_machines_camera(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", SmilingCamera)
    player = Player(source := prepare("0").start(), controls := Controls())
    until(lambda: not source.working, 0.05)
    player.advance(0)
    assert level(controls, "AU12") > 0.4 and player.picture((100, 100))[0].shape == (100, 100, 3)
    player.seek(1 - len(LEVELS), "rows")
    assert level(controls, "AU12") < 0.15


def test_files_from_the_page_are_told_apart():
    head, texture, track, clip = map(Path, ("me.OBJ", "skin.png", "take.csv", "take.mp4"))
    assert sort_out([clip, texture, track, head]) == (head, track, clip)
    assert sort_out([texture]) == (None, texture, None)
    with pytest.raises(facesim.FacesimError, match="one clip or photo at a time"):
        sort_out([clip, texture])


@pytest.mark.parametrize(
    ("what", "cause"), [("gone.csv", "no such file"), ("gone.mp4", "no such file"), ("smiel", "did you mean smile")]
)
def test_bad_input_is_named_before_anything_opens(what, cause):
    with pytest.raises(facesim.FacesimError, match=cause):
        facesim.view(what)


def test_the_demo_makes_a_track_that_plays(monkeypatch, run_demo):
    sources = []
    monkeypatch.setattr(facesim, "view", lambda track, web: sources.append(prepare(track)), raising=False)
    run_demo("viewer.py")
    player = Player(sources[0], controls := Controls())
    player.advance(0)
    player.advance(5.4)
    assert level(controls, "AU45_right") > 0.9 > 0.1 > level(controls, "AU45_left")  # the wink
