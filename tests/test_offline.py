"""Every test runs under the `connections` guard of conftest.py. These try the guard, and what it would not see."""

import os
import socket
import subprocess
import sys

import pytest

import facesim


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener.getsockname()
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_the_guard_stops_a_connection_here_and_in_a_child(connections, server):
    with socket.socket() as client, pytest.raises(OSError, match="no connection"):
        client.connect(server)
    subprocess.run([sys.executable, "-c", f"import socket; socket.socket().connect({server})"], capture_output=True)
    assert connections.read_text().count("socket.connect") == 2
    connections.write_text("")


def test_taichis_first_start_posts_no_version_check(connections, tmp_path):
    code = (
        "import threading; from facesim.physics.runtime import start; start('cpu')\n"
        "for thread in threading.enumerate()[1:]: thread.join(5)"
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TI_")}
    subprocess.run(
        [sys.executable, "-c", code],
        env=environment | dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path)),
        check=True,
    )
    assert connections.read_text() == ""


@pytest.mark.parametrize("verb", ["fit", "posture", "voice"])
def test_ffmpeg_follows_no_address_in_a_playlist(server, tmp_path, verb):
    lines = "#EXTM3U", "#EXT-X-TARGETDURATION:1", "#EXTINF:1,", "http://{}:{}/a.ts".format(*server), "#EXT-X-ENDLIST"
    (tmp_path / "clip.m3u8").write_text("\n".join(lines))
    with pytest.raises(facesim.FacesimError, match="clip.m3u8"):
        getattr(facesim, verb)(tmp_path / "clip.m3u8")
