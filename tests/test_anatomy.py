"""The default face moves as a real one does, and stays whole whatever its muscles do."""

from dataclasses import replace

import numpy as np
import pytest
import soundness

import facesim
from facesim import facs
from facesim.anatomy.head import Part
from facesim.export.truth import landmark_anchors
from facesim.expressions import EXPRESSIONS, levels_of
from facesim.physics.reduction import bundled_model

MM = 1e-3


@pytest.fixture(scope="module")
def simulator(face):
    return facesim.Simulator(face)


def landmark_motion(simulator, levels, landmark):
    head = simulator.face.head
    vertex = np.linalg.norm(head.vertices - head.landmarks[landmark], axis=1).argmin()
    return (simulator.settle(levels).vertices - head.vertices)[vertex] / MM


def test_the_lattice_is_large_and_well_formed(face):
    assert len(face.lattice.flat_nodes) >= 6000
    assert len(face.tissue.springs) >= 50_000
    assert face.lattice.volumes().min() > 0
    assert face.tissue.stiffness.min() > 0
    assert set(face.fibres) == set(facs.MUSCLES)


def check_ranges(simulator):
    ranges = soundness.ranges(simulator)
    assert 16 <= ranges["lip corner, AU12"] <= 20
    assert 10 <= ranges["lip corner, smile"] <= 16
    assert 8 <= ranges["brow"] <= 13
    assert 40 <= ranges["incisors"] <= 55
    assert ranges["eyeball in view"] == 0


def test_full_effort_moves_as_far_as_people_do(simulator):
    check_ranges(simulator)


def test_so_it_does_on_a_rigged_head(data):
    check_ranges(facesim.Simulator(facesim.rig(data / "shapes" / "head.obj")))


@pytest.mark.parametrize(
    ("levels", "landmark", "direction"),
    [
        ("zygomaticus_major_left", 291, (1, 1, -1)),
        ("depressor_anguli_oris_right", 61, (0, -1, 0)),
        ("frontalis_lateral_left", 334, (0, 1, 0)),
        ("AU04_left", 336, (-1, -1, 0)),
        ("AU10", 0, (0, 1, 0)),
        ("AU18", 291, (-1, 0, 1)),
        ("AU20", 61, (-1, 0, -1)),
        ("AU22", 0, (0, 0, 1)),
        ("mouth_left", 17, (1, 0, 0)),
        ("jaw_right", 152, (-1, 0, 0)),
        ("jaw_forward", 152, (0, 0, 1)),
    ],
)
def test_muscles_pull_the_way_that_anatomy_says(simulator, levels, landmark, direction):
    moved = landmark_motion(simulator, levels, landmark)
    assert (moved * direction)[np.flatnonzero(direction)].min() > 1.5


def test_random_activations_leave_the_face_whole(simulator):
    simulator.reset()
    for row in (*soundness.random_activations(4), np.ones(len(facs.ACTUATORS))):
        found = soundness.trial(simulator, row)
        assert found.pop("non-finite") == 0
        assert found.pop("from rest afterwards") < 0.1
        assert found.pop("volume change, %") < (3 if row.min() < 1 else 5)
        assert max(found.values()) < 0.5, found


@pytest.mark.parametrize("dt", [1e-3, 1 / 30, 10.0])
def test_any_frame_rate_is_stable(simulator, dt):
    simulator.reset()
    for row in soundness.random_activations(4, seed=1):
        moved = simulator.step(row, dt).vertices - simulator.face.head.vertices
        assert np.linalg.norm(moved, axis=1).max() < 70 * MM


def test_mirrored_activations_give_the_mirrored_face(simulator):
    assert soundness.mirror_error(simulator, levels_of("AU12_left+AU2_right+AU45_left+jaw_left=0.5")) < 0.1


def test_halving_the_spacing_hardly_changes_a_smile(face):
    assert soundness.refinement_change(face) < 10


def test_the_reduced_model_follows_the_full_solver(simulator):
    rows = np.vstack([[facs.activations_of(levels) for levels in EXPRESSIONS.values()], soundness.unit_mixes(12)])
    assert np.sqrt((soundness.reduced_errors(simulator, rows) ** 2).mean()) < 0.3


def test_the_reduced_jacobian_is_the_derivative():
    model, row, step = (
        bundled_model(),
        soundness.random_activations(1)[0],
        np.random.default_rng(0).normal(size=58) / 100,
    )
    difference = (model.positions(row + step) - model.positions(row - step)) / 2
    assert np.abs(np.tensordot(step, model.jacobian(row), 1) - difference).max() < 0.01 * np.abs(difference).max()


def test_under_palsy_the_healthy_side_drags_the_mouth_across(face, simulator):
    weak = facesim.Simulator(face.weakened({"left": 0}))
    assert landmark_motion(weak, "AU12", 0)[0] < -2
    assert landmark_motion(weak, "AU12", 291)[1] < 0.2 * landmark_motion(simulator, "AU12", 291)[1]
    assert landmark_motion(weak, "AU26", 152) == pytest.approx(landmark_motion(simulator, "AU26", 152), abs=1)


def test_a_weak_side_droops_at_rest_and_more_with_age(face):
    young, old = (facesim.Simulator(replace(face, age=age).weakened({"left": 0})) for age in (30, 80))
    for landmark in (291, 334, 374):  # the mouth's corner, the brow and the lower lid
        assert landmark_motion(old, {}, landmark)[1] < 1.4 * landmark_motion(young, {}, landmark)[1] < -0.7
    assert landmark_motion(young, {}, 0)[0] < -0.3  # the healthy side's tone wins
    assert abs(landmark_motion(young, {}, 105)[1]) < 0.3
    assert young.reset().vertices == pytest.approx(young.settle({}).vertices, abs=1e-4)
    assert distance(young, "AU45", 386, 374) > 9 and distance(young, "AU45", 159, 145) < 1


def test_gravity_is_part_of_the_droop(face, monkeypatch):
    heavy = landmark_motion(facesim.Simulator(face.weakened({"left": 0})), {}, 433)[1]
    monkeypatch.setattr("facesim.anatomy.tone._GRAVITY", np.zeros(3))
    assert heavy < landmark_motion(facesim.Simulator(face.weakened({"left": 0})), {}, 433)[1] - 0.5


def test_the_healthy_face_rests_as_its_mesh(simulator):
    assert abs(simulator.settle({}).vertices - simulator.face.head.vertices).max() < 0.06 * MM


def distance(simulator, levels, upper, lower, axis=1):
    """Between two landmarks along an axis [mm]."""
    head = simulator.face.head
    corners, weights = (array[[upper, lower]] for array in landmark_anchors(head))
    moved = ((simulator.settle(levels).vertices - head.vertices)[corners] * weights[..., None]).sum(axis=1)
    return np.subtract(*(head.landmarks[[upper, lower]] + moved)[:, axis]) / MM


def test_each_action_of_the_lips_is_plain(simulator):
    def red_and_width(levels):
        red = distance(simulator, levels, 0, 17) - distance(simulator, levels, 13, 14)
        return np.array([red, distance(simulator, levels, 291, 61, axis=0)])

    pucker, funnel, tighten, press, roll = (
        red_and_width(unit) / red_and_width({}) for unit in ("AU18", "AU22", "AU23", "AU24", "AU28")
    )
    assert pucker[0] > 1 and pucker[1] < 0.8
    assert funnel[1] < 0.85 and distance(simulator, "AU22", 13, 14) > 4
    assert tighten[0] < 0.7 and press[0] < 0.7 and tighten[1] < press[1] - 0.07
    assert roll[0] < 0.5


def test_the_lips_seal_over_an_open_jaw_and_on_air(simulator):
    assert distance(simulator, "AU26=0.4", 13, 14) > 12
    assert distance(simulator, "AU26=0.4+AU24", 13, 14) < 1
    assert distance(simulator, "cheek_puff", 13, 14) < 1


def test_au25_is_the_gap_between_the_lips(simulator):
    for text in ("AU25", "AU25B", "smile", "AU12", "AU6+AU12C", "AU26=0.2", "AU26=0.3+AU24", "AU10+AU17", "AU22"):
        gap = np.clip(distance(simulator, text, 13, 14) * MM / facs.FULL_GAP, 0, 1)
        assert facs.unit_level("AU25", levels_of(text)) == pytest.approx(gap, abs=0.15), text


def test_a_smile_rounds_the_cheek_and_lifts_the_lower_lid_even_with_the_eyes_shut(simulator):
    assert distance(simulator, "AU6+AU12", 13, 14) < 1.5
    assert landmark_motion(simulator, "AU6+AU12C", 280)[1:].min() > 3
    assert landmark_motion(simulator, "AU6", 374)[1] > 1.5
    assert landmark_motion(simulator, "AU6+AU45", 347)[1] > 0.9 * landmark_motion(simulator, "AU6", 347)[1]


def test_air_moves_the_cheeks_and_the_tongue_passes_the_lips(simulator):
    assert (
        landmark_motion(simulator, "cheek_puff", 427)[[0, 2]].sum() > 6
        and landmark_motion(simulator, "AU35", 427)[0] < -3
    )
    pose, parts = simulator.settle("tongue_out"), simulator.face.head.parts
    assert pose.vertices[parts == Part.LOWER_TEETH, 2].max() > simulator.face.head.landmarks[17, 2] + 6 * MM
    assert distance(simulator, "tongue_out", 13, 14) > 8


# muscle: (its length [mm], and the slope of its fibres [degrees], 0 outward and 90 upward from the insertion)
COURSES = {
    "frontalis_medial": ((45, 80), (80, 100)),
    "corrugator": ((28, 42), (180, 205)),
    "levator_labii_superioris_alaeque_nasi": ((29, 45), (90, 115)),
    "levator_labii_superioris": ((35, 50), (60, 85)),
    "zygomaticus_minor": ((45, 60), (35, 55)),
    "zygomaticus_major": ((45, 70), (35, 55)),
    "levator_anguli_oris": ((25, 38), (70, 90)),
    "buccinator": ((31, 48), (-10, 10)),
    "risorius": ((42, 60), (-10, 10)),
    "depressor_anguli_oris": ((25, 40), (-80, -50)),
    "depressor_labii_inferioris": ((18, 36), (-75, -45)),
    "mentalis": ((17, 26), (80, 100)),
}


@pytest.mark.parametrize("muscle", COURSES)
def test_a_muscle_runs_as_in_the_textbooks(face, muscle):
    (shortest, longest), (least, most) = COURSES[muscle]
    x, y = face.bundles[f"{muscle}_left"][0].chord
    assert shortest <= np.linalg.norm(np.diff(face.fibres[f"{muscle}_left"][3], axis=0), axis=1).sum() / MM <= longest
    assert (np.degrees(np.arctan2(y, x)) - least) % 360 <= most - least


def test_muscles_lie_in_their_layers_and_on_their_own_lips(face):
    def located(muscle):
        return face.lattice.layout.chart.locate(face.fibres[f"{muscle}_left"])

    def depth(muscle):
        uv, surfaces = located(muscle)[..., :2], face.lattice.surfaces
        skin, deep = surfaces.sample(surfaces.skin, uv), surfaces.sample(surfaces.deep, uv)
        return ((skin - located(muscle)[..., 2]) / (skin - deep)).mean()

    assert depth("buccinator") > depth("levator_anguli_oris") > depth("zygomaticus_major") > depth("risorius")
    assert depth("mentalis") > depth("depressor_labii_inferioris") > depth("depressor_anguli_oris")
    for part in ("deep", "superficial"):
        upper, lower = (located(f"orbicularis_oris_{part}_{lip}")[3, 1:, :2] for lip in ("upper", "lower"))
        assert face.lattice.layout.mouth.height(upper).min() > 0 > face.lattice.layout.mouth.height(lower).max()


def test_people_differ_in_their_muscles_and_keep_them_when_saved(face, simulator, tmp_path):
    replace(face, identity=7, age=70).save(tmp_path / "a.face")
    other = facesim.load_face(tmp_path / "a.face")
    assert (other.identity, other.age) == (7, 70)
    assert (
        0.2
        < soundness.rms(face, facesim.Simulator(other).settle("smile").vertices - simulator.settle("smile").vertices)
        < 2
    )


def test_stiffer_tissue_moves_less(face, simulator):
    stiff = facesim.Simulator(face.stiffened(2))
    assert 0.4 < landmark_motion(stiff, "AU12", 291)[1] / landmark_motion(simulator, "AU12", 291)[1] < 0.8


def test_pulled_skin_springs_back(simulator):
    head = simulator.face.head
    cheek = np.linalg.norm(head.vertices - head.landmarks[425], axis=1).argmin()
    simulator.reset()
    simulator.grab(cheek, head.vertices[cheek] + [0.01, 0, 0.01])
    assert simulator.step({}, 0.2).vertices[cheek, 2] - head.vertices[cheek, 2] > 4 * MM
    simulator.release()
    assert np.abs([simulator.step({}, 0.2).vertices for _ in range(2)][-1] - head.vertices).max() < 0.1 * MM
