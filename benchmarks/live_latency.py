"""From `Tracker.push` to a packet at a receiver on loopback, for each protocol. Run it on an idle machine.

    python benchmarks/live_latency.py $FACESIM_DATA/clips/webcam.mp4 [--frames 1000] [--flat-out]

The first picture, which finds and learns the face, is given apart. The later relearning counts.
"""

import argparse
import socket
import time
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import numpy as np
import pylsl

import facesim
from facesim.vision.footage import open_footage


def measure(clip: Path, frames: int, scheme: str, paced: bool) -> np.ndarray:
    """For each frame with a face [ms]: until the receiver has it, and the part of that which is not the fit."""
    fitted: list[float] = []
    with ExitStack() as stack:
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        place = "latency" if scheme == "lsl" else "{}:{}".format(*udp.getsockname())
        tracker = stack.enter_context(facesim.Tracker(stream=f"{scheme}://{place}", face_id=0))
        if scheme == "lsl":
            inlet = pylsl.StreamInlet(*pylsl.resolve_byprop("name", place))
            inlet.open_stream()
            stack.callback(inlet.close_stream)
        (outlet,) = tracker._recording._outlets
        send, times = outlet.send, []

        def send_and_receive(fit, taken):
            fitted.append(time.perf_counter())
            send(fit, taken)
            if fit.faces or scheme != "livelink":
                inlet.pull_sample() if scheme == "lsl" else udp.recv(65536)
            if fit.faces:
                times.append(time.perf_counter() - np.array([start, fitted[-1]]))

        outlet.send = send_and_receive
        begun = time.perf_counter()
        for frame in islice(open_footage(clip), frames):
            time.sleep(max(begun + frame.time - time.perf_counter(), 0) * paced)
            rgb, start = frame.rgb, time.perf_counter()
            tracker.push(rgb, frame.time)
    return 1000 * np.array(times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--frames", type=int, default=1000)
    parser.add_argument("--flat-out", action="store_true", help="push each frame at once, not at the clip's pace")
    arguments = parser.parse_args()
    pylsl.set_config_content("[ports]\nIPv6=disable\n[multicast]\nResolveScope=machine\n[log]\nlevel=-2\n")
    print("| Protocol | Median | 99th percentile | Longest | Sending, median | First picture |\n" + "|---" * 6 + "|")
    for scheme in ("osc", "lsl", "livelink"):
        whole, sending = measure(arguments.clip, arguments.frames, scheme, not arguments.flat_out).T
        figures = *np.percentile(whole[1:], [50, 99, 100]), np.median(sending), whole[0]
        print(f"| {scheme} | " + " | ".join(f"{figure:.1f} ms" for figure in figures) + " |")
