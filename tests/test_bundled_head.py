import numpy as np
import pytest

from facesim import FacesimError
from facesim.anatomy import contours
from facesim.anatomy.bundled import bundled_head, person_of
from facesim.anatomy.bundled.hair import hairstyle_of
from facesim.anatomy.bundled.makehuman import ancestry_of, mirror_pairs
from facesim.anatomy.bundled.quads import edge_loop, refine
from facesim.anatomy.bundled.skin import landmark_twins, landmarks_on, make_skin
from facesim.anatomy.head import Part
from facesim.anatomy.raster import rasterise

PEOPLE = [(None, None, None, 0), (5, "female", 1.0, 0), (90, "male", 0.0, 11)]
FLIP = [-1, 1, 1]


def front_view(head, pixel=0.00025):
    """The Part seen at each pixel from the front, and a function that looks up points in that picture."""
    to_pixels = np.array([1 / pixel, -1 / pixel, 1])
    offset = np.array([0.06, 0.03, 0]) / pixel
    triangles = head.triangles[head.parts[head.triangles[:, 0]] != Part.HAIR]
    raster = rasterise(head.vertices * to_pixels + offset, triangles, (int(0.16 / pixel), int(0.12 / pixel)))
    parts = np.where(raster.triangle >= 0, head.parts[triangles[raster.triangle, 0]], 99)
    return parts, lambda points: parts[tuple(np.round(points * to_pixels + offset).astype(int).T[1::-1])]


@pytest.fixture(scope="module", params=PEOPLE, ids=str)
def head(request):
    return bundled_head(*request.param)


def test_the_shape_is_mirror_symmetric(head):
    twins = mirror_pairs(head.vertices)
    assert np.abs(head.vertices[twins] * FLIP - head.vertices).max() < 1e-12
    assert np.array_equal(head.landmarks[landmark_twins()] * FLIP, head.landmarks)


def test_the_lid_contours_bound_the_visible_eyeball(head):
    _, seen_at = front_view(head)
    up = np.array([0, 0.0006, 0])
    for side, eyeball in (("left", Part.EYE_LEFT), ("right", Part.EYE_RIGHT)):
        for lid, outward in ((contours.UPPER_LID, up), (contours.LOWER_LID, -up)):
            margin = head.landmarks[list(lid[side][3:-3])]
            assert (seen_at(margin - outward) == eyeball).all()
            assert (seen_at(margin + outward) == Part.SKIN).all()


def test_closed_lips_hide_the_teeth(head):
    parts, _ = front_view(head)
    gaps = head.landmarks[list(contours.UPPER_LIP_INNER), 1] - head.landmarks[list(contours.LOWER_LIP_INNER), 1]
    assert (gaps > -1e-4).all() and (gaps < 4e-4).all()
    assert np.isin(parts, (Part.UPPER_TEETH, Part.LOWER_TEETH)).sum(axis=0).max() <= 1


def test_the_default_head_has_an_adults_measures():
    """Ranges around the young-adult norms of facial anthropometry, in millimetres."""
    head = bundled_head()
    spans = {(468, 473): (62, 64), (61, 291): (47, 57), (159, 145): (9, 11.5), (168, 152): (110, 132)}
    for (first, second), (least, most) in spans.items():
        assert least < 1000 * np.linalg.norm(head.landmarks[first] - head.landmarks[second]) < most
    assert len(head.vertices) < 20_000


def test_traits_change_the_person():
    def pupils(age, sex, identity=0):
        return make_skin(person_of(age, sex, None, identity)).eye_centre[0]

    assert pupils(6, "female") < pupils(25, "female") < pupils(25, "Male") != pupils(25, "male", 4)
    dark, usual, light = (bundled_head(*PEOPLE[k]).appearance["texture_1"][600:900].mean() for k in (1, 0, 2))
    assert dark < 0.5 * usual < 0.5 * light


def test_strangers_vary_in_ancestry_build_and_hair():
    people = [person_of(50, k % 2, None, k) for k in range(1, 41)]
    assert {max((shares := ancestry_of(p.identity)), key=shares.get) for p in people} == set(ancestry_of(0))
    assert np.ptp([p.skin_tone for p in people]) > 0.7 and person_of(50, 0, 0.3, 9).skin_tone == 0.3
    styles = [hairstyle_of(p) for p in people]
    assert len({(s.back, s.curly, s.fullness == 0) for s in styles}) >= 6
    lean, heavy = (make_skin(pick(people[::2], key=lambda p: p.build)) for pick in (min, max))
    lean_jaw, heavy_jaw = (landmarks_on(skin)[397, 0] / skin.eye_centre[0] for skin in (lean, heavy))
    assert heavy_jaw > 1.05 * lean_jaw


@pytest.mark.parametrize(
    "traits", [{"age": 2}, {"age": float("nan")}, {"sex": "tall"}, {"sex": 2}, {"skin_tone": -1}, {"identity": -1}]
)
def test_impossible_traits_are_refused_by_name(traits):
    with pytest.raises(FacesimError, match=next(iter(traits)).replace("_", " ")):
        bundled_head(**traits)


def test_refining_a_torus_in_part_leaves_it_closed_and_true_to_catmull_clark():
    n = 12
    index = np.arange(n * n).reshape(n, n)
    quads = np.stack([np.roll(index, shift, (0, 1)) for shift in ((0, 0), (-1, 0), (-1, -1), (0, -1))], -1).reshape(
        -1, 4
    )
    u, v = np.indices((n, n)).reshape(2, -1) * 2 * np.pi / n
    points = np.column_stack([(3 + np.cos(v)) * np.cos(u), (3 + np.cos(v)) * np.sin(u), np.sin(v)])
    refinement = refine(quads, points, np.full(n * n, 1.5))

    edges = np.sort(np.stack([refinement.triangles, np.roll(refinement.triangles, 1, 1)], -1).reshape(-1, 2))
    assert 2 * len(quads) < len(refinement.triangles) < 8 * len(quads)
    assert (np.unique(edges, axis=0, return_counts=True)[1] == 2).all()
    # On a regular grid the rule is the cubic B-spline's, (1, 6, 1) / 8.
    assert refinement.smooth(points)[: n * n, 2] == pytest.approx(np.sin(v) * (6 + 2 * np.cos(2 * np.pi / n)) / 8)
    assert edge_loop(quads, 0, 1).tolist() == list(range(n))
