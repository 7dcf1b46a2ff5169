"""Whole-process times of `facesim fit` beside MediaPipe's, and the memory of a long clip.

    python benchmarks/tracking_speed.py $FACESIM_DATA [real others hour] [--folder DIR] [--repeats 3]

The peer is installed by uv into its own environment. That and the clips that are made stay in --folder.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import geometric_mean

import av
import cv2
import numpy as np
import pandas as pd
import psutil

from facesim.rendering.video import open_video
from facesim.vision.footage import open_footage

PEER = Path(__file__).with_name("mediapipe_peer.py")
FIT = [sys.executable, "-m", "facesim", "fit"]
LIBRARY = [sys.executable, "-c", "import sys, facesim; facesim.fit(sys.argv[1]).save(sys.argv[3])"]


def peer_python(folder: Path) -> Path:
    python = folder / "mediapipe/bin/python"
    if not python.exists():
        subprocess.run(["uv", "venv", "-q", "--python", "3.11", folder / "mediapipe"], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "--python", python, "mediapipe==0.10.14"], check=True)
    return python


def repeated(source: Path, frames: int, path: Path) -> Path:
    """The same packets over and over, with no new encoding, to about so many frames."""
    if not path.exists():
        with av.open(str(path), "w") as output:
            with av.open(str(source)) as clip:
                stream = output.add_stream_from_template(video := clip.streams.video[0])
                times, duration = round(frames / video.frames), video.duration
            for shift in range(0, times * duration, duration):
                with av.open(str(source)) as clip:
                    for packet in (packet for packet in clip.demux(video=0) if packet.dts is not None):
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        output.mux(packet)
    return path


def enlarged(data: Path, folder: Path) -> Path:
    if not (path := folder / "1080p.mp4").exists():
        with open_video(path, 30) as write:
            for frame in open_footage(data / "coded/clip1.mp4"):
                write(cv2.copyMakeBorder(cv2.resize(frame.rgb, (1080, 1080)), 0, 0, 420, 420, cv2.BORDER_REPLICATE))
    return path


def cost(command: list) -> tuple[float, float, float]:
    """The wall time [s], CPU time [s] and peak memory [MB] of a command, with all its processes."""
    start, before, most = time.perf_counter(), os.times(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while True:
            with suppress(psutil.TimeoutExpired):
                assert process.wait(0.2) == 0, command
                break
            with suppress(psutil.Error):
                most = max(most, sum(one.memory_info().rss for one in [process, *process.children(recursive=True)]))
    return time.perf_counter() - start, sum(np.subtract(os.times(), before)[2:4]), most / 2**20


def compare(jobs: dict[str, tuple[Path, list]], folder: Path, repeats: int) -> list[float]:
    """Print a row for each source and command, and give how many times faster than the peer each is."""
    peer, track, speeds = [peer_python(folder), PEER], folder / "track.csv", []
    print("\n| Job | Frames measured | facesim | MediaPipe | Speed | CPU time, each | Memory |\n" + "|---" * 7 + "|")
    for name, (source, command) in jobs.items():
        track.unlink(missing_ok=True)
        runs = [(cost([*command, source, "-o", track]), cost([*peer, source])) for _ in range(repeats)]
        (wall, cpu, memory), (peer_wall, peer_cpu, _) = np.min(runs, axis=0)
        speeds.append(peer_wall / wall)
        times = f"{wall:.1f} s | {peer_wall:.1f} s | {speeds[-1]:.2f}x | {cpu:.1f} s, {peer_cpu:.1f} s"
        print(f"| {name} | {pd.read_csv(track).measured.mean():.0%} | {times} | {memory:.0f} MB |", flush=True)
    return speeds


def measure(data: Path, folder: Path, repeats: int, parts: list[str]) -> None:
    photo = data / "photos/neutral/001.jpg"
    cost([*FIT, photo])  # fills the caches
    if "real" in parts:
        clips = [*sorted(data.glob("coded/clip*.mp4")), data / "clips/webcam.mp4"]
        jobs = {clip.name: (repeated(clip, 3000, folder / clip.name), FIT) for clip in clips}
        print(f"Geometric mean: {geometric_mean(compare(jobs, folder, repeats)):.2f}x")
    if "others" in parts:
        webcam = repeated(data / "clips/webcam.mp4", 3000, folder / "webcam.mp4")
        jobs = {
            "webcam.mp4 by facesim.fit": (webcam, LIBRARY),
            "The same with --fast": (webcam, [*FIT, "--fast"]),
            "The same with --jobs 1": (webcam, [*FIT, "--jobs", "1"]),
            "clip1.mp4 at 1080p, 1,000 frames": (repeated(enlarged(data, folder), 1000, folder / "large.mp4"), FIT),
            "A 2 s clip": (data / "clips/smile.mp4", FIT),
            "A photo": (photo, FIT),
        }
        compare(jobs, folder, repeats)
    if "hour" in parts:
        hour = repeated(enlarged(data, folder), 108_000, folder / "hour.mp4")
        wall, _, memory = cost([*FIT, hour, "-o", folder / "track.csv"])
        print(f"An hour of 1080p: {wall:.0f} s, {memory:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["real", "others"], help="real, others, hour")
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := arguments.folder or Path(scratch)).mkdir(parents=True, exist_ok=True)
        measure(arguments.data, folder, arguments.repeats, arguments.parts)
