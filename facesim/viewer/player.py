"""Play, pause and scrub."""

import cv2
import numpy as np

from facesim.viewer.controls import Controls
from facesim.viewer.takes import Source, Take


class Player:
    def __init__(self, source: Source, controls: Controls) -> None:
        self.source, self._controls = source, controls
        self.take: Take | None = None
        self.time, self.playing = 0.0, True
        self._posed: tuple[object, ...] = ()
        self._picture: tuple[tuple[object, ...], np.ndarray | None] = ((), None)

    @property
    def lost(self) -> bool:
        return self.take is not None and bool(np.isnan(self.take.activations[self.take.row_at(self.time)]).any())

    def toggle(self) -> None:
        self.playing, self._posed = not self.playing, ()

    def pause(self) -> None:
        self.playing = False

    def seek(self, time: float) -> None:
        if self.take:
            self.time, self._posed = float(np.clip(time, self.take.time[0], self.take.time[-1])), ()
            self.pause()

    def step(self, rows: int) -> None:
        if self.take:
            side, time = ("right", self.time + 1e-4) if rows > 0 else ("left", self.time - 1e-4)
            row = np.searchsorted(self.take.time, time, side) + rows - (rows > 0)  # type: ignore[call-overload]
            self.seek(self.take.time[np.clip(row, 0, len(self.take.time) - 1)])

    def advance(self, dt: float) -> bool:
        """Go on by `dt` seconds, and pose the face. Says whether there is anything new to show."""
        before, latest = self.take, self.source.take
        if self.playing or not self.source.live:  # a paused camera keeps its last seconds
            self.take = latest
        if self.take is None:
            return False
        first, last = self.take.time[[0, -1]]
        if before is None:
            self.time = first
        elif self.playing:
            self.time += dt
        if self.playing and self.source.live:
            self.time = last
        elif self.time > last:
            self.time = last if self.source.working and self.take.span[1] > last else first
        self.playing &= self.source.live or self.source.working or last > first
        return self._pose(self.take) or self.take is not before

    def _pose(self, take: Take) -> bool:
        """Between rows the face glides, and where it was lost it holds still."""
        if self._posed == (posed := (self.time, self._controls.head_motion)):
            return False
        self._posed, row = posed, take.row_at(self.time)
        rows = [row, min(row + 1, len(take.time) - 1)]
        start, end = take.time[rows]
        activations, angles = take.activations[rows], take.angles[rows]
        if np.isfinite(activations[0]).all():
            glides = end > start and np.isfinite(activations).all() and np.abs(angles[1] - angles[0]).max() < 90
            share = np.clip((self.time - start) / (end - start), 0, 1) if glides else 0
            activations, angles = (
                (1 - share) * now + share * np.nan_to_num(then) for now, then in (activations, angles)
            )
            self._controls.activations, self._controls.goal = activations.clip(0, 1), None
            self._controls.angles, self._controls.gaze = angles[:3] * self._controls.head_motion, angles[3:]
        return True

    def picture(self, size: tuple[int, int]) -> np.ndarray | None:
        """The video now, no larger than `size` [px], and cropped to where the face goes."""
        if not (self.take and self.take.picture):
            return None
        key = self.take, self.take.row_at(self.time), size
        if self._picture[0] != key or self._picture[1] is None:
            whole = self.take.picture(self.time)
            self._picture = key, None if whole is None else _framed(whole, self.take.focus, np.array(size))
        return self._picture[1]


def _framed(picture: np.ndarray, focus: np.ndarray | None, room: np.ndarray) -> np.ndarray:
    whole = np.array(picture.shape[1::-1])
    low, high = (np.zeros(2), whole) if focus is None else focus.reshape(2, 2).clip(0, 1) * whole
    wanted = np.maximum((high - low) * (1 if focus is None else np.array([1.45, 1.75])), 16)
    part = np.minimum((wanted / room).max() * room, whole).astype(int)
    left, top = np.clip((low + high - part) / 2 - [0, 0.06 * part[1]], 0, whole - part).astype(int)
    size = np.maximum(part * (room / part).min(), 1).round().astype(int)
    return cv2.resize(picture[top : top + part[1], left : left + part[0]], size.tolist())
