"""Every command meets input that it cannot use in the same way: status 1, one line that names the file, no output."""

import sys
import warnings

import numpy as np
import pytest
from typer.main import get_command

from facesim import cli

CALLS = {
    "blendshapes": "--face bad.face -o out.glb",
    "evaluate": "bad.csv",
    "fit": "bad.mp4 -o out.csv",
    "gait": "bad.mp4 --gallery bad.csv",
    "gestures": "bad.mp4",
    "identify": "bad.jpg --gallery bad.jpg",
    "locate": "bad.jpg",
    "match": "bad.obj -o out.csv",
    "posture": "bad.mp4",
    "recognize": "bad.mp4",
    "render": "bad.csv -o out.npz",
    "report": "bad.csv -o out.html",
    "rig": "bad.obj -o out.face",
    "stimuli": "bad.csv -o out",
    "table": "bad.csv -o out.csv",
    "synchrony": "bad.csv -o out.csv",
    "train": "bad.csv -o out.model",
    "view": "bad.csv --web",
    "voice": "bad.mp4",
}
CONTENTS = {"missing": None, "empty": b"", "noise": np.random.default_rng(0).bytes(2000)}


@pytest.fixture
def refusal(tmp_path, monkeypatch, capfd):
    """The one line with which a call ends."""

    def run(call):
        before = set(tmp_path.iterdir())
        monkeypatch.setattr(sys, "argv", ["facesim", *call.split()])
        with warnings.catch_warnings(), pytest.raises(SystemExit) as ended:
            cli.main()
        printed, code = capfd.readouterr(), ended.value.code
        assert printed.out == "" and set(tmp_path.iterdir()) == before
        assert code == 1 or isinstance(code, str)  # Python prints a text, and exits with 1
        (line,) = printed.err.splitlines() + ([code] if code != 1 else [])
        return line

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "show_progress", lambda: None)  # which would outlast the test
    return run


@pytest.mark.parametrize("fault", CONTENTS)
@pytest.mark.parametrize("command", sorted(set(get_command(cli.app).commands) - {"demo", "muscles"}))
def test_a_bad_file_is_named(refusal, tmp_path, command, fault):
    for name in CALLS[command].split():
        if name.startswith("bad.") and CONTENTS[fault] is not None:
            (tmp_path / name).write_bytes(CONTENTS[fault])
    assert refusal(f"{command} {CALLS[command]}").startswith("facesim: bad.")


def test_a_clip_in_place_of_a_track_is_sent_to_fit(refusal, tmp_path):
    (tmp_path / "clip.mp4").write_bytes(CONTENTS["noise"])
    assert "facesim fit" in refusal("render clip.mp4 -o out.npz")
