"""A study: its list of clips, its trials, speech, and pairs."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_tracks import between, talking, together, track_of
from scipy import stats
from typer.testing import CliRunner

import facesim
from facesim import FacesimError, Track, facs
from facesim.batch.job import Fitted, Job
from facesim.batch.subjects import Rest
from facesim.cli import app
from facesim.errors import FacesimWarning
from facesim.study.correlation import correlate
from facesim.study.courses import Courses

EVENTS = "onset\tduration\ttrial_type\trt\n1\t2\thappy\t0.123456\n4\t2\tangry\tn/a\n"
ZYGOMATICUS = "zygomaticus_major"


def responding(level=0.5, seconds=7):
    """Zygomaticus rests at 0.1, and is `level` higher from 1.5 to 2.5 s. The head turns right in the second trial."""
    time = np.arange(seconds * 20) / 20
    activations = facs.activations_of({"AU12": 0.1 + level * ((time >= 1.5) & (time < 2.5))})
    return Track.from_activations(time, activations, head_yaw=5 - 20.0 * ((time >= 5) & (time < 5.5)))


def write(path, text=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text or str(path), encoding="utf-8")
    return Path(path)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def fits(monkeypatch):
    """The neutral that each clip is fitted with, by a stand-in for which a person is the names of their files."""
    fits = {}

    def run(job):
        neutral = job.options["neutral"]
        fits[Path(job.source).stem] = [*neutral.values()] if isinstance(neutral, dict) else neutral
        track = responding(seconds=7)
        track = Track({**track.columns, "neutral_given": np.full(len(track), float(neutral is not None))})
        return Fitted(together(track, track, across=(100, -100)) if "pair" in str(job) else track, job.format)

    def learn(rest):
        fits.setdefault("learnt", []).append(rest)
        if not rest.files[0].exists():
            raise FacesimError(f"{rest}: no such file")
        return ["+".join(file.stem for file in rest.files)]

    monkeypatch.setattr(Job, "run", run)
    monkeypatch.setattr(Rest, "learn", learn)
    return fits


def test_each_subject_is_learnt_once_and_the_lists_columns_reach_the_table(fits):
    rows = ["a1.mp4;01;;=x;0,5", "a2.mp4;01;;b;1", "b1.mp4;B;rest.jpg;b;", "b2.mp4;b;;b;2", "c.mp4;C;;b;3"]
    rows += ["d.mp4;D;0:1;b;4", "e.mp4;E;gone.jpg;b;5"]
    write("in/study.csv", "My study\nFile;Subject;Neutral;seen;Dose\n" + "\n".join(rows))
    for name in ("rest.jpg", *(row.split(";")[0] for row in rows)):
        write(f"in/{name}")
    assert [*facesim.fit_many("in/study.csv", "tracks", jobs=1).failed] == [Path("in/e.mp4")]
    assert len(fits.pop("learnt")) == 3
    assert fits == {"a1": ["a1+a2"], "a2": ["a1+a2"], "b1": ["rest"], "b2": ["rest"], "c": None, "d": "0:1"}
    table = facesim.table("tracks", "table.csv", signals="AU12")
    assert table.subject.tolist() == ["01", "01", "B", "B", "C", "D"]
    assert table.neutral.tolist() == ["subject", "subject", "rest.jpg", "rest.jpg", "clip", "0:1"]
    assert table.Dose.sum() == 10.5 and table.seen_own[0] == "=x" and "'=x" in Path("table.csv").read_text()

    assert "gone.jpg: no such file" in facesim.report("tracks", "quality.html").read_text(encoding="utf-8")

    fits.clear()  # a new column costs no fit, and a changed clip only its subject's
    write("in/study.csv", Path("in/study.csv").read_text().replace("Dose", "Age"))
    write("in/a2.mp4", "longer than it was")
    facesim.fit_many("in/study.csv", "tracks", jobs=1)
    assert set(fits) == {"learnt", "a1", "a2"} and "Age" in facesim.table("tracks/c.csv", signals="AU12")
    with pytest.raises(FacesimError, match="a neutral face is one person's"):
        facesim.fit_many("in/study.csv", "tracks", neutral="in/rest.jpg")


def test_a_bids_folder_gives_subjects_participants_and_the_nearest_events(fits):
    for name in (
        "sub-01/beh/sub-01_task-view_run-1",
        "sub-01/beh/sub-01_task-view_run-2",
        "sub-02/beh/sub-02_task-view",
    ):
        write(f"bids/{name}_video.mp4")
    write("bids/stimuli/face.mp4")
    write("bids/participants.tsv", "participant_id\tage\nsub-01\t31\nsub-02\tn/a\n")
    write("bids/task-view_events.tsv", EVENTS)
    write("bids/sub-01/beh/sub-01_task-view_run-2_events.tsv", "onset\tduration\ttrial_type\n1\t1\town\n")
    assert CliRunner().invoke(app, ["fit", "bids", "-o", "tracks/", "-j", "1"]).exit_code == 0
    result = CliRunner().invoke(app, ["table", "tracks", "--events", "--baseline", "-1:0"], catch_exceptions=False)
    table = pd.read_csv(io.StringIO(result.stdout), dtype={"subject": str})
    assert table.subject.tolist() == ["01"] * 3 + ["02"] * 2 and table.age.count() == 3
    assert table.trial_type.tolist() == ["happy", "angry", "own", "happy", "angry"] and table.rt[0] == 0.123456


@pytest.mark.parametrize(("mirrored", "subjects"), [(False, ["ben", "anna"]), (True, ["anna", "ben"])])
def test_the_people_of_a_pair_are_told_by_their_places(fits, mirrored, subjects):
    write("study.csv", "file,subject,position\npair1.mp4,anna,left\npair1.mp4,ben,right\npair2.mp4,anna,Right\n")
    write("pair1.mp4"), write("pair2.mp4")
    facesim.fit_many("study.csv", "tracks", jobs=1, mirrored=mirrored)
    assert fits["learnt"][0].positions == ((-1, 0) if mirrored else (0, -1))
    table = facesim.table("tracks", signals="AU12")
    assert table.subject[:2].tolist() == subjects and table.position[:2].tolist() == ["right", "left"]
    assert table.subject[2:].count() == 1
    write("study.csv", "file,subject\npair1.mp4,anna\npair1.mp4,ben\n")
    with pytest.raises(FacesimError, match="line 3.*give each person in it a position"):
        facesim.fit_many("study.csv", "tracks")


def test_a_trial_has_its_change_from_the_baseline_its_peak_and_its_onset():
    events = write("events.tsv", EVENTS)
    happy, angry = facesim.table(responding(), events=events, baseline="-1:0").itertuples()
    assert (happy.zygomaticus_major_mean, happy.AU12_left_peak, happy.AU12_latency) == pytest.approx((0.25, 0.5, 0.5))
    assert (angry.AU12_mean, angry.head_yaw_peak, angry.seen) == pytest.approx((0, -20, 1), abs=1e-6)
    assert np.isnan(angry.AU12_latency) and np.isnan(happy.gaze_yaw_mean) and happy.trial_type == "happy"
    plain = facesim.table(responding().to_dataframe(), events=pd.read_csv(events, sep="\t"), window=(0, 1))
    assert (plain.AU12_mean[0], plain.AU12_latency[0]) == pytest.approx((0.35, 0.5))
    frames = facesim.table(responding(), frames=True, events=events, baseline=(-0.5, 0), signals="AU12")
    first = frames[frames.trial == 1].set_index("trial_time").AU12
    assert first.index[[0, -1]].tolist() == pytest.approx([-0.5, 1.95]) and first.idxmax() == pytest.approx(0.5)


def test_what_was_not_seen_is_empty_and_a_flicker_is_no_onset():
    track = responding()
    lost = (track.time >= 1.2) & (track.time < 1.7) | (track.time >= 3) & (track.time < 4)
    activations = np.where(lost[:, None], np.nan, track.activations)
    activations[np.isclose(track.time, 6.5), facs.INDEX["corrugator_left"]] = 0.9
    events = pd.DataFrame({"onset": [1, 4, 6, 9], "duration": 2})
    table = facesim.table(Track.from_activations(track.time, activations), events=events, baseline=(-1, 0))
    assert table.seen.tolist() == pytest.approx([0.75, 1, 0.5, 0]) and table.baseline_seen[1] == 0
    assert table.AU12_mean.notna().tolist() == [True, False, True, False] and table.AU12_latency.isna().all()
    assert table.corrugator_left_peak[2] == pytest.approx(0.9) and np.isnan(table.corrugator_left_latency[2])


def test_psychopys_file_needs_its_onset_named_and_its_clock_set():
    lines = ["emotion,cam.started,cross.started,face.started,face.stopped,participant,", ",10,,,,7,"]
    write("data/7_faces_2024.csv", "\n".join([*lines, "happy,,10.5,11,13,7,", "angry,,13.5,14,None,7,"]))
    responding().save("tracks/a.csv")
    write("list.csv", "file,subject\ntracks/a.csv,007\n")
    with pytest.raises(FacesimError, match="with --onset: cross.started, face.started"):
        facesim.table("list.csv", events="data")
    table = facesim.table("list.csv", events="data", onset="face", clip_start="cam.started", baseline="-1:0")
    assert table.emotion.tolist() == ["happy", "angry"] and table.seconds.tolist() == [2, 3]
    assert table.AU12_latency[0] == pytest.approx(0.5)
    with pytest.warns(FacesimWarning, match="every trial .* lies outside it"):
        facesim.table("list.csv", events="data", onset="face")


def test_one_file_of_events_is_shared_out_by_clip_and_bad_calls_say_why():
    for name in "abc":
        responding().save(f"tracks/{name}.csv")
    write("tracks/all.csv", "file,onset,condition\nclips/b.mp4,1,x\na.csv,2,y\na.csv,4,z\n")
    with pytest.warns(FacesimWarning, match="left out .*c.csv: no events"):
        table = facesim.table("tracks", events="tracks/all.csv", signals="AU12")
    assert [*zip(table["clip"], table.condition, strict=True)] == [("a", "y"), ("a", "z"), ("b", "x")]
    wrong = {
        "baseline": ("0:-1", "such as -1:0"),
        "signals": ("zygomatic", "did you mean"),
        "by": ("mood", "unknown column"),
    }
    for name, (value, words) in wrong.items():
        with pytest.raises(FacesimError, match=words):
            facesim.table("tracks/a.csv", figure="a.png", events="tracks/all.csv", **{name: value})
    with pytest.raises(FacesimError, match="a.csv: no events were found"):
        facesim.table("tracks/a.csv", events=True)
    with pytest.raises(FacesimError, match="would replace an input"):
        facesim.table("tracks/a.csv", "tracks/all.csv", events="tracks/all.csv")


def test_the_interval_is_across_subjects_however_many_trials_each_has():
    courses, means = Courses(), [0.1, 0.2, 0.6]
    for subject, (mean, trials) in enumerate(zip(means, (30, 1, 2), strict=True)):
        courses.add(str(subject), np.array(["x"] * trials), np.arange(2) / 25, np.full((trials, 2, 1), mean))
    mean, half, count = courses.across("x")
    assert (mean[0, 0] - half[0, 0], mean[0, 0] + half[0, 0]) == pytest.approx(
        stats.t.interval(0.95, 2, np.mean(means), stats.sem(means)), abs=1e-5
    )
    assert count == 3


def test_the_figure_and_the_courses_show_each_condition():
    tracks = {name: responding(level) for name, level in (("a", 0.4), ("b", 0.6))}
    events = write("events.tsv", EVENTS.replace("angry", "$an_gry$"))
    for _ in range(2):  # its own outputs are replaced
        facesim.table(tracks, "t.csv", events=events, baseline="-1:0", courses="courses.csv", signals=ZYGOMATICUS)
    facesim.table(tracks, figure="trials.svg", events=events, baseline="-1:0", signals=ZYGOMATICUS)
    courses = pd.read_csv("courses.csv").set_index(["condition", "trial_time"]).sort_index()
    assert courses.loc[("happy", 1.0), ZYGOMATICUS].tolist() == [0.4, 0.6]
    assert all(words in Path("trials.svg").read_text() for words in ("$an_gry$ (n = 2)", "across subjects"))


def test_a_condition_is_one_however_each_file_spells_it():
    for name, word in (("a", "Happy"), ("b", "happy")):
        write(f"in/{name}_events.tsv", EVENTS.replace("happy", word))
        responding().save(f"in/{name}.csv")
    for by, conditions in ((None, {"Happy", "angry"}), ("trial,trial_type", {"1, Happy", "2, angry"})):
        trials = facesim.table(["in/a.csv", "in/b.csv"], events=True, by=by, courses="courses.csv")
        assert trials.trial_type.tolist() == ["Happy", "angry"] * 2
        assert set(pd.read_csv("courses.csv").condition) == conditions


def test_speech_is_flagged_and_can_be_left_out_but_a_gape_is_none():
    track = talking(track_of(8, (3, "surprise")), 0.5, 2.5)
    flags = facesim.speaking(track)
    assert flags[(track.time > 0.7) & (track.time < 2.3)].all() and not flags[track.time > 2.7].any()
    events = pd.DataFrame({"onset": [0], "duration": 3})
    assert facesim.table(track, events=events).jaw_open_peak[0] > 0.2
    kept = facesim.table(track, events=events, skip_speech=True)
    assert kept.jaw_open_peak[0] < 0.05 and kept.speaking[0] == pytest.approx(2 / 3, abs=0.05)
    assert facesim.table(track, frames=True).speaking.sum() == flags.sum()
    assert np.isnan(facesim.speaking(facesim.read_track(track.to_dataframe()[["time", "AU12"]]))).all()


def smiling(starts):
    time = np.arange(900) / 15
    return Track.from_activations(
        time, facs.activations_of({"AU12": sum(between(s, s + 1.5, 0.6)(time) for s in starts)})
    )


def test_a_follower_is_found_with_their_lag_and_a_stranger_is_not():
    starts = np.array([2, 7, 15, 19, 26, 36, 41, 49, 55.0])
    pair = together(smiling(starts + 0.6), talking(smiling(starts), 0, 30), across=(100, -100))
    [row] = facesim.synchrony(pair, figure="pair.png").itertuples()
    assert (row.face_a, row.position_a, row.lag) == (1, "left", pytest.approx(0.6))
    assert row.correlation > 0.95 > row.shuffled_high and (row.speaking_a, row.speaking_b) == pytest.approx(
        (0.5, 0), abs=0.02
    )
    [row] = facesim.synchrony(smiling(starts), partner=smiling([4, 11, 22, 25, 31, 44, 47, 58])).itertuples()
    assert row.correlation < row.shuffled_high
    with pytest.raises(FacesimError, match="only one face"):
        facesim.synchrony(smiling(starts))


def test_a_windows_correlation_is_pearsons():
    first, second = np.random.default_rng(0).normal(size=(2, 100))
    found = correlate(first, second, 10, 0, window=2, lag=0.3)
    assert found.windows[2, -1] == pytest.approx(np.corrcoef(first[20:40], second[23:43])[0, 1])


def test_the_notebook_goes_from_clips_to_a_figure(face, monkeypatch):
    demos = Path(__file__).parents[1] / "demos"
    monkeypatch.syspath_prepend(demos)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr(facesim, "load_face", lambda **_: face, raising=False)
    names = {"subjects": 1, "trials": 2}
    for cell in json.loads((demos / "study.ipynb").read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code" and "parameters" not in cell["metadata"].get("tags", ()):
            exec("".join(cell["source"]), names)
    peaks = names["table"].set_index("trial_type")
    assert peaks.zygomaticus_major_peak.happy > 0.15 > peaks.zygomaticus_major_peak.angry
    assert peaks.corrugator_peak.angry > 0.15 > peaks.corrugator_peak.happy
    assert 0.3 < peaks.zygomaticus_major_latency.happy < 0.9 and (names["folder"] / "quality.html").exists()


def test_in_a_calls_tiles_the_picture_says_who_is_where():
    pair = together(responding(), responding(), across=(-5, 5))
    assert Track({**pair.columns, "picture_x": 0.75 - pair.faces / 2, "picture_y": 0.5 + 0 * pair.time}).company == [
        1,
        0,
    ]


def test_a_face_beside_the_subject_has_rows_but_no_part_in_the_means():
    together(responding(0.2), responding(0.8)).save("a.csv")
    study, events = write("list.csv", "file,subject,position\na.csv,anna,left\n"), write("events.tsv", EVENTS)
    table = facesim.table(study, events=events, baseline="-1:0", courses="courses.csv", signals="AU12")
    assert table.face.tolist() == [0, 0, 1, 1] and pd.read_csv("courses.csv").AU12.max() == 0.2
