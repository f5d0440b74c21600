"""Spread independent pieces of work over the processor's cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from typing import TypeVar

from scarline.progress import Progress

MAX_THREADS = 8
_stop = ContextVar[Event | None]("stop", default=None)
Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    return 1 if _stop.get() else min(os.cpu_count() or 1, MAX_THREADS)


@contextmanager
def as_one_task(stop: Event) -> Iterator[None]:
    """Within this, `map_in_threads` leaves the other cores to other tasks, and ends once `stop` is set."""
    token = _stop.set(stop)
    try:
        yield
    finally:
        _stop.reset(token)


def map_in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], progress: Progress, step: str
) -> list[Result]:
    """Return the results in order. An error or an interruption drops the pieces not yet begun."""
    results = []
    pool = ThreadPoolExecutor(thread_count())
    try:
        for result in pool.map(work, items):
            if (stop := _stop.get()) and stop.is_set():
                raise CancelledError
            results.append(result)
            progress(step, len(results), len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return results
