"""Check pictures and videos: lines and a caption over the input."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from facesim.files import PathLike, check_output, checked_suffix
from facesim.person_analysis.scene import shrunk
from facesim.vision.footage import Footage
from facesim.vision.frame import scaling, transform

VIDEO_SUFFIXES = ".mp4", ".gif"
_ROWS = 480
_GREEN = 90, 255, 170


class Mark(NamedTuple):
    time: float
    line: np.ndarray
    """[px], (point, 2)."""
    caption: str


def check_overlay(path: PathLike | None, suffixes: Sequence[str], inputs: Iterable[object]) -> None:
    if path is None:
        return
    checked_suffix(path, suffixes)
    check_output(path, [one for one in inputs if isinstance(one, str | os.PathLike)])


def write_picture(path: PathLike, rgb: np.ndarray, lines: Iterable[np.ndarray]) -> None:
    from facesim.rendering.video import write_png

    picture = rgb.copy()
    for line in lines:
        _draw(picture, line)
    write_png(path, picture)


def write_video(path: PathLike, footage: Footage, marks: list[Mark], lasting: float, rows: int | None = None) -> None:
    """Each frame shows the nearest mark within `lasting` [s]. Lines are in a picture `rows` high, or the clip's own."""
    from facesim.rendering.sound import sound_of
    from facesim.rendering.video import open_video

    times = np.array([mark.time for mark in marks])
    with open_video(path, footage.fps, sound_of(footage.name)) as write:
        for frame in footage:
            picture, mark = shrunk(frame.rgb, _ROWS), marks[np.abs(times - frame.time).argmin()]
            if abs(mark.time - frame.time) < lasting:
                zoom = _ROWS / (rows or frame.size[1])
                _draw(picture, transform(scaling(zoom, zoom), mark.line))
                cv2.putText(picture, mark.caption, (12, 36), cv2.FONT_HERSHEY_SIMPLEX, 1, _GREEN, 2, cv2.LINE_AA)
            write(picture, frame.time)


def _draw(picture: np.ndarray, line: np.ndarray) -> None:
    if len(line):
        cv2.polylines(picture, [line.round().astype(np.int32)], False, _GREEN, len(picture) // 400 + 1, cv2.LINE_AA)
