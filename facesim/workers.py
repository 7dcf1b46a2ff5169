"""One function over many items, on this machine's cores or on a Dask cluster. A bad item costs only its own result."""

import logging
import os
import signal
import threading
import time
import warnings
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import closing, contextmanager
from contextvars import ContextVar, copy_context
from functools import partial
from multiprocessing import current_process, resource_tracker
from typing import Any, TypeVar

from facesim import __version__
from facesim.errors import FacesimError, FacesimWarning
from facesim.files import discard_unfinished

Item = TypeVar("Item")
Result = TypeVar("Result")
Outcome = tuple[Any, list[str]]  # a result or an error, and the warnings on the way to it
Outcomes = Generator[tuple[int, Outcome], None, None]

CONNECT_SECONDS = 10
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
_one_at_a_time = threading.RLock()  # the networks and the warning filters belong to the whole process
_allotted: ContextVar[int | None] = ContextVar("cores", default=None)
_sharing: list[None] = []  # an entry for each piece of work in which this process shares the cores


def run_all(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int | None = None, scheduler: str | None = None
) -> Generator[tuple[Item, Result | FacesimError], None, None]:
    """Each item with its result or its error, as they finish. The function, items and results must pickle.

    `jobs` processes do the work, by default one for each core, or the workers of the Dask `scheduler`.
    """
    count = cores(jobs)
    if not items:
        return
    attempt = partial(_attempt, function, __version__, 1 if scheduler or len(items) > 1 else count)
    outcomes = _on_cluster(attempt, items, scheduler) if scheduler else _on_cores(attempt, items, count)
    with closing(outcomes):
        for index, (result, messages) in outcomes:
            for message in messages:
                warnings.warn(message, FacesimWarning, stacklevel=2)
            yield items[index], result


def _attempt(function: Callable[[Item], Any], version: str, allotted: int, item: Item) -> Outcome:
    if version != __version__:
        return FacesimError(f"{item}: a worker has facesim {__version__}; install {version} on every worker"), []
    with _one_at_a_time, warnings.catch_warnings(record=True, action="always", category=FacesimWarning) as caught:
        own = copy_context()
        own.run(_allotted.set, allotted)
        try:
            result = own.run(function, item)
        except FacesimError as error:
            result = error.with_traceback(None)  # which would keep the work's frames in memory
        except Exception as error:
            result = FacesimError(f"{item}: failed with {type(error).__name__}: {' '.join(str(error).split())}")
    return result, [str(warning.message) for warning in caught or () if warning.category is FacesimWarning]


def _died(item: object) -> Outcome:
    return FacesimError(f"{item}: every worker that took it died; it may be damaged, or need more memory"), []


def is_worker() -> bool:
    """Whether this process is one of several that share the cores."""
    return bool(_sharing)


@contextmanager
def as_worker() -> Iterator[None]:
    """While this process works beside others that it has started."""
    _sharing.append(None)
    try:
        yield
    finally:
        _sharing.pop()


def cores(jobs: int | None = None) -> int:
    """How many processes one piece of work may spread over: `jobs`, or else all the cores that are its own."""
    import loky

    if jobs is not None and jobs < 1:
        raise FacesimError(f"jobs is {jobs}: it must be 1 or more")
    return 1 if current_process().daemon else jobs or _allotted.get() or loky.cpu_count()


def start_worker(count: int = 1, warm_up: Callable[[], object] = bool, **environment: str) -> Any:
    """An executor of single-threaded processes, which end when this one does."""
    import loky

    pool = loky.ProcessPoolExecutor(
        count, initializer=_follow, initargs=(os.getpid(), warm_up), env=_ONE_THREAD | environment
    )
    if hasattr(signal, "pthread_sigmask"):  # inherited, so that Ctrl-C cannot break into the process while it starts
        resource_tracker.ensure_running()  # whose own start would lift the mask
        former = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            pool.submit(os.getpid)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, former)
    return pool


def _on_cores(attempt: Callable[[Item], Outcome], items: Sequence[Item], jobs: int) -> Outcomes:
    """Each process is a pool of its own, since a pool that loses one process fails all its work."""
    count = min(jobs, len(items))
    if count == 1:
        yield from enumerate(map(attempt, items))
        return
    idle, waiting = [start_worker() for _ in range(count)], deque(range(len(items)))
    running: dict[Future, tuple[Any, int]] = {}
    deaths: Counter[int] = Counter()
    try:
        while waiting or running:
            while idle and waiting:
                pool, index = idle.pop(), waiting.popleft()
                try:
                    running[pool.submit(attempt, items[index])] = pool, index
                except BrokenExecutor:  # it died while it was idle
                    idle.append(start_worker())
                    waiting.appendleft(index)
            future = wait(running, return_when=FIRST_COMPLETED).done.pop()
            pool, index = running.pop(future)
            broken = isinstance(future.exception(), BrokenExecutor)
            idle.append(start_worker() if broken else pool)
            deaths[index] += broken
            if broken and deaths[index] == 1:  # the cause may have lain elsewhere
                waiting.append(index)
            else:
                yield index, _died(items[index]) if broken else future.result()
    finally:
        for pool in (*idle, *(pool for pool, _ in running.values())):
            pool.shutdown(kill_workers=True)


def _follow(parent: int, warm_up: Callable[[], object]) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        discard_unfinished()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.getppid() == parent:  # on Windows a launcher stands between the two
        threading.Thread(target=watch, daemon=True).start()
    _sharing.append(None)
    warm_up()


def _on_cluster(attempt: Callable[[Item], Outcome], items: Sequence[Item], scheduler: str) -> Outcomes:
    try:
        import distributed
    except ImportError as error:
        raise FacesimError(
            "a scheduler needs Dask; install facesim with its extra, as `pip install '.[cluster]'`"
        ) from error

    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # what it would log is raised below
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FacesimError(f"{scheduler}: no Dask scheduler answers; check the address, or start one") from error
    with client:
        _check_workers(scheduler, list(client.nthreads().values()))
        # Dask would look inside an item that is an argument for things to compute.
        futures = (client.submit(partial(attempt, item), pure=False) for item in items)
        indices = {future: index for index, future in enumerate(futures)}
        for future in distributed.as_completed(list(indices), loop=client.loop):
            index = indices.pop(future)
            try:
                yield index, future.result()
            except distributed.KilledWorker:
                yield index, _died(items[index])
            except (CancelledError, OSError) as error:
                raise FacesimError(f"{scheduler}: the scheduler was lost; start it, and run this again") from error
            future.release()


def _check_workers(scheduler: str, threads: list[int]) -> None:
    if not threads:
        warnings.warn(f"{scheduler}: waiting for a worker; start one with `dask worker`", FacesimWarning, stacklevel=2)
    elif max(threads) > 1:
        message = f"{scheduler}: a worker fits one clip at a time; start it with --nthreads 1 --nworkers CORES"
        warnings.warn(message, FacesimWarning, stacklevel=2)
