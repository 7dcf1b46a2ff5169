"""Landmarks that favour neither side of the face."""

import numpy as np

from facesim.tracking.chart import chart
from facesim.vision.ahead import helper
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box, landmarks_in


def even_landmarks(frame: Frame, box: Box, least_presence: float) -> np.ndarray | None:
    """The mean of the landmarks (478, 3) in the frame and in its mirror image, or None if either shows no face.

    The model's errors differ between the sides, which would read as asymmetry. The mean is less noisy too.
    """
    flip, edge = np.array([-1, 1, 1]), np.array([frame.size[0] - 1, 0, 0])
    reflection = Box(box.centre * flip[:2] + edge[:2], box.side, -box.angle)
    other = helper("landmarks").submit(landmarks_in, frame.mirrored(), reflection, least_presence)
    direct, mirrored = landmarks_in(frame, box, least_presence), other.result()
    return None if direct is None or mirrored is None else (direct + mirrored[chart().twins] * flip + edge) / 2
