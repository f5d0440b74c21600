"""Tell whether a task is the one that an earlier run finished."""

import hashlib
import os
import pickle
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from scarline.locations import TIMEOUT_S, Url

SIDE_FILES = (".dbf", ".prj", ".tfw", ".hdr")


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
                return stamp(part) if isinstance(part, Path | Url) else None

        Hasher(SimpleNamespace(write=lambda data: digest.update(_flat(data))), 5).dump(value)
        return digest.hexdigest()[:32]


def _flat(data: bytes | pickle.PickleBuffer) -> bytes | memoryview:
    return data.raw() if isinstance(data, pickle.PickleBuffer) else data


def _stamp(place: Path | Url) -> str:
    state = _on_server(place) if isinstance(place, Url) else _on_disk(place)
    return hashlib.sha256(ascii(state).encode()).hexdigest()


def _on_disk(path: Path) -> list[object]:
    place = path if os.path.lexists(path) else Path(str(path).rpartition("#")[0] or path)  # FILE#BAND
    if place.is_dir():
        # Results may be written among the inputs.
        files = [file for file in place.rglob("*") if ".scarline" not in str(file.relative_to(place))]
    else:
        files = [place, *(place.with_suffix(suffix) for suffix in SIDE_FILES), Path(f"{place}.aux.xml")]
    states = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
    return [str(path.resolve()), sorted(states)]


def _on_server(url: Url) -> list[object]:
    """What the server says of a file, or of a Zarr store's metadata. Without that, nothing is reused."""
    import requests

    address, mark, query = url.address.partition("#")[0].partition("?")
    for name in ("/zarr.json", "/.zmetadata") if url.is_zarr else ("",):
        asked = address.rstrip("/") + name + mark + query
        with (
            suppress(requests.RequestException),
            requests.get(asked, stream=True, timeout=TIMEOUT_S) as reply,
        ):
            state = [reply.headers.get(header) for header in ("ETag", "Last-Modified")]
            if reply.ok and any(state):
                return [url.address, state, reply.headers.get("Content-Length")]
    return [os.urandom(16)]
