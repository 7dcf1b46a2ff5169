"""The reader's action units, less the person's resting offset. It sees what is held, and what flow cannot follow."""

from functools import partial

from facesim.tracking.estimation import priors
from facesim.tracking.measurements.protocol import Units, View
from facesim.tracking.reader.network import MUSCLES_OF_CHANNELS, channel_weights


def appearance(view: View, last: Units | None = None) -> Units:
    assert view.person.resting
    offset = view.person.resting.offset
    room = (1 - offset).clip(0.5, 1)  # a build that looks like an action leaves that action less to show
    levels = (view.detection.reading.levels - offset) / (room * priors.reading_gains())
    return Units(partial(channel_weights, levels), MUSCLES_OF_CHANNELS, levels, *priors.reading_errors())
