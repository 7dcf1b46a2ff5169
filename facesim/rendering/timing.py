"""The times at which a motion is drawn."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from facesim.errors import FacesimError
from facesim.track import Track

if TYPE_CHECKING:
    from facesim.physics.motion import Motion

USUAL_FPS = 30.0
MAX_RESAMPLED_FRAMES = 500_000
_FREEZE, _STUTTER = 0.22, 0.09  # intervals between frames [s] that are seen as such


def resampled(motion: "Motion", fps: float) -> "Motion":
    count = np.ptp(motion.time) * fps + 1.001
    _check_count(motion, fps, count)
    return _at(motion, motion.time[0] + np.arange(int(count)) / fps)


def with_in_betweens(motion: "Motion") -> "Motion":
    """Key frames are kept, and frames at about the usual rate are put between them. Other motions stay as they are."""
    if motion.static or motion.rate_chosen or not _has_key_frames(motion.track):
        return motion
    parts = np.maximum(np.round(np.diff(motion.time) * USUAL_FPS), 1)
    _check_count(motion, USUAL_FPS, parts.sum() + 1)
    return _at(motion, np.interp(np.arange(parts.sum() + 1), np.r_[0, parts.cumsum()], motion.time))


def _has_key_frames(track: Track) -> bool:
    intervals = np.diff(track.time)
    if not len(intervals):
        return False
    if "status" in track and "frame" in track and np.diff(track["frame"]).max() <= 1:
        # A measured track keeps its video's frames, pauses and all.
        return bool(np.median(intervals) > _FREEZE)
    return bool(intervals.max() > min(_FREEZE, max(_STUTTER, 1.2 * intervals.min())))


def _check_count(motion: "Motion", fps: float, count: float) -> None:
    if not (fps > 0 and count <= MAX_RESAMPLED_FRAMES):
        raise FacesimError(
            f"{np.ptp(motion.time):g} s at {fps:g} frames a second cannot be rendered: the rate must be positive, "
            f"and give at most {MAX_RESAMPLED_FRAMES:,} frames; check that the track's time is in seconds"
        )


def _at(motion: "Motion", time: np.ndarray) -> "Motion":
    """With its levels and angles changing evenly between the track's rows."""
    smooth = {name: values for name, values in motion.track.columns.items() if values.dtype.kind == "f"}
    columns = {name: np.interp(time, motion.time, values) for name, values in smooth.items()}
    return replace(motion, track=Track(columns | {"time": time}))
