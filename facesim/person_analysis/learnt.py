"""The few numbers that were learnt from data. `python benchmarks/person_analysis DATA --learn` writes them."""

import json
from functools import cache
from pathlib import Path
from typing import Any

FILE = Path(__file__).with_suffix(".json")


@cache
def learnt(method: str) -> dict[str, Any]:
    return json.loads(FILE.read_text())[method]
