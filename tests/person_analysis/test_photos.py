import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

import facesim
from facesim.person_analysis.identify import read_people
from facesim.person_analysis.locate.edges import oriented_edges
from facesim.vision.footage import read_photo


@pytest.fixture(scope="module")
def rendered(tmp_path_factory, face):
    """A folder with the bundled head at rest in `gallery/`, and smiling beside it."""
    folder = tmp_path_factory.mktemp("rendered")
    facesim.render(facesim.simulate("neutral", face, static=True), folder / "gallery" / "head.png")
    facesim.render(facesim.simulate("smile", face, static=True), folder / "smile.png")
    return folder


def holds(box, x, y):
    return box[0] < x < box[2] and box[1] < y < box[3]


@pytest.mark.parametrize("direction", range(16))
def test_an_edge_gets_its_direction(direction):
    y, x = np.mgrid[-10:11, -10:11]
    across = x * np.cos(direction * np.pi / 8) + y * np.sin(direction * np.pi / 8)
    assert oriented_edges((128 + 60 * np.tanh(across / 2)).astype(np.uint8))[0][10, 10] == direction


@pytest.mark.parametrize(("scale", "exposure"), [(1, 1), (0.3, 0.3), (3, 1)])
def test_edges_find_the_landmark_models_points_at_any_size_and_exposure(rendered, scale, exposure):
    rgb = read_photo(rendered / "smile.png")
    truth = facesim.locate(rgb)
    image = cv2.resize((rgb * exposure).astype(np.uint8), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    for found, true in zip(facesim.locate(image, "edges"), truth, strict=True):
        assert holds(found.box, true.x * scale, true.y * scale)
        assert found.box[2] - found.box[0] < (truth[1].x - truth[0].x) * scale


def test_the_command_prints_and_draws_regions(rendered, tmp_path, cli):
    photo = rendered / "smile.png"
    result = cli("locate", photo, "--method", "edges", "--json", "--overlay", tmp_path / "check.png")
    right, left, nose, mouth = json.loads(result.stdout)
    assert right["name"] == "right_eye" and right["x"] < nose["x"] < left["x"] and left["y"] < nose["y"] < mouth["y"]
    assert 0 < (read_photo(tmp_path / "check.png") != read_photo(photo)).mean() < 0.05
    with pytest.raises(facesim.FacesimError, match="would replace an input"):
        facesim.locate(photo, "edges", overlay=photo)


def test_a_rendered_smile_is_matched_to_its_resting_face(rendered):
    tilted = np.array(Image.open(rendered / "smile.png").convert("RGB").rotate(20, Image.BICUBIC)) // 2
    assert facesim.identify(tilted, rendered / "gallery").label == "head"
    with pytest.raises(facesim.FacesimError, match="too small"):
        facesim.identify(cv2.resize(tilted, None, fx=0.2, fy=0.2, interpolation=cv2.INTER_AREA), rendered / "gallery")


@pytest.mark.parametrize("method", ["mesh", "edges", "groups"])
@pytest.mark.parametrize("shape", [(200, 200), (1, 1), (3, 900)])
def test_a_picture_with_no_face_is_refused(method, shape):
    with pytest.raises(facesim.FacesimError, match="no face"):
        facesim.locate(np.random.default_rng(0).integers(100, 140, (*shape, 3), np.uint8), method)


def test_an_unusable_gallery_is_refused(tmp_path):
    with pytest.raises(facesim.FacesimError, match="no such folder"):
        read_people(tmp_path / "missing")
    Image.new("RGB", (64, 64)).save(tmp_path / "blank.png")
    with pytest.raises(facesim.FacesimError, match="blank.png: no face"):
        read_people(tmp_path)


def test_edges_agree_with_the_landmark_model_on_real_photos(data):
    photos = sorted(data.glob("photos/smiling/*.jpg"))[::6]
    pairs = [
        pair for photo in photos for pair in zip(*(facesim.locate(photo, m) for m in ("edges", "mesh")), strict=True)
    ]
    assert np.mean([holds(found.box, truth.x, truth.y) for found, truth in pairs]) >= 0.9


def test_smiling_people_are_named_and_strangers_are_not(data, tmp_path, cli):
    photos = sorted(data.glob("photos/smiling/*.jpg"))[:8]
    (tmp_path / "gallery").mkdir()
    for k, photo in enumerate(photos):
        if k < 4:
            shutil.copy(data / "photos" / "neutral" / photo.name, tmp_path / "gallery")
        rough = Image.open(photo).rotate(9 * k - 30).crop((120, 90, 560, 600)).point(lambda level: 0.6 * level)
        rough.save(tmp_path / f"{k}.jpg")
    result = cli("identify", *sorted(tmp_path.glob("*.jpg")), "--gallery", tmp_path / "gallery", "--json")
    assert [row["label"] for row in json.loads(result.stdout)] == [photo.stem for photo in photos[:4]] + ["unknown"] * 4
    assert len(list((tmp_path / "gallery").iterdir())) == 4
