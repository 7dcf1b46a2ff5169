"""The table reader, through the track and labels files that people save."""

import csv
import io
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesim import FacesimError, Track, facs, read_track
from facesim.errors import FacesimWarning
from facesim.expressions import as_track
from facesim.formats import table
from facesim.formats.labels import read_labels
from facesim.formats.livelink import write_livelink
from facesim.formats.openface import write_openface
from facesim.track import POSE_COLUMNS

pytestmark = pytest.mark.filterwarnings("ignore::facesim.errors.FacesimWarning")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "a table.csv"

    def save(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def measured_track():
    """Two faces over three frames, one of them lost once."""
    random = np.random.default_rng(0)
    status = np.array(["tracked", "tracked", "partial", "lost", "tracked", "tracked"])

    def values(*shape, scale=1):
        return np.where(status == "lost", np.nan, (scale * random.random((*shape, 6))).round(4))

    others = {name: values(scale=-30) for name in POSE_COLUMNS} | {f"{n}_sd": values() for n in facs.ACTUATORS}
    frame, face = np.divmod(np.arange(6), 2)
    return Track.from_activations(
        frame / 25, values(len(facs.ACTUATORS)).T, frame=frame, face=face, status=status, residual=values(), **others
    )


@pytest.fixture(scope="module")
def clean_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    texts = {"minimal": "time,AU12,jaw_open\n0,0,0.5\n0.5,0.25,0\n1.25,1,0.125\n"}
    for name, write in {"ours": Track.save, "openface": write_openface, "livelink": write_livelink}.items():
        write(measured_track(), path := folder / f"{name}.csv")
        texts[name] = path.read_text()
    return texts


def assert_same(track, expected):
    assert track.names == expected.names
    for name in expected.columns:
        np.testing.assert_array_equal(track[name], expected[name], name)


def test_a_saved_track_comes_back_whole(tmp_path):
    measured_track().save(tmp_path / "first.csv")
    track = read_track(tmp_path / "first.csv")
    assert_same(track, measured_track())
    track.save(tmp_path / "second.csv")
    assert (tmp_path / "second.csv").read_bytes() == (tmp_path / "first.csv").read_bytes()


def test_a_track_of_the_first_release_still_opens():
    track = read_track(Path(__file__).parent / "fixtures" / "track-0.1.csv")
    assert track.time.tolist() == [0.0, 0.6667, 1.0]
    assert track["zygomaticus_major_left"].tolist() == [0.0001, 0.4865, 0.8625]
    assert track["head_yaw"].tolist() == [0.2285, 4.2775, -0.175]


def test_a_track_needs_only_time_and_some_levels_and_muscles_win(saved):
    track = read_track(saved("Time (s),AU12,Zygomaticus Major Left,au4,notes\n0,0.5,0.1,0,start\n2,1,0.2,0.75\n"))
    assert track.time.tolist() == [0, 2]
    assert track["zygomaticus_major_left"].tolist() == [0.1, 0.2]
    assert track["zygomaticus_major_right"].tolist() == [0.5, 1]
    assert track["corrugator_left"].tolist() == [0, 0.75]
    assert "notes" not in track


@pytest.mark.parametrize("column", ["left AU12", "AU12.left", "L_AU12", "AU12L", "zygomaticus_major_L", "AU 12 (left)"])
def test_a_side_may_be_spelt_as_people_do(saved, column):
    track = read_track(saved(f"time,AU01,{column}\n0,0,0.5\n"))
    assert (track["zygomaticus_major_left"], track["zygomaticus_major_right"]) == (0.5, 0)


def test_r_is_a_side_beside_l_and_a_column_that_drives_nothing_is_named(saved):
    assert read_track(saved("time,AU12_L,AU12_R\n0,0.2,0.7\n"))["AU12_right"] == 0.7
    assert read_track(saved("timestamp,AU12_r\n1,2.5\n"))["AU12_left"] == 0.5
    with pytest.warns(FacesimWarning, match="'frontalis EMG' drives nothing"):
        read_track(saved("time,AU12,frontalis EMG\n0,0,1\n"))


def edited(saved, **changes):
    table = as_track({"AU12_left": 0.4, "AU12_right": 0.8, "AU04": 0.5}, 2).to_dataframe().round(4)
    track = read_track(saved(table.assign(**changes).to_csv(index=False)))
    return [track[name][2] for name in ("AU12_left", "AU12_right", "jaw_open", "corrugator_left")]


def test_an_edited_action_unit_in_a_full_track_moves_its_muscles(saved):
    assert edited(saved, AU12=0) == pytest.approx([0, 0, 0, 0.5], abs=0.01)
    assert edited(saved, AU12=0.3, AU26=0.2) == pytest.approx([0.2, 0.4, 0.2, 0.5], abs=0.01)
    assert edited(saved, AU12_left=0.9) == pytest.approx([0.9, 0.8, 0, 0.5], abs=0.01)


@pytest.mark.parametrize("changes", [{}, {"AU12_left": 0.1}, {"muscle_checksum": np.nan}])
def test_edited_muscles_win_over_the_units_that_they_leave_behind(saved, changes):
    with pytest.warns(FacesimWarning, match="the muscles disagree with AU12"):
        assert edited(saved, zygomaticus_major_left=0.1, **changes) == pytest.approx([0.1, 0.8, 0, 0.5], abs=0.01)


def test_the_error_bars_of_units_and_the_measured_flag_are_taken(saved):
    track = read_track(saved("time,measured,AU12,AU12_sd,AU12_left_sd\n0,1,0.5,0.1,0.1\n"))
    assert (track["AU12"], track["measured"]) == (0.5, 1)


@pytest.mark.parametrize(
    "text",
    [
        '"time" "AU12.left" "note"\n"1" 0 0.25 "a b"\n"2" 0.5 1 NA\n',
        '"Time..s.","AU12.left"\n"1",0,0.25\n"2",0.5,1\n',
        '"","time","AU12.left"\n"1",0,0.25\n"2",0.5,1\n',
        "time\tAU12.left\n1\t0\t0.25\n2\t0.5\t1\n",
    ],
)
def test_tables_from_r_are_read(saved, text):
    track = read_track(saved(text))
    assert (track.time.tolist(), track["AU12_left"].tolist()) == ([0, 0.5], [0.25, 1])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le"])
def test_excels_encodings_are_read(saved, encoding):
    path = saved("file\tlabel\tsubject\r\nJosé.mp4\tcolère – forte\tZoë\r\n".encode(encoding))
    assert read_labels(path) == [(path.with_name("José.mp4"), "colère – forte", "Zoë")]


@pytest.mark.parametrize("missing", ["NA", "#N/A", "NaN", "#REF!"])
def test_a_missing_label_is_no_class(saved, missing):
    with pytest.raises(FacesimError, match=f"line 3: label is '{missing}'; fill it in"):
        read_labels(saved(f"file,label,subject\na.mp4,none,p\nb.mp4,{missing},p\n"))


def test_a_table_longer_than_a_block_keeps_its_rows_and_lines(saved, monkeypatch):
    monkeypatch.setattr(table, "_BLOCK_CELLS", 10)
    text = "time,AU12\n" + "".join(f"{k},{k / 100}\n\n" for k in range(23))
    assert read_track(saved(text))["AU12"] == pytest.approx(np.arange(23) / 100)
    with pytest.raises(FacesimError, match="line 48: AU12 is 7"):
        read_track(saved(text + "23,7\n"))


habits = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t"),
        "decimal": st.sampled_from(".,"),
        "start": st.sampled_from(["", "\ufeff"]),
        "title": st.sampled_from(
            [[], [["Study 3, take 2; time of day: noon"], []], [["Time", "12:00"], ["File", "a"]]]
        ),
        "case": st.sampled_from([str, str.upper, str.lower, str.title]),
        "end": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "gap": st.sampled_from([None, [], [""] * 3, ["  "]]),
        "trailing": st.sampled_from([[], [""]]),
        "order": st.sampled_from([1, -1]),
    }
)


def resaved(text, separator, decimal, start, title, case, end, quoting, gap, trailing, order):
    header, *rows = csv.reader(io.StringIO(text), skipinitialspace=True)
    rows = [[cell if "mp4" in cell else cell.replace(".", decimal) for cell in row] for row in rows]
    rows = [row[::order] + trailing for row in ([case(name) for name in header], *rows)]
    rows = rows if gap is None else [*rows[:2], gap, *rows[2:], gap]
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator=end, quoting=quoting).writerows(title + rows)
    return start + file.getvalue()


@given(kind=st.sampled_from(["minimal", "ours", "openface", "livelink"]), habits=habits)
def test_a_track_reads_the_same_however_it_was_saved(saved, clean_files, kind, habits):
    expected = read_track(saved(clean_files[kind]))
    assert_same(read_track(saved(resaved(clean_files[kind], **habits))), expected)


@given(habits=habits)
def test_labels_read_the_same_however_they_were_saved(saved, habits):
    path = saved(resaved('file,label,subject\n"a, b; c.mp4",smile,007\nd/é.mp4,fear,NA\n', **habits))
    assert read_labels(path) == [(path.parent / "a, b; c.mp4", "smile", "007"), (path.parent / "d/é.mp4", "fear", "NA")]


scraps = st.sampled_from(
    [b"", b",", b";", b"\n", b'"', b"-", b"e99", b"nan", b"\0", b"\xff", b":", b"lost", b"9" * 400]
)
edits = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 12), scraps), min_size=1, max_size=4)


def damaged(text, edits):
    content = text.encode()
    for share, length, scrap in edits:
        start = int(share * len(content))
        content = content[:start] + scrap + content[start + length :]
    return content


@pytest.mark.parametrize("kind", ["minimal", "ours", "openface", "livelink"])
@given(edits=edits)
def test_a_damaged_track_is_refused_in_one_line_or_is_a_valid_track(saved, clean_files, kind, edits):
    path = saved(damaged(clean_files[kind], edits))
    try:
        track = read_track(path)
    except FacesimError as error:
        assert str(path) in str(error) and "\n" not in str(error)
    else:
        seen = track.activations[np.isfinite(track.activations).any(axis=1)]
        assert len(seen) and ((seen >= 0) & (seen <= 1)).all()
        assert (np.diff(track.one_face().time) >= 0).all()


@given(edits=edits)
def test_damaged_labels_are_refused_in_one_line_or_have_every_cell(saved, edits):
    path = saved(damaged("file,label,subject\na.mp4,smile,p1\nb.mp4,fear,p2\nc.mp4,fear,p1\n", edits))
    try:
        assert all(row.label and row.subject for row in read_labels(path))
    except FacesimError as error:
        assert str(path) in str(error) and "\n" not in str(error)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("time,AU12\n0,0,5\n", "line 2: 3 cells under 2"),
        ("time;AU12\n0;0,5\n1.000;1\n", "one decimal mark"),
        ("time,AU12\n0,0\n1,nan\n", "line 3: AU12 is empty or not a number"),
        ("time,AU12\n0,inf\n", "line 2: AU12 is 'inf'"),
        ("time,AU12,AU01\n0,0,0\n1,,1\n", "line 3: AU12 is empty"),
        ("time,AU12\n0,80\n", "AU12 is 80; it must be a number from 0 to 1"),
        ("time,AU12\n1,0\n0,0\n", "line 3: time is 0; that is before"),
        ("time,AU12\n0,0\n1e9,0\n", "24 hours"),
        ("time,AU12\n0,0\nTotal,1\n", "line 3: time is 'Total'"),
        ("time,AU01,zygomatic_major\n0,0,1\n", "did you mean zygomaticus_major"),
        ("time,AU01,AU99\n0,0,1\n", "unknown muscle or action unit 'AU99'"),
        ("time,AU12,au12\n0,0,1\n", "twice"),
        ("time,AU1,AU01\n0,0,1\n", "twice"),
        ("time,speed\n0,1\n", "no column is a muscle"),
        ("AU12\n0\n", "no column 'time'"),
        ("time,AU12\n", "no rows"),
        ("time,status,AU12\n0,lost,\n", "no row has a face"),
        ('time,AU12,notes\n0,0,"open\n1,1,\n', "unclosed quote"),
        ("a,b\n1,2\n", "no header row"),
        ("time\tAU12\n1\t0\t0.5\n2\t1\n", "line 3: fewer cells"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(saved, content, message):
    with pytest.raises(FacesimError, match=message):
        read_track(saved(content))


@pytest.mark.parametrize(
    ("start", "repeated", "count", "message"),
    [
        ("time,AU12\n", "0,0\n", table.MAX_LINES, "lines"),
        ("time,AU12\n", ",", 3 * table.MAX_LINE_BYTES, "MiB long"),
        ("time,AU12", ",x", table.MAX_COLUMNS, "columns"),
    ],
)
def test_tables_past_the_limits_are_refused(saved, start, repeated, count, message):
    with pytest.raises(FacesimError, match=message):
        read_track(saved(start + repeated * count))


def test_labels_merge_spellings_and_find_files_named_on_other_systems(saved):
    path = saved("file,label,subject\nsub\\é.mp4,Smile,P1\nb.mp4,smile,p1 \nc.mp4,smile,P1\nb.mp4,smile,P1\n")
    clip = path.parent / "sub" / unicodedata.normalize("NFD", "é.mp4")
    clip.parent.mkdir()
    clip.touch()
    rows = read_labels(path)
    assert [row[1:] for row in rows] == [("smile", "P1")] * 3
    assert rows[0].file.samefile(clip)


def test_labels_refuse_a_contradiction_and_need_subjects_unless_told(saved):
    with pytest.raises(FacesimError, match="line 3: .*another label"):
        read_labels(saved("file,label,subject\na.mp4,smile,p\n./a.mp4,fear,p\n"))
    path = saved("file,label\na.mp4,smile\nb.mp4,smile\n")
    with pytest.raises(FacesimError, match="no column 'subject'"):
        read_labels(path)
    assert len({row.subject for row in read_labels(path, need_subjects=False)}) == 2


def test_air_and_tongue_are_read_from_a_track_and_saved_with_it(tmp_path):
    (tmp_path / "a.csv").write_text("time,Cheek Puff,AU19\n0,0,0.5\n1,0.8,0\n")
    read_track(tmp_path / "a.csv").save(tmp_path / "b.csv")
    assert read_track(tmp_path / "b.csv").controls[:, -3:].tolist() == [[0, 0, 0.5], [0.8, 0, 0]]


@pytest.mark.filterwarnings("error")
def test_a_track_of_the_first_release_keeps_its_own_au25(tmp_path):
    [path] = (Path(__file__).parent / "fixtures").glob("*.csv")
    read_track(path).save(tmp_path / "a.csv")
    assert read_track(tmp_path / "a.csv")["AU25"] == pytest.approx(pd.read_csv(path).AU25.to_numpy(), nan_ok=True)
