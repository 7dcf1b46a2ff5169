"""Write a little performance as action units, and watch the muscles play it.

python demos/viewer.py [--web]
"""

import sys

import numpy as np

import facesim
from facesim.facs import activations_of

time = np.arange(0, 7, 1 / 30)


def pulse(middle: float, length: float) -> np.ndarray:
    """From 0 up to 1 and back, over about `length` seconds."""
    return np.exp(-(((time - middle) / (length / 2)) ** 4))


# One raised brow, a blink, a start of surprise, and then a smile with a wink in it.
levels = {
    "AU02_left": np.maximum(pulse(1, 1.2), pulse(3, 1)),
    "AU02_right": pulse(3, 1),
    "AU01": pulse(3, 1),
    "AU26": 0.4 * pulse(3, 1),
    "AU12": 0.9 * pulse(5.3, 2),
    "AU06": 0.6 * pulse(5.3, 2),
    "AU45_left": pulse(2, 0.2),
    "AU45_right": np.maximum(pulse(2, 0.2), pulse(5.4, 0.5)),
}
track = facesim.Track.from_activations(time, activations_of(levels), head_yaw=10 * np.sin(2 * np.pi * time / 7))

# In the page, press 3 to see the muscles at work, and space to pause. Any slider then takes over from the track.
facesim.view(track, web="--web" in sys.argv)
