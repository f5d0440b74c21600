"""Tasks' results as bytes that hold no code, and the folder that keeps them until a run succeeds."""

import io
import json
import shutil
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from threading import Event
from typing import Any, Self

import numpy as np

from scarline.errors import InputError
from scarline.threads import as_one_task

FOLDER = ".scarline-unfinished"
WORTH_KEEPING_S = 300
"""A refusal that comes later than this leaves the finished tasks, for the corrected command."""
_ARRAY = "scarline_array"
Work = Callable[[Any, Any], Any]
Awaited = Callable[[], bytes]


def run_encoded(work: Work, shared: Any, task: Any, stop: Event | None = None) -> bytes:
    """Every result takes this form, so one from a thread, a worker or the disk is the same."""
    arrays: list[np.ndarray] = []

    def set_aside(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            raise TypeError(f"A task's result holds JSON and arrays of numbers, not {value!r}.")
        arrays.append(value)
        return {_ARRAY: f"arr_{len(arrays) - 1}"}

    with as_one_task(stop or Event()):
        result = work(shared, task)
    outline = json.dumps(result, default=set_aside)
    packed = io.BytesIO()
    np.savez(packed, *arrays, outline=np.frombuffer(outline.encode(), np.uint8))
    return packed.getvalue()


def decode(result: bytes) -> Any:
    with np.load(io.BytesIO(result), allow_pickle=False) as arrays:
        return json.loads(
            arrays["outline"].tobytes(),
            object_hook=lambda entry: arrays[entry[_ARRAY]] if _ARRAY in entry else entry,
        )


class InterruptionError(InputError):
    """The run stopped through no fault of its input, so repeating it can finish it."""


class Kept:
    def __init__(self, parent: Path) -> None:
        self._folder = parent / FOLDER
        self._made = list(takewhile(lambda each: not each.exists(), [parent, *parent.parents]))
        self._is_resuming, self._began = self._folder.exists(), time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        is_refusal = failure and issubclass(failure, InputError) and failure is not InterruptionError
        is_worth_keeping = self._is_resuming or time.monotonic() - self._began > WORTH_KEEPING_S
        if failure is None or (is_refusal and not is_worth_keeping):
            shutil.rmtree(self._folder, ignore_errors=True)
        for folder in [self._folder, *self._made]:
            with suppress(OSError):
                folder.rmdir()  # succeeds only if it is empty

    def read(self, name: str) -> bytes | None:
        """None if the task has not finished, or its file was cut short or damaged."""
        try:
            result = self._path(name).read_bytes()
            return None if zipfile.ZipFile(io.BytesIO(result)).testzip() else result
        except (OSError, EOFError, ValueError, NotImplementedError, zipfile.BadZipFile):
            return None

    def write(self, name: str, result: bytes) -> bytes:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._path(name).write_bytes(result)
        except OSError as error:
            with suppress(OSError):
                self._path(name).unlink()
            raise InterruptionError(
                f"Cannot write to {self._folder.parent}: {error.strerror or error}. "
                "Free some space or choose another folder."
            ) from error
        return result

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.npz"
