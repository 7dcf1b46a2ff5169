"""Do rigged heads talk in Blender as they do in the simulation, and does Khronos's validator pass their files?

python benchmarks/shipping.py A.face ...    # FACESIM_BLENDER_PYTHON and FACESIM_GLTF_VALIDATOR name the two
"""

import argparse
import json
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from scipy.spatial import KDTree

import facesim
from facesim import facs

PLAYER = Path(__file__).parents[1] / "tests" / "play_in_blender.py"
VALIDATE = """require(process.env.FACESIM_GLTF_VALIDATOR)
    .validateBytes(new Uint8Array(require('fs').readFileSync(process.argv[1])), {maxIssues: 0})
    .then(({issues}) => console.log(JSON.stringify(issues.messages.filter(message => message.severity < 2))))"""


def complaints(path: Path) -> tuple[list[str], list[str]]:
    """The validator's errors and its warnings."""
    messages = json.loads(subprocess.check_output(["node", "-e", VALIDATE, path]))
    errors, warnings = ([f"{m['code']} {m.get('pointer')}" for m in messages if m["severity"] == k] for k in (0, 1))
    return errors, warnings


def in_blender(path: Path, times: np.ndarray, skeletons: str = "POSE") -> np.ndarray:
    """Its vertices (time, vertex, 3). The simulation knows no skeleton, and so has a skinned mesh as at REST."""
    command = [os.environ["FACESIM_BLENDER_PYTHON"], "-I", PLAYER, path, path.with_suffix(".npy"), skeletons]
    subprocess.run([*command, *map(str, times)], check=True, stdout=subprocess.DEVNULL)
    return np.load(path.with_suffix(".npy"))


def misses(head, simulated: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """How far [mm] each vertex that moves in either is from its twin in the other, at its worst, (vertex,).

    Both are (frame, vertex, 3): the first in the head frame, the second in the file's. Twins take the nearest paths.
    """
    shown = (shown - head.to_source[:3, 3]) @ np.linalg.inv(head.to_source[:3, :3]).T
    worst = []
    for one, other in ((simulated[:, np.unique(head.triangles)], shown), (shown, simulated)):
        one = one[:, np.ptp(one, axis=0).max(axis=1) > 1e-4]
        paths = [own[:: len(own) // 8 + 1].swapaxes(0, 1).reshape(own.shape[1], -1) for own in (one, other)]
        worst.append(np.linalg.norm(one - other[:, KDTree(paths[1]).query(paths[0])[1]], axis=2).max(axis=0))
    return 1000 * np.concatenate(worst)


def talking() -> facesim.Track:
    levels = {
        "jaw_open": [0, 0.2, 0.5, 0.1, 0, 0.3, 1, 0.4, 0.1],
        "AU10": [0, 0.3, 0.7, 0, 0, 0, 0.2, 0, 0],
        "AU16": [0, 0.3, 0.6, 0, 0, 0, 0.2, 0, 0],
        "AU18": [0, 0, 0, 0.8, 0, 0, 0, 0.5, 0.9],
        "AU12": [0, 0, 0.4, 0, 0.9, 0.5, 0, 0, 0],
        "AU45": [0, 0, 0, 0, 1, 0, 0, 0, 0],
        "AU02": [0, 0, 0, 0, 0, 0.5, 1, 0.3, 0],
    }
    gaze = np.array([0, 10, 20, 0, 0, 0, -15, 0, 0.0])
    return facesim.Track.from_activations(np.arange(9) / 6, facs.activations_of(levels), gaze_yaw=gaze)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", nargs="+", type=Path)
    parser.add_argument("--track", help="Played without its turns of the head; by default, 9 key frames.")
    parser.add_argument("--arkit", action="store_true", help="Write ARKit's shapes and their curves instead.")
    parser.add_argument("--rest", action="store_true", help="Put skeletons at rest, for a file that is saved posed.")
    parser.add_argument("--pictures", help="A PNG of four of Blender's frames for each face.")
    given = parser.parse_args()
    track = facesim.read_track(given.track) if given.track else talking()
    track = facesim.Track({name: own for name, own in track.columns.items() if not name.startswith("head_")})
    rows = []
    print("| Head | Size [MB] | Worst vertex [mm] | 99th percentile | Errors | Warnings |\n|---|---|---|---|---|---|")
    for path in given.faces:
        motion = facesim.simulate(track, facesim.load_face(path))
        head, times = motion.face.head, motion.time - motion.time[0]
        with TemporaryDirectory() as folder:
            facesim.render(motion, glb := Path(folder) / "a.glb", arkit=given.arkit, replace_shapes=given.arkit)
            shown = in_blender(glb, times, "REST" if given.rest else "POSE")
            miss = misses(head, np.array([pose.vertices for pose in motion.poses()]), shown)
            errors, warnings = (sorted({line.split()[0] for line in own}) or 0 for own in complaints(glb))
            figures = f"{glb.stat().st_size / 1e6:.1f} | {miss.max():.2f} | {np.percentile(miss, 99):.2f}"
            print(f"| {path.stem} | {figures} | {errors} | {warnings} |", flush=True)
            if given.pictures:
                np.save(glb.with_suffix(".camera.npy"), head.to_source)
                in_blender(glb, times[np.arange(4) * len(times) // 4])
                rows.append(np.hstack([cv2.imread(str(glb.with_suffix(f".{k}.png"))) for k in range(4)]))
    if given.pictures:
        cv2.imwrite(given.pictures, np.vstack(rows))


if __name__ == "__main__":
    main()
