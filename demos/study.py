"""A study from files to a figure: simulated people watch happy and angry faces, and mimic them a little.

python demos/study.py [study] [--subjects 4] [--trials 6]

It renders a clip and a BIDS events file for each subject, and a list of the clips. Then it runs:

facesim fit study/study.csv -o study/tracks/
facesim table study/tracks/ --events --baseline -0.5:0 -o study/trials.csv --figure study/trials.png
facesim report study/tracks/ -o study/quality.html
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import facesim
from facesim.expressions import levels_of, time_course

RESPONSES = {"happy": "AU12=0.7,AU06=0.4", "angry": "AU04=0.8,AU07=0.3"}
PAUSE, DURATION = 0.6, 2.0  # [s]


def record(folder: Path, subjects: int, trials: int, fps: float = 12) -> Path:
    """Write what an experiment would leave behind, and return the list of clips."""
    random, rows = np.random.default_rng(0), []
    onsets = (PAUSE + (PAUSE + DURATION) * np.arange(trials)).round(3)
    time, course = np.arange(0, onsets[-1] + DURATION, 1 / fps), np.arange(0, DURATION, 0.01)
    for number in range(1, subjects + 1):
        conditions, strength = random.permutation(np.resize(list(RESPONSES), trials)), random.uniform(0.6, 1)
        activations = sum(
            np.interp(time - onset - random.uniform(0, 0.15), course, time_course(course))[:, None]
            * (strength * random.uniform(0.7, 1) * levels_of(RESPONSES[condition]))
            for onset, condition in zip(onsets, conditions, strict=True)
        )
        track = facesim.Track.from_activations(time, activations, head_yaw=4 * np.sin(time + number))
        face = facesim.load_face(identity=number) if number > 1 else facesim.load_face()
        facesim.render(facesim.simulate(track, face), folder / "clips" / f"p{number}.mp4", size=(320, 320))
        events = pd.DataFrame({"onset": onsets, "duration": DURATION, "trial_type": conditions})
        events.to_csv(folder / "clips" / f"p{number}_events.tsv", sep="\t", index=False)
        rows.append((f"clips/p{number}.mp4", f"p{number}", ("morning", "evening")[number % 2]))
    pd.DataFrame(rows, columns=["file", "subject", "session"]).to_csv(folder / "study.csv", index=False)
    return folder / "study.csv"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("study"))
    parser.add_argument("--subjects", type=int, default=4)
    parser.add_argument("--trials", type=int, default=6)
    options = parser.parse_args()
    folder = options.folder
    if folder.exists() and any(folder.iterdir()):
        parser.error(f"{folder} holds files already; name a new folder")

    facesim.fit_many(record(folder, options.subjects, options.trials), folder / "tracks")
    trials = facesim.table(
        folder / "tracks", folder / "trials.csv", folder / "trials.png", events=True, baseline=(-0.5, 0)
    )
    facesim.report(folder / "tracks", folder / "quality.html")
    print(trials.groupby("trial_type")[["zygomaticus_major_peak", "corrugator_peak"]].mean().round(2))
    print(*(folder / name for name in ("trials.csv", "trials.png", "quality.html")), sep="\n")


if __name__ == "__main__":
    main()
