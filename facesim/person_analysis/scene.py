"""What posture and gait need of a whole scene: fewer and smaller frames, from a camera that stays put."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from facesim.errors import FacesimError
from facesim.vision.frame import Frame

MAX_DRIFT = 0.04  # picture widths a second; a steady hand gives under half of this


def thinned(frames: Iterable[Frame], rate: float) -> Iterator[Frame]:
    """About `rate` frames a second, or all if there are fewer."""
    due = 0.0
    for frame in frames:
        if frame.time >= due - 0.2 / rate:
            due = max(due, frame.time - 0.5 / rate) + 1 / rate
            yield frame


def shrunk(image: np.ndarray, rows: int) -> np.ndarray:
    """An image at a given height."""
    columns = min(max(round(image.shape[1] * rows / image.shape[0]), 16), 4 * rows)
    return cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)


def camera_drift(times: np.ndarray, images: np.ndarray) -> float:
    """How fast most of the picture moves, for most of the time [widths/s]. Images are (frame, row, column), uint8."""
    height, width = images.shape[1:]
    grid = np.stack(np.meshgrid(np.linspace(0.06, 0.94, 8) * width, np.linspace(0.08, 0.92, 6) * height), -1)
    points = grid.reshape(-1, 2).astype(np.float32)
    chosen = np.unique(np.searchsorted(times, np.arange(times[0], times[-1] - 1e-3, 0.4)))
    speeds = []
    for before, after in zip(chosen, chosen[1:], strict=False):
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            images[before], images[after], points, points.copy(), winSize=(15, 15)
        )
        distances = np.linalg.norm(moved - points, axis=1) * found.ravel()
        speeds.append(np.percentile(distances, 35) / width / (times[after] - times[before]))
    return float(np.median(speeds)) if speeds else 0.0


def check_camera_fixed(name: str, times: np.ndarray, images: np.ndarray, fix: str) -> None:
    if camera_drift(times, images) > MAX_DRIFT:
        raise FacesimError(f"{name}: the camera moves, so no background can be learnt; {fix}")
