"""How closely faces rigged from photos match them, as the landmark model sees a render of each.

python benchmarks/photo_rigging.py $FACESIM_DATA [--smiles sheet.png]
"""

import argparse
from pathlib import Path

import numpy as np

import facesim
from facesim.anatomy.head import Head
from facesim.rendering.scene import Scene
from facesim.rendering.video import write_png
from facesim.rigging.photo import head_from_photo
from facesim.vision.detection import find_faces
from facesim.vision.footage import read_photo


def shape_in(image: np.ndarray) -> np.ndarray:
    """The landmarks as complex numbers [mm], levelled and scaled by the pupils, (478,)."""
    points = find_faces(image)[0][:, :2] @ [1, 1j]
    return 63 * (points - points[[468, 473]].mean()) / (points[473] - points[468])


def portrait(head: Head, vertices: np.ndarray) -> np.ndarray:
    with Scene(head, (380, 480)) as scene:
        scene.show(vertices)
        return scene.image()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--smiles", type=Path, help="also draw ten of them smiling, to look at")
    options = parser.parse_args()

    photos, bundled = sorted((options.data / "photos" / "neutral").glob("*.jpg")), facesim.load_face().head
    unrigged, errors = shape_in(portrait(bundled, bundled.vertices)), []
    for photo in photos:
        head, shape = head_from_photo(photo), shape_in(read_photo(photo))
        errors.append([np.abs(other - shape).mean() for other in (shape_in(portrait(head, head.vertices)), unrigged)])
    for name, column in zip(("rigged", "bundled head"), np.transpose(errors), strict=True):
        print(f"{name:12}  median {np.median(column):.1f} mm, worst {column.max():.1f} mm, of {len(column)} people")

    if options.smiles:
        faces = (facesim.Face(head_from_photo(photo)) for photo in photos[:: len(photos) // 10][:10])
        tiles = [portrait(face.head, facesim.simulate(["smile"], face).vertices[0]) for face in faces]
        write_png(options.smiles, np.vstack([np.hstack(tiles[:5]), np.hstack(tiles[5:])]))


if __name__ == "__main__":
    main()
