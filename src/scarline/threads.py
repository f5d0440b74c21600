"""Spread independent pieces of work over the processor's cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from scarline.progress import Progress

MAX_THREADS = 8
_most = ContextVar("most_threads", default=MAX_THREADS)
Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    return min(os.cpu_count() or 1, _most.get())


@contextmanager
def one_thread() -> Iterator[None]:
    """Within this, `map_in_threads` does one piece at a time."""
    token = _most.set(1)
    try:
        yield
    finally:
        _most.reset(token)


def map_in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], progress: Progress, step: str
) -> list[Result]:
    """Return the results in order. An error or an interruption drops the pieces not yet begun."""
    results = []
    pool = ThreadPoolExecutor(thread_count())
    try:
        for result in pool.map(work, items):
            results.append(result)
            progress(step, len(results), len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return results
