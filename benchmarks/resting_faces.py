"""The proportions of resting faces that facesim/tracking/population.py lists, from every second neutral photo.

python benchmarks/resting_faces.py $FACESIM_DATA
"""

import sys
from pathlib import Path

import numpy as np

from facesim.tracking.even_landmarks import even_landmarks
from facesim.tracking.population import PROPORTIONS, face_on, proportions_of
from facesim.vision.detection import find_faces
from facesim.vision.footage import open_footage
from facesim.vision.landmarks import Box


def proportions_in(photo: Path) -> np.ndarray:
    frame = next(iter(open_footage(photo)))
    return proportions_of(face_on(even_landmarks(frame, Box.around(find_faces(frame)[0]), 0))[0])


if __name__ == "__main__":
    people = np.array([proportions_in(photo) for photo in sorted(Path(sys.argv[1]).glob("photos/neutral/*.jpg"))[::2]])
    for name, mean, spread in zip(PROPORTIONS, people.mean(axis=0), people.std(axis=0, ddof=1), strict=True):
        print(f"{name:20} {mean:5.1f} {spread:4.1f} mm")
