import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_tracks import between, syllables, track_of

import facesim
from facesim import facs
from facesim.cli.recognition import Method
from facesim.errors import FacesimWarning
from facesim.expressions import EXPRESSIONS, LABELLED, SYNONYMS, levels_of
from facesim.formats.openface import write_openface
from facesim.recognition.baselines import regions
from facesim.recognition.clip import Clip
from facesim.recognition.episodes import find_spans
from facesim.recognition.method import METHODS

MOVING = [label for label in EXPRESSIONS if label != "neutral"]


@pytest.mark.parametrize("method", ["dynamics", "peak", "energy", "shape"])
def test_the_built_in_templates_name_every_expression(method):
    assert [facesim.recognize(track_of(2, (0, label)), method).label for label in LABELLED] == list(LABELLED)
    assert facesim.recognize(track_of(2, (0, "contempt_right")), method).label == "contempt"


@pytest.mark.parametrize("method", METHODS)
def test_every_method_times_a_smile_and_scores_every_label(method):
    result = facesim.recognize(track_of(5, (2, "smile")), method)
    [(label, start, apex, end)] = result.episodes
    assert label == result.label == max(result.scores, key=result.scores.get) == "smile"
    assert 2.1 < start < 2.7 < apex < 3.4 < end < 4.1
    assert set(result.scores) == {*(EXPRESSIONS if method in ("rules", "belief") else LABELLED), "unknown"}
    assert all(0 <= score <= 1 for score in result.scores.values())
    still = facesim.recognize(track_of(2), method)
    assert (still.label, still.episodes) == ("neutral", [])


def test_the_command_line_offers_every_method():
    assert [str(method) for method in Method] == list(METHODS)


@given(st.sampled_from(MOVING), st.floats(0.3, 1), st.floats(0, 1), st.sampled_from([10, 25, 60]))
def test_intensity_asymmetry_and_frame_rate_do_not_change_the_label(label, intensity, left_side, fps):
    track = track_of(2, (0, label), fps=fps)
    weakened = track.activations * intensity * (1 - (1 - left_side) * facs.supplied_by("left"))
    assert facesim.recognize(facesim.Track.from_activations(track.time, weakened)).label == label


@pytest.mark.parametrize("label", ["neutral", "smile", "anger", "brow_raise", "sadness"])
def test_talking_and_blinking_change_nothing(label):
    lids = dict.fromkeys(("orbicularis_oculi_palpebral_left", "orbicularis_oculi_palpebral_right"), between(1, 1.3))
    assert facesim.recognize(track_of(4, (1, label), jaw_open=syllables, **lids)).label == label


@pytest.mark.parametrize(
    ("movement", "label"),
    [("contempt=0.4", "contempt"), ("AU14_right", "contempt"), ("AU12_left=0.5", "contempt")]
    + [("AU12_left=0.8+AU12_right=0.45", "smile"), ("AU12=0.5+AU14", "smile"), ("AU12_left+AU6_left", "smile")],
)
def test_contempt_is_one_lip_corner_and_little_else(movement, label):
    assert facesim.recognize(track_of(2, (0, movement))).label == label


def test_an_expression_may_be_named_in_its_usual_spellings():
    for name, spelling in [(name, other) for name, others in SYNONYMS.items() for other in others]:
        assert np.array_equal(levels_of(f"{spelling.title()}=0.5"), levels_of(f"{name}=0.5"))
    assert np.array_equal(levels_of("HAPPINESS"), facs.activations_of(EXPRESSIONS["smile"]))
    assert np.array_equal(levels_of("contempt")[facs.MIRRORED], levels_of("contempt_right"))


def test_what_a_format_does_not_measure_is_said(tmp_path, recwarn):
    facesim.recognize(track_of(2, (0, "smile")))
    assert not recwarn.list
    write_openface(track_of(2, (0, "smile")), tmp_path / "a.csv")
    with pytest.warns(FacesimWarning, match="a.csv: not measured.*AU16, AU18.*contempt cannot be told"):
        assert facesim.recognize(tmp_path / "a.csv").label == "smile"
    with pytest.warns(FacesimWarning, match="the track: not measured"):
        facesim.recognize(facesim.read_track(tmp_path / "a.csv"), neutral="0:0.2")
    (tmp_path / "b.csv").write_text("frame,timestamp,confidence,success,pose_Rx,pose_Ry,pose_Rz\n1,0,1,1,0.1,0,0\n")
    with pytest.warns(FacesimWarning, match="all action units"):
        assert facesim.recognize(tmp_path / "b.csv").label == "unknown"


def test_a_quick_gasp_is_not_taken_for_speech():
    track = track_of(4, (1, "surprise"), fps=15)
    assert facesim.recognize(facesim.Track.from_activations(track.time / 2, track.activations)).label == "surprise"


@pytest.mark.parametrize("movement", ["AU18", "AU26", "AU12+AU15+AU9+AU2"])
def test_a_movement_that_fits_nothing_is_unknown(movement):
    assert facesim.recognize(track_of(2, (0, movement))).label == "unknown"


def test_a_long_clip_is_cut_into_episodes_and_named_after_the_strongest():
    script = [(1, "smile=0.4"), (5, "smile=0.4"), (6.1, "anger=0.5"), (20, "surprise"), (30, "AU18")]
    result = facesim.recognize(track_of(40, *script))
    assert [episode.label for episode in result.episodes] == ["smile", "smile", "anger", "surprise", "unknown"]
    assert [episode.apex for episode in result.episodes] == pytest.approx([time + 1.05 for time, _ in script], abs=0.25)
    assert result.label == "surprise"


def test_the_deciding_muscles_are_named():
    assert next(iter(facesim.recognize(track_of(2, (0, "smile"))).muscles)) == "zygomaticus_major"
    assert next(iter(facesim.recognize(track_of(2, (0, "disgust"))).muscles)).endswith("alaeque_nasi")


def test_time_is_normalised_over_application_and_release():
    clip = Clip.of(track_of(2, (0, "smile"), fps=200))
    [span] = find_spans(clip)
    levels = clip.track["AU12"][span.samples(clip)] / EXPRESSIONS["smile"]["AU12"]
    assert len(levels) == 10
    assert (np.diff(levels[:5]) >= 0).all()
    assert levels[4] == pytest.approx(1, abs=0.01)
    assert levels[-1] == pytest.approx(0.3, abs=0.03)
    assert span.released < span.end


def test_no_episode_spans_a_time_when_the_face_was_lost():
    track = track_of(6, zygomaticus_major_left=between(1, 5), zygomaticus_major_right=between(1, 5))
    activations = np.where(np.abs(track.time - 3)[:, None] < 0.5, np.nan, track.activations)
    first, second = facesim.recognize(facesim.Track.from_activations(track.time, activations)).episodes
    assert first.end <= 2.5 < 3.5 <= second.start
    with pytest.raises(facesim.FacesimError, match="lost in every row"):
        facesim.recognize(facesim.Track.from_activations(track.time, activations * np.nan))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("times", [[0], [0, 0, 0], [0, 1e-9, 1e9], [-5, -4]])
def test_odd_times_are_taken_in_stride(method, times):
    track = facesim.Track.from_activations(times, np.tile(facs.activations_of(EXPRESSIONS["smile"]), (len(times), 1)))
    assert facesim.recognize(track, method).label == ("neutral" if method == "rules" else "smile")


def test_a_range_of_a_track_can_be_made_its_rest():
    frown = dict.fromkeys(("corrugator_left", "corrugator_right"), lambda time: 0.7 + 0 * time)
    assert facesim.recognize(track_of(3, **frown)).label == "anger"
    assert facesim.recognize(track_of(3, **frown), neutral="0:1").label == "neutral"


def test_robust_regression_finds_a_curved_motion_despite_an_occluder():
    random = np.random.default_rng(1)
    second = 128 + 250 * cv2.GaussianBlur(random.normal(size=(160, 160)), (0, 0), 2).astype(np.float32)
    truth = np.array([0.7, 0.02, -0.01, -0.5, 0.015, 0.03, 0, 0, 0.001])
    y, x = np.mgrid[-80:80, -80:80].astype(np.float32)
    u, v = 0.7 + 0.02 * x - 0.01 * y, -0.5 + 0.015 * x + 0.03 * y + 0.001 * x * x
    first = cv2.remap(second, x + u + 80, y + v + 80, cv2.INTER_CUBIC)
    second[62:76, 52:70] = 0
    window = regions.Window(np.array([[50, 60], [110, 100]]), 1)
    found = regions.fit_motion(regions.blurred(first), regions.blurred(second), window, regions.CURVED)
    assert np.abs(np.tensordot(found - truth, window.basis(window.pixels), 1)).mean() < 0.05


def test_the_command_reports_each_input_and_names_a_bad_one(cli, tmp_path):
    track_of(2, (0, "fear")).save(tmp_path / "a.csv")
    (tmp_path / "b.csv").write_text("nothing,useful\n1,2\n")
    done = cli("recognize", tmp_path, "--json")
    good, bad = json.loads(done.stdout)
    assert (good["file"], good["label"], bad["label"]) == (str(tmp_path / "a.csv"), "fear", None)
    assert list(good["episodes"][0]) == ["label", "start", "apex", "end"]
    assert done.returncode == 1
    assert "b.csv" in done.stderr
    assert done.stderr.count("\n") == 1
    assert cli("recognize", tmp_path, "--method", "peak", "--model", "x.model").returncode == 2


def test_a_real_smile(data):
    track = facesim.fit(data / "clips" / "smile.mp4")
    assert {facesim.recognize(track, method).label for method in ("dynamics", "peak", "energy")} == {"smile"}
    assert facesim.recognize(data / "clips" / "smile.mp4", "rules").label == "smile"


def test_real_speech_is_neutral(data):
    assert {facesim.recognize(clip).label for clip in (data / "speech").glob("*.mpg")} == {"neutral"}
