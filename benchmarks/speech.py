"""How well speech is flagged from the lips, against the sound of the same clips, and in faces that do not speak.

python benchmarks/speech.py $FACESIM_DATA [--work FOLDER] [--clips N]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from scipy import ndimage

import facesim
from facesim.person_analysis.voice import RATE, read_sound

SILENT = ("coded/clip1.mp4", "coded/clip3.mp4", "coded/clip4.mp4", "clips/smile.mp4", "clips/webcam.mp4")


def loud(clip: Path, time: np.ndarray) -> np.ndarray:
    """Whether the sound is within 20 dB of its loudest at each time, with pauses of under 0.3 s closed."""
    sound, step = np.concatenate(list(read_sound(clip))), RATE // 50
    power = (sound[: len(sound) // step * step].reshape(-1, step) ** 2).mean(axis=1)
    voiced = np.pad(power > np.percentile(power, 98) / 100, 20)
    voiced = ndimage.binary_opening(ndimage.binary_closing(voiced, np.ones(15)), np.ones(10))[20:-20]
    return np.interp(time, (np.arange(len(voiced)) + 0.5) / 50, voiced) > 0.5


def flags_of(clips: list[Path], folder: Path) -> dict[Path, tuple[np.ndarray, np.ndarray]]:
    tracks = {clip: facesim.read_track(path) for clip, path in facesim.fit_many(clips, folder).tracks.items()}
    faces = {clip: track.one_face(track.main_face) for clip, track in tracks.items()}
    return {clip: (face.time, facesim.speaking(face)) for clip, face in faces.items()}


def agreement(name: str, flagged: dict[Path, tuple[np.ndarray, np.ndarray]]) -> None:
    truth = np.concatenate([loud(clip, time) for clip, (time, _) in flagged.items()])
    found = np.concatenate([flags for _, flags in flagged.values()])
    hits, false = np.nanmean(found[truth]), np.nanmean(found[~truth])
    print(f"{name}, {len(flagged)} clips: flagged in {hits:.0%} of frames with sound, and {false:.0%} of the others")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, help="keep the tracks here, and reuse them")
    parser.add_argument("--clips", type=int, default=28, help="of acted/, on which the thresholds were set")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work, acted = options.work or Path(scratch), sorted(options.data.glob("acted/*/*.mp4"))
        agreement("acted", flags_of(acted[:: len(acted) // options.clips], work))
        agreement("speech", flags_of(sorted(options.data.glob("speech/*.mpg")), work))
        agreement("crema", flags_of(sorted(options.data.glob("crema/*.flv")), work))
        silent = np.concatenate([flags for _, flags in flags_of([options.data / n for n in SILENT], work).values()])
        print(f"{len(SILENT)} clips of expressions with no speech: flagged in {np.nanmean(silent):.1%} of frames")
