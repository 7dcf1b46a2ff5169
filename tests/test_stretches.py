"""A long video is shared out among the cores, and nothing shows it."""

from itertools import chain

import av
import cv2
import numpy as np
import pandas as pd
import pytest
from short_clips import FPS, smile_frames

import facesim
from facesim.errors import FacesimWarning
from facesim.tracking import stretches
from facesim.vision.footage import open_footage


@pytest.fixture(autouse=True)
def begun(monkeypatch):
    """Stretches are short here. This lists the first frames of those that this process has fitted."""
    monkeypatch.setattr(stretches, "_SHORTEST", 16)
    firsts, read_ahead = [], stretches.read_ahead

    def noted(frames):
        firsts.append((first := next(frames)).index)
        return read_ahead(chain([first], frames))

    monkeypatch.setattr(stretches, "read_ahead", noted)
    return firsts


def clip(path, pictures, coding="bframes=2"):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, {"x264-params": f"keyint=16:scenecut=0:{coding}"})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        for picture in (*(av.VideoFrame.from_ndarray(one, "rgb24") for one in pictures), None):
            container.mux(stream.encode(picture))
    return path


def smiles():
    return (smile_frames() + smile_frames()[::-1]) * 3


def in_one_piece(path, monkeypatch, **options):
    monkeypatch.setattr(stretches, "_SHORTEST", 1000)
    return facesim.fit(path, **options).to_dataframe()


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_an_entry_gives_the_frames_that_reading_from_the_start_does(tmp_path, name):
    footage = open_footage(clip(tmp_path / name, smiles()), mirrored=True)
    whole, entries = list(footage), footage.entries()
    assert [entry.number for entry in entries] == [0, 16, 32]
    for frame, twin in zip(entries[2].read(), whole[32:], strict=True):
        assert (frame.index, frame.time) == (twin.index, pytest.approx(twin.time))
        assert np.array_equal(frame.grey, twin.grey)


def test_a_video_whose_key_frames_only_start_a_refresh_is_fitted_in_one_piece(tmp_path):
    footage = open_footage(clip(tmp_path / "a.mp4", smiles(), "intra-refresh=1"))
    assert len(footage.entries()) > 1 and not stretches.stretches_of(footage)


def test_the_result_does_not_depend_on_the_cores(tmp_path, monkeypatch, begun):
    path = clip(tmp_path / "a.mp4", smiles())
    shared = facesim.fit(path, jobs=2).to_dataframe()
    assert 0 in begun and 16 not in begun
    begun.clear()
    pd.testing.assert_frame_equal(facesim.fit(path, jobs=1).to_dataframe(), shared, check_exact=True)
    whole = in_one_piece(path, monkeypatch)
    assert begun == [0, 16, 32] and shared.frame.equals(whole.frame) and shared.time.values == pytest.approx(whole.time)
    assert 0 < abs(shared.AU12 - whole.AU12).max() < 0.05


def test_faces_keep_their_numbers_over_the_seams(tmp_path, monkeypatch):
    other = cv2.copyMakeBorder(cv2.resize(smile_frames()[0], (256, 256)), *[32] * 4, cv2.BORDER_REPLICATE)[..., ::-1]
    away = np.full_like(other, 90)
    pairs = [np.hstack([away if k < 3 or 23 < k < 29 else other, one]) for k, one in enumerate(smiles())]
    path = clip(tmp_path / "a.mp4", pairs)
    shared, whole = facesim.fit(path, jobs=1).to_dataframe(), in_one_piece(path, monkeypatch)
    assert set(shared.face) == {0, 1} and shared[["frame", "face"]].equals(whole[["frame", "face"]])
    assert (shared.query("status != 'lost'").eval("(face == 0) == (picture_x > 0.5)")).all()


def test_a_cut_file_is_reported(tmp_path):
    path = clip(tmp_path / "a.mkv", smiles())
    with av.open(str(path)) as container:
        end = [packet.pos for packet in container.demux()][42]
    path.write_bytes(path.read_bytes()[:end])
    with pytest.warns(FacesimWarning, match="cut short"):
        assert len(facesim.fit(path, jobs=2)) == 42
