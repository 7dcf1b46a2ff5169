"""Finding walkers (Niyogi and Adelson): in a slice of video along x and time, each pass leaves a slanted stripe."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

ROWS, COLUMNS = 72, 56
"""Of the window that follows a walker, who faces right in it."""
HEAD, HEIGHT = 4, 64
"""The row of the crown, and the rows from there to the soles."""
SPEEDS = np.geomspace(0.06, 1.2, 60)  # picture widths a second
LONGEST_PASS = 10.0  # s
SHARP = 0.035  # change of log brightness across a pixel, at 120 rows
GAINS = 1, 1.8, 3.2, 5.5  # by which edges are strengthened in turn, until pale legs show
_USUAL_CHANGE, _USUAL_NOISE, _MOST_STRETCH = 0.5, 0.025, 6  # of log brightness, by a walker and by noise


@dataclass(frozen=True)
class Pass:
    """One crossing of the view, seen from a window that moves with the walker and is scaled to their height."""

    times: np.ndarray
    """[s], (frame,)."""
    outlines: np.ndarray
    """1 inside the walker and 0 outside, (frame, ROWS, COLUMNS). No brightness of clothes or backdrop is kept."""
    to_picture: np.ndarray
    """(frame, 2, 3)."""

    @property
    def travel(self) -> np.ndarray:
        """Since the first frame [window px], (frame,)."""
        middle = self.to_picture[:, 0] @ (COLUMNS / 2, 0, 1)
        return np.cumsum(np.diff(middle, prepend=middle[0]) / self.to_picture[:, 0, 0])


def find_passes(times: np.ndarray, images: np.ndarray) -> Iterator[Iterator[Pass]]:
    """Whatever crosses grey images (frame, row, column), uint8, at a steady pace, the clearest first.

    Each is given again and again, with ever fainter edges in its outline, for as long as it is asked for.
    """
    brightness = images[::5].mean(0)
    left, top, width, height = cv2.boundingRect((brightness > min(20, 0.3 * brightness.max())).view(np.uint8))  # bars
    if min(width, height) < 32:
        return
    images = images[:, top : top + height, left : left + width]
    logs = _log_table(images)

    def readings(around: np.ndarray, stripe: np.ndarray) -> Iterator[Pass]:
        changes = _changes(logs[images[around]])
        for gain in GAINS:
            if found := _follow(times[around], _moving_shapes(gain * changes), stripe):
                found.to_picture[..., 2] += left, top
                yield found

    for middle, speed in _stripes(times, *_stripe_points(times, images, logs)):
        around = np.abs(times - middle) < min(0.5 / abs(speed), LONGEST_PASS / 2) + 0.6
        yield readings(around, (0.5 + speed * (times[around] - middle)) * width)


def _log_table(images: np.ndarray) -> np.ndarray:
    """Each level's log brightness (256,), stretched where a dim or flat picture makes the walker faint."""
    some = images[:: len(images) // 40 + 1]
    logs = np.log(np.arange(256, dtype=np.float32) + np.float32(np.clip(0.1 * some.mean(), 1, 12)))
    changes = np.array([cv2.blur(change, (3, 3)) for change in logs[some] - np.median(logs[some], axis=0)])
    walker = np.percentile(np.percentile(np.abs(changes), 99.5, axis=(1, 2)), 90)
    noise = np.median(np.abs(changes[:, ::3, ::3]))
    return logs * np.float32(max(min(_USUAL_CHANGE / (walker + 1e-6), _USUAL_NOISE / (noise + 1e-6), _MOST_STRETCH), 1))


def _stripe_points(times: np.ndarray, images: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where most changes in each frame [widths], and how clearly (0 to 1), (frame,). Head and trunk dominate."""
    slices = []
    for start in np.unique(times // 2) * 2:
        nearby = images[np.abs(times - start - 1) <= 3]
        background = np.median(logs[nearby[:: len(nearby) // 15 + 1]], axis=0)
        for image in images[(times >= start) & (times < start + 2)]:
            upright_edges = np.abs(cv2.Sobel(cv2.GaussianBlur(logs[image] - background, (0, 0), 1), -1, 1, 0)) / 8
            slices.append(np.clip(upright_edges - 0.015, 0, 0.03).mean(0) / 0.03)
    xt = cv2.GaussianBlur(np.array(slices), (0, 1), images.shape[1] / 16)
    return (xt.argmax(1) + 0.5) / xt.shape[1], np.clip((xt.max(1) - np.median(xt, axis=1)) / 0.03, 0, 1)


def _stripes(times: np.ndarray, places: np.ndarray, clarity: np.ndarray) -> Iterator[tuple[float, float]]:
    """A Hough transform: when each stripe crosses the middle [s], and its slope [widths/s]."""
    speeds = np.concatenate([-SPEEDS, SPEEDS])
    cells = np.floor((times - (places - 0.5) / speeds[:, None]) * np.abs(speeds[:, None]) / 0.03).astype(int)
    cells -= cells.min(axis=1, keepdims=True)
    votes = clarity * np.gradient(times) * (np.abs(places - 0.5) < 0.45)
    while True:
        tally = np.array([np.bincount(row, votes, cells.max() + 3) for row in cells])
        tally = tally[:, :-2] + tally[:, 1:-1] + tally[:, 2:]
        slope, cell = np.unravel_index((tally * np.abs(speeds[:, None]) ** 0.3).argmax(), tally.shape)
        on_it = (np.abs(cells[slope] - cell - 1) <= 1) & (votes > 0)
        if tally[slope, cell] < 0.6 or on_it.sum() < 4:
            return
        speed, start = np.polyfit(times[on_it], places[on_it] - 0.5, 1, w=np.sqrt(votes[on_it]))
        votes[on_it] = 0
        if np.ptp(places[on_it]) > 0.2 and abs(speed) > SPEEDS[0] / 2:
            votes[np.abs(speed * times + start + 0.5 - places) < 0.2] = 0  # its swinging limbs and its shadow
            yield -start / speed, speed


def _steadied(logs: np.ndarray, background: np.ndarray) -> np.ndarray:
    """The frames shifted onto the background, by robust Lucas-Kanade, to take out the sway of a hand-held camera."""

    def detail(image: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(image, (0, 0), 1.2) - cv2.blur(image, (11, 11))

    def shifted(image: np.ndarray, shift: np.ndarray) -> np.ndarray:
        moves = np.column_stack([np.eye(2), -shift])
        return cv2.warpAffine(image, moves, image.shape[::-1], borderMode=cv2.BORDER_REPLICATE)

    target = detail(background)
    slopes = np.stack(np.gradient(target)[::-1])[:, ::2, ::2].reshape(2, -1)
    steady, middle = np.empty_like(logs), len(logs) // 2
    for order in (range(middle, len(logs)), range(middle - 1, -1, -1)):
        shift = np.zeros(2)
        for frame in order:
            seen = detail(logs[frame])
            for _ in range(3):
                error = (shifted(seen, shift) - target)[::2, ::2].ravel()
                weighted = slopes / (1 + (error / 0.02) ** 2)
                shift -= np.linalg.solve(weighted @ slopes.T + 1e-3 * np.eye(2), weighted @ error)
            steady[frame] = shifted(logs[frame], shift)
    return steady


def _changes(logs: np.ndarray) -> np.ndarray:
    """How each frame's log brightness (frame, row, column) differs from the background's."""
    logs -= np.median((logs - np.median(logs[::3], axis=0))[:, ::4, ::4], axis=(1, 2), keepdims=True)  # exposure
    logs = _steadied(logs, np.median(logs[::3], axis=0))
    return logs - np.median(logs[::2], axis=0)


def _moving_shapes(changes: np.ndarray) -> np.ndarray:
    """Masks (frame, row, column) of what differs from the background and has a sharp rim, as shadows have not."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (changes.shape[1] // 20 | 1,) * 2)
    masks = []
    for change in changes:
        change = cv2.GaussianBlur(change, (0, 0), 0.7)
        fine = change - 0.9 * cv2.GaussianBlur(change, (0, 0), 2)
        across, down = (cv2.Sobel(fine, -1, *order) / 8 for order in ((1, 0), (0, 1)))
        rim = np.hypot(across, 0.6 * down) > max(SHARP, 5 * np.median(np.abs(across[::3, ::3])))
        closed = cv2.morphologyEx(rim.view(np.uint8), cv2.MORPH_CLOSE, disc)
        # A rim is wider than the edge that it marks: the edge lies where the change is half of that nearby.
        size = np.abs(change)
        inside = closed.view(bool) & (size > np.clip(0.4 * cv2.dilate(size, np.ones((3, 3))), 0.06, 0.3))
        masks.append(cv2.morphologyEx(inside.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)))
    return np.array(masks)


def _robust_line(times: np.ndarray, values: np.ndarray, degree: int = 1) -> np.ndarray:
    times = times - times.mean()
    fitted = np.full(len(times), np.median(values))
    for _ in range(5):
        weights = 1 / (1 + ((values - fitted) / (2 * np.median(np.abs(values - fitted)) + 0.5)) ** 2)
        fitted = np.polyval(np.polyfit(times, values, degree, w=weights), times)
    return fitted


def _extents(masks: np.ndarray, stripe: np.ndarray) -> np.ndarray:
    """The frames that show a whole shape near a stripe [px] (frame,), with its crown, soles and trunk [px], (4, frame).

    All else is wiped from those masks.
    """
    rows, columns = masks.shape[1:]
    found = []
    for frame in np.flatnonzero((stripe > 0) & (stripe < columns)):
        near = masks[frame] * (np.abs(np.arange(columns) - stripe[frame]) < 0.3 * rows)
        solid = cv2.morphologyEx(near, cv2.MORPH_OPEN, np.ones((3, 2), np.uint8))
        count, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(solid, np.ones((rows // 8, 3), np.uint8)))
        if count > 1:
            masks[frame] = near * (labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax())
            down, across = np.nonzero(masks[frame] & solid)
            top, height = down.min(), np.ptp(down) + 1
            trunk = across[down < top + 0.45 * height].mean()
            if 0.22 * height < trunk < columns - 0.22 * height:
                found.append((frame, top, top + height, trunk))
    extents = np.reshape(found, (-1, 4)).T
    heights = extents[2] - extents[1]
    return extents[:, heights > 0.6 * np.percentile(heights, 70)] if found else extents


def _follow(times: np.ndarray, masks: np.ndarray, stripe: np.ndarray) -> Pass | None:
    """Cut a window around the shape near a stripe [px], (frame,)."""
    frames, tops, bottoms, trunks = _extents(masks, stripe)
    if len(frames) < 10:
        return None
    frames = frames.astype(int)
    times = times[frames]
    tops, bottoms, path = _robust_line(times, tops), _robust_line(times, bottoms), _robust_line(times, trunks, 3)
    scale = (bottoms - tops) / HEIGHT
    if scale.min() * HEIGHT < len(masks[0]) / 5 or np.ptp(path) < 1:
        return None
    to_picture = np.zeros((len(frames), 2, 3))
    to_picture[:, 0, 0], to_picture[:, 1, 1] = scale * np.sign(path[-1] - path[0]), scale
    to_picture[:, 0, 2] = path - to_picture[:, 0, 0] * (COLUMNS - 1) / 2
    to_picture[:, 1, 2] = tops - HEAD * scale
    outlines = np.array([_window(mask, matrix) for mask, matrix in zip(masks[frames], to_picture, strict=True)])
    # The body's axis is stood upright, or the camera's roll would lean it one way going and the other coming back.
    body = np.arange(HEAD + 2, HEAD + HEIGHT - 8)
    weights = outlines.mean(0)[body] ** 2 + 1e-6
    lean, offset = np.polyfit(body, weights @ np.arange(COLUMNS) / weights.sum(1) - (COLUMNS - 1) / 2, 1)
    to_picture[:, 0, 1:] += to_picture[:, 0, :1] * [lean, offset]
    outlines = np.array([_window(mask, matrix) for mask, matrix in zip(masks[frames], to_picture, strict=True)])
    is_solid = outlines[:, HEAD + 12 : HEAD + 32].mean((0, 1)).max() > 0.65
    return Pass(times, outlines, to_picture) if is_solid else None


def _window(mask: np.ndarray, to_picture: np.ndarray) -> np.ndarray:
    """The mask in the window, filled between its outermost edges down to the hips: patterned clothes leave holes."""
    blurred = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.4 * to_picture[1, 1])
    window = cv2.warpAffine(blurred, to_picture, (COLUMNS, ROWS), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    trunk = window[: HEAD + round(0.58 * HEIGHT)]
    trunk[:] = np.minimum(np.maximum.accumulate(trunk, 1), np.maximum.accumulate(trunk[:, ::-1], 1)[:, ::-1])
    return window
