"""Reading a gallery of known people, of which some entries may be of no use."""

import warnings
from collections.abc import Callable, Sequence
from typing import TypeVar

from facesim.errors import FacesimError, FacesimWarning
from facesim.files import PathLike
from facesim.progress import progress

Entry = TypeVar("Entry")
Reading = TypeVar("Reading")


def read_gallery(
    name: PathLike, kind: str, entries: Sequence[Entry], read: Callable[[Entry], Reading]
) -> list[Reading]:
    """What `read` gives for each entry. One that it refuses gets a warning, unless all are refused."""
    readings, skipped = [], []
    for entry in progress(entries, "Reading the gallery", len(entries)):
        try:
            readings.append(read(entry))
        except FacesimError as error:
            skipped.append(error)
    if not readings:
        raise FacesimError(f"{name}: no {kind} in the gallery can be used ({skipped[0] if skipped else 'it has none'})")
    for reason in skipped:
        warnings.warn(f"{reason} (left out of the gallery)", FacesimWarning, stacklevel=3)
    return readings
