"""From a pass to a signature: the ankles' braid, snakes up the body, a stick figure, and time warped to one step."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from facesim.person_analysis.gait.walkers import COLUMNS, HEAD, HEIGHT, Pass
from facesim.vision.snake import elastic, settle

LEG_ROWS = HEAD + np.round(HEIGHT * np.array([0.89, 0.83, 0.77, 0.71, 0.65, 0.59])).astype(int)
"""From the ankle up."""
TRUNK_ROWS = HEAD + np.round(HEIGHT * np.array([0.52, 0.44, 0.36, 0.28, 0.2, 0.13, 0.06])).astype(int)
"""From the hip up."""
STEPS = np.arange(0.24, 0.64, 0.005) * HEIGHT  # the lengths of one step that are tried [window px]
LEAST_BRAID, CLEAR_BRAID = 0.25, 0.55
_MIDDLE = (COLUMNS - 1) / 2


@dataclass(frozen=True)
class Walk:
    """A pass that shows a gait."""

    crossing: Pass
    phase: np.ndarray
    """Through the steps [rad], (frame,); 0 when the ankles cross. It follows distance, so speed drops out."""
    step: float
    """Length of a step [body heights]."""
    contours: np.ndarray
    """[window px], (frame, snake): the back and front of the rear leg, of the front leg, then of the trunk, by row."""

    def stick_figure(self) -> np.ndarray:
        """One line through ankle, knee, hip, head, hip, knee and ankle [picture px], (frame, point, 2)."""
        legs = self.contours[:, : 4 * len(LEG_ROWS)].reshape(-1, 2, 2, len(LEG_ROWS)).mean(2)
        trunk = self.contours[:, 4 * len(LEG_ROWS) :].reshape(-1, 2, len(TRUNK_ROWS)).mean(1)
        joints, spine = [0, 3], [0, 4, 6, 4, 0]
        across = np.column_stack([legs[:, 0, joints], trunk[:, spine], legs[:, 1, joints[::-1]]])
        down = np.concatenate([LEG_ROWS[joints], TRUNK_ROWS[spine], LEG_ROWS[joints[::-1]]])
        points = np.stack(np.broadcast_arrays(across, down, 1.0), axis=-1)
        return np.einsum("fij,fpj->fpi", self.crossing.to_picture, points)

    def over_one_step(self, values: np.ndarray) -> np.ndarray:
        """The mean and first two harmonics (5, ...) of values (frame, ...), scaled so that distances are RMS."""
        waves = [np.sqrt(2) * wave(k * self.phase) for k in (1, 2) for wave in (np.cos, np.sin)]
        return np.tensordot(np.linalg.pinv(np.column_stack([np.ones(len(self.phase)), *waves])), values, 1)


def walk_of(readings: Iterable[Pass]) -> Walk | None:
    """From the first reading of a pass whose ankles weave a clear braid, or else the best.

    None unless they weave one for two steps or more.
    """
    best, least = None, LEAST_BRAID
    for crossing in readings:
        strength, step, phase, ankles = _braid(crossing)
        if strength >= least and np.ptp(phase) >= 3.2 * np.pi:
            best, least = (crossing, phase, step, ankles), strength + 0.03
            if strength >= CLEAR_BRAID:
                break
    if not best:
        return None
    crossing, phase, step, ankles = best
    return Walk(crossing, phase, step / HEIGHT, _contours(crossing, ankles))


def _slice(crossing: Pass, row: int, blur: float) -> np.ndarray:
    """An XT slice (frame, column), blurred along x."""
    return cv2.GaussianBlur(crossing.outlines[:, row - 1 : row + 2].mean(1), (0, 1), blur)


def _braid(crossing: Pass) -> tuple[float, float, np.ndarray, np.ndarray]:
    """The best template's correlation, step [px], phase (frame,) and two strands [px] (2, frame).

    Its skew is the stripe's, which the window has already taken out.
    """
    ankles = (_slice(crossing, LEG_ROWS[0], 1.5) + _slice(crossing, LEG_ROWS[1], 1.5)) / 2
    weave = ankles - ankles.mean(0)
    frames, travel = np.arange(len(ankles)), crossing.travel
    centre = ankles.sum(0) @ np.arange(COLUMNS) / max(ankles.sum(), 1)
    steps, offsets, reaches = (
        grid.ravel() for grid in np.meshgrid(STEPS, np.arange(24) * np.pi / 12, [0.32, 0.4, 0.48])
    )
    phases = 2 * np.pi * travel / steps[:, None] + offsets[:, None]
    spreads = (steps * reaches)[:, None] * np.abs(np.sin(phases / 2))
    strands = np.clip(centre + np.stack([-spreads, spreads], axis=1), 0, COLUMNS - 1)
    best = weave[frames, strands.round().astype(int)].sum(axis=(1, 2)).argmax()

    template = np.exp(-0.5 * ((np.arange(COLUMNS) - strands[best][..., None]) / 3.5) ** 2).max(0)
    template -= template.mean(0)
    strength = (template * weave).sum() / (np.linalg.norm(template) * np.linalg.norm(weave) + 1e-6)
    return float(strength), float(steps[best]), phases[best], strands[best]


def _contours(crossing: Pass, strands: np.ndarray) -> np.ndarray:
    """Snakes find the middle of each leg, split to its two edges, and start the next row up; the trunk needs two."""
    legs = []
    for row in LEG_ROWS:
        strands = settle(np.stack([-3 * _slice(crossing, row, 2.5)] * 2), strands, elastic(strands.shape[1], 1, 1))
        legs.append([_edges(crossing, row, strand + [[-2.5], [2.5]]) for strand in strands])
        strands = strands.mean(0) + 0.83 * (strands - strands.mean(0))
    trunk = [_edges(crossing, row, np.full((2, strands.shape[1]), _MIDDLE) + [[-4], [4]]) for row in TRUNK_ROWS]
    by_snake = [np.moveaxis(np.array(rows), 0, -2).reshape(-1, strands.shape[1]) for rows in (legs, trunk)]
    return np.vstack(by_snake).T


def _edges(crossing: Pass, row: int, start: np.ndarray) -> np.ndarray:
    """One snake follows the slice's rising slope and the other its falling one, (2, frame)."""
    slope = 10 * np.gradient(_slice(crossing, row, 2), axis=1)
    return settle(np.stack([-slope.clip(0), slope.clip(None, 0)]), start, elastic(start.shape[1], 1, 1))
