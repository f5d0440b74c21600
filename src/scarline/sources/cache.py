"""Keep whole, checked downloads in the user's cache folder."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import platformdirs

from scarline.errors import InputError

LAYOUT = "v1"
MINUTE_S, HOUR_S, DAY_S = 60, 3600, 86_400
LINGER_S = 2 * DAY_S  # an expired file may still be in use by a long run


def cache_folder() -> Path:
    chosen = os.environ.get("SCARLINE_CACHE_DIR")
    return (Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("scarline", False)) / LAYOUT


def cached(
    name: str, identity: object, write: Callable[[Path], object], max_age_s: int | None = None
) -> Path:
    """The file or folder `name` for `identity`, which `write` makes unless a fresh one is kept.

    Nothing is kept if `write` fails. `identity` must not hold a key.
    """
    path = place_of(name, identity, max_age_s)
    with suppress(OSError):
        if time.time() - path.stat().st_mtime < (float("inf") if max_age_s is None else max_age_s):
            return path
    return store(path, write)


def place_of(name: str, identity: object, max_age_s: int | None) -> Path:
    digest = hashlib.sha256(json.dumps([name, identity], default=str).encode()).hexdigest()[:24]
    return cache_folder() / ("lasting" if max_age_s is None else f"expiring/{max_age_s}") / digest / name


def store(path: Path, write: Callable[[Path], object]) -> Path:
    root = cache_folder()
    try:
        (root / "unfinished").mkdir(parents=True, exist_ok=True)
        _sweep(root)
        with TemporaryDirectory(dir=root / "unfinished") as staging:
            write(fresh := Path(staging) / path.name)
            path.parent.mkdir(parents=True, exist_ok=True)
            fresh.replace(path)
    except OSError as error:
        raise unwritable(error) from error
    return path


def life_of(last_day: pd.Timestamp) -> int | None:
    """How long to keep observations that end on this day: the latest are incomplete, and then provisional."""
    age_days = (pd.Timestamp.now("UTC") - last_day).days
    return 30 * MINUTE_S if age_days < 2 else DAY_S if age_days < 10 else None


def for_this_run(name: str, write: Callable[[Path], object]) -> Path:
    """A file or folder put together from downloads. It is cleared away after two days."""
    return cached(name, os.urandom(8).hex(), write, 0)


def gather(name: str, files: list[Path]) -> Path:
    """One folder with these files in it."""

    def write(folder: Path) -> None:
        folder.mkdir()
        for file in files:
            shutil.copyfile(file, folder / file.name)

    return for_this_run(name, write)


def unwritable(error: Exception) -> InputError:
    return InputError(
        f"Cannot keep downloads in {cache_folder().parent}: {getattr(error, 'strerror', None) or error}. "
        "Free some space, or set SCARLINE_CACHE_DIR to another folder."
    )


@cache
def _sweep(root: Path) -> None:
    for entry in [*root.glob("expiring/*/*"), *root.glob("unfinished/*")]:
        life_s = int(entry.parent.name) if entry.parent.name.isdecimal() else 0
        with suppress(OSError):
            if time.time() - entry.stat().st_mtime > life_s + LINGER_S:
                shutil.rmtree(entry)
