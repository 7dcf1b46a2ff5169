"""The reader's action units, less the person's resting offset. It sees what is held, and what flow cannot follow."""

import numpy as np

from facesim.tracking.estimation import tuning
from facesim.tracking.estimation.state import MUSCLES, SIZE
from facesim.tracking.measurements.protocol import Levels, View
from facesim.tracking.reader.network import CHANNELS, channel_weights, weights


def appearance(view: View, last: Levels | None = None) -> Levels:
    assert view.person.resting
    levels = view.detection.reading.levels - view.person.resting.offset
    observer = np.zeros((len(CHANNELS), SIZE))
    observer[:, MUSCLES] = tuning.READING_GAIN * channel_weights(levels)
    floor, slope = weights()["error_variance"]
    return Levels(observer, levels, tuning.READING_ERROR_SHARE * (floor + slope.clip(0) * levels.clip(0)))
