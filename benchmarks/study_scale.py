"""The time and memory of `facesim table --events` with its figure, on many full tracks.

python benchmarks/study_scale.py [--tracks 2000] [--trials 40] [--seconds 2] [--jobs J]

The tracks have every column that `fit` writes, at 30 frames a second. They are links to 20 files, so the disk's cache
holds them all, and its speed is left out.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from facesim import Track, facs
from facesim.track import DISTANCE_COLUMNS, POSE_COLUMNS


def write_study(folder: Path, tracks: int, trials: int, seconds: float) -> None:
    random, frames = np.random.default_rng(0), np.arange(round((trials * seconds + 1) * 30))
    others = (*POSE_COLUMNS, *(f"{name}_sd" for name in facs.ACTUATORS + facs.UNIT_COLUMNS), *DISTANCE_COLUMNS)
    for number in range(tracks):
        path = folder / f"sub-{number:04}_task-view.csv"
        if number < 20:
            swell = np.sin(np.pi * (frames / 30 - 1) / seconds)[:, None] ** 2 * random.uniform(
                0, 0.6, len(facs.ACTUATORS)
            )
            columns = {name: random.uniform(0, 0.1, len(frames)) for name in others}
            columns |= {"frame": frames, "face": 0 * frames, "status": np.where(frames % 500 < 9, "partial", "tracked")}
            Track.from_activations(frames / 30, swell + random.uniform(0, 0.03, swell.shape), **columns).save(path)
        else:
            os.link(folder / f"sub-{number % 20:04}_task-view.csv", path)
        events = {"onset": 1 + seconds * np.arange(trials), "duration": seconds}
        events["trial_type"] = random.choice(["happy", "angry", "neutral"], trials)
        pd.DataFrame(events).to_csv(folder / f"{path.stem}_events.tsv", sep="\t", index=False)


def run(command: list) -> tuple[float, float]:
    """Seconds, and the most memory that all its processes held at once [MB]."""
    start, most = time.monotonic(), 0
    process = psutil.Popen(command)
    while process.poll() is None:
        with suppress(psutil.Error):
            most = max(most, sum(one.memory_info().rss for one in [process, *process.children(recursive=True)]))
        time.sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.monotonic() - start, most / 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tracks", type=int, default=2000)
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--seconds", type=float, default=2, help="of each trial")
    parser.add_argument("--jobs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "tracks")).mkdir()
        write_study(folder, options.tracks, options.trials, options.seconds)
        outputs = ["-o", Path(scratch, "trials.csv"), "--figure", Path(scratch, "trials.png")]
        command = [sys.executable, "-m", "facesim", "table", folder, "--events", "--baseline", "-1:0", *outputs]
        seconds, memory = run(command + ["--jobs", options.jobs] * bool(options.jobs))
        size = sum(path.stat().st_size for path in folder.glob("*.csv")) / 1e9
        with outputs[1].open() as table:
            columns, rows = next(table).count(",") + 1, sum(1 for _ in table)
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    print(f"{options.tracks} tracks ({size:.1f} GB) gave {rows:,} rows of {columns} columns")
    print(f"in {seconds:.0f} s ({used:.0f} s of CPU, on {os.cpu_count()} cores) and {memory:.0f} MB")
