"""The report, the table of many tracks, and the demo."""

import re
import sys
from html.parser import HTMLParser
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_tracks import examined, talking, together, track_of
from PIL import Image
from short_clips import write_clip
from typer.testing import CliRunner

import facesim
from facesim import FacesimError, Track, facs
from facesim.anatomy.bundled import bundled_head
from facesim.cli import app
from facesim.clinic.examination import examine_tracks
from facesim.demonstration import FILES
from facesim.errors import FacesimWarning
from facesim.expressions import as_track
from facesim.formats.livelink import write_livelink
from facesim.formats.openface import write_openface
from facesim.physics.reduction import bundled_model
from facesim.reporting import wording
from facesim.reporting.charts import Timeline
from facesim.reporting.energy import motion_energy


def measured(expression, sd=0.02, **constants):
    track = as_track(expression)
    constants |= {f"{name}_sd": sd for name in facs.ACTUATORS}
    return Track({**track.columns, **{name: np.full(len(track), value) for name, value in constants.items()}})


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += f" {data}"


def test_without_millimetres_the_muscles_are_compared_and_sides_may_take_turns():
    found = examine_tracks([measured({"AU12_left": 0.24, "AU12_right": 0.8}, rest_mouth_corner_mm=-2.5)])
    corner = found["mouth_corner"]
    assert (corner.side, corner.ratio, corner.left) == ("left", pytest.approx(0.3), None)
    assert found["rest_mouth_corner"].difference == -2.5 and found["brow"].ratio is found["brow"].side is None
    assert examine_tracks([measured({"AU12_left": 0.5, "AU12_right": 0.7}, sd=0.2)])["mouth_corner"].side is None
    winks = np.array([facs.activations_of({f"AU45_{side}": 1}) for side in facs.SIDES])
    assert examine_tracks([Track.from_activations(np.arange(2), winks)])["lid"].ratio == 1


def partly_hidden(track, hidden, muscle_sd=0.35):
    """The mouth is covered in those rows."""
    wide = {f"zygomaticus_major_{side}_sd": np.where(hidden, muscle_sd, 0.02) for side in facs.SIDES}
    return Track({**track.columns, **wide, "status": np.where(hidden, "partial", "tracked")})


SMILE = measured("smile")


@pytest.mark.parametrize(
    ("track", "weaker", "words"),
    [
        (SMILE, "neither", "Neither side is clearly weaker"),
        (measured("AU12_left=0.36,AU12_right"), "left", "The left side is weaker: it reaches 36% of the right side's"),
        (measured("AU12_left"), "right", "The right side is weaker: it reaches 0% of the left side's"),
        (measured("AU12=0.55", sd=0.13).rows(slice(35, 36)), "", "the face was not seen at rest. Give a photo"),
        (measured("AU12_right", sd=0.2).rows(slice(35, 36)), "left", "The left side is weaker"),
        (SMILE.rows(slice(35, 36)), "neither", "Neither side"),
        (measured("AU12=0.5", sd=0.2), "", "the error is too wide"),
        (
            partly_hidden(SMILE, SMILE["AU12"] > 0.2),
            "",
            "partly hidden. Film it uncovered",
        ),
        (partly_hidden(measured("neutral"), SMILE["AU12"] > 0.2), "", "partly hidden. Film it uncovered"),
        (partly_hidden(SMILE, SMILE["AU12"] > 0.2, muscle_sd=0.03), "neither", "Neither side"),
    ],
)
def test_a_verdict_is_a_plain_sentence_and_is_given_only_if_the_track_supports_it(tmp_path, track, weaker, words):
    pair = (found := examine_tracks([track]))["mouth_corner"]
    assert words in " ".join(wording.findings(found) + wording.advice(found))
    track.save(tmp_path / "a.csv")
    row = facesim.table(tmp_path / "a.csv").iloc[0].fillna("")
    assert (row.mouth_corner_weaker, row.brow_weaker, row.lid_weaker) == (weaker, "", "")
    assert (row.mouth_corner_ratio == "") == (not weaker and pair.doubt != "noisy")


def test_what_a_format_does_not_measure_is_empty(tmp_path):
    lopsided = as_track("AU12_left=0.1,AU12_right,AU02_left,AU01", 5)
    write_openface(lopsided, tmp_path / "openface.csv")
    write_livelink(lopsided, tmp_path / "livelink.csv")
    facesim.read_track(tmp_path / "openface.csv").save(tmp_path / "saved.csv")
    table = facesim.table(tmp_path).set_index("clip")
    unmeasured = [
        "AU12_left_peak",
        "AU16_mean",
        "AU18_peak",
        "mouth_corner_ratio",
        "mouth_corner_weaker",
        "brow_left_mm",
    ]
    assert table.loc[["openface", "saved"], unmeasured].isna().all(axis=None)
    assert table.AU12_peak.tolist() == pytest.approx([0.55] * 3, abs=0.01)
    assert table.loc["livelink", ["mouth_corner_weaker", "brow_weaker"]].tolist() == ["left", "right"]
    assert np.isnan(table.AU01_left_peak["livelink"])
    frames = facesim.table(tmp_path / "openface.csv", frames=True)
    assert frames[["AU12_left", "AU22", "zygomaticus_major_left"]].isna().all(axis=None) and frames.AU12.max() > 0.5

    page = Page(facesim.report(tmp_path / "openface.csv", tmp_path / "a.html"))
    assert "and smile cannot be told: this file does not measure left and right apart" in page.text
    assert "Zygomaticus major AU12 lip corner puller peak 0.55" in page.text and "incisivus" not in page.text.lower()


def test_the_table_takes_subfolders_and_tsv_and_each_file_once(tmp_path):
    as_track("smile", 5).save(tmp_path / "day1" / "a.csv")
    (tmp_path / "b.tsv").write_text("time\tAU04\n0\t0.5\n")
    (tmp_path / "day1" / "loop").symlink_to("..")
    facesim.table(tmp_path, tmp_path / "frames.csv", frames=True)
    assert facesim.table([tmp_path, tmp_path / "day1"])["clip"].tolist() == ["b", "day1/a"]


def test_motion_energy_is_the_root_mean_square_displacement():
    activations = as_track("AU12_left+AU26B", fps=5).activations
    distances = 1000 * np.linalg.norm(bundled_model().positions(activations) - bundled_head().vertices, axis=2)
    assert motion_energy(activations) == pytest.approx(np.sqrt(np.mean(distances**2, axis=0)), abs=0.01)


def test_a_long_curve_stays_small_and_keeps_its_spike_and_its_gap():
    values = np.zeros(100_000)
    values[25_000], values[50_000:60_000] = 1, np.nan
    line = Timeline(np.arange(len(values)) / 30).curve("left", "", values, None, 0, 1).line
    assert line.count("M") == 2 and len(line) < 10_000
    x, y = np.array(re.findall(r"[\d.]+", line), float).reshape(-1, 2).T
    assert x[y == 0] == pytest.approx([250], abs=2) and not ((x > 502) & (x < 598)).any()


def test_the_page_stands_alone_keeps_names_as_text_and_is_no_diagnosis(tmp_path):
    name = "<img src=x onerror=alert(1)> {{7*7}} é.csv"
    measured("smile", head_yaw=3.0, residual=0.2, rest_brow_mm=1.5).save(tmp_path / name)
    facesim.report(tmp_path / name, tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    for words in (name, "not a diagnosis", "s: smile", "right 1.5 mm lower", "Motion energy", "100.0% tracked"):
        assert words in page.text
    assert not any(tag == "script" for tag, _ in page.tags)
    links = [attributes[key] for _, attributes in page.tags for key in ("src", "href") if key in attributes]
    assert links and all(link.startswith(("#", "data:")) for link in links)
    assert any(attributes.get("class") == "band left" for _, attributes in page.tags)


@pytest.mark.parametrize("rows", ["0,tracked,0.8\n", "5,tracked,0\n6,lost,\n7,partial,1\n"])
def test_a_photo_or_a_bare_track_with_gaps_gets_a_page(tmp_path, rows):
    (tmp_path / "a.csv").write_text("time,status,AU12\n" + rows)
    facesim.report(tmp_path / "a.csv", tmp_path / "a.html")
    page = Page(tmp_path / "a.html")
    assert "no error bands" in page.text and not re.search(r"\bnan\b", page.text + str(page.tags))
    with pytest.raises(FacesimError, match="would replace an input"):
        facesim.report(tmp_path / "a.csv", tmp_path / "a.csv")


def test_a_folder_of_tracks_becomes_one_table_and_a_figure(tmp_path):
    as_track("smile").save(tmp_path / "=1+$x$.csv")
    as_track({"AU04": 0.5}).save(tmp_path / "frown.csv")
    (tmp_path / "labels.csv").write_text("file,label\na.mp4,smile\n")
    for _ in range(2):  # the second time, the table itself is in the folder
        with pytest.warns(FacesimWarning, match="labels.csv") as caught:
            table = facesim.table(tmp_path, tmp_path / "all.csv", tmp_path / "all.png")
        assert sum(warning.category is FacesimWarning for warning in caught) == 1
    assert table["clip"].tolist() == ["=1+$x$", "frown"] and table.recognised[0] == "smile"
    assert table.AU04_peak.tolist() == pytest.approx([0, 0.5], abs=0.01)
    assert pd.read_csv(tmp_path / "all.csv")["clip"].tolist() == ["'=1+$x$", "frown"]
    assert Image.open(tmp_path / "all.png").width > 1000

    frames = facesim.table([tmp_path / "frown.csv", tmp_path / "=1+$x$.csv"], frames=True)
    assert frames.groupby("clip").AU04.max().to_dict() == pytest.approx({"frown": 0.5, "=1+$x$": 0}, abs=0.01)
    with pytest.raises(FacesimError, match="would replace an input"):
        facesim.table(tmp_path / "frown.csv", tmp_path / "frown.csv")


def test_the_demo_recovers_and_names_its_smile(tmp_path):
    (tmp_path / "demo_report.html").write_text("mine")
    result = CliRunner().invoke(app, ["demo", "-o", str(tmp_path)], catch_exceptions=False)
    assert result.stdout.splitlines()[-1] == "recognised: smile"
    assert {path.name for path in tmp_path.glob("[!.]*")} == {*FILES, "demo_report-2.html"}
    assert (tmp_path / "demo_report.html").read_text() == "mine" and "demo_report-2.html: the" in result.stdout
    found = facesim.read_track(tmp_path / "demo_track.csv")
    assert np.corrcoef(found["AU12"], as_track("smile")["AU12"])[0, 1] > 0.9


def test_the_script_that_fits_a_clip(tmp_path, monkeypatch, run_demo, capsys):
    monkeypatch.chdir(tmp_path)
    run_demo("fit_clip.py", write_clip(tmp_path / "mine.mp4"))
    assert "recognised: smile" in capsys.readouterr().out
    assert {path.name for path in tmp_path.iterdir()} == {"mine.mp4", "mine_track.csv", "mine_report.html"}


def test_a_page_opens_with_its_findings_and_folds_nothing_away(tmp_path):
    page = Page(facesim.report(examined(left=0.4, synkinesis=3, droop=5).to_dataframe(), tmp_path / "a.html"))
    opening = page.text[: page.text.index("This is not a diagnosis")]
    for words in ("The left side is weaker", "stays open by 6.0 mm", "left brow is 5.0 mm lower", "As in synkinesis"):
        assert words in opening
    page = Page(facesim.report(track_of(42, *((3 * k, "smile") for k in range(14)), fps=8), tmp_path / "b.html"))
    assert page.text.count(", apex") == 14 and not any(tag == "details" for tag, _ in page.tags)
    assert min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", page.text))) * 0.75 >= 9 and "zoom" not in page.text


def test_visits_give_a_course_in_which_overshoot_is_no_relapse(tmp_path):
    paths = [tmp_path / f"2025-0{month}-01.csv" for month in (1, 2, 7)]
    for path, track in zip(paths, (examined(0.3, droop=5), examined(0.7, droop=2), examined(1.25, 3)), strict=True):
        track.save(path)
    arguments = ["report", *paths[::-1], "-o", tmp_path / "a.html", "--measures", tmp_path / "m.csv"]
    assert CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False).exit_code == 0
    page = Page(tmp_path / "a.html")
    for words in ("left side was weaker at visit 1", "the left side has risen from 30", "by their dates"):
        assert words in page.text
    assert "fallen" not in page.text and "left brow was 5.0 mm lower" in page.text
    assert pd.read_csv(tmp_path / "m.csv").query("measure == 'brow'").asymmetry.tolist() == [-0.7, -0.3, 0.2]


def test_the_page_covers_everyone_and_says_who_is_where(tmp_path):
    pair = together(track_of(4, (1, "smile")), talking(track_of(4, (1, "anger")), 0, 2), across=(200, -100))
    text = Page(facesim.report(pair, tmp_path / "a.html")).text
    assert "left to its right: face 1 and face 0" in text and "face 1 speaks for" in text
    assert text.count("Left and right: symmetry") == 2 and "Face 0, on the picture's right" in text


def test_a_studys_page_says_which_clips_to_distrust_and_why(tmp_path):
    smile = track_of(3, (0, "smile"))
    smile.save(tmp_path / "in" / "good.csv")
    Track({**smile.columns, "head_yaw": np.full(len(smile), 50.0)}).save(tmp_path / "in" / "aside.csv")
    lost = np.where(smile.time[:, None] < 1.5, smile.activations, np.nan)
    Track.from_activations(smile.time, lost).save(tmp_path / "in" / "gone.csv")
    text = Page(facesim.report(tmp_path / "in", tmp_path / "a.html")).text
    assert "Of 3 clips, 2 should be distrusted" in text and "lost in 50% of the frames" in text
    assert text.index("aside") < text.index("The other clips") < text.index("good")
    assert facesim.table(tmp_path / "in", signals="AU12").distrust.fillna("").tolist() == ["turned", "lost", ""]


def test_the_demo_of_a_recovery_with_the_smile_alone(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "demos")
    demo = import_module("recovery")
    monkeypatch.setattr(demo, "MOVEMENTS", dict([*demo.MOVEMENTS.items()][3:4]))
    monkeypatch.setattr(sys, "argv", ["recovery.py", str(tmp_path), "--fps", "4", "--size", "288"])
    demo.main()
    smiles = pd.read_csv(tmp_path / "visits.csv").query("measure == 'mouth_corner'")
    assert (smiles.asymmetry.diff()[1:] > 0.1).all() and "left side was weaker" in Page(tmp_path / "visits.html").text
