"""The tile of a video call, or the inset, that a face is in. It was filmed by a camera of its own."""

from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box

_LONGEST = 2000  # [px]; a larger picture is shrunk
_STRETCHES = 48  # in which a line is judged
_LEAST_STEP, _CLEAR = 3.0, 2.5  # [levels], and how many times the usual step nearby
_PLAIN_STEP = 40.0  # [levels], which counts beside any pattern
_DARK = 44  # [levels]; a dark shirt shows no seam against a dark gutter
_SEAM = 0.85  # the share of a side that must show one. Doors and shelves are seldom so straight, and people hide them
_FAINT_SEAM = 0.4  # is enough at the very place where the picture divides into equal parts
_NARROWEST, _WIDEST = 0.5, 3.2  # a tile's width over its height
_MOST_OF_IT = 0.7  # a picture with a strip cut off one side is a room with a door frame
_MOST_LINES = 6  # tried on each side


class Tile(NamedTuple):
    """[px]."""

    left: int
    top: int
    width: int
    height: int

    def holds(self, point: np.ndarray) -> bool:
        return bool(0 <= point[0] - self.left < self.width and 0 <= point[1] - self.top < self.height)


def tile_around(frame: Frame, box: Box) -> Tile | None:
    """The smallest rectangle of seams and picture edges around a face. None if that is just the picture, less bars."""
    shrink = -(-max(frame.size) // _LONGEST)
    if min(frame.size) < 2 * _STRETCHES * shrink:
        return None
    picture = frame.rgb if shrink == 1 else cv2.resize(frame.rgb, None, None, 1 / shrink, 1 / shrink, cv2.INTER_AREA)
    upright, level = _Seams(picture), _Seams(cv2.transpose(picture))
    (x, y), half = box.centre / shrink, box.side / shrink / 3
    spans = product(*upright.either_side(x, y, half), *level.either_side(y, x, half))
    tiles = [
        Tile(*(shrink * length for length in (left, top, right - left, bottom - top)))
        for left, right, top, bottom in spans
        if right - left > _NARROWEST * (bottom - top)
        and upright.bound(left, right, top, bottom)
        and level.bound(top, bottom, left, right)
    ]
    if not tiles:
        return None
    tile = min((_one_of_row(tile, box.centre[0]) for tile in tiles), key=lambda one: one.width * one.height)
    shares = np.divide(tile[2:], frame.size)
    central = abs(np.add(tile[:2], np.subtract(tile[2:], frame.size) / 2)).max() < 0.05 * max(frame.size)
    return None if shares.max() > 0.9 and (central or shares.min() > _MOST_OF_IT) else tile


def _one_of_row(tile: Tile, x: float) -> Tile:
    """A strip that is wider than any camera's is a row of tiles, whose walls are too alike to show the seams."""
    if tile.width <= _WIDEST * tile.height:
        return tile
    count = round(tile.width / tile.height * 9 / 16)
    width = tile.width // count
    return tile._replace(left=tile.left + min(int(x - tile.left) // width, count - 1) * width, width=width)


class _Seams:
    """Where a picture has a sharp step from one column to the next, in each stretch of its rows."""

    def __init__(self, picture: np.ndarray) -> None:
        rows, self._columns = picture.shape[:2]
        self._each = rows // _STRETCHES
        count = rows // self._each
        bands = cv2.resize(picture[: count * self._each], (self._columns, count), interpolation=cv2.INTER_AREA)
        bands = cv2.copyMakeBorder(bands, 0, 0, 1, 1, cv2.BORDER_REPLICATE)
        single = cv2.transform(cv2.absdiff(bands[:, 1:], bands[:, :-1]).astype(np.float32), np.full((1, 3), 0.6))
        steps = cv2.filter2D(single, -1, np.array([[0.5, 1, 0.5]]))  # one that was rescaled lies across two pixels
        usual = cv2.blur(cv2.morphologyEx(steps, cv2.MORPH_OPEN, np.ones((1, 7))), (15, 1))
        clear = steps > np.minimum(_LEAST_STEP + _CLEAR * usual, _PLAIN_STEP)
        sharp = clear & (steps >= 0.8 * cv2.dilate(steps, np.ones((1, 3))))
        sharp[:, [0, -1]] = True
        lit = cv2.dilate(cv2.cvtColor(bands, cv2.COLOR_RGB2GRAY), np.ones((1, 4)))[:, 1:] > _DARK
        self._sharp, self._telling = (np.vstack([0 * one[:1], one.cumsum(axis=0)]) for one in (sharp, sharp | lit))

    def shown(self, start: float, end: float) -> np.ndarray:
        """The share of the rows from `start` to `end` that have a seam before each column, (column + 1,)."""
        first, last = (
            min(max(int(row // self._each), 0), len(self._sharp) - 1) for row in (start + self._each - 1, end)
        )
        sharp, telling = (sums[last] - sums[first] for sums in (self._sharp, self._telling))
        return sharp / np.maximum(telling, max(0.35 * (last - first), 1))

    def bound(self, one: int, other: int, start: int, end: int) -> bool:
        """Whether two columns are both seams, or edges of the picture, from the row `start` to `end`."""
        shown = self.shown(start, end)
        return all(shown[line] >= (_FAINT_SEAM if self._divides(line) else _SEAM) for line in (one, other))

    def _divides(self, column: int) -> bool:
        return any(abs(column - part / parts * self._columns) <= 1 for parts in (3, 4) for part in range(1, parts))

    def either_side(self, column: float, row: float, half: float) -> tuple[list[int], list[int]]:
        """The likeliest columns that may bound a face, with the picture's edges."""
        shown = self.shown(row - 2 * half, row + 2 * half)
        lines = np.flatnonzero((shown >= _FAINT_SEAM) & (shown >= cv2.dilate(shown[None], np.ones((1, 3)))[0]))
        lines = lines[np.argsort(-shown[lines], kind="stable")]
        before, after = lines[lines < column - 0.6 * half], lines[lines > column + 0.6 * half]
        return [*before[:_MOST_LINES].tolist(), 0], [*after[:_MOST_LINES].tolist(), self._columns]
