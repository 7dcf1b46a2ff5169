"""A stimulus set: several people, each showing every expression at several strengths, with a table of what is what.

That manifest has `file`, `label` and `subject`, so it serves `facesim train` and `facesim evaluate` as their labels.

python demos/stimuli.py [FOLDER] [--people 6] [--strengths 0.5 1]
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas

import facesim
from facesim.expressions import EXPRESSIONS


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
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()

    shown = [("neutral", 0.0), *product((name for name in EXPRESSIONS if name != "neutral"), options.strengths)]
    rows = [
        {"name": f"person{person['identity']}_{name}_{100 * strength:.0f}", "what": f"{name}={strength}"}
        | {"size": "480x600", "label": name, "subject": person["identity"], **person}
        for person, (name, strength) in product(people(options.people), shown)
    ]
    done = facesim.stimuli(pandas.DataFrame(rows), options.folder, options.jobs)
    for error in done.errors:
        print(error)
    print(f"{len(done.files)} pictures are listed in {done.manifest}")


if __name__ == "__main__":
    main()
