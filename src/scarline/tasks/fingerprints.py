"""Tell whether a task is the one that an earlier run finished."""

import hashlib
import pickle
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any


class Fingerprints:
    """Hashes any value that pickles. A path counts by its files' sizes and dates, looked up once."""

    def __init__(self) -> None:
        self._version = version("scarline")
        self._stamp = cache(_stamp)

    def __call__(self, value: Any) -> str:
        digest, stamp = hashlib.sha256(self._version.encode()), self._stamp

        class Hasher(pickle.Pickler):
            def persistent_id(self, part: Any) -> Any:
                if isinstance(part, set | frozenset):  # their order changes from process to process
                    return sorted(part, key=repr)
                return stamp(part) if isinstance(part, Path) else None

        Hasher(SimpleNamespace(write=lambda data: digest.update(_flat(data))), 5).dump(value)
        return digest.hexdigest()[:32]


def _flat(data: bytes | pickle.PickleBuffer) -> bytes | memoryview:
    return data.raw() if isinstance(data, pickle.PickleBuffer) else data


def _stamp(path: Path) -> str:
    path = path.resolve()
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    states = [
        (str(file), file.stat().st_size, file.stat().st_mtime_ns)
        for file in files
        if file.is_file() and ".scarline" not in str(file.relative_to(path))  # outputs may lie among inputs
    ]
    return hashlib.sha256(ascii((str(path), states)).encode()).hexdigest()
