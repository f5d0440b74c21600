"""Paths as users give them."""

import os
from collections.abc import Collection
from pathlib import Path

from scarline.errors import InputError
from scarline.locations import SomePath, Url, location, on_disk
from scarline.report.folder import check_utf8


def split_part(path: SomePath) -> tuple[Path, str | None]:
    """Split `FILE#PART`, which names a band, variable or layer, and check that the file exists."""
    place, part = split_source(path)
    return on_disk(place), part


def split_source(path: SomePath) -> tuple[Path | Url, str | None]:
    """As `split_part`, for what may also be a web address."""
    whole = location(path)
    if isinstance(whole, Url):
        address, _, part = whole.address.partition("#")
        return Url(address), part or None
    file, _, part = str(whole).rpartition("#")
    # Unlike Path.exists, this takes a name that is too long, or a closed folder, for no file.
    for place, named in [(whole, None), *[(Path(file), part)] * bool(file)]:
        if os.path.exists(place):  # noqa: PTH110
            if not os.access(place, os.R_OK):
                raise InputError(f"{path} may not be read. Check its permissions.")
            check_utf8(place)
            return place, named
    raise InputError(f"{path} does not exist. Check the path.")


def label_of(place: Path | Url) -> Path:
    return place.label if isinstance(place, Url) else place


def is_zarr(place: Path | Url) -> bool:
    if isinstance(place, Url):
        return place.is_zarr
    return any((place / name).is_file() for name in ("zarr.json", ".zgroup"))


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
