"""Print every figure of docs/person-analysis.md.

python benchmarks/person_analysis $FACESIM_DATA [locate posture ...] [--learn]
"""

import argparse
import json
import re
from importlib import import_module
from pathlib import Path

import cv2

from facesim.person_analysis import learnt

PARTS = {
    "snakes": "contours",
    "locate": "regions",
    "identify": "identities",
    "posture": "postures",
    "gait": "gaits",
    "voice": "voices",
    "recognize": "fusion",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="part", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--learn", action="store_true", help=f"also write {learnt.FILE.name}, from all the people")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part: {', '.join(sorted(unknown))}")

    cv2.setNumThreads(1)
    for part in arguments.parts or PARTS:
        print(part, flush=True)
        numbers = import_module(PARTS[part]).run(arguments.data)
        if arguments.learn:
            text = json.dumps(json.loads(learnt.FILE.read_text()) | numbers, indent=2)
            innermost = r"[\[{][^\[\]{}]*[\]}]"
            learnt.FILE.write_text(re.sub(innermost, lambda found: json.dumps(json.loads(found[0])), text) + "\n")


if __name__ == "__main__":
    main()
