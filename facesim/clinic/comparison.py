"""One measure on the two sides of a face."""

from dataclasses import dataclass
from enum import StrEnum


class Doubt(StrEnum):
    """Why the sides cannot be compared."""

    NO_SIDES = "no sides"
    NO_DISTANCES = "no distances"
    HIDDEN = "hidden"
    TURNED = "turned"
    NOT_MADE = "not made"
    NO_REST = "no rest"
    NOISY = "noisy"


@dataclass(frozen=True)
class Comparison:
    """None is what cannot be known."""

    left: float | None = None
    right: float | None = None
    """On the person's own face: millimetres, or degrees for an angle."""
    asymmetry: float | None = None
    """Of a movement: left less right, over the greater. It is -1 if the left side is still, and 1 if the right is."""
    side: str | None = None
    """The side that stands out, or `neither`: the one that moves less, droops, or moves when it should not."""
    doubt: Doubt | None = None
    offset: float | None = None
    """Left less right, from a track that has only that."""

    @property
    def difference(self) -> float | None:
        return self.offset if self.left is None or self.right is None else self.left - self.right

    @property
    def ratio(self) -> float | None:
        """The lesser movement over the greater."""
        return None if self.asymmetry is None else 1 - abs(self.asymmetry)

    @property
    def is_uneven(self) -> bool:
        return self.side in ("left", "right")


def asymmetry_of(left: float, right: float) -> float:
    """A side that is dragged back counts as still."""
    return (max(left, 0) - max(right, 0)) / max(left, right, 1e-9)


def other_side(side: str) -> str:
    return "right" if side == "left" else "left"
