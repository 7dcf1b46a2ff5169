"""Many clips: finding and naming them, resuming, and the cluster."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
from short_clips import smile_frames, write_clip
from waiting import until

import facesim
from facesim.batch.job import Fitted, Job
from facesim.errors import FacesimWarning
from facesim.expressions import as_track
from facesim.files import whole_file
from facesim.journal import NAME, Journal
from facesim.vision.clips import find_clips


def touch(*paths):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(path))


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.csv")}


@pytest.fixture
def fitted(tmp_path, monkeypatch):
    """The names of the clips that are fitted, by a stand-in whose track depends on the options."""
    names = []

    def run(job):
        names.append(Path(job.source).as_posix())
        if job.overlay:
            with whole_file(job.overlay) as partial:
                touch(partial)
        return Fitted(as_track("AU12_right" if job.options.get("mirrored") else "AU12_left", 2), job.format)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Job, "run", run)
    monkeypatch.setattr("facesim.batch.many.learn_people", lambda *_: None)
    return names


def test_folders_give_their_videos_photos_and_folders_of_frames(fitted):
    clips = [
        "in/take9.mp4",
        "in/take10.MOV",
        "in/frames",
        "in/people/001.jpg",
        "in/people/002.jpg",
        "in/people/007.jpg",
    ]
    touch(*(clip for clip in clips if "." in clip), *(f"in/frames/f{number}.png" for number in (8, 9, 10)))
    touch("in/notes.txt", "in/._take9.mp4", "in/take9.overlay.mp4")
    Path("in/people/loop").symlink_to("..")
    assert find_clips(["in", "in/take9.mp4"]) == [*map(Path, clips)]
    Path("empty").mkdir()
    with pytest.raises(facesim.FacesimError, match="empty: the folder holds no videos"):
        find_clips(["empty"])


def test_clips_of_one_name_never_share_a_track_even_across_runs(fitted):
    expected = {"a/x.mp4": "a_x", "b/X.mp4": "b_X", "c/y.mp4": "c_y.mp4", "c/y.mov": "c_y.mov", "c/z.mp4": "z"}
    touch(*expected, "d/z.mp4")
    tracks = facesim.fit_many(["a", "b", "c"], "out", jobs=1).tracks
    assert tracks == {Path(clip): Path(f"out/{name}.csv") for clip, name in expected.items()}
    assert facesim.fit_many("d", "out").tracks == {Path("d/z.mp4"): Path("out/d_z.csv")}
    assert facesim.fit_many("a", "out").tracks == {Path("a/x.mp4"): Path("out/a_x.csv")}
    assert len(fitted) == 6
    Path("out/b_X.csv").unlink()
    Path("link").symlink_to("b")
    assert facesim.fit_many(["a", "b", "c", "link"], "out").tracks == tracks


def test_a_track_is_kept_only_while_it_its_clip_and_the_options_are_unchanged(fitted):
    def redone(**options):
        fitted.clear()
        facesim.fit_many("in", "out", jobs=1, **options)
        return "".join(sorted(Path(name).stem for name in fitted))

    touch("in/a.mp4", "in/b.mp4", "rest.jpg")
    assert (redone(), redone()) == ("ab", "")
    os.utime("in/a.mp4", (0, 0))
    assert redone() == "a"
    Path("out/b.csv").unlink()
    assert redone() == "b"
    assert (redone(mirrored=True), redone(), redone(format="arkit"), redone(neutral="rest.jpg")) == ("ab",) * 4
    Path("rest.jpg").write_text("another photo")
    assert (redone(neutral="rest.jpg"), redone(neutral="rest.jpg")) == ("ab", "")
    assert (redone(overlays="in"), redone(overlays="in"), redone()) == ("ab", "", "")
    Path("in/a.overlay.mp4").unlink()
    assert redone(overlays="in") == "a"


def test_a_file_of_the_users_keeps_its_name_and_an_edited_track_its_column(fitted):
    touch("study/a.mp4", "study/b.mp4", "study/a.csv", "study/a.overlay.mp4", "study/b.overlay.mp4")
    batch = facesim.fit_many("study", "study", overlays="study", jobs=1)
    assert [path.name for path in batch.tracks.values()] == ["study_a.csv", "b.csv"]
    assert Path("study/b-2.overlay.mp4").exists()
    pd.read_csv("study/b.csv").copy().assign(trial=7).to_csv("study/b.csv", index=False)
    with pytest.warns(FacesimWarning, match="b.csv: edited, and kept"):
        assert len(facesim.fit_many("study", "study", overlays="study", jobs=1).kept) == 2
    (error,) = facesim.fit_many("study", "study", jobs=1, mirrored=True).failed.values()
    assert "b.csv was edited, so it is not replaced" in str(error)
    assert (pd.read_csv("study/b.csv").trial == 7).all()
    assert all(Path(name).read_text() == name for name in ("study/a.csv", "study/b.overlay.mp4"))


def test_a_run_that_starts_during_another_takes_other_names(fitted):
    touch("anna/1.mp4", "anna/2.mp4", "ben/1.mp4", "ben/2.mp4")
    options = {"overlays": "checks", "jobs": 1}
    facesim.fit_many("anna", "out", on_clip=lambda *_: facesim.fit_many("ben", "out", **options), **options)
    assert set(contents("out")) == {"1.csv", "2.csv", "ben_1.csv", "ben_2.csv"}
    assert len(list(Path("checks").glob("*.mp4"))) == len(fitted) == 4


def test_the_table_has_each_clip_once_after_a_move_and_no_track_of_a_clip_that_now_fails(fitted, monkeypatch):
    touch("in/a.mp4", "in/b.mp4")
    facesim.fit_many("in", "out", jobs=1)
    Path("in").rename("moved")
    assert len(facesim.fit_many("moved", "out", jobs=1).kept) == 2
    Path("moved").rename("again")
    facesim.fit_many("again", "out", jobs=1, mirrored=True)
    assert facesim.table("out")["clip"].tolist() == ["a", "b"]

    touch("again/b.mp4")
    monkeypatch.setattr(Job, "run", lambda job: 1 / 0)
    assert list(facesim.fit_many("again", "out", jobs=1, mirrored=True).failed) == [Path("again/b.mp4")]
    with pytest.warns(FacesimWarning, match="b.csv: its clip failed"):
        assert facesim.table("out")["clip"].tolist() == ["a"]
    assert set(contents("out")) == {"a.csv", "b.csv"}


def test_a_folder_of_the_first_release_is_resumed_and_its_doubles_are_listed_once(fitted):
    touch("in/a.mp4")
    facesim.fit_many("in", "out", overlays="out")
    name, source, recipe, content, *_ = Journal(Path("out")).made("a.csv")
    state = Path("out/a.overlay.mp4").stat()
    stamp = hashlib.sha256(ascii([("a.overlay.mp4", state.st_size, state.st_mtime_ns)]).encode()).hexdigest()[:32]
    lines = [name, source, recipe, content, stamp], ["old.csv", "../gone/a.mp4", recipe, content, ""]
    Path("out", NAME).write_text("\n".join(map(json.dumps, lines)))
    shutil.copy("out/a.csv", "out/old.csv")
    assert facesim.fit_many("in", "out", overlays="out").kept == [Path("in/a.mp4")]
    with pytest.warns(FacesimWarning, match="old.csv: its clip was moved, and is now in a.csv"):
        assert facesim.table("out")["clip"].tolist() == ["a"]


def test_what_a_kill_leaves_is_cleared_and_costs_no_finished_track(fitted):
    touch("in/a.mp4")
    facesim.fit_many("in", "out")
    with Path("out", NAME).open("ab") as journal:
        journal.write(b'\n["b.csv", "../in/b\xff')
    touch("in/b.mp4", "out/..b.csv.0123abcd.partial.4567abcd.partial")
    assert facesim.fit_many("in", "out").kept == [Path("in/a.mp4")]
    assert len(facesim.fit_many("in", "out").kept) == 2
    assert sorted(path.name for path in Path("out").iterdir()) == [NAME, "a.csv", "b.csv"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A folder of four clips and a bad one, and their tracks as one process makes them."""
    folder = tmp_path_factory.mktemp("study") / "mes vidéos"
    for number in range(4):
        write_clip(folder / f"take {number}.mp4", smile_frames()[number:])
    touch(folder / "broken.mp4")
    batch = facesim.fit_many(folder, folder.parent / "local", jobs=1)
    assert list(batch.failed) == [folder / "broken.mp4"] and len(batch.tracks) == 4
    return folder, contents(folder.parent / "local")


def test_a_killed_run_resumes_and_names_the_bad_clip(study, tmp_path, cli):
    clips, expected = study
    arguments = ["fit", clips, "-o", tmp_path, "--jobs", "2"]
    with subprocess.Popen([sys.executable, "-m", "facesim", *arguments], stderr=subprocess.PIPE) as first:
        until(lambda: contents(tmp_path), 0.02)
        first.kill()
        first.communicate(timeout=120)  # the pipe closes only when the workers have gone too
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*.csv")}

    second = cli(*arguments[:-1], 1)
    assert second.returncode == 1 and "broken.mp4" in second.stderr.splitlines()[-1]
    assert f"{len(finished)} done before" in second.stderr
    assert {path: path.stat().st_mtime_ns for path in finished} == finished
    assert contents(tmp_path) == expected


@pytest.mark.connects
def test_a_cluster_that_loses_a_worker_gives_the_local_results(study, tmp_path):
    distributed = pytest.importorskip("distributed")
    clips, expected = study
    with ExitStack() as stack:
        cluster = distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
        address = stack.enter_context(cluster).scheduler_address
        command = [shutil.which("dask", path=Path(sys.executable).parent), "worker", address, "--host", "127.0.0.1"]
        workers = {}
        for name in ("first", "second"):
            options = f"--name {name} --nthreads 1 --no-nanny --no-dashboard --dashboard-address 127.0.0.1:0".split()
            workers[name] = stack.enter_context(subprocess.Popen(command + options, stderr=subprocess.DEVNULL))
            stack.callback(workers[name].kill)
        until(lambda: len(cluster.scheduler.workers) == 2, 0.02)

        run = stack.enter_context(ThreadPoolExecutor(1)).submit(facesim.fit_many, clips, tmp_path, scheduler=address)
        busy = until(lambda: [worker.name for worker in cluster.scheduler.workers.values() if worker.processing], 0.02)
        workers[busy[0]].send_signal(signal.SIGKILL)
        batch = run.result(timeout=240)
        assert len(cluster.scheduler.workers) == 1
    assert [clip.name for clip in batch.failed] == ["broken.mp4"]
    assert contents(tmp_path) == expected


def test_a_cluster_without_dask_names_the_extra(fitted, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    touch("a.mp4")
    with pytest.raises(facesim.FacesimError, match=r"\[cluster\]"):
        facesim.fit_many("a.mp4", "out", scheduler="tcp://127.0.0.1:8786")
