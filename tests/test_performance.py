"""Timing, scale, smoothing, key frames and sound."""

from fractions import Fraction

import av
import numpy as np
import pytest

import facesim
from facesim import FacesimError
from facesim.errors import FacesimWarning
from facesim.rendering.sound import RATE, sound_of
from facesim.rendering.video import open_video


def level(motion, name, time):
    return np.interp(time, motion.time, motion.track[name])


def test_each_unit_keeps_its_own_times(face):
    motion = facesim.simulate("AU12D+AU6", face, 100, onset="0.2,AU6=1", peak={"AU12": 0.6}, hold=0.5, offset="AU6=3")
    assert level(motion, "AU12", [0.2, 0.4, 0.6, 1.1, 1.55]) == pytest.approx([0, 0.4, 0.8, 0.8, 0], abs=1e-6)
    assert level(motion, "AU06", [1, 1.45, 1.95, 2.475, 3]) == pytest.approx([0, 1, 1, 0.5, 0], abs=1e-3)
    assert len(motion) == 325


def test_a_duration_stretches_an_expression(face):
    usual, slow = facesim.simulate("smile", face, 30), facesim.simulate("smile", face, 15, duration=4)
    assert np.allclose(slow.track.controls, usual.track.controls) and np.allclose(slow.time, 2 * usual.time)


def test_a_performance_is_scaled_by_region_and_smoothed_without_delay_or_loss_of_blinks(face):
    time = np.arange(61) / 60
    spike = 0.8 * (time == 0.5)
    levels = facesim.facs.controls_of({"AU01": 0.6, "AU12": 0.3, "AU26": spike, "AU45": spike})
    track = facesim.Track.from_activations(time, levels, head_yaw=20 * time)
    scaled = facesim.simulate(track, face, scale="2,brow=0.5,AU12_left=0,head=0.1").track
    assert [scaled[name][-1] for name in ("AU01", "AU12_left", "AU12_right", "head_yaw")] == [0.3, 0, 0.6, 2]
    assert scaled["jaw_open"].max() == 1
    smooth = facesim.simulate(track, face, smooth=0.2).track
    jaw = smooth["jaw_open"]
    assert jaw.argmax() == 30 and jaw[[24, 36]] == pytest.approx(jaw[30] / 2, rel=0.03)
    assert np.array_equal(smooth["AU45"], track["AU45"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"onset": 1, "peak": 0.5}, "out of order"),
        ({"peak": 1, "hold": 1, "offset": 1.5}, "out of order"),
        ({"duration": 0}, "above 0"),
        ({"onset": 3, "duration": 1}, "not within the duration"),
        ({"scale": "nose=2"}, "unknown region"),
        ({"scale": "1,5"}, "give a number"),
        ({"smooth": float("nan")}, "out of range"),
    ],
)
def test_what_cannot_be_played_is_refused(face, options, cause):
    with pytest.raises(FacesimError, match=cause):
        facesim.simulate("smile", face, **options)


def test_blank_cells_lie_between_their_keys_but_only_when_played(tmp_path, face):
    (path := tmp_path / "keys.csv").write_text("time,AU12,AU01,head_yaw\n0,0,,0\n1,,0.4,\n2,,,30\n4,0.8,0.1,\n")
    track = facesim.simulate(path, face).track
    assert track["AU12"] == pytest.approx([0, 0.2, 0.4, 0.8]) and track["AU01"] == pytest.approx([0.4, 0.4, 0.3, 0.1])
    assert track["head_yaw"].tolist() == [0, 15, 30, 30]
    with pytest.raises(FacesimError, match="empty"):
        facesim.read_track(path)
    with pytest.raises(FacesimError, match="its own times"):
        facesim.simulate(path, face, duration=3)


@pytest.fixture
def clip(tmp_path):
    """Its picture starts at 1 s. Its sound starts 0.2 s later, has a gap, and clicks 0.3 and 0.9 s into the picture."""
    with av.open(tmp_path / "clip.mkv", "w") as container:
        video, audio = container.add_stream("ffv1", 10, width=16, height=16), container.add_stream("pcm_s16le", 8000)
        for index in range(10, 22):
            frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            frame.pts, frame.time_base = index, Fraction(1, 10)
            container.mux(video.encode(frame))
        for start in (9600, 14400):
            samples = np.zeros((1, 4800), np.int16)
            samples[0, 1600:1604] = 30000
            sound = av.AudioFrame.from_ndarray(samples, "s16", "stereo")
            sound.rate, sound.pts, sound.time_base = 8000, start, Fraction(1, 8000)
            container.mux(audio.encode(sound))
        container.mux(video.encode())
    return tmp_path / "clip.mkv"


def clicks(path):
    with av.open(path) as container:
        frames = list(container.decode(audio=0))
    loud = np.abs(np.hstack([frame.to_ndarray()[0] for frame in frames])) > 0.4
    times = frames[0].time + np.flatnonzero(loud) / RATE
    return times[np.diff(times, prepend=-1) > 0.05]


def test_sound_keeps_in_step_with_the_first_frame_across_gaps(tmp_path, clip):
    with open_video(tmp_path / "a.mp4", 10, sound_of(clip)) as write:
        for _ in range(12):
            write(np.zeros((16, 16, 3), np.uint8))
    assert clicks(tmp_path / "a.mp4") == pytest.approx([0.3, 0.9], abs=0.003)


def test_a_part_of_a_track_gets_its_own_part_of_the_sound(tmp_path, clip, face, monkeypatch):
    monkeypatch.setattr(
        "facesim.rendering.output.frames", lambda motion, *_, **__: np.zeros((len(motion), 16, 16, 3), "u1")
    )
    track = facesim.simulate("smile", face, 10).track
    facesim.render(facesim.simulate(track[0.5:1.2], face), tmp_path / "a.mp4", audio=clip)
    assert clicks(tmp_path / "a.mp4") == pytest.approx([0.4], abs=0.003)
    with pytest.warns(FacesimWarning, match="silent"):
        facesim.render(facesim.simulate(track[1.5:], face), tmp_path / "b.mp4", audio=clip)
    facesim.render(facesim.simulate(track, face), tmp_path / "mute.mp4")
    assert sound_of(tmp_path / "mute.mp4") is None
    for output, audio, cause in (
        ("c.mp4", "mute.mp4", "no sound"),
        ("c.gif", clip, "mp4"),
        ("a.mp4", "a.mp4", "input"),
    ):
        with pytest.raises(FacesimError, match=cause):
            facesim.render(facesim.simulate(track, face), tmp_path / output, audio=tmp_path / audio)
