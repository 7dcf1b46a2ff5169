"""A long video is fitted in stretches, each from a fresh start, so that every core can take one.

Where the stretches lie depends on the file alone, and so does the result. At a seam, one hands over to the next only
if both see the same people; otherwise it carries on by itself.
"""

import math
import pickle
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from facesim.errors import FacesimError, FacesimWarning
from facesim.tracking.identities import Identities
from facesim.tracking.model import template_model
from facesim.tracking.multiface import MultiFaceTracker, Settings
from facesim.tracking.results import FrameFit
from facesim.tracking.warming import warm_up, without_library_threads
from facesim.vision.ahead import read_ahead
from facesim.vision.footage import Entry, Footage
from facesim.workers import start_worker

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


@contextmanager
def workers_for(stretches: list[Entry], jobs: int) -> Iterator[Any]:
    """An executor, or None if that would gain nothing. Its processes start while the people are being surveyed."""
    if min(jobs, len(stretches)) < 2:
        yield None
        return
    template_model()  # lest each of them fill an empty cache
    pool = start_worker(min(jobs, len(stretches)), warm_up)
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def fit_stretches(stretches: list[Entry], identities: Identities, settings: Settings, pool: Any, jobs: int) -> Fits:
    """Each frame's fit, in order. The `identities` are those of a survey."""
    cast, seams = pickle.dumps(identities), [*(entry.number + _RUN_UP for entry in stretches[1:]), math.inf]
    started: dict[int, Future[list[FrameFit]]] = {}

    def from_start_of(k: int) -> Fits:
        fitted: list[FrameFit] = []
        if pool:
            with suppress(Exception):  # whatever went wrong there is met again here, and reported
                for coming in range(k, min(k + 2 * jobs + 1, len(stretches))):
                    if coming not in started:
                        started[coming] = pool.submit(_fit_until, seams[coming], stretches[coming], cast, settings)
                fitted = started.pop(k).result()
        yield from fitted
        if not fitted or fitted[-1].index >= seams[k]:
            done = fitted[-1].index if fitted else -1
            with closing(_follow(stretches[k], cast, settings)) as fits:
                yield from (fit for fit in fits if fit.index > done)

    return _joined(from_start_of, {seam: k for k, seam in enumerate(seams, 1)})


def _fit_until(seam: float, stretch: Entry, cast: bytes, settings: Settings) -> list[FrameFit]:
    fitted = []
    with without_library_threads(), warnings.catch_warnings(action="error", category=FacesimWarning):
        for fit in _follow(stretch, cast, settings):
            fitted.append(fit)
            if fit.index >= seam:
                break
    return fitted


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
