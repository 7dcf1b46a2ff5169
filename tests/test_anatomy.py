"""The default face moves as a real one does, and stays whole whatever its muscles do."""

import numpy as np
import pytest
import soundness

import facesim
from facesim import facs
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
    assert 10 <= ranges["lip corner, AU12"] <= 16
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
    assert landmark_motion(weak, "AU26", 152) == pytest.approx(landmark_motion(simulator, "AU26", 152))  # another nerve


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
