"""The times at which a motion is drawn."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from facesim.physics.performance import at_times, check_count, filled_in

if TYPE_CHECKING:
    from facesim.physics.motion import Motion


def resampled(motion: "Motion", fps: float) -> "Motion":
    count = np.ptp(motion.time) * fps + 1.001
    check_count(np.ptp(motion.time), fps, count)
    return replace(motion, track=at_times(motion.track, motion.time[0] + np.arange(int(count)) / fps))


def with_in_betweens(motion: "Motion") -> "Motion":
    """Key frames are filled in, unless each row is meant to be a frame."""
    return motion if motion.static or motion.rate_chosen else replace(motion, track=filled_in(motion.track))
