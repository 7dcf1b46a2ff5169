"""How long `facesim stimuli` takes over 8 people by 7 expressions by 3 strengths, and then to find nothing to do.

python benchmarks/stimuli.py [FOLDER] [--jobs 2]
"""

import argparse
import os
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

EXPRESSIONS = ("smile", "surprise", "anger", "disgust", "sadness", "fear", "contempt")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, help="Keep the set here.")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    rows = [
        f"p{person}_{name}_{percent},{name}={percent / 100},{person},{('male', 'female')[person % 2]}\n"
        for person, name, percent in product(range(1, 9), EXPRESSIONS, (33, 67, 100))
    ]
    with TemporaryDirectory() as scratch:
        (design := Path(scratch, "design.csv")).write_text("name,what,identity,sex\n" + "".join(rows))
        command = ["facesim", "stimuli", design, "-o", options.folder or Path(scratch, "set"), "-j", str(options.jobs)]
        for run in ("first", "second"):
            start, used = time.perf_counter(), sum(os.times()[2:4])
            subprocess.run([sys.executable, "-m", *command], check=True)
            print(
                f"{run} run: {time.perf_counter() - start:.1f} s, and {sum(os.times()[2:4]) - used:.1f} s of CPU time"
            )


if __name__ == "__main__":
    main()
