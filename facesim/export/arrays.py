"""NPZ files that are written a frame at a time, so that memory stays flat."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from zipfile import ZipFile

import numpy as np
from numpy.typing import ArrayLike, DTypeLike


@contextmanager
def streamed(archive: ZipFile, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> Iterator[Callable[..., int]]:
    """Yield a function that appends the array's next part."""
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": tuple(map(int, shape))}
        np.lib.format.write_array_header_1_0(member, header)
        yield lambda part: member.write(np.asarray(part, dtype).tobytes())


def store(archive: ZipFile, **arrays: ArrayLike) -> None:
    for name, values in arrays.items():
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array(member, np.asarray(values), allow_pickle=False)
