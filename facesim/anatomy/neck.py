"""How a turn of the head is shared down the neck, for drawing and export. The tissue solver does not see it."""

import numpy as np

from facesim.anatomy.geometry import fade
from facesim.anatomy.head import Head


def head_size(head: Head) -> float:
    """Over the default head's, by the outer corners of the eyes."""
    return float(head.landmarks[263, 0] - head.landmarks[33, 0]) / 0.093


def pivot(head: Head) -> np.ndarray:
    """What the head turns about [m], (3,)."""
    return np.array([0, -0.07, -0.07]) * head_size(head)


def share_of_turn(head: Head, points: np.ndarray) -> np.ndarray:
    """For points (point, 3) at rest: 1 on the head, and falling down the neck to 0 at the shoulders, (point,)."""
    return fade(-0.2, -0.128, (points[:, 1] + 0.4 * points[:, 2]) / head_size(head))
