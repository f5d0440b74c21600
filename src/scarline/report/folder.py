"""Replace a folder's results all at once, and touch nothing else in it."""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from scarline.errors import InputError

MANIFEST = ".scarline.json"
MANIFEST_VERSION = 1
STAGING_PREFIX = ".scarline-staging-"
ABANDONED_AFTER_S = 86_400


@contextmanager
def output_folder(folder: str | os.PathLike[str], job: str) -> Iterator[Path]:
    """Yield an empty folder whose files replace `job`'s earlier results in `folder` if all goes well.

    A manifest records what scarline wrote, so that a rerun removes its own stale files and no others.
    """
    folder = Path(folder)
    earlier = written_before(folder, job)
    with _staging(folder) as staging:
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
    is_new = not os.path.lexists(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _sweep_abandoned(folder)
        with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=folder) as staging:
            yield Path(staging)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}. Free some space or choose another folder."
        ) from error
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # succeeds only if nothing was written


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


def _swap(fresh: Path, folder: Path, backup: Path, earlier: set[str], job: str) -> None:
    names = {path.relative_to(fresh).as_posix() for path in fresh.rglob("*") if path.is_file()}
    for name in sorted(names):
        if os.path.lexists(folder / name) and (name not in earlier or (folder / name).is_dir()):
            raise InputError(
                f"{folder / name} was not written by scarline and would be overwritten. "
                "Move it or choose another folder."
            )

    def record(files: set[str]) -> None:
        write_json(fresh / MANIFEST, {"format_version": MANIFEST_VERSION, "job": job, "files": sorted(files)})
        (fresh / MANIFEST).replace(folder / MANIFEST)

    moves = [(folder / name, backup / name) for name in sorted(earlier) if (folder / name).is_file()]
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
    record(names)
