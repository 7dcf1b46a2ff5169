import numpy as np
import pytest
from PIL import Image

import facesim
from facesim import FacesimError
from facesim.anatomy.bundled import bundled_head
from facesim.anatomy.head import Part
from facesim.rendering.scene import Scene
from facesim.rigging.photo import head_from_photo
from facesim.vision.detection import find_faces
from facesim.vision.footage import read_photo

CHEEKS = [50, 280, 101, 330, 151]


def shape_and_colour(image):
    """The landmarks [mm] about the pupils, levelled and scaled by them, and the skin's colour."""
    points = find_faces(image)[0][:, :2]
    flat = points @ [1, 1j]
    column, row = np.round(points[CHEEKS]).astype(int).T
    return 63 * (flat - flat[[468, 473]].mean()) / (flat[473] - flat[468]), np.median(image[row, column], axis=0)


def portrait(head, vertices=None, angles=(0, 0, 0)):
    with Scene(head, (400, 480)) as scene:
        scene.show(head.vertices if vertices is None else vertices, angles)
        return scene.image()


def test_a_rendered_stranger_is_recovered_from_a_tilted_photo(tmp_path):
    stranger = bundled_head(9, "female", 0.75, 4)
    Image.fromarray(portrait(stranger, angles=(0, 0, 12))).save(tmp_path / "a.png")
    head = head_from_photo(tmp_path / "a.png")
    truth = stranger.landmarks * 0.0315 / stranger.eye_centres[0, 0]
    error, before = (np.linalg.norm((h.landmarks - truth)[:, :2], axis=1).mean() for h in (head, bundled_head()))
    assert error < 0.5 * before
    assert (head.parts == Part.HAIR).sum() > 1000


def test_a_rigged_photo_looks_like_the_person_and_smiles(data):
    path = data / "photos" / "neutral" / "024.jpg"
    face = facesim.Face(head_from_photo(path))
    shape, colour = shape_and_colour(read_photo(path))
    rigged_shape, rigged_colour = shape_and_colour(portrait(face.head))
    assert np.abs(rigged_shape - shape).mean() < 3
    assert np.abs(rigged_colour - colour).max() < 25
    smiling, _ = shape_and_colour(portrait(face.head, facesim.simulate(["smile"], face).vertices[0]))
    assert abs(smiling[291] - smiling[61]) > abs(rigged_shape[291] - rigged_shape[61]) + 5


@pytest.mark.parametrize(
    ("what", "yaw", "cause"), [("neutral", 40, "turned"), ("jaw_open=0.5", 0, "mouth is open"), ("AU45", 0, "shut")]
)
def test_a_photo_that_is_not_frontal_and_relaxed_is_refused(tmp_path, face, what, yaw, cause):
    image = portrait(face.head, facesim.simulate([what], face).vertices[0], (yaw, 0, 0))
    Image.fromarray(image).save(tmp_path / "a.jpg")
    with pytest.raises(FacesimError, match=f"a.jpg.*{cause}"):
        head_from_photo(tmp_path / "a.jpg")


def test_a_photo_without_a_face_is_refused(tmp_path):
    Image.new("RGB", (200, 200), "tan").save(tmp_path / "wall.png")
    with pytest.raises(FacesimError, match="wall.png: no face"):
        head_from_photo(tmp_path / "wall.png")
