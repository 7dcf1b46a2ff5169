"""Each protocol against a receiver on loopback: python-osc's server, liblsl's inlet, and Live Link's layout."""

import socket
import struct
import threading
import time
import uuid

import numpy as np
import psutil
import pylsl
import pytest
from pythonosc.dispatcher import Dispatcher
from pythonosc.osc_server import BlockingOSCUDPServer
from short_clips import FPS, smile_frames, write_clip
from typer.testing import CliRunner

import facesim
from facesim import FacesimError, facs
from facesim.cli import app
from facesim.formats import livelink

pytestmark = pytest.mark.connects
pylsl.set_config_content("[ports]\nIPv6=disable\n[multicast]\nResolveScope=machine\n[log]\nlevel=-2\n")


def push_all(tracker):
    """Rest, a smile and an empty room."""
    frames = smile_frames()
    for k, rgb in enumerate([frames[0], frames[-1], 0 * frames[0]]):
        tracker.push(rgb, k / FPS)
    return tracker.track()


@pytest.fixture
def receiver():
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(30)
        yield udp


def test_osc_carries_the_tracks_columns():
    heard, dispatcher = {}, Dispatcher()
    dispatcher.set_default_handler(lambda address, *values: heard.setdefault(address, []).extend(values))
    with BlockingOSCUDPServer(("127.0.0.1", 0), dispatcher) as server:
        with facesim.Tracker(stream=f"osc://localhost:{server.server_address[1]}") as tracker:
            track = push_all(tracker)
        server.timeout = 5
        for _ in track.time:
            server.handle_request()
    heard = {address.removeprefix("/facesim/0/"): values for address, values in heard.items()}
    assert heard.pop("status") == ["tracked", "tracked", "lost"] and heard["AU12"][1] > 0.5
    error_bars = [track[f"{name}_sd"][:2] for name in (*facs.ACTUATORS, *facs.UNIT_COLUMNS)]
    assert heard.pop("sd") == pytest.approx(np.transpose(error_bars).ravel(), abs=1e-4)
    assert set(heard) > {"frame", "time", "head_yaw", *facs.ACTUATORS, *facs.UNIT_COLUMNS}
    for name, values in heard.items():
        assert values == pytest.approx(track[name][np.isfinite(track[name])], abs=1e-4), name


def test_lsl_reaches_a_real_inlet_and_listens_on_loopback_alone():
    def sockets():
        return {one.laddr for one in psutil.Process().net_connections()}

    name, before = f"face {uuid.uuid4()}", sockets()
    with facesim.Tracker(stream=f"lsl://{name}") as tracker:
        assert {place.ip for place in sockets() - before} == {"127.0.0.1"}
        assert not pylsl.resolve_byprop("name", "another", timeout=0.1)
        inlet = pylsl.StreamInlet(*pylsl.resolve_byprop("name", name, timeout=20))
        inlet.open_stream(20)
        labels, start = inlet.info(20).get_channel_labels(), pylsl.local_clock()
        assert abs(inlet.time_correction(20)) < 0.05
        track = push_all(tracker)
        samples, stamps = zip(*(inlet.pull_sample(20) for _ in track.time), strict=True)
        inlet.close_stream()
    assert start < stamps[0] < stamps[1] < stamps[2] < pylsl.local_clock()
    heard = dict(zip(labels, np.transpose(samples), strict=True))
    assert heard.pop("status").tolist() == [2, 2, 0] and heard["AU12"][1] > 0.5
    for label, values in heard.items():
        np.testing.assert_allclose(values, track[label], atol=1e-4, err_msg=label)
    assert not [place for place in sockets() - before if place.ip == "127.0.0.1" and place.port == 16571]


def decoded(packet):
    """By the fixed offsets at which Jim West's PyLiveLinkFace reads the app's packets."""
    assert struct.unpack("<i", packet[:4]) == (6,) and packet[4:5] == b"$" and uuid.UUID(packet[5:41].decode())
    end = 45 + struct.unpack("!i", packet[41:45])[0]
    frame, subframe, rate, denominator, count, *values = struct.unpack("!if2ib61f", packet[end:])
    assert (rate, denominator, count) == (60, 1, 61) and 0 <= subframe <= 1
    return packet[45:end].decode(), (frame + subframe) / rate, np.array(values)


def test_live_links_values_stand_where_receivers_look_for_them():
    def sent(levels, angles=(0, 0, 0)):
        values = livelink.values_of(facs.activations_of(levels)[None], np.array([angles]), np.zeros((1, 2)))
        return decoded(livelink.packet(str(uuid.uuid4()), "é", 1.5, values[0]))

    places = {"AU45_left": 0, "AU45_right": 7, "jaw_left": 15, "jaw_right": 16, "jaw_open": 17, "AU12_left": 23}
    assert {name: sent({name: 1})[2].argmax() for name in places} == places
    assert sent(facesim.expressions.MOVEMENTS["mouth_left"])[2].argmax() == 21
    subject, seconds, values = sent({}, (10, 20, 30))
    assert (subject, seconds) == ("é", 1.5) and np.degrees(values[52:55]) == pytest.approx([-10, 20, 30])


def test_a_clip_is_sent_at_its_own_pace_with_the_numbers_of_its_track(receiver, tmp_path):
    heard, clip = [], write_clip(tmp_path / "a.mp4")
    listener = threading.Thread(target=lambda: heard.extend(decoded(receiver.recv(999)) for _ in smile_frames()))
    listener.start()
    call = [clip, "-o", tmp_path / "a.csv", "--stream", "livelink://{}:{}".format(*receiver.getsockname())]
    CliRunner().invoke(app, ["fit", *map(str, call)], catch_exceptions=False)
    now = time.localtime()
    listener.join()
    subjects, seconds, values = zip(*heard, strict=True)
    track = facesim.read_track(tmp_path / "a.csv")
    assert set(subjects) == {"facesim"} and np.diff(seconds) == pytest.approx(1 / FPS, abs=1e-3)
    assert (3600 * now.tm_hour + 60 * now.tm_min + now.tm_sec + 1.01 - seconds[-1]) % 86400 < 60
    np.testing.assert_allclose(
        np.array(values)[:, 23:],
        livelink.values_of(track.activations, track.head_angles, track.gaze)[:, 23:],
        atol=1e-3,
    )


def test_a_receiver_that_starts_late_misses_nothing_more():
    with socket.socket(type=socket.SOCK_DGRAM) as late, socket.socket(type=socket.SOCK_DGRAM) as deaf:
        deaf.bind(("127.0.0.1", 0))
        deaf.connect(place := deaf.getsockname())  # it holds the port, and refuses all others
        with facesim.Tracker(stream="osc://{}:{}".format(*place)) as tracker:
            tracker.push(np.zeros((9, 9, 3), np.uint8))
            deaf.close()
            late.bind(place)
            late.settimeout(30)
            tracker.push(np.zeros((9, 9, 3), np.uint8))
        assert b"lost" in late.recv(999)


def test_the_demo_draws_what_it_hears(run_demo, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_demo("live.py", write_clip(tmp_path / "a.mp4", smile_frames()[2:]))
    bars = [line.count("#") for line in capsys.readouterr().out.splitlines()]
    assert bars[0] < 3 and max(bars) > 12 and (tmp_path / "a_cartoon.gif").exists()


@pytest.mark.parametrize("address", ["127.0.0.1:9000", "osc://", "osc://127.0.0.1:99999", "lsl://", "lsl://a?all"])
def test_a_bad_address_is_refused_with_an_example(address):
    with pytest.raises(FacesimError, match="cannot stream to .*; give "):
        facesim.Tracker(stream=address)
