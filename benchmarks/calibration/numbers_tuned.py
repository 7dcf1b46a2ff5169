"""The numbers that calibration may change, and how far."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

# name: (one standard deviation, the least, the most). Those in FACTORS stray by a factor.
LIMITS = {
    "pull": (0.6, 0.03, 9),
    "force": (1.0, -1.5, 5),
    "dip": (20, -80, 75),
    "veer": (15, -35, 35),
    "grip_along": (4, -8, 8),
    "grip_aside": (3, -7, 7),
    "width": (0.35, 2.8, 24),
    "reach": (0.45, 3, 30),
    "overrun": (0.45, 3, 20),
    "bulge": (0.5, -1, 3),
    "belly": (0.2, 0.05, 0.9),
    "squeeze": (0.7, -2, 4),
    "protrude": (0.7, -4, 5),
    "corner": (0.4, 0, 2.5),
    "pinch": (0.7, -2, 3),
    "roll": (0.3, -1, 1.8),
    "seal": (3, 0, 16),
    "purse": (3, 0, 16),
    "tether": (0.8, 12, 3000),
    "adhesion": (0.8, 60, 3500),
    "firmness": (0.4, 0.5, 3.2),
    "closure": (0.08, -0.5, 1),
    "level": (0.25, 0, 1),
}
FACTORS = ("pull", "width", "reach", "overrun", "tether", "adhesion", "firmness")
USUALLY_0 = ("veer", "grip_along", "grip_aside", "pinch")
"""They are held near 0, and the others near where they start."""
_LIPS = ("upper_lip", "lower_lip", "below_canine", "mouth_corner")  # softer ones would fit better, but kink


@dataclass(eq=False)
class Number:
    """One entry of a table, in standard deviations."""

    kind: str
    owner: str
    """A muscle, a site or a target."""
    holder: dict | list
    key: str | int

    def scaled(self, value: float) -> float:
        return (np.log(value) if self.kind in FACTORS else value) / LIMITS[self.kind][0]

    def get(self) -> float:
        return self.scaled(self.holder[self.key])

    def set(self, value: float) -> None:
        value *= LIMITS[self.kind][0]
        self.holder[self.key] = float(np.exp(value) if self.kind in FACTORS else value)

    @property
    def rounded(self) -> float:
        value = self.holder[self.key]
        return float(f"{value:.3g}") if self.kind in FACTORS else round(value, 2 if LIMITS[self.kind][0] < 2 else 1) + 0


def numbers_of(muscles: dict, tissue: dict) -> Iterator[Number]:
    for muscle, listed in muscles.items():
        for bundle in (bundle for bundle in listed if not bundle.get("textbook")):
            for name in (name for name in bundle if name in LIMITS):
                pulls = name == "force" and "arc" not in bundle  # and so stays above zero
                yield Number("pull" if pulls else name, muscle, bundle, name)
    for muscle, shares in tissue["lids"]["closure"].items():
        if not muscle.endswith("palpebral"):  # a blink must shut every eye
            yield from (Number("closure", muscle, shares, lid) for lid in (0, 1))
    for site, properties in tissue["sites"].items():
        names = ("tether", "adhesion") if site in _LIPS else ("tether", "adhesion", "firmness")
        yield from (Number(name, site, properties, name) for name in names)
