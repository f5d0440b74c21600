"""Paths as users give them."""

import os
from collections.abc import Collection
from pathlib import Path

from scarline.errors import InputError

SomePath = str | os.PathLike[str]


def split_part(path: SomePath) -> tuple[Path, str | None]:
    """Split `FILE#PART`, which names a band, variable or layer, and check that the file exists."""
    whole = Path(path).expanduser()
    if whole.exists():
        if not os.access(whole, os.R_OK):
            raise InputError(f"{path} may not be read. Check its permissions.")
        return whole, None
    file, _, part = str(whole).rpartition("#")
    if file and Path(file).exists():
        return Path(file), part
    raise InputError(f"{path} does not exist. Check the path.")


def files_in(folder: Path, suffixes: Collection[str], what: str) -> list[Path]:
    """List a folder's files with one of `suffixes`, at any depth, leaving out hidden ones."""
    files = sorted(
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in suffixes
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )
    if not files:
        raise InputError(f"{folder} holds no {what}. Name the folder that does, or one file.")
    return files
