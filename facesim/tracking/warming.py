"""Making a process ready to fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import cv2
from threadpoolctl import ThreadpoolController

from facesim.tracking.model import basis_by_axis
from facesim.tracking.reader.network import weights


def warm_up() -> None:
    """Load what a first frame would wait for."""
    basis_by_axis(), weights()


@contextmanager
def without_library_threads() -> Iterator[None]:
    """The arrays are so small that BLAS's and OpenCV's threads only get in the way of ours."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with _thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        cv2.setNumThreads(threads)


_thread_pools = cache(ThreadpoolController)  # finding them takes a millisecond
