"""What facesim raises and warns of. A message is one line that names the cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class FacesimError(ValueError):
    """Input that cannot be used."""


class FacesimWarning(UserWarning):
    """Input that could be used only in part."""


def unknown_name(kind: str, name: str, known: Iterable[str], hint: str = "") -> FacesimError:
    """An error that offers the nearest known names, or all of them when they are few."""
    names = list(known)
    nearest = get_close_matches(name.lower(), names, n=3, cutoff=0.55)
    if nearest:
        hint = f"did you mean {' or '.join(nearest)}?"
    return FacesimError(f"unknown {kind} {name!r}: {hint or 'choose from ' + ', '.join(names)}")
