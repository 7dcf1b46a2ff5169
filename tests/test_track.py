"""A Track in Python: sliced, plotted, shown in a notebook, and made from a DataFrame."""

import numpy as np
import pandas as pd
import pytest
from made_tracks import track_of
from matplotlib.figure import Figure

import facesim
from facesim import FacesimError, Track
from facesim.formats import table
from facesim.formats.openface import write_openface
from facesim.viewer.inputs import prepare

SMILE = track_of(4, (1, "smile"), head_yaw=lambda time: time)


def test_a_slice_is_by_seconds_and_neighbours_share_no_row():
    assert SMILE[1:2].time[[0, -1]] == pytest.approx([1, 2 - 1 / 30])
    assert len(SMILE[:1.5]) + len(SMILE.between(1.5)) == len(SMILE) and not len(SMILE[9:])
    with pytest.raises(FacesimError, match="no step"):
        SMILE[::2]


def test_a_dataframe_gives_its_track_back_and_keeps_what_is_unknown(tmp_path):
    again = Track.from_dataframe(SMILE.to_dataframe().set_index("time"))
    assert np.array_equal(again.activations, SMILE.activations) and np.array_equal(again["head_yaw"], SMILE.time)
    write_openface(SMILE, tmp_path / "a.csv")
    theirs = facesim.read_track(tmp_path / "a.csv")
    for frame in (pd.read_csv(tmp_path / "a.csv"), theirs.to_dataframe()):
        track = facesim.read_track(frame)
        assert track["AU12"] == pytest.approx(theirs["AU12"]) and {"AU12_left", "AU18"} <= track.unknown


def test_a_dataframe_is_checked_as_a_file_is():
    typed = pd.DataFrame({"Time": pd.to_timedelta([0, 500], "ms"), "au12": [0, 1], "note": ["a", None]})
    assert facesim.read_track(typed).time.tolist() == [0, 0.5]
    with pytest.raises(FacesimError, match="the DataFrame, row 1: au12 is 2"):
        facesim.read_track(typed.assign(au12=[0, 2]))
    with pytest.raises(FacesimError, match="no known column"):
        facesim.read_track(typed[["note"]])


def test_functions_that_take_a_track_take_a_dataframe():
    frame = SMILE.to_dataframe()
    assert facesim.recognize(frame).label == "smile" and facesim.gestures(frame) == facesim.gestures(SMILE)
    assert np.array_equal(facesim.simulate(frame).track.activations, SMILE.activations)
    assert prepare(frame).takes[0].time == pytest.approx(SMILE.time)


def test_a_plot_shows_the_most_active_muscles_or_those_named():
    axes = SMILE.plot(ax=Figure().subplots())
    assert axes.lines[0].get_label() == "zygomaticus major" and axes.get_ylabel() == "activation"
    assert np.array_equal(SMILE.plot("head_yaw", ax=Figure().subplots()).lines[0].get_ydata(), SMILE.time)
    assert "120 rows" in SMILE._repr_html_() and "data:image/png" in SMILE._repr_html_()
    assert "0 rows" in SMILE[9:]._repr_html_()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("\n", "\r\n"),
        (",0.0000,", ",n/a,"),
        (",0.0000,", ",inf,"),
        (",0.0000,", ",,,"),
        ("\n3.0", "\n\n3.0"),
        (",0.0000,0.0000,", ",,,"),
        (",0.0000,", ",1_0,"),
    ],
)
def test_a_large_file_read_in_bulk_gives_what_reading_each_cell_does(tmp_path, monkeypatch, old, new):
    SMILE.save(path := tmp_path / "a.csv")
    text = path.read_text()
    path.write_bytes((text[:50_000] + text[50_000:].replace(old, new, 1)).encode())

    def read(sizes):
        monkeypatch.setattr(table, "_BULK_BYTES", sizes)
        try:
            return facesim.read_track(path).to_dataframe().to_csv()
        except FacesimError as error:
            return str(error)

    assert read(range(1 << 30)) == read(range(0))
