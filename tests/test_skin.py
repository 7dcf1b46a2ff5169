"""Creases, shadows and light. The mesh is moved by hand where it can be, since shading reads nothing else."""

from dataclasses import replace

import numpy as np
import pytest

import facesim
from facesim.anatomy.geometry import fade
from facesim.anatomy.head import Part
from facesim.rendering.light import Light
from facesim.rendering.scene import Scene
from facesim.rendering.shadows import Shadows
from facesim.rendering.stretch import Stretch
from facesim.rendering.wrinkles import Wrinkles


@pytest.fixture(scope="module")
def stretch(face):
    return Stretch(face.head.vertices, face.head.triangles)


@pytest.fixture(scope="module")
def shadows(face, stretch):
    normals = stretch.measure(face.head.vertices)[0]
    return Shadows(face.head, normals, np.ones(len(face.head.triangles), bool), Light(0, 35))


def wrinkles_of(head, shadows, **looks):
    appearance = head.appearance | {name: np.array([value]) for name, value in looks.items()}
    return Wrinkles(replace(head, appearance=appearance), shadows.exposed)


def pushed(head, centre, shift, radius=0.025):
    nearness = np.exp(-(((head.vertices - centre) / radius) ** 2).sum(axis=1))
    return (head.vertices + np.outer(nearness, shift)).astype(np.float32)


def test_the_nasolabial_fold_deepens_where_the_lip_rises_and_fades_where_it_sags(face, shadows):
    head, wrinkles = face.head, wrinkles_of(face.head, shadows, wrinkles_at_rest=0.7)
    folds = head.nearest_skin(head.landmarks[[426, 206]])
    rest, raised, sagging = (
        wrinkles.depths(pushed(head, head.landmarks[291], (0, rise, 0), 0.03))[folds, 1] for rise in (0, 0.008, -0.005)
    )
    assert raised[0] > rest[0] + 0.2 > 0.6 and sagging[0] < 0.4 * rest[0]
    assert raised[1] == pytest.approx(rest[1], abs=0.1) and sagging[1] == pytest.approx(rest[1], abs=0.1)


@pytest.mark.parametrize(
    ("unit", "landmark", "layer"),
    [("AU4", 9, 1), ("AU6", 450, 2), ("AU9", 399, 2), ("AU15", 422, 0), ("AU17", 199, 2), ("AU18", 15, 0)],
)
def test_a_muscle_creases_its_own_skin(face, shadows, unit, landmark, layer):
    wrinkles, vertex = wrinkles_of(face.head, shadows), face.head.nearest_skin(face.head.landmarks[landmark])
    own, other = (wrinkles.depths(v)[vertex, layer] for v in facesim.simulate([unit, "AU2"], face).vertices)
    assert own > 0.5 and other < 0.2


def test_people_crease_in_their_own_places(face, shadows):
    first, again, second = (wrinkles_of(face.head, shadows, wrinkle_seed=k).maps(1.5)[0][..., 1] for k in (1, 1, 2))
    assert np.array_equal(first, again) and np.corrcoef(first.ravel(), second.ravel())[0, 1] < 0.5


def test_shadows_follow_the_skin(face, stretch, shadows):
    def light(vertices):
        return shadows.light(vertices, *stretch.measure(vertices), np.eye(3))

    head = face.head
    rest, (x, y, z) = light(head.vertices.astype(np.float32)), head.vertices.T
    lower_chin = head.vertices - np.outer(fade(-0.07, -0.1, y) * fade(-0.03, -0.01, z), (0, 0.025, 0))
    throat = shadows.exposed & (abs(x) < 0.02) & (y < -0.16) & (y > -0.19)
    assert light(lower_chin.astype(np.float32))[throat, 0].mean() < 0.75 * rest[throat, 0].mean()

    cheek, forehead = head.nearest_skin(head.landmarks[[425, 151]])
    dented = light(pushed(head, head.vertices[cheek], (0, 0, -0.004), 0.008))
    assert dented[cheek, 2] < 0.9 * rest[cheek, 2] and dented[forehead] == pytest.approx(rest[forehead])


def test_the_light_has_a_side_and_a_softness(face):
    def right_over_left(light):
        with Scene(face.head, (96, 96), light=light) as scene:
            column, row = scene.project(face.head.landmarks[[280, 50]]).round().astype(int).T
            return np.divide(*scene.image()[row, column].mean(axis=1))

    assert right_over_left(Light(60, 10, 0)) > 1.3 * right_over_left(Light(60, 10, 1)) > 1.3


def test_lower_teeth_are_white_before_a_dark_throat(face):
    vertices = facesim.simulate(["jaw_open=0.6,AU16"], face).vertices[0]
    teeth = face.head.vertices[:, 2] * (face.head.parts == Part.LOWER_TEETH) * (face.head.vertices[:, 1] > -0.074)
    incisor = vertices[teeth.argmax()] * [0, 1, 1]
    with Scene(face.head, (400, 400)) as scene:
        scene.show(vertices)
        (column, row), image = scene.project(incisor[None])[0].round().astype(int), scene.image()
    assert image[row - 3 : row + 4, column + 3].min(axis=1).max() > 175
    assert image[row - 30 : row, column].mean(axis=1).min() < 50
