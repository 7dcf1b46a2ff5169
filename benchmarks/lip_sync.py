"""Speech clips, fitted and played on the bundled head: how its lips follow the source's landmarks, and both in a sheet.

python benchmarks/lip_sync.py $FACESIM_DATA sheet.png [--scale mouth=1.3]
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

import facesim
from facesim.rendering.look import FRAMINGS
from facesim.rendering.scene import Scene
from facesim.rendering.video import write_png
from facesim.vision.detection import find_faces
from facesim.vision.footage import open_footage

LIPS = [13, 14, 61, 291]  # upper, lower, and the two corners
TILE = (130, 100)
SHOWN = range(16, 58, 3)


def gap_and_width(lips: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of points (frame, 4, 2 or 3)."""
    return np.abs(lips[:, 0, 1] - lips[:, 1, 1]), np.abs(lips[:, 2, 0] - lips[:, 3, 0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--scale")
    options = parser.parse_args()
    face, rows = facesim.load_face(), []
    lips = face.head.nearest_skin(face.head.landmarks[LIPS] + np.outer([1, -1, 0, 0], [0, 0.0012, 0]))
    with Scene(face.head, TILE, framing=FRAMINGS["mouth"]) as scene:
        for clip in sorted((options.data / "speech").iterdir()):
            source = [frame.rgb for frame in open_footage(clip)]
            seen = np.array([find_faces(picture)[0][:, :2] for picture in source])
            mm = np.linalg.norm(seen[:, 468] - seen[:, 473], axis=1).mean() / 63
            played = facesim.simulate(facesim.fit(clip), face, scale=options.scale).vertices
            (gap, width), (our_gap, our_width) = gap_and_width(seen[:, LIPS] / mm), gap_and_width(1e3 * played[:, lips])
            by_lag = {lag: np.corrcoef(np.roll(gap, lag), our_gap)[0, 1] for lag in range(-3, 4)}
            print(
                f"{clip.name}: gap r {by_lag[0]:.2f}, best at a lag of {max(by_lag, key=by_lag.get)} frames, "
                f"{np.ptp(our_gap) / np.ptp(gap):.0%} as wide; width r {np.corrcoef(width, our_width)[0, 1]:.2f}"
            )
            tiles = []
            for k in SHOWN:
                mouth = cv2.getRectSubPix(
                    source[k], (int(110 * mm), int(85 * mm)), (seen[k, 2] + [0, 27 * mm]).tolist()
                )
                scene.show(played[k])
                tiles.append(np.vstack([cv2.resize(mouth, TILE), scene.image()]))
            rows.append(np.hstack(tiles))
    write_png(options.sheet, np.vstack(rows))


if __name__ == "__main__":
    main()
