"""The reader's action units, less the person's resting offset. It sees what is held, and what flow cannot follow."""

from functools import partial

from facesim.tracking.estimation import priors
from facesim.tracking.measurements.protocol import Units, View
from facesim.tracking.reader.network import MUSCLES_OF_CHANNELS, channel_weights


def appearance(view: View, last: Units | None = None) -> Units:
    assert view.person.resting
    levels = (view.detection.reading.levels - view.person.resting.offset) / priors.reading_gains()
    return Units(partial(channel_weights, levels), MUSCLES_OF_CHANNELS, levels, *priors.reading_errors())
