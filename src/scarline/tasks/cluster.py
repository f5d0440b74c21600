"""Run tasks on Dask distributed, which schedules them and reruns those of a lost worker."""

import io
import logging
import pickle
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast
from uuid import uuid4

import cloudpickle
import distributed

from scarline.errors import InputError
from scarline.tasks.results import Awaited, InterruptionError, Work, run_encoded

CONNECT_S = 5
WITHOUT_WORKERS_S = 120
"""Long enough for a worker that crashed to be restarted."""
LOOK_EVERY_S = 2
RESUME = "Repeat the command to resume."


class Cluster:
    def __init__(self, address: str) -> None:
        self._address = address
        self._jobs: list[str] = []
        self._log = logging.getLogger("distributed")
        self._log_level = self._log.level
        self._log.setLevel(logging.CRITICAL)  # its tracebacks would bury the one message
        try:
            self._client = distributed.Client(address, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError, RuntimeError, AssertionError) as error:
            self._log.setLevel(self._log_level)
            raise InputError(
                f"No Dask scheduler answers at {address!r}. Start one with `dask scheduler`, and give the "
                "address that it prints, such as tcp://10.0.0.5:8786."
            ) from error
        try:
            self._check_workers()
        except BaseException:
            self.close()
            raise

    def _check_workers(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=CONNECT_S)
        except TimeoutError:
            raise InputError(
                f"The scheduler at {self._address} has no workers. Start some with "
                f"`dask worker {self._address} --nworkers -1 --nthreads 1`."
            ) from None
        here = version("scarline")
        for worker, there in self._client.run(version, "scarline", on_error="return").items():
            if isinstance(there, str | ImportError) and there != here:
                raise InputError(
                    f"The worker at {worker} lacks scarline {here}. Install the same on every machine."
                )
        self._count_threads()

    def _count_threads(self) -> int:
        found = sum(self._client.nthreads().values())
        self.threads, self._counted_at = max(found, 1), time.monotonic()
        return found

    def starter(self, work: Work, shared: Any) -> Callable[[Any], Awaited]:
        # As a plugin it reaches every worker once, also one that joins later. Dask would drop and resend a
        # future's spare copies, and lose scattered data with the worker that holds it.
        self._jobs.append(name := f"scarline-{uuid4()}")
        job = _Job(_pickled((work, shared)))
        with self._connected():
            self._client.register_plugin(job, name)

        def start(task: Any) -> Awaited:
            pickled = _pickled(task)
            with self._connected(), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                future = self._client.submit(_run, name, pickled, pure=False)
            return lambda: self._result(future)

        return start

    @contextmanager
    def _connected(self) -> Iterator[None]:
        if self._client.status != "running":
            raise self._lost()
        try:
            yield
        except OSError as error:
            raise self._lost() from error

    def _result(self, future: distributed.Future) -> bytes:
        staffed_at = time.monotonic()
        try:
            while time.monotonic() - staffed_at < WITHOUT_WORKERS_S:
                if time.monotonic() - self._counted_at > LOOK_EVERY_S and self._count_threads():
                    staffed_at = time.monotonic()
                try:
                    return future.result(LOOK_EVERY_S)
                except TimeoutError:
                    if future.status == "error":  # the task's own
                        raise
        except distributed.KilledWorker as error:
            raise InterruptionError(
                f"One task stopped {error.allowed_failures + 1} workers in turn, most likely for lack of "
                f"memory. Raise their --memory-limit. {RESUME}"
            ) from error
        except (CancelledError, OSError, RuntimeError) as error:
            if future.status == "error":
                raise
            raise self._lost() from error
        raise InterruptionError(
            f"The scheduler at {self._address} lost all its workers. Start some. {RESUME}"
        )

    def _lost(self) -> InputError:
        return InterruptionError(f"Lost the scheduler at {self._address}. Start it again. {RESUME}")

    def close(self) -> None:
        with suppress(InputError), self._connected():
            for name in self._jobs:
                self._client.unregister_worker_plugin(name)
        self._client.close()
        self._log.setLevel(self._log_level)


class _Job(distributed.WorkerPlugin):
    """The function and its shared data. It travels as bytes, and each worker unpacks it once."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled
        self._lock = threading.Lock()
        self._unpacked: tuple[Work, Any] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Job, (self._pickled,)

    def run(self, task: bytes) -> bytes:
        with self._lock:
            work, shared = self._unpacked = self._unpacked or pickle.loads(self._pickled)
        return run_encoded(work, shared, pickle.loads(task))


def _run(job: str, task: bytes) -> bytes:
    return cast(_Job, distributed.get_worker().plugins[job]).run(task)


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Path):  # a worker has its own working folder
            return Path, (str(value.absolute()),)
        return super().reducer_override(value)


def _pickled(value: Any) -> bytes:
    packed = io.BytesIO()
    _Pickler(packed).dump(value)
    return packed.getvalue()
