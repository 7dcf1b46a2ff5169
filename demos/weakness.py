"""A smile under one-sided facial palsy, beside a healthy one: the healthy side drags the mouth across.

python demos/weakness.py [weakness.mp4] [--weaken left] [--shares 1 0.4 0]
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

import facesim
from facesim.rendering.look import Look
from facesim.rendering.output import frames
from facesim.rendering.video import open_video

LANDMARKS = {"left corner": 291, "right corner": 61, "upper lip": 0}


def movements(face: facesim.Face) -> np.ndarray:
    """How far a smile moves each of the LANDMARKS, to the subject's left and up [mm], (landmark, 2)."""
    rest, nearest = face.head.vertices, face.head.nearest_skin(face.head.landmarks[list(LANDMARKS.values())])
    return 1000 * (facesim.simulate(["smile"], face).vertices[0] - rest)[nearest, :2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("output", nargs="?", type=Path, default=Path("weakness.mp4"), help="an .mp4 or a .gif")
    parser.add_argument("--weaken", default="left", help="a side, a branch of the facial nerve or a muscle")
    parser.add_argument("--shares", type=float, nargs="+", default=[1, 0.4, 0], help="the strength that is left")
    parser.add_argument("--fps", type=float, default=25)
    options = parser.parse_args()

    healthy, panels = facesim.load_face(), []
    print("strength", *LANDMARKS, "(mm to the left, and up)", sep="    ")
    for share in options.shares:
        face = healthy.weakened({options.weaken: share})
        print(f"{share:8.0%}", *(f"{across:+6.1f} {up:+5.1f}" for across, up in movements(face)), sep="   ")
        images = frames(facesim.simulate("smile", face, options.fps), Look((300, 400)))
        label = f"{options.weaken}: {share:.0%}"
        panels.append([cv2.putText(image, label, (8, 20), 0, 0.5, (30, 30, 30), 1, cv2.LINE_AA) for image in images])

    with open_video(options.output, options.fps) as write:
        for row in zip(*panels, strict=True):
            write(np.hstack(row))


if __name__ == "__main__":
    main()
