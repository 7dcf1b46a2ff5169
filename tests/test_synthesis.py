"""Naming movements, simulating tracks, matching shapes, and the .face file."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facesim
from facesim import FacesimError, Track, archive, facs
from facesim.expressions import EXPRESSIONS, as_track, follow, levels_of
from facesim.files import check_output, whole_file


def named(text):
    return {name: level for name, level in zip(facs.ACTUATORS, levels_of(text), strict=True) if level}


def test_facs_text_has_intensities_and_sides():
    assert named("au12C_left + AU2_right") == {"zygomaticus_major_left": 0.6, "frontalis_lateral_right": 1}
    assert named("zygomaticus_major_left=0.8,jaw_open=0.2") == {"zygomaticus_major_left": 0.8, "jaw_open": 0.2}
    assert named("AU12+AU12_left=0.2") == {"zygomaticus_major_left": 0.2, "zygomaticus_major_right": 1}
    assert named("smile=0.5")["zygomaticus_major_left"] == 0.5 * named("smile")["zygomaticus_major_left"]
    assert "jaw_open" not in named("smile,jaw_open=0")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("zygomatic_major", "did you mean zygomaticus_major"),
        ("jaw_open=nan", "jaw_open is nan"),
        ("jaw_open=1.5", "from 0 to 1"),
        ("jaw_open=0,5", "cannot read"),
        ("AU99", "unknown"),
        ("", "cannot read"),
    ],
)
def test_bad_text_names_its_cause(text, message):
    with pytest.raises(FacesimError, match=message):
        levels_of(text)


@given(st.text("AUau0126+=,._leftsmi BCE-n", max_size=16))
def test_any_text_gives_activations_or_our_error(text):
    try:
        levels = levels_of(text)
    except FacesimError:
        return
    assert ((levels >= 0) & (levels <= 1)).all()


@pytest.mark.parametrize("unit", sorted(set(facs.UNIT_COLUMNS) - {"AU25"}))
def test_an_action_unit_reads_back_from_its_muscles(unit):
    assert facs.unit_level(unit, facs.activations_of({unit: 0.4})) == pytest.approx(0.4)


def test_the_facial_nerve_supplies_each_mimetic_muscle_once():
    supplied = facs.supplied_by("left") + facs.supplied_by("right")
    other_nerves = {*facs.JAW, "levator_palpebrae_left", "levator_palpebrae_right"}
    assert supplied.tolist() == [name not in other_nerves for name in facs.ACTUATORS]


def test_activation_lags_by_its_time_constant():
    assert follow(np.zeros(1), np.ones(1), 0.02) == pytest.approx(1 - np.exp(-1))


def test_an_expression_rises_holds_and_relaxes():
    level = as_track("AU12", 100)["zygomaticus_major_left"]
    rising = np.diff(level[(level > 0.05) & (level < 0.85) & (np.arange(len(level)) < level.argmax())])
    assert level[0] == 0 and level[-1] < 0.01 and level.max() > 0.99
    assert rising[-1] > 2 * rising[0]  # not a ramp


def test_a_simulated_expression_returns_to_rest(face):
    motion = facesim.simulate("smile", face, fps=10)
    moved = np.linalg.norm(motion.vertices - face.head.vertices, axis=2).max(axis=1)
    assert motion.vertices.shape == (len(motion.time), len(face.head.vertices), 3)
    assert moved[motion.apex] > 0.01 and max(moved[0], moved[-1]) < 0.0003


def test_lost_rows_are_bridged():
    activations = np.array([levels_of("AU12=0.2"), np.full(len(facs.ACTUATORS), np.nan), levels_of("AU12=0.6")])
    motion = facesim.simulate(Track.from_activations(np.arange(3), activations))
    assert motion.track["AU12"] == pytest.approx([0.2, 0.4, 0.6])


def test_match_recovers_simulated_shapes(face):
    shapes = facesim.simulate(["AU12_left=0.7+AU26=0.2", "AU1+AU4=0.5", "neutral"], face).vertices
    track = facesim.match(shapes, face)
    assert track["explained"].min() > 0.98
    assert track["zygomaticus_major_left"] == pytest.approx([0.7, 0, 0], abs=0.1)
    assert track["frontalis_medial_right"] == pytest.approx([0, 1, 0], abs=0.1)
    with pytest.raises(FacesimError, match="vertices"):
        facesim.match(shapes[0, :-1], face)
    with pytest.raises(FacesimError, match="units"):
        facesim.match(100 * shapes[0], face)


def test_a_face_file_keeps_everything(face, tmp_path):
    changed = face.stiffened(1.5).weakened({"buccal_left": 0.3})
    changed.save(tmp_path / "é a.face")
    loaded = facesim.load_face(tmp_path / "é a.face")
    assert (loaded.stiffness, loaded.strength.tolist()) == (1.5, changed.strength.tolist())
    assert np.array_equal(loaded.head.vertices, face.head.vertices)
    assert loaded.head.appearance.keys() == face.head.appearance.keys()


def test_bad_face_files_are_refused(face, tmp_path, monkeypatch):
    path = tmp_path / "a.face"
    for arrays, version, message in (({"spacing": 1}, 1, "damaged"), ({}, 99, "newer facesim")):
        archive.save_arrays(path, "face", version, arrays)
        with pytest.raises(FacesimError, match=message):
            facesim.load_face(path)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(FacesimError, match="not a facesim face"):
        facesim.load_face(path)
    archive.save_arrays(path, "face", 1, {"padding": np.zeros(10_000)})
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(FacesimError, match="limit"):
        facesim.load_face(path)


def test_a_damaged_cache_entry_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("FACESIM_CACHE", str(tmp_path))
    assert archive.cached("x", lambda: {"a": np.ones(2)})["a"].sum() == 2
    assert archive.cached("x", lambda: {})["a"].sum() == 2
    [entry] = tmp_path.glob("x-*.npz")
    entry.write_bytes(entry.read_bytes()[:-40])
    assert archive.cached("x", lambda: {"a": np.ones(3)})["a"].sum() == 3


def test_an_output_appears_whole_or_not_at_all(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), whole_file(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]
    with pytest.raises(FacesimError, match="replace an input"):
        check_output(path, [tmp_path / "." / "out.csv"])


def test_the_muscles_command_lists_every_name(cli):
    listing = cli("muscles").stdout
    assert all(name in listing for name in (*facs.ACTUATORS, *facs.ACTION_UNITS, *EXPRESSIONS))
