"""Clips of the bundled head that take a moment to make and to fit."""

import time
from functools import cache

import numpy as np

from facesim import facs
from facesim.anatomy.bundled import bundled_head
from facesim.physics.reduction import bundled_model
from facesim.rendering.gl import require_gl
from facesim.rendering.video import open_video

FPS = 10
LEVELS = (0, 0, 0, 0.3, 0.6, 0.8, 0.8, 0.8)


def drawn(expressions):
    """A picture for each dictionary of levels."""
    require_gl()
    from facesim.rendering.scene import Scene

    frames = []
    with Scene(bundled_head(), (320, 320)) as scene:
        for levels in expressions:
            scene.show(bundled_model().positions(facs.activations_of(levels)))
            frames.append(np.array(scene.image()))
    return frames


@cache
def smile_frames():
    return drawn({"AU12": level} for level in LEVELS)


def write_clip(path, frames=None):
    with open_video(path, FPS) as write:
        for frame in smile_frames() if frames is None else frames:
            write(frame)
    return path


class SmilingCamera:
    """Stands in for OpenCV's VideoCapture. It gives the smile at a camera's pace, and then does as `at_end` does."""

    def __init__(self, number, at_end=lambda: None):
        self.frames, self.at_end = list(smile_frames()), at_end

    def read(self):
        time.sleep(1 / 30)
        if not self.frames:
            self.at_end()
            return False, None
        return True, np.ascontiguousarray(self.frames.pop(0)[..., ::-1])

    def release(self):
        pass
