"""Files of every earlier release still open, and damage to them is never misread. Add fixtures; never replace one."""

from contextlib import suppress

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from kept_files import FIXTURES, egg
from PIL import Image

import facesim
from facesim import FacesimError, facs
from facesim.archive import load_arrays, save_arrays
from facesim.expressions import as_track
from facesim.formats.meshes import read_mesh

KEPT = {"face": FIXTURES / "egg-0.1.face", "model": FIXTURES / "smirks-0.1.model"}
SCRAPS = st.sampled_from([b"", b"-", b"9999999999", b"nan", b"\n", b"\xff\xff\xff\x7f", b"/", b" 0"]) | st.binary(
    max_size=4
)
SPLICES = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), SCRAPS), min_size=1, max_size=3)
CHANGES = {
    "emptied": lambda array: array.reshape(-1)[:0],
    "flattened": np.ravel,
    "shortened": lambda array: np.atleast_1d(array)[1:],
    "text": lambda array: np.full(array.shape, "x"),
    "nan": lambda array: np.full(array.shape, np.nan),
    "huge": lambda array: np.full(array.shape, 10**9),
}


def spliced(content, splices):
    for place, length, scrap in splices:
        start = int(place * len(content))
        content = content[:start] + scrap + content[start + length :]
    return content


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.face")), ids=lambda path: path.name)
def test_a_kept_face_opens(path):
    face, made = facesim.load_face(path), egg().head
    assert (face.stiffness, face.strength[facs.ACTUATORS.index("zygomaticus_major_left")]) == (1.5, 0.25)
    assert face.head.in_source_frame(face.head.vertices) == pytest.approx(100 * made.vertices[np.arange(36) % 35], 1e-5)
    assert np.array_equal(face.head.triangles, made.triangles) and np.allclose(face.head.landmarks, made.landmarks)
    assert np.array_equal(face.head.appearance["texture_0"], made.appearance["texture_0"])


def test_a_face_that_cannot_be_simulated_is_refused_by_name(tmp_path):
    with pytest.raises(FacesimError, match="egg-0.1.face: cannot be simulated"):
        facesim.render(facesim.simulate("smile", facesim.load_face(KEPT["face"])), tmp_path / "a.obj")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["mesh.face", "photo.face"])
def test_real_released_faces_still_smile(data, tmp_path, name):
    for path in [folder / name for folder in (data / "released").iterdir()]:
        face = facesim.load_face(path)
        motion = facesim.simulate(["smile"], face)
        corner = np.linalg.norm(face.head.vertices - face.head.landmarks[291], axis=1).argmin()
        assert 0.004 < (next(motion.poses()).vertices - face.head.vertices)[corner, 1] < 0.02
        facesim.render(motion, tmp_path / "a.png", (96, 96))
        red, _, blue = np.asarray(Image.open(tmp_path / "a.png"))[40:56, 40:56].mean(axis=(0, 1))
        assert red > blue + 15  # skin


def test_real_released_models_still_say_what_they_said_of_the_released_track(data):
    folder = data / "released/a53204c"
    track = facesim.read_track(folder / "track.csv")
    assert facesim.recognize(track).label == "smile"
    for name, label, score in (("peak", "smile", 0.806), ("dynamics", "unknown", 0.028)):
        found = facesim.recognize(track, model=facesim.load_model(folder / f"{name}.model"))
        assert (found.label, found.scores["smile"]) == (label, pytest.approx(score, abs=0.05))


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.model")), ids=lambda path: path.name)
@pytest.mark.parametrize("side", facs.SIDES)
def test_a_kept_model_still_knows_its_labels(path, side):
    assert facesim.load_model(KEPT["model"]).method.uses_pose  # as all of format 1 did
    assert facesim.recognize(as_track(f"AU12_{side}=0.75"), model=facesim.load_model(path)).label == f"{side} smirk"


@pytest.mark.parametrize("kind", KEPT)
@given(splices=SPLICES)
def test_an_archive_with_damaged_bytes_is_refused_or_unchanged(folder, kind, splices):
    (folder / "archive").write_bytes(spliced(KEPT[kind].read_bytes(), splices))
    with suppress(FacesimError):
        arrays, whole = (load_arrays(path, kind, 1)[1] for path in (folder / "archive", KEPT[kind]))
        np.testing.assert_equal(arrays, whole)


def with_a_wrong_array(kind, change, path):
    arrays = load_arrays(KEPT[kind], kind, 1)[1]
    for name, array in arrays.items():
        save_arrays(path, kind, 1, arrays | {name: CHANGES[change](array)}, compress=False)
        yield path


@pytest.mark.parametrize("change", CHANGES)
def test_a_face_with_a_wrong_array_is_sound_or_gets_our_error(folder, change):
    for path in with_a_wrong_array("face", change, folder / "wrong.face"):
        with suppress(FacesimError):
            face = facesim.load_face(path)
            turned = face.head.with_gaze(face.head.vertices.astype(float), (10, 0))
            assert np.isfinite(face.head.in_source_frame(turned)).all() and np.isfinite(face.strength).all()


@pytest.mark.parametrize("change", CHANGES)
def test_a_model_with_a_wrong_array_is_sound_or_gets_our_error(folder, change):
    for path in with_a_wrong_array("model", change, folder / "wrong.model"):
        with suppress(FacesimError):
            model = facesim.load_model(path)
            assert np.isfinite(list(facesim.recognize(as_track("AU12_left", 10), model=model).scores.values())).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("suffix", "kind", "options"),
    [("obj", "obj", {}), ("ply", "ply", {}), ("ply", "ply", {"encoding": "ascii"})]
    + [("stl", "stl", {}), ("stl", "stl_ascii", {}), ("glb", "glb", {})],
)
@given(splices=SPLICES)
def test_a_damaged_mesh_is_sound_or_gets_our_error(folder, suffix, kind, options, splices):
    content = trimesh.creation.box().export(file_type=kind, **options)
    (folder / f"box.{suffix}").write_bytes(spliced(content.encode() if isinstance(content, str) else content, splices))
    with suppress(FacesimError):
        mesh = read_mesh(folder / f"box.{suffix}")
        assert mesh.vertices.shape[1:] == mesh.triangles.shape[1:] == (3,)
        assert np.isfinite(mesh.vertices[mesh.triangles]).all()
