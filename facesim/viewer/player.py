"""Play, pause and scrub. While it is paused, the face, the video and the numbers are those of one row."""

from typing import Any

import cv2
import numpy as np

from facesim import facs
from facesim.track import PARTS, in_words
from facesim.viewer.controls import HEAD, Controls
from facesim.viewer.sources import Source
from facesim.viewer.takes import Take

_GROUND = (12, 13, 16)


class Player:
    def __init__(self, source: Source, controls: Controls) -> None:
        self.source, self._controls = source, controls
        self.takes: dict[int, Take] = {}
        self.time, self.playing = -np.inf, True
        self._posed: tuple[object, ...] = ()

    @property
    def take(self) -> Take | None:
        return self.takes.get(self.source.face or 0)

    @property
    def row(self) -> int:
        return self.take.row_at(self.time) if self.take else 0

    @property
    def unsure(self) -> tuple[int, ...]:
        if not self.take or self.take.status[self.row] != "partial":
            return ()
        return tuple(np.flatnonzero(self.take.measures(facs.ACTUATORS, [self.row])[2]).tolist())

    def play(self, playing: bool) -> None:
        self.playing = playing
        if self.take and not playing:
            self.time = self.take.time[self.row]
            self._pose(self.take)

    def seek(self, value: float, by: str = "time") -> None:
        """Pause at the row that is nearest to a `time` or a `frame`, or some `rows` further on."""
        if take := self.take:
            among = {"time": take.time, "frame": take.frames, "rows": np.arange(len(take.time)) - self.row}[by]
            self.time, self._posed = take.time[np.abs(among - value).argmin()], ()
            self.play(False)

    def advance(self, dt: float) -> None:
        """Go on by `dt` seconds, and pose the face."""
        source, working = self.source, self.source.working
        if self.playing or not source.live:  # a paused camera keeps its last seconds
            self.takes = source.takes
        if not (take := self.take):
            return
        first, last = take.time[[0, -1]].tolist()
        if self.playing:
            self.time = last if source.live else max(self.time + dt, first)
            if self.time > last:
                self.time = last if working and take.span[1] > last else first
            self.playing = working or (last > first and not source.live)
        self.time = max(self.time, first)
        self._pose(take)

    def _pose(self, take: Take) -> None:
        """While it plays, the face glides between rows."""
        if self._posed == (posed := (self.time, self.source.face)):
            return
        self._posed, rows = posed, [self.row, min(self.row + 1, len(take.time) - 1)]
        (start, end), (now, then) = take.time[rows], take.poses[rows]
        glides = end > start and take.status[rows[0]] != "lost" and np.abs(then - now)[HEAD].max() < 90
        self._controls.follow(
            now + (then - now) * (np.clip((self.time - start) / (end - start), 0, 1) if glides else 0)
        )

    def state(self) -> dict[str, Any]:
        """For the page."""
        source, take, row = self.source, self.take, self.row
        state = {name: getattr(source, name) for name in ("live", "working", "face", "beside", "flipped")}
        state |= {"playing": self.playing, "faces": list(self.takes), "fitted": source.fitted is not None}
        if not take:
            return state
        hidden = [part for part in PARTS if f"hidden_{part}" in take.track and take.track[f"hidden_{part}"][row] == 1]
        return state | {
            "time": float(take.time[row]),
            "frame": int(take.frames[row]),
            "status": str(take.status[row]),
            "hidden": in_words(hidden),
            "end": float(take.span[1]),
            "done": float(take.time[-1]),
            "video": take.picture is not None,
        }

    def picture(self, size: tuple[int, int]) -> tuple[np.ndarray | None, list[tuple[float, ...]]]:
        """The video now in `size` [px], cropped to where the face goes, and each face's number and top, as shares."""
        take = self.take
        if not (take and take.picture) or (picture := take.picture(take.time[self.row])) is None:
            return None, []
        whole, room = np.array(picture.shape[1::-1]), np.array(size)
        low, high = (np.zeros(2), whole) if take.focus is None else take.focus.reshape(2, 2).clip(0, 1) * whole
        wanted = np.maximum((high - low) * (1 if take.focus is None else np.array([1.45, 1.75])), 16)
        part = np.minimum((wanted / room).max() * room, whole)
        scale = (room / part).min()
        shift = room / 2 - scale * np.clip((low + high) / 2 - [0, 0.06 * part[1]], part / 2, whole - part / 2)
        picture = cv2.flip(picture, 1) if self.source.flipped else picture
        framed = cv2.warpAffine(picture, np.column_stack([scale * np.eye(2), shift]), size, borderValue=_GROUND)
        places = {number: one.places[one.row_at(self.time)] for number, one in self.takes.items()}
        tops = {n: (scale * (p[:2] * whole - [0, p[2] * whole.max()]) + shift) / room for n, p in places.items()}
        return framed, [
            (n, round(x, 3), round(max(y, 0.08), 3)) for n, (x, y) in tops.items() if 0 < x < 1 and -0.1 < y < 1
        ]
