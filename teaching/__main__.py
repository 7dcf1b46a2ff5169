"""Learn the appearance reader's weights from renders and real photos.

pip install -e ".[teach]"
python -m teaching $FACESIM_DATA [--keep FOLDER]
"""

import argparse
import os
import time
from pathlib import Path

import cv2
import numpy as np
from loky import get_reusable_executor

from facesim.archive import save_arrays
from facesim.tracking.reader.network import WEIGHTS
from teaching import examples
from teaching.examples import Examples
from teaching.renders import render_person

_GENERATED = 36
_TURNED = 200  # where the numbers of the people in turned/ begin


def held_out(data: Path) -> list[str]:
    """The London Set's people who are kept for measuring: those in the other test sets, and every sixth one."""
    tested = {path.name[:3] for path in (*data.glob("actions/*.mp4"), *data.glob("posed/0*"))}
    tested |= {path.name.split("_")[1] for path in data.glob("cases/weak_*")}
    return sorted(tested | {path.stem for path in sorted(data.glob("photos/neutral/*.jpg"))[2::6]})


def _person(data: Path, number: int, name: str | None, keep: Path | None) -> Examples:
    """Of a London Set person by name, of one in turned/, or of a generated one."""
    cv2.setNumThreads(1)
    if number >= _TURNED:
        return examples.of_photos(number, sorted(data.glob(f"turned/{name}*.jpg")))
    kept = keep / f"{number}.npz" if keep else None
    if kept and kept.exists():
        renders = dict(np.load(kept))
    else:
        renders = render_person(number, data / f"photos/neutral/{name}.jpg" if name else None, data / "shapes")
        if kept:
            np.savez(kept, **renders)
    parts = [examples.of_renders(number, renders)]
    if name:
        parts.append(
            examples.of_photos(number, sorted([*data.glob(f"photos/*/{name}.jpg"), *data.glob(f"views/*/{name}.jpg")]))
        )
    return Examples.joined(parts)


def gather(data: Path, keep: Path | None) -> Examples:
    names, unused = [path.stem for path in sorted(data.glob("photos/neutral/*.jpg"))], held_out(data)
    people: dict[int, str | None] = {number: name for number, name in enumerate(names) if name not in unused}
    people |= dict.fromkeys(range(len(names), len(names) + _GENERATED))
    people |= dict(enumerate(sorted({path.name[:8] for path in data.glob("turned/*.jpg")}), _TURNED))
    one_thread = dict.fromkeys(("LP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
    with get_reusable_executor(os.cpu_count(), env=one_thread) as workers:
        jobs = [workers.submit(_person, data, number, name, keep) for number, name in people.items()]
        return Examples.joined(job.result() for job in jobs)


def main() -> None:
    from teaching.training import train

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--keep", type=Path, help="a folder in which renders are kept and reused; empty it when the face changes"
    )
    arguments, start = parser.parse_args(), time.monotonic()
    if arguments.keep:
        arguments.keep.mkdir(parents=True, exist_ok=True)
    found = gather(arguments.data, arguments.keep)
    print(f"{len(found.person)} pictures of {len(set(found.person))} people, after {time.monotonic() - start:.0f} s")
    WEIGHTS.unlink(missing_ok=True)
    save_arrays(WEIGHTS, "reader", 1, train(found) | {"held_out": held_out(arguments.data)})
    print(f"{WEIGHTS}: {WEIGHTS.stat().st_size / 1e6:.1f} MB, after {time.monotonic() - start:.0f} s")


if __name__ == "__main__":
    main()
