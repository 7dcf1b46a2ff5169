"""Work that is done in other threads, while the last frames are being fitted."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import cache
from typing import Any

from facesim.vision.frame import Frame
from facesim.workers import is_worker

_BATCH_PIXELS = 6_000_000
_BATCH_FRAMES = 12


class _AtOnce(Executor):
    def submit(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future:
        done: Future = Future()
        done.set_result(function(*arguments, **options))
        return done


def helper(job: str, urgent: bool = True) -> Executor:
    """A thread that lasts, and so keeps the networks that it has loaded. A worker has no core to spare for one."""
    return _AtOnce() if is_worker() else _helper_of(job, urgent, os.getpid())  # a fork inherits no threads


@cache
def _helper_of(job: str, urgent: bool, process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, f"facesim-{job}", None if urgent else _give_way)


def _give_way() -> None:
    """Let the threads that the fit is waiting for run first. Only Linux gives a thread a priority of its own."""
    if sys.platform == "linux":
        os.nice(6)


def read_ahead(frames: Iterable[Frame]) -> Iterator[Frame]:
    """The same frames, read a batch ahead in a thread of their own."""
    source = iter(frames)
    if is_worker():
        yield from source
        return

    def batch() -> list[Frame]:
        taken: list[Frame] = []
        for frame in source:
            taken.append(frame)
            if len(taken) >= min(_BATCH_FRAMES, _BATCH_PIXELS / (frame.size[0] * frame.size[1])):
                break
        return taken

    with ThreadPoolExecutor(1, "facesim-reader", _give_way) as reader:
        coming = reader.submit(batch)
        while taken := coming.result():
            coming = reader.submit(batch)
            yield from taken
