"""The size of an animated GLB, and its distance from the simulation when an independent reader plays it.

python benchmarks/animation.py [TRACK.csv] [--face F]    # default: a minute in which every muscle moves at random
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

import facesim
from facesim import facs

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from glb import Glb  # noqa: E402


def restless_minute() -> facesim.Track:
    noise = gaussian_filter1d(np.random.default_rng(0).normal(size=(1800, len(facs.ACTUATORS) + 5)), 8, axis=0)
    noise /= noise.std()
    angles = dict(zip(("head_yaw", "head_pitch", "head_roll", "gaze_yaw", "gaze_pitch"), 10 * noise.T, strict=False))
    return facesim.Track.from_activations(np.arange(1800) / 30, (0.4 * noise[:, 5:]).clip(0, 1), **angles)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("track", nargs="?", type=Path)
    parser.add_argument("--face", type=Path)
    arguments = parser.parse_args()
    motion = facesim.simulate(arguments.track or restless_minute(), facesim.load_face(arguments.face))
    with tempfile.TemporaryDirectory() as folder:
        facesim.render(motion, path := Path(folder) / "motion.glb")
        glb, size = Glb(path), path.stat().st_size

    head, errors = motion.face.head, []
    millimetre = np.linalg.norm(head.to_source[:3, 0]) / 1000
    for pose, weights in zip(motion.poses(), glb.curve("weights")[1], strict=True):
        true = head.in_source_frame(pose.vertices)
        distance = np.linalg.norm(glb.morphed(weights)[: len(true)] - true, axis=1) / millimetre
        errors.append((np.mean(distance**2), distance.max()))
    squares, largest = np.transpose(errors)
    print(f"{np.ptp(motion.time):.0f} s, {len(glb.targets)} morph targets, {size / 1e6:.1f} MB")
    print(f"RMS {squares.mean() ** 0.5:.3f} mm, in the worst frame {squares.max() ** 0.5:.3f} mm")
    print(f"worst vertex: {np.median(largest):.2f} mm in the median frame, {largest.max():.2f} mm in all")


if __name__ == "__main__":
    main()
