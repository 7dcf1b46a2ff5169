"""Three visits of a simulated left facial palsy, which recovers but leaves some synkinesis.

python demos/recovery.py [recovery]

It renders a clip of each visit's examination. Then it runs:

facesim fit recovery/clips/ -o recovery/tracks/ --neutral 0:0.4
facesim report recovery/tracks/*.csv -o recovery/visits.html --measures recovery/visits.csv
"""

import argparse
from pathlib import Path

import numpy as np

import facesim
from facesim.expressions import levels_of

VISITS = {"2025-03-03": (0.25, 0.0), "2025-04-14": (0.6, 0.2), "2025-07-07": (0.95, 0.5)}
"""The strength that the left side has, and how far nerve fibres have grown to the wrong muscles."""
MOVEMENTS = {
    "AU01=0.9,AU02=0.9": "neutral",
    "AU45": "AU12_left",
    "AU45,AU06=0.9,AU07=0.9": "AU12_left",
    "AU12=0.8,AU06=0.3,AU10=0.25,AU16=0.25": "AU45_left=0.7,AU07_left",
    "AU09=0.8,AU10=0.6": "neutral",
    "AU18=0.9": "neutral",
}
"""Raise the brows, shut the eyes gently and tightly, smile, snarl and pucker; each with what synkinesis adds."""


def examination(synkinesis: float, fps: float) -> facesim.Track:
    """Half a second of rest, and then each movement for a second."""
    time = np.arange(0, 0.5 + len(MOVEMENTS), 1 / fps)
    activations = sum(
        np.interp(time - 0.5 - number, [0, 0.2, 0.7, 0.9], [0, 1, 1, 0])[:, None]
        * np.maximum(levels_of(asked), synkinesis * levels_of(added))
        for number, (asked, added) in enumerate(MOVEMENTS.items())
    )
    return facesim.Track.from_activations(time, activations)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("recovery"))
    parser.add_argument("--fps", type=float, default=12)
    parser.add_argument("--size", type=int, default=480, help="of the square picture, in pixels")
    options = parser.parse_args()
    folder = options.folder
    if folder.exists() and any(folder.iterdir()):
        parser.error(f"{folder} holds files already; name a new folder")

    healthy = facesim.load_face()
    for day, (strength, synkinesis) in VISITS.items():
        motion = facesim.simulate(examination(synkinesis, options.fps), healthy.weakened({"left": strength}))
        facesim.render(motion, folder / "clips" / f"{day}.mp4", size=(options.size, options.size))
    tracks = list(facesim.fit_many(folder / "clips", folder / "tracks", neutral="0:0.4", jobs=1).tracks.values())
    print(facesim.report(tracks, folder / "visits.html", title="A simulated palsy", measures=folder / "visits.csv"))


if __name__ == "__main__":
    main()
