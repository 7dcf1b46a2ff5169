"""The Viewer with no screen: input goes in as a window or a page would give it, and pictures come out."""

from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image
from short_clips import FPS, LEVELS, SmilingCamera, smile_frames, write_clip
from viewing import come_to_rest, share_changed
from waiting import until

import facesim
from facesim import facs
from facesim.rendering.gl import require_gl
from facesim.viewer.controls import GROUPS, Colouring, Controls, Layer, Listing
from facesim.viewer.measures import SCALES, Measures
from facesim.viewer.opening import opened, prepare
from facesim.viewer.player import Player
from facesim.viewer.web import hidden_plotter
from facesim.vision.footage import footage_of

SIZE = (560, 400)  # half the usual scale
LEFT_CORNER, RIGHT_CORNER, LEFT_CHEEK, LEFT_FOREHEAD = 291, 61, 425, 337


@pytest.fixture(scope="module")
def shared(face, tmp_path_factory):
    require_gl()
    with opened(face, Controls(), web=True, folder=tmp_path_factory.mktemp("saved")) as viewer:
        viewer.resize(SIZE)
        yield viewer


@pytest.fixture
def viewer(shared):
    vars(shared.controls).update(vars(Controls()))
    shared.key("r")
    come_to_rest(shared)
    click(shared, "Action units")  # back to the top of the list
    return shared


def place(viewer, name, across=0.5, down=0.5):
    box = viewer.ui.regions[name].box
    return np.array([box.x + across * box.width, box.y + down * box.height]) * viewer.ui.canvas.scale


def click(viewer, name, *shares):
    where = place(viewer, name, *shares)
    viewer.press(*where)
    viewer.release(*where)
    viewer.move(-1, -1)
    viewer.tick(0.01)


def vertex_at(face, landmark):
    return np.linalg.norm(face.head.vertices - face.head.landmarks[landmark], axis=1).argmin()


def seen_at(viewer, landmark):
    return viewer.hand.seen_at(viewer.tissue.face.head.landmarks[[landmark]])[0] * viewer.ui.canvas.scale


def colour_at(viewer, landmark):
    x, y = seen_at(viewer, landmark).astype(int)
    return np.asarray(viewer.ui.canvas.image)[y - 2 : y + 3, x - 2 : x + 3].mean(axis=(0, 1))


def test_every_muscle_and_every_reported_unit_has_a_slider():
    muscles, units = ([name for names in GROUPS[listing].values() for name in names] for listing in reversed(Listing))
    assert sorted(muscles) == sorted(facs.MUSCLE_PAIRS + facs.JAW)
    assert set(facs.SIDED_UNITS + facs.UNSIDED_UNITS) <= set(units)


def test_one_sides_slider_moves_that_side_at_once_and_ends_where_the_solver_does(viewer, face):
    click(viewer, "Link sides")
    viewer.wheel(*place(viewer, "list"), -6)
    viewer.tick(0.01)
    steps = viewer.tissue.steps
    click(viewer, "AU12_left", 0.99)
    viewer.tick(0.03)
    left, right = (
        (viewer.tissue.vertices - face.head.vertices)[vertex_at(face, k)] for k in (LEFT_CORNER, RIGHT_CORNER)
    )
    assert viewer.tissue.steps == steps and left[1] > max(0.001, 2 * abs(right[1]))
    come_to_rest(viewer)
    settled = facesim.Simulator(face).settle({"zygomaticus_major_left": 1})
    assert np.abs(viewer.tissue.vertices - settled.vertices).max() < 0.0005


def test_presets_pads_and_reset(viewer, face):
    click(viewer, "Brow raise")
    click(viewer, "jaw pad", 0.5, 0.99)
    click(viewer, "gaze pad", 0.99, 0.5)
    for _ in range(3):
        viewer.tick(0.15)
    moved = viewer.tissue.vertices - face.head.vertices
    brow, chin, pupil = (moved[vertex_at(face, k)] for k in (334, 152, 473))
    assert brow[1] > 0.002 and chin[1] < -0.01 and pupil[0] > 0.004
    click(viewer, "Reset")
    come_to_rest(viewer)
    assert np.abs(viewer.tissue.vertices - face.head.vertices).max() < 0.0005


def test_the_skin_follows_a_pull_and_springs_back(viewer, face):
    start, cheek = seen_at(viewer, LEFT_CHEEK), vertex_at(face, LEFT_CHEEK)
    viewer.press(*start)
    viewer.move(*start + (0, 14))
    come_to_rest(viewer)
    pulled = viewer.tissue.vertices[cheek] - face.head.vertices[cheek]
    assert pulled[1] < -0.003 and abs(pulled[0]) < -pulled[1]
    viewer.release(*start + (0, 14))
    come_to_rest(viewer)
    assert np.abs(viewer.tissue.vertices - face.head.vertices).max() < 0.0005


def test_dragging_beside_the_face_turns_it(viewer):
    nose, beside = seen_at(viewer, 1), place(viewer, "stage", 0.05)
    viewer.press(*beside)
    viewer.release(*beside + (40, 0))
    assert seen_at(viewer, 1)[0] > nose[0] + 15


def test_pointing_names_a_muscle_and_a_click_finds_its_slider(viewer):
    where = seen_at(viewer, 108)  # above the inner end of the subject's right brow
    viewer.move(*where)
    viewer.tick(0.01)
    assert viewer.pointed_at == "frontalis_medial_right"
    chin = seen_at(viewer, 208)
    viewer.press(*chin)
    viewer.release(*chin)
    viewer.tick(0.01)
    assert viewer.pointed_at.removesuffix("_right") in facs.REGIONS["chin"]
    assert viewer.pointed_at.removesuffix("_right") in viewer.ui.regions


def test_each_layer_has_its_own_colour_and_the_skin_comes_back(viewer):
    whole, colours = viewer.stage.picture, {}
    for layer in list(Layer)[::-1]:
        click(viewer, layer)
        colours[layer] = colour_at(viewer, LEFT_FOREHEAD)
    hues = {layer: (green / red, blue / red) for layer, (red, green, blue) in colours.items()}
    assert hues[Layer.MUSCLE][0] < 0.6 < hues[Layer.SKIN][0] < 0.9 < hues[Layer.BONE][0]
    assert hues[Layer.FAT][0] > 0.7 and hues[Layer.FAT][1] < 0.55
    assert share_changed(whole, viewer.stage.picture, None) < 0.01

    click(viewer, "Muscle")
    click(viewer, "AU01", 0.99)
    viewer.tick(0.1)
    red, green, _ = colour_at(viewer, LEFT_FOREHEAD)
    assert green / red > 0.75  # from red to yellow


def test_displacement_colours_only_what_moves(viewer):
    click(viewer, "Displacement")
    click(viewer, "jaw pad", 0.5, 0.99)
    viewer.tick(0.15)
    chin = (
        viewer.hand.seen_at(viewer.stage.scene.vertices[[vertex_at(viewer.tissue.face, 200)]])[0]
        * viewer.ui.canvas.scale
    )
    red, green, blue = viewer.ui.canvas.image.getpixel(tuple(chin.astype(int)))
    assert blue > red + 20 > green and np.ptp(colour_at(viewer, LEFT_FOREHEAD)) < 15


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


def test_saving_never_replaces_and_a_pose_opens_again(viewer):
    click(viewer, "Smile")
    click(viewer, "gaze pad", 0.5, 0.01)
    click(viewer, "Save pose")
    first = Path(viewer.saver.notice.removeprefix("Saved "))
    controls, start = prepare(first)
    assert np.allclose(controls.goal, facs.activations_of(facesim.expressions.EXPRESSIONS["smile"]), atol=1e-4)
    assert controls.gaze.tolist() == [0, 25] and start() is None
    for key in "ps":
        viewer.key(key)
    assert {path.name for path in first.parent.iterdir()} == {"pose-001.csv", "pose-002.csv", "screenshot-001.png"}
    assert share_changed(Image.open(first.with_name("screenshot-001.png")), viewer.stage.picture, None) == 0

    viewer.key("v")
    for size in (SIZE, (500, 380), SIZE):
        viewer.resize(size)
        viewer.tick(0.25)
    viewer.key("v")
    with av.open(first.with_name("recording-001.mp4")) as video:
        assert [frame.time for frame in video.decode(video=0)] == pytest.approx([0, 0.25, 0.5, 0.75], abs=1 / 30)


def test_a_save_that_fails_is_said_and_ends_nothing(viewer, monkeypatch):
    monkeypatch.setattr(viewer.saver, "_folder", Path(__file__))
    for key in "pv":
        viewer.key(key)
        assert viewer.saver.failed and "cannot be written" in viewer.saver.notice and viewer.tick(0.01)


def test_a_track_plays_pauses_and_scrubs_beside_its_video(viewer, tmp_path):
    from facesim.viewer.app import Viewer

    levels = np.array(LEVELS, float)
    activations = facs.activations_of({"AU12": levels})
    activations[2] = np.nan
    facesim.Track.from_activations(np.arange(len(levels)) / FPS, activations).save(tmp_path / "take.csv")
    write_clip(tmp_path / "take.mp4", [np.full((48, 64, 3), 30 * k, np.uint8) for k in range(len(levels))])
    controls, start = prepare(tmp_path / "take.csv")
    playing = Viewer(viewer.tissue, hidden_plotter(), controls, source := start(), tmp_path)
    until(lambda: not source.working, 0.01)
    playing.resize(SIZE)

    def shown(dt):
        playing.tick(dt)
        return round(controls.level("AU12"), 3), round(playing.ui.canvas.image.getpixel((260, 150))[0] / 30)

    assert shown(0) == (0, 0)
    assert shown(0.2) == (0, 2) and playing.player.lost
    assert shown(0.15) == (0.45, 3)  # between two rows
    click(playing, "play")
    assert shown(0.2) == (0.45, 3)
    playing.key("right")
    assert shown(0) == (0.6, 4)
    click(playing, "curves", 0.999)
    assert shown(0) == (0.8, 7)
    playing.key("space")
    assert shown(0.05) == (0, 0)  # it starts again
    click(playing, "AU01", 0.99)
    assert not playing.player.playing and controls.level("AU01") == 1
    playing.stage.scene.close()


@pytest.mark.parametrize("live", [False, True], ids=["clip", "camera"])
def test_the_face_follows_footage(live, monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", SmilingCamera)
    controls, start = prepare("0" if live else footage_of(smile_frames(), FPS))
    player = Player(source := start(), controls)
    until(lambda: not source.working, 0.05)
    player.advance(0)
    player.advance((len(LEVELS) - 1.01) / FPS)
    assert controls.level("AU12") > 0.4 and player.picture((100, 100)).shape == (100, 100, 3)
    player.seek(0)
    player.advance(0)
    assert controls.level("AU12") < 0.15


def test_footage_with_no_face_is_an_error():
    source = prepare(footage_of([np.zeros((90, 120, 3), np.uint8)] * 2, name="dark.mp4"))[1]()
    with pytest.raises(facesim.FacesimError, match="dark.mp4.*no face"):
        source.wait(100)


@pytest.mark.parametrize(
    ("what", "cause"), [("gone.csv", "no such file"), ("gone.mp4", "no such file"), ("smiel", "did you mean smile")]
)
def test_bad_input_is_named_before_anything_opens(what, cause):
    with pytest.raises(facesim.FacesimError, match=cause):
        facesim.view(what)


def test_the_demo_makes_a_track_that_plays(monkeypatch, run_demo):
    sources = []
    monkeypatch.setattr(facesim, "view", lambda track, web: sources.append(prepare(track)[1]()), raising=False)
    run_demo("viewer.py")
    player = Player(sources[0], controls := Controls())
    player.advance(0)
    player.advance(5.4)
    assert controls.level("AU45_right") > 0.9 > 0.1 > controls.level("AU45_left")  # the wink
