"""A long video is fitted in stretches, each from a fresh start, so that every core can take one.

Where the stretches lie depends on the file alone, and so does the result. At a seam, one hands over to the next only
if both see the same people; otherwise it carries on by itself.
"""

import math
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from facesim.errors import FacesimError, FacesimWarning
from facesim.tracking.identities import Identities
from facesim.tracking.model import template_model
from facesim.tracking.multiface import MultiFaceTracker, Settings
from facesim.tracking.results import FrameFit
from facesim.tracking.warming import warm_up, without_library_threads
from facesim.vision.ahead import read_ahead
from facesim.vision.footage import Entry, Footage
from facesim.workers import as_worker, start_worker

Fits = Generator[FrameFit, None, None]

_SHORTEST, _LONGEST, _SHARE = 200, 1500, 0.25  # frames; and of those that are left, so that the cores end together
_RUN_UP = 10  # frames that a stretch fits before it takes over
_SAME_PLACE = 0.02  # of the picture
_FORGOTTEN = 3.0  # [s] after which someone who has vanished is no longer known by where they were


def stretches_of(footage: Footage) -> list[Entry]:
    """Where each begins, unless the footage is fitted in one piece."""
    if not footage.count or footage.count < 2 * _SHORTEST:
        return []
    entries = footage.entries()
    chosen = entries[:1]
    for entry in entries:
        wanted = min(max(_SHARE * chosen[-1].left, _SHORTEST), _LONGEST)
        if entry.number - chosen[-1].number >= wanted and entry.left >= _SHORTEST / 2:
            chosen.append(entry)
    with suppress(FacesimError):  # not every codec's key frames are whole pictures
        if len(chosen) > 1 and next(chosen[1].read(), None):
            return chosen
    return []


class Crew(NamedTuple):
    """The processes that help this one."""

    executor: Any = None
    size: int = 0


@contextmanager
def crew_for(stretches: list[Entry], jobs: int) -> Iterator[Crew]:
    """They start while the people are being surveyed."""
    if (size := min(jobs, len(stretches)) - 1) < 1:
        yield Crew()
        return
    template_model()  # lest each of them fill an empty cache
    executor = start_worker(size, warm_up)
    try:
        with as_worker():
            yield Crew(executor, size)
    finally:
        executor.shutdown(kill_workers=True)


def fit_stretches(stretches: list[Entry], identities: Identities, settings: Settings, crew: Crew) -> Fits:
    """Each frame's fit, in order. The `identities` are those of a survey."""
    dealer = _Dealer(stretches, pickle.dumps(identities), settings, crew)
    return _joined(dealer.from_start_of, {seam: k for k, seam in enumerate(dealer.seams, 1)})


class _Dealer:
    """Has the coming stretches fitted ahead, each up to its seam: by the crew, and by this process while it waits."""

    def __init__(self, stretches: list[Entry], cast: bytes, settings: Settings, crew: Crew) -> None:
        self.seams = [*(entry.number + _RUN_UP for entry in stretches[1:]), math.inf]
        self._runs = [partial(_follow, entry, cast, settings) for entry in stretches]
        self._crew, self._free = crew, deque(range(len(stretches)))
        self._given: dict[int, Future[list[FrameFit]]] = {}
        self._own: dict[int, list[FrameFit]] = {}
        self._horizon = 0

    def from_start_of(self, k: int) -> Fits:
        """On to the end of the footage. Past its seam, that means fitting it again."""
        self._horizon = k + 2 * self._crew.size + 3  # so that memory stays flat
        self._free = deque(one for one in self._free if one > k)
        fitted = self._fitted_ahead(k)
        yield from self._dealing(fitted)
        if not fitted or fitted[-1].index >= self.seams[k]:
            done = fitted[-1].index if fitted else -1
            yield from (fit for fit in self._dealing(self._runs[k]()) if fit.index > done)

    def _fitted_ahead(self, k: int) -> list[FrameFit]:
        while k in self._given and not self._given[k].done() and self._free and self._free[0] < self._horizon:
            later = self._free.popleft()
            self._own[later] = _up_to(self.seams[later], partial(self._dealing, self._runs[later]()))
        with suppress(BrokenExecutor):
            return self._given.pop(k).result() if k in self._given else self._own.pop(k, [])
        return []

    def _dealing(self, fits: Iterable[FrameFit]) -> Fits:
        """The same. Between them, any idle process is given the next stretch."""
        for fit in chain([None], fits):
            while self._free and self._free[0] < self._horizon and self._busy() < self._crew.size:
                k = self._free.popleft()
                with suppress(BrokenExecutor):
                    self._given[k] = self._crew.executor.submit(_up_to, self.seams[k], self._runs[k])
            if fit:
                yield fit

    def _busy(self) -> int:
        return sum(not future.done() for future in self._given.values())


def _up_to(seam: float, run: Callable[[], Fits]) -> list[FrameFit]:
    """Nothing, if there is anything to report. That is met again when the stretch's turn comes."""
    fitted = []
    with (
        suppress(Exception),
        without_library_threads(),
        warnings.catch_warnings(action="error", category=FacesimWarning),
    ):
        for fit in run():
            fitted.append(fit)
            if fit.index >= seam:
                break
        return fitted
    return []


def _follow(stretch: Entry, cast: bytes, settings: Settings) -> Fits:
    """From there to the end. Faces are numbered by their place in the survey, and strangers below 0."""
    identities: Identities = pickle.loads(cast)
    surveyed = [identity for identity in identities.known if identity.calibrated]
    places: dict[int, int] = {}
    for fit in MultiFaceTracker(identities, settings).follow(read_ahead(stretch.read())):
        for face in fit.faces:
            own = (place for place, identity in enumerate(surveyed) if identity.final.number == face.number)
            places.setdefault(face.number, next(own, -1 - face.number))
        yield _renumbered(fit, places)


def _joined(from_start_of: Callable[[int], Fits], seams: dict[float, int]) -> Fits:
    """The fits of one stretch after another, with the faces numbered by first appearance."""
    numbers: dict[int, int] = {}
    last_seen: dict[int, float] = {}
    fits = from_start_of(0)
    while fit := next(fits, None):
        for face in fit.faces:
            numbers.setdefault(face.number, len(numbers))
            last_seen[face.number] = fit.time
        if fit.index in seams and all(
            number >= 0 and not 0 < fit.time - time < _FORGOTTEN for number, time in last_seen.items()
        ):
            later = from_start_of(seams[fit.index])
            with suppress(FacesimError):  # it may be impossible to begin there
                if _agree(fit, next((twin for twin in later if twin.index >= fit.index), None)):
                    fits = later
        fit = _renumbered(fit, numbers)
        fit.faces.sort(key=lambda face: face.number)
        yield fit


def _agree(fit: FrameFit, twin: FrameFit | None) -> bool:
    if twin is None or twin.index != fit.index or abs(twin.time - fit.time) > 1e-6:
        return False
    ours, theirs = ({face.number: face.place for face in one.faces} for one in (fit, twin))
    return ours.keys() == theirs.keys() and all(np.allclose(ours[one], theirs[one], 0, _SAME_PLACE) for one in ours)


def _renumbered(fit: FrameFit, numbers: dict[int, int]) -> FrameFit:
    return replace(fit, faces=[replace(face, number=numbers[face.number]) for face in fit.faces])
