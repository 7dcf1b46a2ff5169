"""Whole-process times of `facesim fit` beside MediaPipe's, then a camera's latency and the memory of a long clip.

    python benchmarks/tracking_speed.py $FACESIM_DATA [--folder DIR] [--repeats 3] [--hour]

The peer is installed by uv into its own environment. That and the clips that are made stay in --folder.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

from facesim.rendering.video import open_video
from facesim.tracking.fitting import fit_frames
from facesim.vision.footage import open_footage

PEER = Path(__file__).with_name("mediapipe_peer.py")
FIT = [sys.executable, "-m", "facesim", "fit"]
LIBRARY = [sys.executable, "-c", "import sys, facesim; facesim.fit(sys.argv[1])"]


def peer_python(folder: Path) -> Path:
    python = folder / "mediapipe/bin/python"
    if not python.exists():
        subprocess.run(["uv", "venv", "-q", "--python", "3.11", folder / "mediapipe"], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "--python", python, "mediapipe==0.10.14"], check=True)
    return python


def repeated(source: Path, times: int, path: Path) -> Path:
    """The same packets over and over, with no new encoding."""
    if not path.exists():
        with av.open(str(path), "w") as output:
            with av.open(str(source)) as clip:
                stream = output.add_stream_from_template(clip.streams.video[0])
            for turn in range(times):
                with av.open(str(source)) as clip:
                    shift = turn * int(clip.streams.video[0].frames / Fraction(30) / clip.streams.video[0].time_base)
                    for packet in (packet for packet in clip.demux(video=0) if packet.dts is not None):
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        output.mux(packet)
    return path


def enlarged(source: Path, path: Path) -> Path:
    if not path.exists():
        with open_video(path, 30) as write:
            for frame in open_footage(source):
                write(cv2.copyMakeBorder(cv2.resize(frame.rgb, (1440, 1080)), 0, 0, 240, 240, cv2.BORDER_REPLICATE))
    return path


def cost(command: list, repeats: int) -> np.ndarray:
    """The least wall time [s], CPU time [s] and peak memory [MB] of some runs."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, command
        runs.append((time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return np.min(runs, axis=0)


def latency(clip: Path) -> np.ndarray:
    """From a frame to its fit [ms], for a clip that is played as a camera."""
    footage = open_footage(clip)
    frames, arrivals = list(islice(footage, 1000)), []
    camera = replace(footage, read=lambda: (arrivals.append(time.perf_counter()) or f for f in frames), live=True)
    return 1000 * np.array([time.perf_counter() - arrivals[-1] for _ in fit_frames(camera)])


def compare(data: Path, folder: Path, repeats: int, hour: bool) -> None:
    peer, output = [peer_python(folder), PEER], ["-o", folder / "track.csv"]
    long = repeated(data / "actions/001.mp4", 2, folder / "long.mp4")
    large, photo = enlarged(data / "actions/001.mp4", folder / "1080p.mp4"), data / "photos/neutral/001.jpg"
    jobs = {
        "webcam.mp4": (data / "clips/webcam.mp4", [*FIT, data / "clips/webcam.mp4", *output]),
        "clip3.mp4": (data / "coded/clip3.mp4", [*FIT, data / "coded/clip3.mp4", *output]),
        "64 s at 640x480": (long, [*FIT, long, *output]),
        "the same, --fast": (long, [*FIT, long, "--fast", *output]),
        "the same, facesim.fit": (long, [*LIBRARY, long]),
        "32 s at 1080p": (large, [*FIT, large, *output]),
        "a 2 s clip": (data / "clips/smile.mp4", [*FIT, data / "clips/smile.mp4", *output]),
        "a photo": (photo, [*FIT, photo, *output]),
    }
    cost([*FIT, photo, *output], 1)  # fills the caches
    peers = {source: cost([*peer, source], repeats) for source in {source for source, _ in jobs.values()}}
    print("| Job | facesim | MediaPipe | Speed | CPU time, each | Memory |\n|---|---|---|---|---|---|")
    for name, (source, command) in jobs.items():
        (wall, cpu, memory), (peer_wall, peer_cpu, _) = cost(command, repeats), peers[source]
        times = f"{wall:.2f} s | {peer_wall:.2f} s | {peer_wall / wall:.2f}x | {cpu:.1f} s, {peer_cpu:.1f} s"
        print(f"| {name} | {times} | {memory:.0f} MB |")
    median, worst = np.percentile(latency(data / "clips/webcam.mp4"), [50, 99])
    print(f"Camera frame to activations: median {median:.1f} ms, 99th percentile {worst:.1f} ms")
    if hour:
        wall, _, memory = cost([*FIT, repeated(large, 113, folder / "hour.mp4"), *output], 1)
        print(f"An hour of 1080p: {wall:.0f} s, {memory:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--hour", action="store_true", help="also fit an hour of 1080p")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := arguments.folder or Path(scratch)).mkdir(parents=True, exist_ok=True)
        compare(arguments.data, folder, arguments.repeats, arguments.hour)
