"""Video, photos and folders as people really save them."""

import warnings
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from facesim.errors import FacesimError, FacesimWarning
from facesim.vision import limits
from facesim.vision.ahead import read_ahead
from facesim.vision.flow import CELL, Reference, correlation, sample
from facesim.vision.footage import open_footage, read_photo, spread
from facesim.vision.frame import Frame, similarity

PICTURE = np.zeros((48, 64, 3), np.uint8)
PICTURE[:24, :32], PICTURE[:24, 32:], PICTURE[24:, :32] = (220, 40, 40), (40, 220, 40), (40, 40, 220)


def write_video(path, images, ticks=None, codec="libx264", pixels="yuv420p", prepare=lambda stream: None):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 30)
        (stream.codec_context.height, stream.codec_context.width), stream.codec_context.pix_fmt = (
            images[0].shape[:2],
            pixels,
        )
        stream.codec_context.gop_size = 30
        prepare(stream)
        for tick, image in zip(ticks or range(len(images)), images, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            frame.pts, frame.time_base = tick, Fraction(1, 30)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def assert_shows_picture(frame, picture=PICTURE):
    assert frame.size == (64, 48)
    assert np.median(abs(frame.rgb.astype(int) - picture)) < 4
    crop = frame.rgb_crop(similarity(np.array([31.5, 23.5]), 48, 0, 48), 48)
    assert (crop.argmax(axis=2) == picture[:, 8:56].argmax(axis=2))[4:20].mean() > 0.95


@pytest.mark.parametrize("turns", [0, 1, 2, 3])
def test_rotation_tag(tmp_path, turns):
    stored = [np.rot90(PICTURE, -turns)]
    path = write_video(tmp_path / "a.mp4", stored, prepare=lambda stream: stream.set_display_rotation(90 * turns))
    assert_shows_picture(*open_footage(path))


def test_pixels_that_are_not_square(tmp_path):
    def wide(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    assert_shows_picture(*open_footage(write_video(tmp_path / "a.mp4", [PICTURE[:, ::2]], prepare=wide)))


@pytest.mark.parametrize("pixels", ["yuv420p10le", "yuv444p", "bgr0"])
def test_pixel_formats(tmp_path, pixels):
    assert_shows_picture(*open_footage(write_video(tmp_path / "a.mkv", [PICTURE], codec="ffv1", pixels=pixels)))


def test_mirrored(tmp_path):
    assert_shows_picture(*open_footage(write_video(tmp_path / "a.mp4", [PICTURE[:, ::-1]]), mirrored=True))


def test_times_are_the_files_own_from_its_first_frame(tmp_path):
    path = write_video(tmp_path / "a.mkv", [PICTURE] * 4, ticks=[30, 31, 40, 42])
    with warnings.catch_warnings(action="error"):
        assert [frame.time for frame in open_footage(path)] == pytest.approx([0, 1 / 30, 10 / 30, 12 / 30], abs=1e-3)


def test_a_cut_file_gives_what_it_has_and_a_warning(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (60, 48, 64, 3), np.uint8)
    path = write_video(tmp_path / "a.mkv", noise)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.warns(FacesimWarning, match="cut short"):
        assert 15 < len(list(read_ahead(open_footage(path)))) < 45


def test_skimming_reaches_all_through_a_long_video(tmp_path):
    footage = open_footage(write_video(tmp_path / "a.mp4", [PICTURE] * 900))
    times = [frame.time for frame in footage.skim(36)]
    assert len(times) == 36 and times[0] == 0 and times[-1] > 25 and 0 < np.diff(times).min() < np.diff(times).max() < 8


@pytest.mark.parametrize("total", [1000, None, 10])
def test_spread_is_bounded_whatever_the_header_says(total):
    chosen = list(spread(range(1000), 30, total))
    assert len(chosen) < 60 and chosen[0] == 0 and chosen[-1] > 800


def test_exif_rotation_and_sixteen_bits(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(PICTURE)).save(tmp_path / "a.JPG", exif=exif, quality=95)
    assert_shows_picture(*open_footage(tmp_path / "a.JPG"))
    Image.fromarray(np.full((4, 4), 0x8000, np.uint16)).save(tmp_path / "b.png")
    assert (read_photo(tmp_path / "b.png") == 128).all()


def test_frames_in_a_folder_are_counted_as_people_count(tmp_path):
    for number in (10, 9, 100):
        Image.fromarray(np.full((8, 8), number, np.uint8)).save(tmp_path / f"frame{number}.png")
    (tmp_path / "._frame9.png").write_bytes(b"resource fork")
    assert [frame.grey[0, 0] for frame in open_footage(tmp_path)] == [9, 10, 100]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mp4", b"", "empty"),
        ("a.mp4", b"no video" * 99, "cannot be decoded"),
        ("a.jpg", b"no photo", "as a photo"),
        ("a.csv", b"time,AU12", "a table"),
    ],
)
def test_bad_files_get_one_line(tmp_path, capfd, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(FacesimError, match=message):
        list(open_footage(tmp_path / name))
    assert not capfd.readouterr().err


def test_limits(tmp_path):
    Image.new("1", (limits.MAX_SIDE + 1, 2)).save(tmp_path / "a.png")
    with pytest.raises(FacesimError, match="limit"):
        open_footage(tmp_path / "a.png")
    with pytest.raises(FacesimError, match="limit"):
        list(open_footage(write_video(tmp_path / "a.mkv", [PICTURE] * 2, ticks=[0, 30 * 3600 * 13])))


def test_a_coarse_crop_is_centred_and_does_not_alias():
    row, column = np.indices((400, 400))
    image = np.dstack([(column // 2 + 50 * ((row + column) % 2)).astype(np.uint8)] * 3)
    crop = Frame.from_rgb(image).grey_crop(similarity(np.array([201.0, 190.0]), 256, 0, 32), 32)
    assert abs(crop - ((201 + 8 * (np.arange(32) - 15.5)) / 2 + 25)).max() < 1.5


def test_flow_finds_a_known_warp_under_other_light():
    skin = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 200, (160, 160)).astype(np.float32), (0, 0), 2) + 120
    grid = np.indices((24, 24))[::-1].astype(np.float32) * CELL + 30
    true = grid + np.stack([2.5 * np.sin(grid[1] / 30), 2 * np.cos(grid[0] / 25)])
    reference = Reference(sample(skin, true), np.pad(np.ones((92, 92), np.float32), 2), cut=12)
    relit = skin * np.linspace(0.4, 1, 160, dtype=np.float32)
    found = reference.register(relit, grid, grid, far=True)
    assert np.median(np.hypot(*(found.nodes - true))) < 0.2
    assert np.median(correlation(found.moments)) > 0.95
