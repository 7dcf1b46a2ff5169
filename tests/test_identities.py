"""Finding faces, and giving each person one number and their own camera."""

import cv2
import numpy as np
import pytest
from short_clips import FPS, smile_frames

import facesim
from facesim import FacesimError
from facesim.errors import FacesimWarning
from facesim.tracking import identities, multiface
from facesim.vision.detection import find_faces
from facesim.vision.footage import read_photo
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box
from facesim.vision.tiles import Tile, tile_around


@pytest.fixture(scope="module")
def rest():
    return smile_frames()[0]


@pytest.fixture(scope="module")
def points(rest):
    return find_faces(rest)[0][:, :2]


def numbers(pictures, **options):
    track = facesim.fit(pictures, fps=FPS, **options)
    return track["face"][track.seen].tolist()


def in_room(picture, left=0):
    room = np.tile(picture[:, :1], (1, 900, 1))
    room[:, left : left + picture.shape[1]] = picture
    room[:, -20:] = 255
    return room


def disguised(picture, points):
    """The same head, so blotched and tinted that neither its descriptor nor its colours match."""
    blotches = cv2.GaussianBlur(np.random.default_rng(0).normal(size=picture.shape[:2]), (0, 0), 3.5)
    head = cv2.ellipse(np.zeros(picture.shape[:2]), (points.mean(axis=0).tolist(), (200, 330), 0), 1, -1)[..., None]
    tinted = picture * (1 + 0.16 * blotches / blotches.std())[..., None] * [0.7, 0.95, 1.1]
    return np.where(head, tinted, picture).clip(0, 255).astype(np.uint8)


def test_place_comes_before_looks_but_not_across_a_cut(rest, points):
    other, board = disguised(rest, points), cv2.rectangle(rest.copy(), (40, 0), (280, 320), (40, 90, 60), -1)
    assert numbers(map(in_room, [rest] * 2 + [board] * 4 + [other] * 2)) == [0] * 4
    assert numbers(map(in_room, [rest] * 2 + [other] * 2 + [rest])) == [0, 0, 1, 1, 0]
    assert numbers([in_room(rest)] * 2 + [0 * in_room(rest)] * 4 + [in_room(other)] * 2) == [0, 0, 1, 1]


def test_a_stranger_who_turns_out_to_be_known_is_joined_to_them(rest, points, monkeypatch):
    other = disguised(rest, points)
    back = [cv2.addWeighted(rest, share, other, 1 - share, 0) for share in np.linspace(0, 1, 12).clip(0, 1)]
    clip = [in_room(rest)] * 2 + [0 * in_room(rest)] + [in_room(picture, 500) for picture in [*back, rest, rest]]
    monkeypatch.setattr(identities.Identities, "survey", lambda *_: None)  # in a long clip, it would miss all this
    assert set(numbers(clip)) == {0}
    monkeypatch.setattr(multiface, "_PROBATION", 0)
    monkeypatch.setattr(multiface, "_LAG", 1)
    monkeypatch.setattr(multiface, "_BLOCK", 1)
    assert set(numbers(clip)) == {0, 1}


def test_a_face_that_is_too_small_is_left_out(rest, points):
    side = round(320 * 28 / np.ptp(points[:, 0]))
    small = cv2.resize(rest, (side, side), interpolation=cv2.INTER_AREA)
    with pytest.raises(FacesimError, match="no face is large enough to measure; it must be 32 pixels"):
        facesim.fit(np.pad(small, ((40, 40), (40, 40), (0, 0)), "edge"))
    both = np.pad(rest, ((0, 0), (0, side), (0, 0)), "edge")
    both[-side:, -side:] = small
    with pytest.warns(FacesimWarning, match="under 32 pixels wide is too small") as warned:
        assert numbers([both] * 2) == [0, 0]
    assert len(warned) == 1


@pytest.mark.parametrize(("margin", "pixels"), [(1, 48), (0.85, 160)])
def test_a_face_that_fills_its_picture(rest, points, margin, pixels):
    side, middle = int(margin * np.ptp(points[:, 1])), (points.min(axis=0) + points.max(axis=0)) / 2
    crop = cv2.resize(cv2.getRectSubPix(rest, (side, side), middle.tolist()), (pixels, pixels), None, 0, 0, 3)
    assert abs(facesim.fit(crop[..., 1])["head_yaw"]) < 5


def test_each_tile_of_a_call_is_its_own_camera(rest):
    tile = np.pad(rest, ((0, 0), (80, 80), (0, 0)), "edge")
    call = np.pad(np.hstack([tile, (0.8 * tile).astype(np.uint8)]), ((180, 40), (0, 0), (0, 0)))
    track, alone = facesim.fit(call, fov=55), facesim.fit(tile, fov=55)
    assert track.head_angles == pytest.approx(np.tile(alone.head_angles, (2, 1)), abs=1.5)
    assert track["head_z"] == pytest.approx(alone["head_z"][0], rel=0.03)
    assert sorted(facesim.fit(np.hstack([tile, tile[:, ::-1]]))["head_yaw"]) == pytest.approx([-12, 12], abs=3)


def test_bars_a_door_frame_and_a_leaning_wall_make_no_tile():
    def tile(picture):
        return tile_around(Frame.from_rgb(picture), Box(np.array([200.0, 180.0]), 120, 0))

    wall = np.full((360, 640, 3), 150, np.uint8)
    assert tile(cv2.rectangle(wall.copy(), (100, 90), (339, 269), (90, 90, 200), -1)) == Tile(100, 90, 240, 180)
    assert tile(np.pad(wall[:, :480], ((0, 0), (80, 80), (0, 0)))) is None
    assert tile(cv2.rectangle(wall.copy(), (0, 0), (70, 360), (90, 60, 20), -1)) is None
    assert tile(cv2.line(wall.copy(), (350, 0), (356, 360), (20, 20, 20), 9, cv2.LINE_AA)) is None


def test_real_faces_at_sixty_degrees_are_found_and_kept(data):
    photos = [read_photo(path) for path in sorted(data.glob("turned/person0[24]*60.jpg"))]
    found = [photo for photo in photos if find_faces(photo)]
    assert len(found) >= len(photos) - 1
    assert numbers([found[-1]] * 3) == [0] * 3
