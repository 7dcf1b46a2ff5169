"""Whether covers are found and named, on photos of people whom the reader was not taught.

    python benchmarks/hiding.py $FACESIM_DATA

The covers are plain shapes, drawn here and not as those that it was taught.
"""

import argparse
import warnings
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import facesim
from facesim.tracking.reader.network import weights
from facesim.vision.detection import find_faces
from facesim.vision.footage import read_photo


def mask(colour: tuple[int, int, int]):
    def draw(picture: np.ndarray, points: np.ndarray) -> None:
        cv2.fillConvexPoly(picture, cv2.convexHull(points[[227, 197, 447, 361, 397, 152, 172, 132]]), colour)

    return draw


def sunglasses(picture: np.ndarray, points: np.ndarray) -> None:
    for rim in ([46, 105, 55, 188, 119, 111], [276, 334, 285, 412, 348, 340]):
        cv2.fillConvexPoly(picture, cv2.convexHull(points[rim]), (20, 20, 25))


def patch(picture: np.ndarray, points: np.ndarray) -> None:
    (x, y), radius = points[425], int(0.3 * np.linalg.norm(points[263] - points[33]))
    cv2.circle(picture, points[287].tolist(), radius, np.median(picture[y - 3 : y + 3, x - 3 : x + 3], (0, 1)), -1)


COVERS = {  # how each is drawn, the parts that it hides, and some that it does not
    "None": (lambda *_: None, [], ["eye_left", "eye_right", "mouth_left", "mouth_right"]),
    "Black mask": (mask((15, 15, 15)), ["mouth_left", "mouth_right"], ["eye_left", "eye_right"]),
    "Blue mask": (mask((150, 200, 230)), ["mouth_left", "mouth_right"], ["eye_left", "eye_right"]),
    "Sunglasses": (sunglasses, ["eye_left", "eye_right"], ["mouth_left", "mouth_right"]),
    "Skin-coloured patch on the left mouth corner": (patch, ["mouth_left"], ["mouth_right", "eye_left", "eye_right"]),
}


def measure(data: Path) -> None:
    photos = [data / f"photos/neutral/{name}.jpg" for name in weights()["held_out"]]
    photos += sorted(data.glob("coded/*_neutral.jpg")) + sorted(data.glob("coded/*_anger.jpg"))
    pictures = [(rgb, find_faces(rgb)[0][:, :2].astype(np.int32)) for rgb in map(read_photo, photos)]
    print(f"| Cover, on {len(photos)} photos | Face found | `partial` | Parts named rightly | AU12 over 0.3 |")
    for name, (draw, hidden, seen) in COVERS.items():
        rows = []
        for rgb, points in pictures:
            draw(picture := rgb.copy(), points)
            try:
                rows.append(facesim.fit(picture).one_face().to_dataframe())
            except facesim.FacesimError:
                continue
        found = pd.concat(rows)
        right = [found[f"hidden_{part}"] == (part in hidden) for part in hidden + seen]
        counts = len(found), sum(found.status == "partial"), sum(np.all(right, axis=0)), sum(found.AU12 > 0.3)
        print(f"| {name} | " + " | ".join(map(str, counts)) + " |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    warnings.simplefilter("ignore")
    measure(parser.parse_args().data)
