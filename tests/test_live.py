"""Frames that are handed over or piped in: a Tracker, arrays and iterators, pipes and streams' addresses."""

import io
import os
import signal
import socket
import subprocess
import sys
import threading
from itertools import islice

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from short_clips import FPS, LEVELS, smile_frames, write_clip

import facesim
from facesim import FacesimError
from facesim.errors import FacesimWarning
from facesim.tracking.fitting import fit_frames
from facesim.vision import footage
from facesim.vision.footage import open_footage


@pytest.fixture(scope="module")
def frames():
    return smile_frames()


def in_one_buffer(frames):
    buffer = np.empty_like(frames[0])
    for frame in frames:
        buffer[:] = frame
        yield buffer


def encoded(frames, format="mpegts"):
    """As a camera's encoder gives them: with no frame held back."""
    with av.open(file := io.BytesIO(), "w", format=format) as output:
        stream = output.add_stream("libx264", FPS, {"tune": "zerolatency"}, width=320, height=320)
        for frame in [*map(av.VideoFrame.from_ndarray, frames), None]:
            output.mux(stream.encode(frame))
    return file.getvalue()


def test_a_tracker_gives_the_faces_of_a_causal_fit_and_then_their_track(frames):
    shown, black = [], 0 * frames[0]
    with facesim.Tracker(on_frame=shown.append) as tracker:
        assert len(tracker.track()) == 0 and tracker.push(black, 1e9) == []
        assert tracker.track()["status"].tolist() == ["lost"]
        pushed = [tracker.push(rgb, 1e9 + (k + 1) / 8)[0] for k, rgb in enumerate(in_one_buffer(frames))]
    expected = [one.faces[0] for one in islice(fit_frames([black, *frames], fps=8, causal=True), 1, None)]
    np.testing.assert_array_equal([face.activations for face in pushed], [face.activations for face in expected])
    track = tracker.track()
    assert track.time.tolist() == [k / 8 for k in range(9)] and np.array_equal(shown[1].frame.rgb, frames[0])
    assert track["AU12"][1:] == pytest.approx([face["AU12"] for face in pushed], abs=1e-6) and track["AU12"][-1] > 0.5
    with pytest.raises(FacesimError, match="closed"):
        tracker.push(black, 2e9)


@pytest.mark.parametrize(
    ("picture", "time", "message"),
    [
        (np.zeros((9, 9, 3)), 2, "uint8.*float64"),
        (np.zeros((3, 9, 9), np.uint8), 2, r"\(3, 9, 9\)"),
        (np.zeros((0, 9, 3), np.uint8), 2, r"\(0, 9, 3\)"),
        (None, 2, "NoneType"),
        (np.zeros((9, 9, 3), np.uint8), 1, "does not come after"),
        (np.zeros((9, 9, 3), np.uint8), np.nan, "does not come after"),
    ],
)
def test_a_bad_push_is_refused_and_costs_nothing(picture, time, message):
    tracker, blank = facesim.Tracker(), np.zeros((9, 9, 3), np.uint8)
    tracker.push(blank, 1)
    with pytest.raises(FacesimError, match=message):
        tracker.push(picture, time)
    tracker.push(blank, 2)
    assert tracker.track()["frame"].tolist() == [0, 1]


def test_a_time_at_rest_is_learnt_as_it_passes(frames):
    tracker = facesim.Tracker(neutral="0.15:0.35")
    smiles = [tracker.push(rgb, k / 10)[0]["AU12"] for k, rgb in enumerate([frames[0]] * 2 + [frames[-1]] * 3)]
    assert smiles[3] > 0.5 and smiles[4] < 0.05
    with pytest.raises(FacesimError, match="needs an end"):
        facesim.Tracker(neutral="2:")
    tracker = facesim.Tracker(neutral="0:0.1")
    tracker.push(0 * frames[0], 0)
    with pytest.warns(FacesimWarning, match="no face was seen from 0 to 0.1 s"):
        assert tracker.push(frames[0], 0.2)


def test_every_kind_of_array_gives_one_track(frames):
    some = frames[::7]
    expected = facesim.fit(some, fps=FPS).to_dataframe()
    assert expected.time.tolist() == [0, 1 / FPS] and expected.AU12[1] > 0.5
    with_alpha = (np.dstack([frame, frame[..., 0]]) for frame in some)
    for source in (np.array(some), in_one_buffer(some), map(Image.fromarray, some), with_alpha):
        pd.testing.assert_frame_equal(facesim.fit(source, fps=FPS).to_dataframe(), expected, check_exact=True)


def test_arrays_serve_as_a_photo_and_as_the_neutral_face(frames):
    smiling = frames[-1]
    for neutral in (smiling, [smiling], np.array([smiling]), iter([smiling])):
        assert facesim.fit(smiling, neutral=neutral)["AU12"] < 0.05
    assert facesim.fit(smiling[..., 1], neutral=frames[0][..., 1])["AU12"] > 0.5


def test_a_long_iterator_is_not_held_in_memory(frames, monkeypatch):
    monkeypatch.setattr(footage, "_AHEAD_BYTES", 3 * frames[0].nbytes)
    readers = []
    source = open_footage(readers.append(threading.current_thread()) or frame for frame in frames)
    assert len(readers) == 3
    assert facesim.fit(source)["AU12"][-1] > 0.5 and readers == [threading.current_thread()] * len(frames)


@pytest.mark.parametrize(
    ("source", "fps", "message"),
    [([], None, "there are none"), (2.5, None, "not footage"), (["a.jpg"], None, "not str"), ([], 0, "fps 0")]
    + [(__file__, 25, "times of its own"), ("ftp://me:secret@127.0.0.1/a?key=secret", None, "^ftp://127.0.0.1/a: not")],
)
def test_bad_sources(source, fps, message):
    with pytest.raises(FacesimError, match=message):
        facesim.fit(source, fps=fps)


@pytest.mark.skipif(os.name != "posix", reason="it sends a signal")
def test_rows_come_out_while_the_pipe_is_still_open_and_ctrl_c_ends_it(frames, tmp_path):
    command = [sys.executable, "-m", "facesim", "fit", "-", "--stream", "-", "-o", tmp_path / "a.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        (limit := threading.Timer(120, process.kill)).start()
        process.stdin.write(encoded(frames, "matroska"))
        process.stdin.flush()
        lines = list(islice(process.stdout, 1 + len(frames)))
        process.send_signal(signal.SIGINT)
        ending = process.wait(), process.stdout.read(), process.stderr.read()
        limit.cancel()
    assert ending == (0, b"", b"") and b"".join(lines) == (tmp_path / "a.csv").read_bytes()
    track = facesim.read_track(tmp_path / "a.csv")
    assert track.time == pytest.approx(np.arange(len(LEVELS)) / FPS) and track["AU12"][-1] > 0.5


@pytest.mark.skipif(os.name != "posix", reason="it makes a named pipe")
@pytest.mark.parametrize("kind", ["mp4", "mpegts", "text", "nothing"])
def test_a_named_pipe(frames, tmp_path, kind):
    noisy = [frame ^ np.random.default_rng(0).integers(0, 64, frame.shape, np.uint8) for frame in frames]
    content = encoded(noisy, kind) if kind.startswith("mp") else b"not a video" * (kind == "text")
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[content], daemon=True).start()
    if kind.startswith("mp"):
        source = open_footage(pipe)
        assert source.live and [frame.time for frame in source] == pytest.approx(np.arange(len(LEVELS)) / FPS)
    else:
        with pytest.raises(FacesimError, match="pipe: (cannot be decoded|nothing came)"):
            open_footage(pipe)


@pytest.mark.connects
def test_a_streams_address(frames, cli):
    def serve(server):
        with server.accept()[0] as client:
            client.recv(4096)
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(video := encoded(frames)) + video)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, args=[server], daemon=True).start()
        result = cli("fit", "http://{}:{}/live".format(*server.getsockname()))
    table = pd.read_csv(io.StringIO(result.stdout))
    assert (result.stderr, len(table)) == ("", len(LEVELS)) and table.AU12.iloc[-1] > 0.5


@pytest.mark.connects
def test_an_address_that_refuses_is_named_without_its_password():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(FacesimError, match=r"^rtsp://127.0.0.1:\d+/cam: cannot be read \(Connection refused"):
            facesim.fit("rtsp://me:secret@{}:{}/cam".format(*deaf.getsockname()))


def test_a_piped_playlist_opens_no_file(tmp_path, monkeypatch):
    playlist = f"ffconcat version 1.0\nfile {write_clip(tmp_path / 'a.mp4').name}\n"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(playlist.encode())))
    with pytest.raises(FacesimError, match="standard input: cannot be decoded"):
        open_footage("-")
