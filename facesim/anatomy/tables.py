"""The anatomy that is kept as readable data in meshes/."""

import tomllib
from functools import cache
from typing import Any

from facesim.files import MESHES

Table = dict[str, Any]

MM = 1e-3
KPA = 1e3


@cache
def tissue_table() -> Table:
    return tomllib.loads((MESHES / "tissue.toml").read_text(encoding="utf-8"))


@cache
def muscle_table() -> Table:
    return tomllib.loads((MESHES / "muscles.toml").read_text(encoding="utf-8"))
