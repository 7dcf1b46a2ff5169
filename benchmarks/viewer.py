"""How soon the viewer opens, and its frame rate while it is dragged: a real window under Xvfb, driven by xdotool.

    python benchmarks/viewer.py

Run it with nothing else going on. A frame counts only if the mesh in it has moved.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import ImageGrab
from threadpoolctl import threadpool_limits

from facesim.anatomy.face import load_face
from facesim.viewer.canvas import PANEL
from facesim.viewer.controls import Colouring, Controls, Layer
from facesim.viewer.opening import opened
from facesim.viewer.window import Window

SECONDS = 5
SWEEP = 2  # seconds for the pointer to go there and back


@contextmanager
def screen() -> Iterator[None]:
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1440x900x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        os.environ["DISPLAY"] = f":{server.stdout.readline().strip()}"
        try:
            yield
        finally:
            server.terminate()


def opening_time() -> float:
    """From the start of the command to its first picture on the screen [s]."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", "facesim", "view"]) as viewer:
        while ImageGrab.grab((5, 5, 6, 6), xdisplay=os.environ["DISPLAY"]).getpixel((0, 0)) != PANEL:
            assert viewer.poll() is None, "the viewer ended"
            time.sleep(0.1)
        seconds = time.perf_counter() - start
        viewer.terminate()
    return seconds


def drag(window: Window, start: np.ndarray, end: np.ndarray) -> str:
    tissue, script = window.viewer.tissue, ["mousemove {:.0f} {:.0f} mousedown 1".format(*start)]
    for moment in np.arange(0, SECONDS, 0.01):
        share = 1 - abs(2 * (moment / SWEEP % 1) - 1)
        script.append("mousemove {:.0f} {:.0f} sleep 0.01".format(*start + share * (end - start)))
    shown, times, steps, processor = tissue.vertices, [], tissue.steps, time.process_time()
    with subprocess.Popen(["xdotool", *" ".join([*script, "mouseup 1"]).split()]) as hand:
        while hand.poll() is None:
            window.step()
            if tissue.vertices is not shown and not np.array_equal(tissue.vertices, shown):
                shown = tissue.vertices
                times.append(time.perf_counter())
    gaps = np.diff(times)
    return (
        f"{1 / gaps.mean():5.1f} frames/s, 95% within {1000 * np.percentile(gaps, 95):3.0f} ms; "
        f"{1000 * (time.process_time() - processor) / len(times):3.0f} ms of CPU a frame; "
        f"{(tissue.steps - steps) / gaps.sum():4.1f} steps/s of the full solver"
    )


def come_to_rest(window: Window) -> None:
    window.step()
    while not (window.viewer.tissue.still and window.viewer.stage.refined):
        window.step()


def frame_rates() -> None:
    with opened(load_face(), Controls()) as viewer, threadpool_limits(1, "blas"):
        window = Window(viewer)
        come_to_rest(window)
        slider = viewer.ui.regions["AU12"].box
        ends = np.array([(slider.x + 12, slider.centre[1]), (slider.right - 12, slider.centre[1])])
        for layer, colouring in (Layer.SKIN, "Natural"), (Layer.SKIN, "Strain"), (Layer.MUSCLE, "Natural"):
            viewer.controls.layer, viewer.controls.colouring = layer, Colouring(colouring)
            come_to_rest(window)
            print(f"{f'slider, {layer}, {colouring}'.lower():32}{drag(window, *ends)}")
        viewer.controls.layer = Layer.SKIN
        viewer.key("r")
        come_to_rest(window)
        cheek = viewer.hand.seen_at(viewer.tissue.face.head.landmarks[[425]])[0]
        print(f"{'pulling the cheek':32}{drag(window, cheek, cheek + (50, -20))}")


if __name__ == "__main__":
    if sys.argv[1:] == ["frames"]:
        frame_rates()
    else:
        with screen():
            opening_time()  # this one fills the caches
            print(f"{'opening':32}{np.median([opening_time() for _ in range(3)]):5.1f} s", flush=True)
            subprocess.run([sys.executable, __file__, "frames"], check=True)  # VTK must end before its screen does
