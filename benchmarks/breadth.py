"""Every command and its Python call, on a usual input and on one about ten times the size.

    python benchmarks/breadth.py $FACESIM_DATA [--folder DIR] [--only NAME ...]

Each figure is a whole process: its CPU time, with that of its workers, and its peak memory.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import trimesh
from tracking_speed import cost, repeated

import facesim
from facesim.expressions import EXPRESSIONS, as_track
from facesim.formats.meshes import read_mesh
from facesim.rendering.video import open_video
from facesim.vision.footage import open_footage

# name: (the command, the Python call, what {} stands for in the usual and in the large input)
JOBS = {
    "fit, 32 s and 320 s": ("fit {} -o o.csv", "fit('{}')", "1.mp4", "10.mp4"),
    "fit, 1 and 9 faces": ("fit {} -o o.csv", "fit('{}')", "crowd1.mp4", "crowd3.mp4"),
    "recognize, 32 s and 320 s": ("recognize {}", "recognize('{}')", "1.csv", "10.csv"),
    "gestures, the same": ("gestures {}", "gestures('{}')", "1.csv", "10.csv"),
    "report, the same": ("report {} -o o.html", "report('{}', 'o.html')", "1.csv", "10.csv"),
    "table, 42 and 420 tracks": ("table {} -o o.csv", "table(['{}'], 'o.csv')", "tracks1", "tracks10"),
    "train, the same": ("train {}.csv -o o.model", "train('{}.csv')", "labels1", "labels10"),
    "evaluate, the same": ("evaluate {}.csv", "evaluate('{}.csv')", "labels1", "labels10"),
    "render MP4, 2 s and 20 s": ("render {} -o o.mp4", "render(simulate('{}'), 'o.mp4')", "play1.csv", "play10.csv"),
    "render GLB, the same": ("render {} -o o.glb", "render(simulate('{}'), 'o.glb')", "play1.csv", "play10.csv"),
    "render PNG, 0.3 and 3 megapixels": (
        "render smile -o o.png --size {0}x{0}",
        "render(simulate('smile'), 'o.png', ({0}, {0}))",
        "554",
        "1752",
    ),
    "simulate, 6,744 and 66,000 nodes": (
        "render smile --face {} -o o.npz",
        "simulate('smile', load_face('{}')).vertices",
        "3.2.face",
        "1.0.face",
    ),
    "rig, 25,000 and 390,000 vertices": ("rig {0}.ply -o {0}.face", "rig('{}.ply')", "head0", "head2"),
    "match, the same": (
        "match {0}.ply --face {0}.face -o o.csv",
        "match('{0}.ply', load_face('{0}.face'))",
        "head0",
        "head2",
    ),
    "blendshapes, the same": (
        "blendshapes --face {}.face -o o.glb",
        "blendshapes('o.glb', load_face('{}.face'))",
        "head0",
        "head2",
    ),
    "locate, a photo and 10 times its pixels": ("locate {}", "locate('{}')", "photo1.jpg", "photo10.jpg"),
    "identify, galleries of 6 and 60": (
        "identify photo1.jpg --gallery {}",
        "identify('photo1.jpg', '{}')",
        "people1",
        "people10",
    ),
    "posture, a clip and 10 times its length": ("posture {}", "posture('{}')", "posture1.mp4", "posture10.mp4"),
    "gait, galleries of 2 and 20": (
        "gait walk.mp4 --gallery {}",
        "gait('walk.mp4', '{}')",
        "walkers1.csv",
        "walkers10.csv",
    ),
    "voice, 1 and 10 clips": ("voice {}", "for clip in '{}'.split(): voice(clip)", "voice.mp4", "voice.mp4 " * 10),
}


def write_video(path: str, frames: Iterator[np.ndarray]) -> None:
    with open_video(path, 30) as write:
        for frame in frames:
            write(frame)


def make_inputs(data: Path) -> None:
    """In the current folder."""
    shutil.copyfile(data / "walkers/person01_d1.mp4", "walk.mp4")
    shutil.copyfile(next((data / "acted/actor01").iterdir()), "voice.mp4")
    cycle = np.vstack([as_track(name).activations for name in EXPRESSIONS if name != "neutral"] * 2)
    random, photos = np.random.default_rng(0), sorted((data / "photos/neutral").iterdir())
    walkers = sorted((data / "walkers").glob("*.mp4"), key=lambda path: path.stem[-2:] + path.stem)
    for size in (1, 10):
        facesim.fit(repeated(data / "actions/001.mp4", 960 * size, Path(f"{size}.mp4"))).save(f"{size}.csv")
        facesim.Track.from_activations(np.arange(60 * size) / 30, cycle[: 60 * size]).save(f"play{size}.csv")
        labels = ["file,label,subject"]
        for person in range(6 * size):
            for name in list(EXPRESSIONS)[1:]:
                track = as_track(name)
                varied = track.activations * random.uniform(0.4, 1, track.activations.shape[1])
                facesim.Track.from_activations(track.time, varied).save(path := f"tracks{size}/{person}-{name}.csv")
                labels.append(f"{path},{name},{person}")
        Path(f"labels{size}.csv").write_text("\n".join(labels))
        cv2.imwrite(f"photo{size}.jpg", cv2.resize(cv2.imread(str(photos[0])), None, fx=size**0.5, fy=size**0.5))
        Path(f"people{size}").mkdir(exist_ok=True)
        for photo in photos[: 6 * size]:
            shutil.copyfile(photo, f"people{size}/{photo.name}")
        clip = data / "postures/s1_Fall_13.mp4"
        write_video(f"posture{size}.mp4", (frame.rgb for _ in range(size) for frame in open_footage(clip)))
        rows = (f"{path},{path.stem[:8]},{path.stem[:8]}\n" for path in walkers[: 2 * size])
        Path(f"walkers{size}.csv").write_text("file,label,subject\n" + "".join(rows))
    for side in (1, 3):
        frames = open_footage(data / "posed/001/clip4.mp4")
        write_video(f"crowd{side}.mp4", (np.tile(frame.rgb, (side, side, 1)) for frame in frames))
    for spacing in (3.2, 1.0):
        facesim.Face(facesim.load_face().head, spacing / 1000).save(f"{spacing}.face")
    mesh = read_mesh(data / "shapes/head.obj")
    head = trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False)
    head.export("head0.ply")
    head.subdivide().subdivide().export("head2.ply")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "facesim-breadth"))
    parser.add_argument("--only", nargs="+", default=[""], help="the jobs whose names start so")
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    arguments.folder.mkdir(exist_ok=True)
    os.chdir(arguments.folder)
    if not Path("head2.ply").exists():
        with ProcessPoolExecutor(1) as apart:  # or its memory would be counted in every later process's peak
            apart.submit(make_inputs, data).result()
    print("| Job | Command | Python | Memory |\n|---|---|---|---|")
    for name, (command, call, *inputs) in JOBS.items():
        if name.startswith(tuple(arguments.only)):
            commands = [cost([sys.executable, "-m", "facesim", *command.format(one).split()]) for one in inputs]
            names = "from facesim import " + ", ".join(verb for verb in facesim.__all__ if f"{verb}(" in call)
            calls = [cost([sys.executable, "-c", f"{names}\n{call.format(one)}"]) for one in inputs]
            times = (f"{usual[1]:.1f}, {large[1]:.1f} s" for usual, large in (commands, calls))
            print(f"| {name} |", " | ".join(times), f"| {commands[0][2]:.0f}, {commands[1][2]:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
