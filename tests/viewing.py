"""What the viewer's tests share."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
from waiting import until


def come_to_rest(viewer):
    """Only the last frame is drawn."""

    def at_rest():
        viewer.controls.glide(1)
        return not viewer.stage.simulate(viewer.hand.grab, 0.2) and viewer.tissue.still and viewer.stage.layers

    until(at_rest, 0.01)
    viewer.tick(0.01)


def share_changed(before, after, box):
    """The share of a box's pixels that differ clearly between two PIL images."""
    before, after = (np.asarray(image.convert("RGB").crop(box), int) for image in (before, after))
    return (np.abs(after - before).max(axis=2) > 45).mean()


@contextmanager
def command(*arguments, **options):
    line = [sys.executable, "-m", "facesim", "view", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()
