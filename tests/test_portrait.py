"""A photograph that moves. Here it is a picture of the bundled head, so that its true movement is known."""

import av
import numpy as np
import pytest
from PIL import Image

import facesim
from facesim import FacesimError
from facesim.rendering.look import Look
from facesim.rendering.output import Output
from facesim.rendering.posture import Posture
from facesim.rendering.scene import Scene
from facesim.rendering.studio import Studio
from facesim.vision.detection import find_faces


@pytest.fixture(scope="module")
def film(face):
    with Scene(face.head, (401, 360)) as scene:

        def film(what, gaze=(0, 0)):
            scene.show(face.head.with_gaze(facesim.simulate([what], face).vertices[0], gaze), (0, 0, 10))
            return scene.image()

        yield film


@pytest.fixture(scope="module")
def photo(film, tmp_path_factory):
    path = tmp_path_factory.mktemp("photo") / "me.png"
    Image.fromarray(film("neutral")).save(path)
    return path


@pytest.fixture(scope="module")
def move(photo, face):
    with Studio() as studio:

        def move(what, name="moved.png", gaze=None):
            output = Output(photo.with_name(name), Look(photo=photo), Posture(gaze=gaze))
            output.write(facesim.simulate([what], face), studio)
            return output.path

        yield move


def test_at_rest_it_is_the_photo(move, photo):
    assert np.array_equal(Image.open(move("neutral")), Image.open(photo))


@pytest.mark.parametrize(("what", "gaze"), [("smile", (0, 0)), ("surprise", (0, 0)), ("AU45_left", (20, 0))])
def test_the_face_moves_as_the_head_itself_does_and_the_rest_stays(move, photo, film, what, gaze):
    rest, moved, true = np.array(Image.open(photo)), np.array(Image.open(move(what, gaze=gaze))), film(what, gaze)
    changed = np.abs(true.astype(int) - rest).max(axis=2) > 40
    assert np.abs(moved.astype(int) - true)[changed].mean() < 0.55 * np.abs(rest.astype(int) - true)[changed].mean()
    before, found, wanted = (find_faces(image)[0][:, :2] for image in (rest, moved, true))
    assert np.linalg.norm(found - wanted) < 0.6 * np.linalg.norm(before - wanted)
    assert np.array_equal(moved[:, :60], rest[:, :60]) and np.array_equal(moved[:45], rest[:45])


def test_a_cut_out_stays_one_and_does_not_show_what_was_removed(photo, face):
    picture = np.array(Image.open(photo).convert("RGBA"))
    picture[:, :40] = 255, 0, 0, 0
    Image.fromarray(picture).save(cut := photo.with_name("cut.png"))
    with Studio() as studio:
        for name in ("b.png", "b.jpg"):
            Output(photo.with_name(name), Look(photo=cut)).write(facesim.simulate(["AU12"], face), studio)
    png, jpeg = (np.array(Image.open(photo.with_name(name))) for name in ("b.png", "b.jpg"))
    assert np.array_equal(png[..., 3], picture[..., 3]) and not png[:, :40].any() and jpeg[:, :30, 1].min() > 180


def test_every_kind_of_file_says_that_it_is_synthetic(move):
    png, jpeg, gif = (Image.open(move("neutral", f"a.{kind}")) for kind in ("png", "jpg", "gif"))
    with av.open(move("neutral", "a.mp4")) as video:
        notes = png.info["Description"], jpeg.getexif()[270], gif.info["comment"].decode(), video.metadata["comment"]
    assert all(note.startswith("Synthetic") for note in notes) and gif.convert("RGB").size == (401, 360)
    assert b"compositeSynthetic" in png.info["xmp"] and b"compositeSynthetic" in jpeg.info["xmp"]


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [("me.png", {}, "replace an input"), ("a.glb", {}, "rig it"), ("a.png", {"yaw": 20}, "its own size")],
)
def test_what_a_photo_cannot_do_is_refused(photo, face, name, options, cause):
    with pytest.raises(FacesimError, match=cause):
        facesim.render(facesim.simulate("smile", face), photo.with_name(name), photo=photo, **options)
