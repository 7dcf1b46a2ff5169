"""Simulated smiles on neutral photos, each to the left of the same person's real smile.

python benchmarks/moved_photos.py $FACESIM_DATA sheet.png [--people 12] [--first 0]
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import facesim
from facesim.rendering.look import Look
from facesim.rendering.output import frames
from facesim.rendering.studio import Studio
from facesim.rendering.video import write_png
from facesim.vision.detection import find_faces
from facesim.vision.footage import read_photo


def face_in(picture: np.ndarray) -> np.ndarray:
    pupils = find_faces(picture)[0][[468, 473], :2]
    box = pupils.mean(axis=0) + np.linalg.norm(pupils[1] - pupils[0]) * np.array([[-1.2, -0.9], [1.2, 2.1]])
    return np.asarray(Image.fromarray(picture).resize((320, 400), box=tuple(box.ravel())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--people", type=int, default=12, help="A multiple of 3.")
    parser.add_argument("--first", type=int, default=0)
    options = parser.parse_args()
    smile, pairs, seconds = facesim.simulate(["smile"]), [], []
    with Studio() as studio:
        for photo in sorted((options.data / "photos" / "neutral").glob("*.jpg"))[options.first :: 5][: options.people]:
            look, stamps = Look(photo=photo), [time.process_time()]
            for _ in range(2):  # the second needs no setting up
                (moved,) = frames(replace(smile, face=studio.cast(smile.face, look)), look, studio=studio)
                stamps.append(time.process_time())
            seconds.append(np.diff(stamps))
            pairs.append(np.hstack([face_in(moved), face_in(read_photo(photo.parents[1] / "smiling" / photo.name))]))
    write_png(options.sheet, np.vstack([np.hstack(pairs[k : k + 3]) for k in range(0, len(pairs), 3)]))
    first, further = np.median(seconds, axis=0)
    print(f"CPU time: {first:.1f} s for a photo's first picture, and {further:.2f} s for each further one")


if __name__ == "__main__":
    main()
