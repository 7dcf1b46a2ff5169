"""Video, photos and folders as people really save them."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from short_clips import smile_frames

from facesim.errors import FacesimError, FacesimWarning
from facesim.vision import hdr, limits, network
from facesim.vision.ahead import read_ahead
from facesim.vision.clips import find_clips
from facesim.vision.flow import CELL, Reference, correlation, sample
from facesim.vision.footage import open_footage, read_photo, spread
from facesim.vision.frame import Frame, similarity

PICTURE = np.zeros((48, 64, 3), np.uint8)
PICTURE[:24, :32], PICTURE[:24, 32:], PICTURE[24:, :32] = (220, 40, 40), (40, 220, 40), (40, 40, 220)


def write_video(
    path, images, ticks=None, codec="libx264", pixels="yuv420p", prepare=lambda stream: None, rate=30, **muxing
):
    with av.open(str(path), "w", options=muxing) as container:
        stream = container.add_stream(codec, rate)
        (stream.codec_context.height, stream.codec_context.width), stream.codec_context.pix_fmt = (
            images[0].shape[:2],
            pixels,
        )
        stream.codec_context.gop_size = 30
        prepare(stream)
        for tick, image in zip(ticks or range(len(images)), images, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            frame.pts, frame.time_base = tick, Fraction(1, rate)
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


def sliding(count):
    return [np.roll(PICTURE, shift, axis=1) for shift in range(count)]


def times_of(path):
    with warnings.catch_warnings(action="error"):
        return [frame.time for frame in open_footage(path)]


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [(f"a.{ending}", "libx264", 30) for ending in ("avi", "h264", "mp4", "mkv", "ts", "flv", "asf")]
    + [("a.h264", "libx264", 60), ("a.avi", "mpeg4", 24), ("a.mpg", "mpeg2video", 25)],
)
def test_b_frames_are_timed_alike_in_every_container(tmp_path, name, codec, rate):
    def b_frames(stream):
        stream.codec_context.options = {"bf": "3", "x264-params": "b-adapt=0"}

    path = write_video(tmp_path / name, sliding(40), codec=codec, prepare=b_frames, rate=rate)
    assert times_of(path) == pytest.approx(np.arange(40) / rate, abs=2e-3)
    assert (open_footage(path).fps, open_footage(path).count) == (pytest.approx(rate, abs=0.5), 40)


def test_an_avi_keeps_its_pause(tmp_path):
    ticks = [*range(12), *range(40, 52)]
    assert times_of(write_video(tmp_path / "a.avi", sliding(24), ticks)) == pytest.approx(np.divide(ticks, 30))


def test_a_browsers_recording_has_the_rate_of_its_stamps(tmp_path):
    """It states neither a true rate nor its length, and may give two frames one stamp."""
    ticks = [0, *(40 * np.arange(150) + np.arange(150) % 3).tolist()]
    source = write_video(tmp_path / "a.webm", sliding(151), [-1, *ticks[1:]], "libvpx", rate=1000)
    with av.open(source) as old, av.open(path := tmp_path / "b.webm", "w", options={"live": "1"}) as new:
        stream = new.add_stream_from_template(old.streams[0])
        for tick, packet in zip(ticks, old.demux(), strict=False):
            packet.stream, packet.pts, packet.dts = stream, tick, tick
            new.mux(packet)
    footage, times = open_footage(path), times_of(path)
    assert (footage.fps, footage.count) == (pytest.approx(25, abs=0.3), 151)
    assert times == pytest.approx(np.divide(ticks, 1000), abs=1.1e-3) and np.diff(times).min() > 0
    assert len(list(footage.skim(36))) > 25


@pytest.mark.parametrize("start", [0, 3000])
def test_joined_recordings_run_on(tmp_path, start):
    parts = [write_video(tmp_path / f"{k}.ts", sliding(30), range(k * start, k * start + 30)) for k in (0, 1)]
    (path := tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    with warnings.catch_warnings(action="ignore"):
        assert [frame.time for frame in open_footage(path)] == pytest.approx(np.arange(60) / 30, abs=1e-3)


def test_real_files_of_odd_containers(data):
    assert times_of(data / "cases/b_frames.avi") == pytest.approx(np.arange(72) / 30)
    browser = open_footage(data / "cases/browser.webm")
    assert 29 < browser.fps < 31 and times_of(browser)[-1] == pytest.approx(3.201)
    high, usual = (next(iter(open_footage(data / name))).rgb for name in ("cases/hlg.mov", "clips/smile.mp4"))
    assert abs(high.astype(int) - usual).mean() < 4


def in_high_range(light, transfer):
    """BT.2100's signal for BT.709 light (..., 3), where 1 is a white page."""
    nits = 203 * light @ np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]).T
    if transfer == hdr.PQ:
        power = (nits / 10_000) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    scene = nits / 1000 * (nits @ (0.2627, 0.678, 0.0593) / 1000)[..., None] ** (1 / 1.2 - 1)
    return np.where(scene < 1 / 12, (3 * scene) ** 0.5, 0.17883277 * np.log(abs(12 * scene - 0.28466892)) + 0.55991073)


@pytest.mark.parametrize("transfer", [hdr.HLG, hdr.PQ])
def test_high_dynamic_range_keeps_its_colours_and_its_highlights(tmp_path, transfer):
    colours = np.array([(225, 170, 145), (110, 75, 60), (30, 30, 30), (128, 128, 128), (90, 130, 190)])
    signal = in_high_range(np.vstack([(colours / 255) ** 2.4, np.full((2, 3), [[1.0], [2.5]])]), transfer)
    luma = signal @ (0.2627, 0.678, 0.0593)
    levels = 64 + 876 * luma, 512 + 896 * (signal[:, 2] - luma) / 1.8814, 512 + 896 * (signal[:, 0] - luma) / 1.4746
    with av.open(path := tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("ffv1", 30, width=7 * 32, height=32, pix_fmt="yuv420p10le")
        frame = av.VideoFrame(7 * 32, 32, "yuv420p10le")
        for tagged in (stream.codec_context, frame):
            tagged.color_trc, tagged.color_primaries, tagged.colorspace, tagged.color_range = transfer, 9, 9, 1
        for plane, level in zip(frame.planes, levels, strict=True):
            rows = np.frombuffer(plane, "<u2").reshape(plane.height, -1)
            rows[:, : plane.width] = level.round().repeat(plane.width // 7)
        container.mux([*stream.encode(frame), *stream.encode()])
    (frame,) = open_footage(path)
    crop = frame.rgb_crop(similarity(np.array([111.5, 15.5]), 224, 0, 224), 224)
    for picture in (frame.rgb[8:24], crop[104:120]):
        shown = picture.reshape(16, 7, 32, 3)[:, :, 8:24].mean(axis=(0, 2))
        assert abs(shown[:5] - colours).max() < 7
        assert 235 < shown[5].mean() < shown[6].mean() - 5


def test_a_camera_is_opened_by_the_thread_that_names_it(monkeypatch):
    openers = []

    def refusing(number):
        openers.append(threading.current_thread())
        return SimpleNamespace(read=lambda: (False, None), release=lambda: None)

    monkeypatch.setattr(cv2, "VideoCapture", refusing)
    with ThreadPoolExecutor(1) as reader, pytest.raises(FacesimError, match="camera 0: .*permission"):
        reader.submit(list, open_footage(0)).result()
    assert openers == [threading.main_thread()]


def test_networks_are_loaded_without_their_path(monkeypatch):
    given, interpreter = [], network.Interpreter
    monkeypatch.setattr(network, "Interpreter", lambda **options: given.extend(options) or interpreter(**options))
    with ThreadPoolExecutor(1) as fresh:
        blank = np.zeros((1, 128, 128, 3), np.float32)
        _, logits = fresh.submit(network.run_network, "face_detection_short_range", blank).result()
    assert logits.max() < 0 and "model_content" in given and "model_path" not in given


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


def faces_as(folder, pictures, **saving):
    folder.mkdir()
    for number, picture in enumerate(pictures, 1):
        Image.fromarray(picture).save(folder / f"IMG_{number:04}.jpg", quality=90, **saving)
    return folder


def test_a_moving_faces_frames_are_one_clip_unless_a_still_camera_took_them(tmp_path):
    moving = [np.roll(frame, 6 * k, axis=1) for k, frame in enumerate(smile_frames()[2:6])]
    assert find_clips([faces_as(tmp_path / "frames", moving)]) == [tmp_path / "frames"]
    assert len(list(open_footage(tmp_path / "frames"))) == 4
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.ExposureTime] = 0.01
    assert len(find_clips([faces_as(tmp_path / "photos", moving, exif=exif)])) == 4


@pytest.mark.parametrize("sitters", ["0123", "01", "000111", "000001111122222"])
def test_numbered_photos_of_unlike_faces_are_not_one_clip(tmp_path, sitters):
    face = smile_frames()[0]
    marks = [cv2.GaussianBlur(np.random.default_rng(k).normal(1, 0.5, face.shape[:2]), (0, 0), 2) for k in range(4)]
    marks = [marks[int(sitter)] for sitter in sitters]
    folder = faces_as(tmp_path / "photos", [(face * own[..., None]).clip(0, 255).astype(np.uint8) for own in marks])
    assert find_clips([folder]) == sorted(folder.iterdir())
    with pytest.raises(FacesimError, match="separate photos"):
        list(open_footage(folder))
    assert len(list(open_footage(folder).skim(36))) == len(sitters)  # as --neutral does


def test_four_real_people_get_a_track_each(data, tmp_path, cli):
    folder = faces_as(tmp_path / "photos", map(read_photo, sorted((data / "photos/smiling").iterdir())[:4]))
    assert cli("fit", folder, "-o", f"{tmp_path}/out/", "--jobs", 1).returncode == 0
    assert sorted(path.stem for path in (tmp_path / "out").glob("*.csv")) == [f"IMG_000{k}" for k in (1, 2, 3, 4)]
