"""Feed tasks to this machine's threads or to a cluster, a few at a time."""

import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event
from typing import Any, Protocol

from scarline.errors import missing_extra
from scarline.progress import Progress, silent
from scarline.tasks.fingerprints import Fingerprints
from scarline.tasks.results import Awaited, Kept, Work, decode, run_encoded
from scarline.threads import thread_count

AHEAD = 3
"""Tasks in flight for each thread, so that one slow task does not idle the rest."""


class Workers(Protocol):
    @property
    def threads(self) -> int: ...

    def starter(self, work: Work, shared: Any) -> Callable[[Any], Awaited]:
        """A function that starts one task, and returns a function that waits for its result."""

    def close(self) -> None: ...


class Runner:
    def __init__(self, workers: Workers, kept: Kept | None, progress: Progress) -> None:
        self._workers, self._kept, self._progress = workers, kept, progress
        self.resumed = 0
        """How many results came from an interrupted run."""

    def map(
        self,
        work: Work,
        tasks: Iterable[Any],
        shared: Any,
        *,
        step: str,
        total: int | None = None,
        identity: Any = None,
    ) -> Iterator[Any]:
        """Yield `work(shared, task)` for each task, in order. Only a few are in memory at once.

        `work` is a module's own function, safe to call from several threads. It returns what JSON holds,
        with NumPy arrays anywhere in it; tuples come back as lists. `shared` and the tasks must pickle, and
        each worker gets `shared` once. Name inputs by `locations.location`: paths are made absolute there.

        A kept result is reused if scarline's version, `work`, the task and `shared` are the same, as well as
        the size and date of every such input. `identity` stands in for `shared` there, for objects that
        pickle differently from run to run. It must hold all else that decides the results.
        """
        total = len(tasks) if isinstance(tasks, Sized) else total
        start = self._workers.starter(work, shared)
        if self._kept:
            start = self._resuming(start, self._kept, work, shared if identity is None else identity)
        self._progress(step, 0, total or 1)
        for done, result in enumerate(self._in_order(map(start, tasks)), 1):
            self._progress(step, done, total or done + 1)
            yield decode(result)

    def _in_order(self, started: Iterator[Awaited]) -> Iterator[bytes]:
        waiting: deque[Awaited] = deque()
        for awaited in started:
            waiting.append(awaited)
            while len(waiting) >= AHEAD * self._workers.threads:
                yield waiting.popleft()()
        while waiting:
            yield waiting.popleft()()

    def _resuming(
        self, start: Callable[[Any], Awaited], kept: Kept, work: Work, identity: Any
    ) -> Callable[[Any], Awaited]:
        fingerprint = Fingerprints()
        job = fingerprint((work, identity))

        def start_or_reuse(task: Any) -> Awaited:
            name = fingerprint((job, task))
            if (result := kept.read(name)) is not None:
                self.resumed += 1
                return lambda: result
            awaited = start(task)
            return lambda: kept.write(name, awaited())

        return start_or_reuse


class _Threads:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._pool, self._stop = ThreadPoolExecutor(threads), Event()

    def starter(self, work: Work, shared: Any) -> Callable[[Any], Awaited]:
        return lambda task: self._pool.submit(run_encoded, work, shared, task, self._stop).result

    def close(self) -> None:
        self._stop.set()
        self._pool.shutdown(cancel_futures=True)


@contextmanager
def open_runner(
    scheduler: str | None = None,
    progress: Progress = silent,
    *,
    keep_in: str | os.PathLike[str] | None = None,
    threads: int | None = None,
) -> Iterator[Runner]:
    """Run tasks on the Dask scheduler at this address, or else in `threads` threads (one for each core).

    Finished tasks are kept in a hidden folder inside `keep_in`, until the `with` block ends without error,
    or in an early refusal of its input.
    So open the runner before the slow work, which also reports a wrong address at once, and save inside it.
    """
    with ExitStack() as stack:
        kept = None if keep_in is None else stack.enter_context(Kept(Path(keep_in)))
        workers = _Threads(threads or thread_count()) if scheduler is None else _cluster(scheduler)
        stack.enter_context(_steady_warnings())
        stack.callback(workers.close)
        yield Runner(workers, kept, progress)


@contextmanager
def _steady_warnings() -> Iterator[None]:
    """Libraries swap the warning filters as they work, and threads can undo each other's."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Dataset has no geotransform")  # which rasterio means to hide
        warnings.filterwarnings("error", "Length of header or names")  # or pandas would drop fields
        yield


def _cluster(address: str) -> Workers:
    try:
        from scarline.tasks.cluster import Cluster
    except ImportError as error:
        raise missing_extra("--scheduler needs Dask", "cluster") from error
    return Cluster(address)
