"""Each part of the state-space model earns its place: the dynamics, the reader and the resting face."""

import cv2
import numpy as np
import pandas as pd
import pytest
from short_clips import drawn, smile_frames
from sklearn.metrics import roc_auc_score
from tracking_renders import without_dynamics

import facesim
from facesim import facs
from facesim.clinic.examination import examine_tracks
from facesim.rendering.scene import Scene
from facesim.tracking import fitting
from facesim.tracking.measurements.appearance import appearance
from facesim.tracking.model import template_model
from facesim.tracking.uncertainty import confusability
from facesim.vision.footage import footage_of

RISE_AND_FALL = np.interp(np.arange(48), [0, 8, 20, 32, 44], [0, 0, 0.7, 0.7, 0])


def fit(images, fps=30, neutral=None, **options):
    return facesim.fit(footage_of(images, fps), neutral=neutral and footage_of(neutral), **options)


def strongest(track):
    return max(track[name].max() for name in facs.UNIT_COLUMNS)


@pytest.fixture(scope="module")
def smile():
    levels, order = np.unique(RISE_AND_FALL.round(6), return_inverse=True)
    frames = drawn({"AU12": level} for level in levels)
    return [frames[k] for k in order]


@pytest.fixture(scope="module")
def track(smile):
    return fit(smile, neutral=smile[:1])


def test_dynamics_lower_the_error_under_noise_and_brief_covers(smile):
    random = np.random.default_rng(0)
    spoilt = [np.clip(frame + random.normal(0, 8, (320, 320, 1)), 0, 255).astype("u1") for frame in smile]
    for index in (14, 15, 16, 24, 25, 26, 27, 35, 36, 37):
        cv2.rectangle(spoilt[index], (80, 175), (240, 280), (90, 120, 150), -1)
    usual = fit(spoilt, neutral=smile[:1])
    with without_dynamics():
        static = fit(spoilt, neutral=smile[:1])
    errors = [np.sqrt(np.mean((one["AU12"] - RISE_AND_FALL) ** 2)) for one in (usual, static)]
    assert errors[1] > 4 / 3 * errors[0] and errors[0] < 0.15
    assert usual["status"][25] == "partial" and usual["AU12_sd"][25] > 1.2 * usual["AU12_sd"][28]


def test_error_bars_are_narrow_and_cover_the_truth(track):
    assert track["AU12_sd"].max() < 0.1
    assert (abs(track["AU12"] - RISE_AND_FALL) <= 2 * track["AU12_sd"]).mean() >= 0.9


def test_skipped_frames_are_marked_and_kept_in_the_file(track, tmp_path):
    assert track["measured"][[0, -1]].all() and not track["measured"][1:8].all()
    track.save(tmp_path / "a.csv")
    assert set(pd.read_csv(tmp_path / "a.csv", dtype=str).measured) == {"0", "1"}
    read = facesim.read_track(tmp_path / "a.csv")
    assert read.names == track.names and read["AU12_left_sd"] == pytest.approx(track["AU12_left_sd"], abs=1e-4)


def test_a_face_that_is_covered_for_a_moment_is_predicted(smile):
    covered = [cv2.rectangle(frame.copy(), (70, 70), (250, 270), (90, 120, 150), -1) for frame in smile[24:27]]
    track = fit([*smile[:24], *covered, *smile[27:30]])
    assert track["status"][23:28].tolist() == ["tracked", "partial", "partial", "partial", "tracked"]
    assert not track["measured"][24:27].any() and track["AU12"][24:27] == pytest.approx(track["AU12"][23], abs=0.1)


def test_a_lone_photo_is_measured_with_a_wide_bar_that_a_neutral_one_narrows():
    rest, frown = drawn([{}, {"AU04": 1}])
    alone, given = fit([frown]), fit([frown], neutral=[rest])
    assert alone["AU04"][0] > 0.3 and given["AU04"][0] > 0.5 and strongest(fit([rest])) < 0.1
    assert alone["AU04_sd"][0] > 1.2 * given["AU04_sd"][0]
    assert fit([rest] * 3 + [frown] * 3)["AU04_sd"][-1] < alone["AU04_sd"][0]


def test_a_clip_need_not_begin_at_rest(smile, track):
    assert fit(smile[24:])["AU12"] == pytest.approx(track["AU12"][24:], abs=0.1)


def test_a_one_sided_smile_is_not_a_crooked_face():
    track = fit(drawn([{"AU12_right": 0.8}]))
    assert track["AU12_right"][0] > 0.4 > 2 * track["AU12_left"][0] and np.isnan(track["rest_mouth_corner_mm"][0])


def test_a_smile_at_six_tenths_on_one_side_is_called_weaker():
    levels = {"AU12_left": 0.48, "AU12_right": 0.8}
    frames = [smile_frames()[0]] * 3 + drawn([levels]) * 3
    corner = examine_tracks([fit(frames)])["mouth_corner"]
    moved = template_model().positions(facs.activations_of(levels)) - template_model().rest
    left, right = np.linalg.norm(moved[[291, 61], :2], axis=1)
    assert corner.side == "left" and corner.ratio == pytest.approx(left / right, abs=0.07)


def test_a_childs_build_is_not_an_action():
    with Scene(facesim.load_face(age=6, identity=500).head, (320, 320)) as scene:
        assert strongest(fit([scene.image()])) < 0.2


def test_opposed_muscles_are_known_to_be_confusable():
    cosines = confusability()[facs.INDEX["levator_palpebrae_left"]]
    assert cosines[facs.INDEX["orbicularis_oculi_palpebral_left"]] < -0.9 < -0.1 < cosines[facs.INDEX["jaw_open"]]


def test_the_reader_earns_its_place_on_real_faces(data, monkeypatch):
    labels = pd.read_csv(data / "coded/labels.csv").query("file.str.contains('anger|disgust|fear')").iloc[::2]

    def area():
        tracks = [facesim.fit(data / "coded" / row.file, data / "coded" / row.neutral) for row in labels.itertuples()]
        found = pd.concat([track.one_face().to_dataframe() for track in tracks]).set_axis(labels.index)
        known = {unit: labels[unit].dropna() for unit in ("AU01", "AU04", "AU05", "AU07", "AU09", "AU25")}
        return np.mean([roc_auc_score(true, found[unit][true.index]) for unit, true in known.items()])

    with_reader = area()
    monkeypatch.setitem(fitting.MEASURES, "both", [one for one in fitting.MEASURES["both"] if one is not appearance])
    assert with_reader > 0.9 and with_reader > area() + 0.03
