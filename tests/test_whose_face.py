"""Where one face is needed of several, it is the living one seen longest, and a warning says so."""

from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from made_tracks import between, track_of

import facesim
from facesim import Track
from facesim.errors import FacesimWarning
from facesim.formats.livelink import write_livelink
from facesim.rendering import overlay

SAID = "faces 0, 1; using face 1, the living one seen longest"


@pytest.fixture
def poster(tmp_path):
    """Face 0 frowns from a poster. Face 1 enters 0.4 s late, smiles and blinks."""
    person = track_of(3, (0.5, "smile"), fps=15)
    still, living = np.tile(track_of(2, (0, "anger")).activations[30], (len(person), 1)), person.activations
    for side in facesim.facs.SIDES:
        living[:, facesim.facs.INDEX[f"orbicularis_oculi_palpebral_{side}"]] = between(2.5, 2.75)(person.time)
    living[person.time < 0.4] = np.nan
    activations = np.stack([still, living], axis=1).reshape(2 * len(person), -1)
    Track.from_activations(person.time.repeat(2), activations, face=np.tile([0, 1], len(person))).save(
        tmp_path / "a.csv"
    )
    return tmp_path / "a.csv"


def test_each_use_of_one_face_takes_the_living_one_and_says_so(poster):
    with pytest.warns(FacesimWarning, match=f"a.csv has {SAID}"):
        assert facesim.recognize(poster).label == "smile"
    with pytest.warns(FacesimWarning, match=SAID):
        assert [found.gesture for found in facesim.gestures(poster)] == ["blink"]
    with pytest.warns(FacesimWarning, match=SAID):
        assert facesim.examine(poster).set_index("measure").side["mouth_corner"] == "neither"
    with pytest.warns(FacesimWarning, match=SAID):
        assert facesim.simulate(poster).track["AU12"].max() > 0.7
    with pytest.warns(FacesimWarning, match=SAID):
        write_livelink(facesim.read_track(poster), poster.with_name("take.csv"))
    assert pd.read_csv(poster.with_name("take.csv")).MouthSmileLeft.max() > 0.7


@pytest.mark.filterwarnings("error")
def test_a_face_that_is_asked_for_needs_no_warning_and_the_table_has_them_all(poster):
    assert facesim.recognize(poster, face_id=0).label == "anger"
    table = facesim.table(poster, figure=poster.with_suffix(".png"))
    assert table[["clip", "face", "recognised"]].values.tolist() == [["a", 0, "anger"], ["a", 1, "smile"]]


@pytest.mark.parametrize("suffix", [".mp4", ".png"])
def test_the_overlays_head_follows_the_living_face(poster, suffix, monkeypatch):
    shown = []

    def paint(self, fit, face, numbered):
        shown.append((fit.time, face.number))
        return np.zeros((16, 16, 3), np.uint8)

    monkeypatch.setattr(overlay._Painter, "paint", paint)
    monkeypatch.setattr("facesim.rendering.scene.Scene", lambda *_: nullcontext())
    track = facesim.read_track(poster)
    with overlay.open_overlay(poster.with_suffix(suffix), 15) as add:
        for time in np.unique(track.time):
            rows = track.rows(track.seen & (track.time == time))
            fits = zip(rows.faces, rows.activations, strict=True)
            faces = [SimpleNamespace(number=n, activations=levels, angles=np.zeros(3)) for n, levels in fits]
            add(SimpleNamespace(time=time, faces=faces))
    assert {number for time, number in shown if time > 1.1} == {1}


def test_a_real_poster_is_passed_over(data, cli, tmp_path):
    result = cli("fit", data / "cases" / "poster.mp4", "--format", "arkit", "-o", tmp_path / "a.csv")
    assert "poster.mp4 has faces 0, 1; using face" in result.stderr
    assert pd.read_csv(tmp_path / "a.csv").iloc[:, 2:54].std().max() > 0.02
