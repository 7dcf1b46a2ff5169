"""The rule for outputs: what each kind of name may replace, and what a signal or a second run leaves."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from made_tracks import write_study
from PIL import Image
from typer.testing import CliRunner
from waiting import until

import facesim
from facesim import FacesimError
from facesim.archive import save_arrays
from facesim.cli import app
from facesim.expressions import as_track
from facesim.files import check_output, whole_file
from facesim.formats.livelink import write_livelink
from facesim.formats.obj_writing import write_obj
from facesim.formats.surface import Mesh
from facesim.journal import Chosen, choose
from facesim.rendering.output import Output
from facesim.viewer.saving import Saver

OPENFACE = "frame, face_id, timestamp, confidence, success, x_0, p_scale, AU12_r\n1, 0, 0.000, 0.98, 1, 3, 1, 2\n"
LIVE_LINK = "Timecode,BlendshapeCount,JawOpen\n11:54:29:59.500,61,0.5\n"
CODING = "time,AU12,coder\n0,1,Anna\n"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, text="mine"):
    with whole_file(path) as partial:
        partial.write_text(text)


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("fit b.mp4 -o b.csv --neutral rest/ --overlay rest/calm.mp4", "would replace an input"),
        ("fit rest/ -o b.csv --overlay rest/1.png", "would replace an input"),
        ("fit b.mp4 -o openface.csv", "not a track"),
        ("fit b.mp4 -o livelink.csv --format arkit", "not a track"),
        ("fit b.mp4 -o coding.csv", "not a track"),
        ("match me.obj -o study/labels.csv", "not a track"),
        ("rig me.jpg -o other.jpg", "not a facesim face"),
        ("rig me.jpg -o my.model", "not a facesim face"),
        ("train study/labels.csv -o b.mp4", "not a facesim model"),
        ("table study/ -o study/labels.csv", "not a table"),
        ("table study/ -o study/p0/0.csv", "not a table"),
    ],
)
def test_a_given_name_replaces_no_input_and_no_file_of_another_kind(call, message):
    write_study(Path("study"), {"smile": "smile", "anger": "anger"}, subjects=1)
    for name in ("b.mp4", "rest/1.png", "me.jpg", "other.jpg", "me.obj", *["rest/calm.mp4"] * ("calm" in call)):
        write(name)
    for name, text in {"openface.csv": OPENFACE, "livelink.csv": LIVE_LINK, "coding.csv": CODING}.items():
        write(name, text)
    save_arrays("my.model", "model", 1, {})
    before = files()
    with pytest.raises(FacesimError, match=message):
        CliRunner().invoke(app, call.split(), catch_exceptions=False)
    assert files() == before


def test_python_keeps_the_same_rule_and_a_file_of_the_same_kind_is_replaced():
    write("clip.mp4")
    smile = as_track("smile", 2)
    for save in (smile.save, lambda path: save_arrays(path, "face", 1, {}), lambda path: facesim.report(smile, path)):
        with pytest.raises(FacesimError, match="clip.mp4"):
            save("clip.mp4")
    assert files() == {Path("clip.mp4"): b"mine"}

    write("a.csv", "time,AU04\n0,1\n")
    for save in (smile.save, lambda path: write_livelink(smile, path), smile.save):
        save("a.csv")
    assert facesim.read_track("a.csv")["AU12"].max() > 0.7
    save_arrays("me.face", "face", 1, {"a": 1})
    Path("me.face").write_bytes(Path("me.face").read_bytes()[:200])  # a damaged one can be made again
    save_arrays("me.face", "face", 1, {"a": 2})
    assert np.load("me.face")["a"] == 2


def test_a_chosen_name_replaces_only_what_facesim_wrote_and_nobody_edited():
    def made(source):
        write(path := choose(Path("take.html"), source), f"of {source}")
        return str(path)

    write("a.csv"), write("b.csv")
    assert [made("a.csv"), made("b.csv"), made("a.csv")] == ["take.html", "take-2.html", "take.html"]
    write("take.html", "edited")
    assert (made("a.csv"), made("b.csv")) == ("take-3.html", "take-2.html")
    late = choose(Path("late.html"))
    write("late.html", "put there meanwhile")
    with pytest.raises(FacesimError, match="late.html: it was edited, or is not facesim's"):
        write(late, "ours")
    assert [Path(name).read_text() for name in ("take.html", "late.html")] == ["edited", "put there meanwhile"]


def test_two_tracks_of_one_name_get_a_page_each():
    for folder, expression in (("a", "smile"), ("b", "anger")):
        as_track(expression, 5).save(f"{folder}/take.csv")
    pages = [CliRunner().invoke(app, ["report", f"{folder}/take.csv"]).stdout.strip() for folder in "ab"]
    assert pages == ["take.html", "take-2.html"] and "s: smile" in Path("take.html").read_text(encoding="utf-8")


def test_the_files_beside_a_render_are_chosen_names_too():
    write(Chosen(Path("a.truth.csv")))
    check_output(Chosen(Path("a.truth.csv")))
    write("a.truth.csv", "edited")
    with pytest.raises(FacesimError, match="a.truth.csv: it was edited"):
        Output("a.mp4", truth=True).check()

    looks = {"material": np.zeros(1, int), "uv": np.zeros((1, 3, 2)), "texture_0": np.zeros((2, 2, 3), np.uint8)}
    for shade in (0, 9):
        looks["texture_0"][:] = shade
        write_obj(mesh := Mesh(np.eye(3), np.array([[0, 1, 2]]), None, looks), Path("a.obj"))
    Image.new("RGB", (2, 2), "red").save("a_textures/texture_0.png")
    with pytest.raises(FacesimError, match="texture_0.png: it was edited"):
        write_obj(mesh, Path("a.obj"))
    assert Image.open("a_textures/texture_0.png").getpixel((0, 0)) == (255, 0, 0)


def test_two_viewers_record_into_one_folder_under_different_names():
    savers = [Saver(Path(), lambda: np.zeros((16, 16, 3), np.uint8), print) for _ in range(2)]
    for saver in (*savers, *savers):
        saver.record()
    assert sorted(map(str, files())) == ["recording-001.mp4", "recording-002.mp4"]


def test_only_a_dead_runs_unfinished_file_is_removed():
    dead, live = (Path(f".a.png.{pid}-0123abcd.partial") for pid in (99999999, os.getppid()))
    dead.touch(), live.touch()
    write("a.png")
    assert set(files()) == {live, Path("a.png")}


WRITING = "with facesim.files.whole_file('a.mp4'): time.sleep(60)"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM to catch")
@pytest.mark.parametrize(
    ("program", "status"),
    [(WRITING, -signal.SIGTERM), (f"def app(**_):\n  {WRITING}\ncli.app = app; cli.main()", 143)],
    ids=["python", "command"],
)
def test_sigterm_leaves_no_unfinished_file(program, status):
    start = "import time, facesim.files; from facesim import cli\n"
    with subprocess.Popen([sys.executable, "-c", start + program]) as process:
        until(files, 0.02)
        process.terminate()
    assert (process.returncode, files()) == (status, {})


def test_any_name_is_printed_whatever_the_code_page(cli):
    as_track("smile", 5).save("Łukasz.csv")
    result = cli("recognize", "Łukasz.csv", env=os.environ | {"PYTHONIOENCODING": "cp1252"}, encoding="utf-8")
    assert result.stdout.startswith("Łukasz.csv: smile")
