"""How fast `render` writes a 640x480 MP4, against the clock.

python benchmarks/rendering.py [--seconds 20]
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import facesim
from facesim.expressions import EXPRESSIONS, as_track
from facesim.rendering.scene import Scene
from facesim.rendering.video import open_video

FPS = 30


def expression_sequence(seconds: float) -> facesim.Track:
    """The expressions in turn, while the head turns and nods."""
    cycle = np.concatenate([as_track(name, FPS).activations for name in EXPRESSIONS if name != "neutral"])
    times = np.arange(round(seconds * FPS)) / FPS
    turns = {"head_yaw": 15 * np.sin(times), "head_pitch": 5 * np.sin(1.7 * times)}
    return facesim.Track.from_activations(times, cycle[np.arange(len(times)) % len(cycle)], **turns)


def report(job: str, frames: int, start: float) -> None:
    rate = frames / (time.perf_counter() - start)
    print(f"{job:46} {rate:6.1f} frames/s  {rate / FPS:5.2f} x real time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=20)
    track, face = expression_sequence(parser.parse_args().seconds), facesim.load_face()
    with TemporaryDirectory() as folder:
        video, table = Path(folder, "out.mp4"), Path(folder, "track.csv")
        facesim.render(facesim.simulate(track.rows(slice(3)), face), video)  # compiles the kernels and the shaders

        start = time.perf_counter()
        with Scene(face.head) as scene, open_video(video, FPS) as write:
            for yaw, pitch in zip(track["head_yaw"], track["head_pitch"], strict=True):
                scene.show(face.head.vertices, (yaw, pitch, 0))
                write(scene.image())
        report("drawing and encoding alone", len(track), start)

        start = time.perf_counter()
        facesim.render(facesim.simulate(track, face), video)
        report("facesim.render, with the full solver", len(track), start)

        track.save(table)
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "facesim", "render", table, "-o", video], check=True)
        report("the render command, whole process", len(track), start)


if __name__ == "__main__":
    main()
