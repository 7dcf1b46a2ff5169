"""A video's pictures, kept so that any of them is at hand at once."""

import threading
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from tempfile import TemporaryFile

import cv2
import numpy as np

from facesim.vision.footage import Footage
from facesim.vision.frame import Frame

_LONGEST_SIDE = 854  # [px]
_MOST_PICTURES = 20_000  # of a longer clip, only some frames are kept


def packed(frame: Frame) -> bytes:
    shrink = min(_LONGEST_SIDE / max(frame.size), 1)
    size = [max(round(side * shrink), 1) for side in frame.size]
    small = cv2.resize(frame.rgb, size, interpolation=cv2.INTER_AREA if shrink < 0.4 else cv2.INTER_LINEAR)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def picture_at(times: Sequence[float], pictures: Sequence[bytes], time: float) -> np.ndarray | None:
    return _unpacked(pictures[_index_at(times, time)])


def _unpacked(jpeg: bytes) -> np.ndarray | None:
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


def _index_at(times: Sequence[float], time: float) -> int:
    return max(bisect_right(times, time + 1e-3) - 1, 0)


class Film:
    """In a nameless temporary file, so that memory stays flat."""

    def __init__(self, footage: Footage) -> None:
        self._stride = (footage.count or 0) // _MOST_PICTURES + 1
        self._file, self._lock = TemporaryFile(), threading.Lock()  # noqa: SIM115
        self._times, self._offsets = array("d"), array("q", [0])

    def __del__(self) -> None:
        self._file.close()

    def add(self, frame: Frame) -> None:
        if frame.index % self._stride:
            return
        jpeg = packed(frame)
        with self._lock:
            self._file.seek(self._offsets[-1])
            self._offsets.append(self._offsets[-1] + self._file.write(jpeg))
            self._times.append(frame.time)

    def at(self, time: float) -> np.ndarray | None:
        with self._lock:
            if not self._times or time > self._times[-1] + 1:
                return None
            index = _index_at(self._times, time)
            self._file.seek(self._offsets[index])
            return _unpacked(self._file.read(self._offsets[index + 1] - self._offsets[index]))
