"""Replace a folder's results all at once, and touch nothing else in it."""

import errno
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from scarline.errors import InputError

MANIFEST = ".scarline.json"
MANIFEST_VERSION = 1
STAGING_PREFIX = ".scarline-staging-"
ABANDONED_AFTER_S = 86_400
DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# GIS programs leave these beside a file. Beside its replacement they would corrupt or mislabel it.
SIDE_FILES = ("-wal", "-shm", "-journal", ".aux.xml", ".ovr")


def check_folder(folder: Path, job: str, names: Iterable[str] = ()) -> None:
    """Before the slow work, refuse a folder that `job` could not write, or not write `names` in."""
    check_utf8(folder)
    with _writing_to(folder):
        nearest = next(filter(os.path.lexists, [folder, *folder.parents]))
        with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=nearest) as trial:
            Path(trial, MANIFEST).write_text(job, encoding="utf-8")  # a full disk still takes an empty file
        _refuse_foreign(folder, names, written_before(folder, job))


def check_utf8(path: Path) -> None:
    """GDAL opens no other names, and JSON holds no others."""
    try:
        str(path).encode()
    except UnicodeEncodeError:
        raise InputError(
            f"The name {path.as_posix()!a} cannot be read as UTF-8. Rename it, or set PYTHONUTF8=1."
        ) from None


@contextmanager
def output_folder(folder: str | os.PathLike[str], job: str) -> Iterator[Path]:
    """Yield an empty folder whose files replace `job`'s earlier results in `folder` if all goes well.

    A manifest records what scarline wrote, so that a rerun removes its own stale files and no others.
    """
    folder = Path(folder)
    with _staging(folder) as staging:
        earlier = written_before(folder, job)
        fresh = staging / "new"
        fresh.mkdir()
        yield fresh
        _swap(fresh, folder, staging / "old", earlier, job)


@contextmanager
def output_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` if all goes well."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    with _staging(path.parent) as staging:
        yield staging / path.name
        (staging / path.name).replace(path)


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    check_utf8(folder)
    new = list(takewhile(lambda each: not os.path.lexists(each), [folder, *folder.parents]))
    try:
        with _writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
            _sweep_abandoned(folder)
            with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=folder) as staging:
                yield Path(staging)
    finally:
        _remove_empty(new)


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except (FileExistsError, NotADirectoryError) as error:
        raise InputError(f"Cannot write to {folder}: a file is in the way. Choose another folder.") from error
    except OSError as error:
        # GDAL's failures have no number, and a full disk is their usual cause.
        is_full = error.errno in (None, *DISK_FULL)
        advice = "Free some space or choose another folder." if is_full else "Choose another folder."
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}. {advice}") from error


def _remove_empty(folders: Iterable[Path]) -> None:
    for folder in sorted(folders, reverse=True):  # the innermost first
        with suppress(OSError):
            folder.rmdir()


def write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False), encoding="utf-8")


def written_before(folder: Path, job: str) -> set[str]:
    path = folder / MANIFEST
    if not path.is_file():
        return set()
    try:
        manifest = json.loads(path.read_bytes())
        version, owner, names = manifest["format_version"], manifest["job"], set(manifest["files"])
        inside = {name for name in names if not Path(name).anchor and ".." not in Path(name).parts}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged. Choose another output folder.") from error
    if version != MANIFEST_VERSION:
        raise InputError(f"{folder} was written by a newer scarline. Upgrade, or choose another folder.")
    if owner != job:
        raise InputError(f"{folder} holds the results of `scarline {owner}`. Choose another folder.")
    return inside


def _sweep_abandoned(folder: Path) -> None:
    for staging in folder.glob(f"{STAGING_PREFIX}*"):
        if time.time() - staging.stat().st_mtime > ABANDONED_AFTER_S:
            shutil.rmtree(staging, ignore_errors=True)


def _refuse_foreign(folder: Path, names: Iterable[str], earlier: set[str]) -> None:
    for name in sorted(names):
        if os.path.lexists(folder / name) and (name not in earlier or (folder / name).is_dir()):
            raise InputError(
                f"{folder / name} was not written by scarline and would be overwritten. "
                "Move it or choose another folder."
            )


def _swap(fresh: Path, folder: Path, backup: Path, earlier: set[str], job: str) -> None:
    names = {path.relative_to(fresh).as_posix() for path in fresh.rglob("*") if path.is_file()}
    _refuse_foreign(folder, names, earlier)

    def record(files: set[str]) -> None:
        write_json(fresh / MANIFEST, {"format_version": MANIFEST_VERSION, "job": job, "files": sorted(files)})
        (fresh / MANIFEST).replace(folder / MANIFEST)

    stale = earlier | {name + side for name in earlier | names if Path(name).suffix for side in SIDE_FILES}
    moves = [(folder / name, backup / name) for name in sorted(stale) if (folder / name).is_file()]
    moves += [(fresh / name, folder / name) for name in sorted(names)]
    record(earlier | names)  # a run killed mid-swap still leaves every file accounted for
    started = 0
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            started += 1
            source.replace(target)
    except BaseException:
        for source, target in reversed(moves[:started]):
            if target.exists():
                target.replace(source)
        record(earlier)
        raise
    finally:
        _remove_empty({folder / parent for name in earlier ^ names for parent in Path(name).parents[:-1]})
    record(names)
