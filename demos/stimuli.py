"""A stimulus set: several people, each showing every expression at several strengths, with a table of what is what.

python demos/stimuli.py [FOLDER] [--people 6] [--strengths 0.5 1]
"""

import argparse
import csv
from itertools import product
from pathlib import Path

import numpy as np

import facesim
from facesim.expressions import EXPRESSIONS
from facesim.rendering.scene import Scene
from facesim.rendering.video import write_png


def people(count: int) -> list[dict]:
    """Women and men in turn, with ages and skin tones spread evenly and paired at random."""
    random = np.random.default_rng(0)
    ages, tones = random.permutation(np.linspace(20, 70, count)), random.permutation(np.linspace(0.05, 0.95, count))
    return [
        {"identity": k + 1, "sex": ("female", "male")[k % 2], "age": round(age), "skin_tone": round(float(tone), 2)}
        for k, (age, tone) in enumerate(zip(ages, tones, strict=True))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("stimuli"))
    parser.add_argument("--people", type=int, default=6)
    parser.add_argument("--strengths", type=float, nargs="+", default=[0.5, 1.0])
    options = parser.parse_args()

    shown = [("neutral", 0.0), *product((name for name in EXPRESSIONS if name != "neutral"), options.strengths)]
    rows = []
    for person in people(options.people):
        face = facesim.load_face(**person)
        apexes = facesim.simulate([f"{name}={strength}" for name, strength in shown], face)  # one batch
        with Scene(face.head, (480, 600), oversampling=2) as scene:
            for (name, strength), pose in zip(shown, apexes.poses(), strict=True):
                file = f"person{person['identity']}_{name}_{100 * strength:.0f}.png"
                scene.show(pose.vertices)
                write_png(options.folder / file, scene.image())
                rows.append({"file": file, "label": name, "subject": person["identity"], "strength": strength} | person)

    with (options.folder / "labels.csv").open("w", newline="") as table:
        writer = csv.DictWriter(table, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    print(f"{len(rows)} pictures and labels.csv are in {options.folder}")


if __name__ == "__main__":
    main()
