"""Sending each frame's fit to other programs, as it is made. See docs/live.md."""

import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Protocol

from facesim.errors import FacesimError
from facesim.tracking.results import FrameFit

_AHEAD = 64  # frames of a clip that may wait to be sent; the smoother gives them in blocks


class Outlet(Protocol):
    def send(self, fit: FrameFit, taken: float) -> None:
        """`taken` is when the frame came, by `time.perf_counter` [s]."""

    def close(self) -> None: ...


@contextmanager
def open_outlets(stream: str | Iterable[str] | None, face_id: int | None, paced: bool) -> Iterator[list[Outlet]]:
    """One for each address. If they are `paced`, each frame is held back until its own time, as a clip must be."""
    addresses = [stream] if isinstance(stream, str) else list(stream or ())
    with ExitStack() as stack:
        outlets = [stack.enter_context(closing(_open(address, face_id or 0, paced))) for address in addresses]
        yield [stack.enter_context(_Player(outlets))] if paced and outlets else outlets


def _open(address: str, first_face: int, paced: bool) -> Outlet:
    match address.partition("://")[0].lower():
        case "-":
            from facesim.tracking.streams.rows import RowsOutlet

            return RowsOutlet(sys.stdout, first_face)
        case "osc":
            from facesim.tracking.streams.osc import OscOutlet

            return OscOutlet(address, first_face)
        case "lsl":
            from facesim.tracking.streams.lsl import LslOutlet

            return LslOutlet(address, first_face, waits=paced)
        case "livelink":
            from facesim.tracking.streams.livelink import LiveLinkOutlet

            return LiveLinkOutlet(address, first_face)
    raise FacesimError(f"cannot stream to {address!r}; give osc://HOST:PORT, lsl://NAME, livelink://HOST:PORT or -")


class _Player:
    """Sends from a thread of its own, so that the fit's pauses do not show."""

    def __init__(self, outlets: list[Outlet]) -> None:
        self._outlets, self._thread = outlets, ThreadPoolExecutor(1, "facesim-player")
        self._waiting: deque[Future[None]] = deque()
        self._start: float | None = None

    def send(self, fit: FrameFit, taken: float) -> None:
        while self._waiting and (self._waiting[0].done() or len(self._waiting) >= _AHEAD):
            self._waiting.popleft().result()
        self._waiting.append(self._thread.submit(self._play, replace(fit, frame=fit.frame.without_picture())))

    def _play(self, fit: FrameFit) -> None:
        if self._start is None:
            self._start = time.perf_counter() - fit.time
        time.sleep(max(self._start + fit.time - time.perf_counter(), 0))
        for outlet in self._outlets:
            outlet.send(fit, self._start + fit.time)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def __enter__(self) -> "_Player":
        return self

    def __exit__(self, error: type | None, *_: object) -> None:
        with closing(self):
            while self._waiting and not error:
                self._waiting.popleft().result()
