"""The clinical measures: on made-up millimetres, on drawn faces, and on the real photos of `cases/`."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from made_tracks import examined
from PIL import Image
from short_clips import drawn

import facesim
from facesim import Track, facs
from facesim.anatomy.bundled import bundled_head
from facesim.clinic.examination import MOVEMENTS, examine_tracks
from facesim.physics.reduction import bundled_model
from facesim.tracking.neutral import learn_person


def test_each_movement_is_found_and_measured_on_both_sides():
    row = facesim.table(examined(left=0.6, droop=4)).iloc[0]
    expected = {"brow": 8, "lid": 10, "mouth_corner": 10, "snarl": 6, "pucker": 5, "dental_show": 6}
    for name, right in expected.items():
        assert (row[f"{name}_left_mm"], row[f"{name}_right_mm"]) == pytest.approx((0.6 * right, right))
    assert (row.lid_gap_left_mm, row.tight_lid_gap_left_mm, row.lid_gap_right_mm) == pytest.approx((4, 2.8, 0))
    assert (row.smile_angle_left, row.rest_brow_mm, row.brow_asymmetry) == pytest.approx((114, -4, -0.4))
    assert {row.weaker, *(row[f"{name}_weaker"] for name in MOVEMENTS)} == {"left"}
    assert row.eye_synkinesis_side == row.mouth_synkinesis_side == "neither"


def test_an_even_face_is_even_and_the_sign_tells_overshoot_from_relapse():
    assert {pair.side for pair in examine_tracks([examined(0.95)]).measures.values()} == {"neither", None}
    smiles = facesim.examine([examined(share) for share in (0.5, 0.8, 1.25)]).query("measure == 'mouth_corner'")
    assert smiles.asymmetry.tolist() == pytest.approx([-0.5, -0.2, 0.2]) and smiles.side.iloc[-1] == "right"


def test_synkinesis_is_found_and_does_not_pass_for_a_smile():
    track = examined(left=0.3, synkinesis=4)
    found = examine_tracks([track])
    assert found["eye_synkinesis"].side == found["mouth_synkinesis"].side == found["mouth_corner"].side == "left"
    assert (found["eye_synkinesis"].difference, found["mouth_synkinesis"].left) == pytest.approx((4, 4))
    assert examine_tracks([track[:4]])["mouth_corner"].doubt == "not made"


@pytest.mark.parametrize(
    ("columns", "doubt"),
    [({"head_yaw": 40.0}, "turned"), ({"corner_out_left_mm": np.nan}, "hidden"), ({"residual": 1.2}, "noisy")],
)
def test_a_face_that_is_turned_hidden_or_badly_followed_gets_no_verdict(columns, doubt):
    smile = examine_tracks([examined(left=0.6, **columns)])["mouth_corner"]
    assert (smile.side, smile.doubt) == (None, doubt)


def test_a_track_of_the_first_release_has_no_millimetres_but_keeps_its_rest():
    row = facesim.table(Path(__file__).parent / "fixtures" / "track-0.1.csv").iloc[0]
    assert row[["brow_left_mm", "lid_gap_left_mm", "snarl_weaker", "neutral", "subject"]].isna().all()
    assert np.isfinite(row.rest_brow_mm)


LEVELS = {"AU12_left": 0.35, "AU12_right": 0.8, "AU01": 0.6, "AU02": 0.6}


@pytest.fixture(scope="module")
def photos():
    return drawn([{}, LEVELS])


def test_a_set_of_photos_gives_the_millimetres_that_the_face_moved_at_its_own_scale(photos, tmp_path):
    for name, photo in zip(("2 smile", "1 at rest"), photos[::-1], strict=True):
        Image.fromarray(photo).save(tmp_path / f"{name}.png")
    head = bundled_head()
    moved = bundled_model().positions(facs.activations_of(LEVELS)) - bundled_model().rest
    true = 1000 * np.linalg.norm(moved[head.nearest_skin(head.landmarks[[291, 61]]), :2], axis=1)
    pupils = 1000 * np.ptp(head.eye_centres[:, 0])
    smile, larger = (
        facesim.examine(tmp_path, ipd=ipd).set_index("measure").loc["mouth_corner"] for ipd in (pupils, 80)
    )
    assert [smile.left, smile.right] == pytest.approx(true, abs=1.2) and smile.side == "left"
    assert larger.right / smile.right == pytest.approx(80 / pupils)


def test_a_drooping_brow_is_read_in_full(photos):
    person = learn_person(photos[0][None])
    marks = []
    level = facesim.fit(photos[0][None], person, on_frame=lambda fit: marks.append(fit.faces[0].landmarks()))
    pixels = np.linalg.norm(marks[0][473] - marks[0][468]) / 63
    y, x = np.indices(photos[0].shape[:2], np.float32)
    brow, lid = marks[0][282, 1], marks[0][386, 1]
    down = (
        4
        * pixels
        * (x > marks[0][168, 0])
        * np.interp(y, [brow - 45 * pixels, brow - 12 * pixels, brow + 6 * pixels, lid], [0, 1, 1, 0])
    )
    drooped = facesim.fit(cv2.remap(photos[0], x, (y - down).astype(np.float32), cv2.INTER_LINEAR)[None])
    assert drooped["rest_brow_mm"][0] - level["rest_brow_mm"][0] == pytest.approx(-4, abs=0.7)


def test_each_of_two_people_gets_their_own_neutral(photos):
    other = np.ascontiguousarray(photos[0][:, ::-1] // 2)
    scene = np.hstack([photos[1], other])[None]
    one, both = (facesim.fit(scene, neutral) for neutral in (photos[0][None], {"a": photos[0][None], "b": other[None]}))
    assert one["neutral_given"].sum() == 1 and both["neutral_given"].sum() == 2
    left, right = (Track.one_face(both, number)["AU12_right"][0] for number in both.company)
    assert left > 0.3 and right < 0.1


def test_real_one_sided_smiles_come_out_in_order(data):
    photos = [data / "cases" / f"weak_025_left{share}.jpg" for share in (0, 30, 60, 100)]
    found = facesim.examine(photos, neutral=learn_person(data / "photos" / "neutral" / "025.jpg"))
    smiles = found[found.measure == "mouth_corner"]
    assert (smiles.asymmetry.diff()[1:] > 0.2).all() and smiles.side.tolist()[:2] == ["left", "left"]
