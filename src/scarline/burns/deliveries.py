"""List the rasters in what a provider delivers: files, folders, and ZIP or tar archives."""

import os
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from scarline.burns.names import NIR_WORDS, QUALITY_LABELS, SWIR_WORDS, band_label, sensor_of
from scarline.errors import InputError
from scarline.layers.paths import SomePath, files_in, split_source
from scarline.locations import Url, location, on_disk
from scarline.report.folder import DISK_FULL

SomePaths = SomePath | Sequence[SomePath]
Member = tuple[str, int, Any]
"""A regular file's name, size and opener."""

RASTERS = {".tif", ".tiff", ".jp2", ".hdf", ".vrt", ".img"}
ARCHIVES = {".zip", ".tar", ".gz", ".tgz"}
METADATA = re.compile(r"_MTL\.txt$|^MTD_MSIL(1C|2A)\.xml$")
MAX_FILES = 10_000
MAX_UNPACKED_BYTES = 8 * 10**9


def as_paths(paths: SomePaths | None) -> list[SomePath]:
    """An address becomes a `Url`, which keeps its key out of messages."""
    return [location(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths or [])]


def rasters_in(path: SomePath, scratch: Path) -> Sequence[Path | Url]:
    """The rasters that may hold a needed band. Archives are unpacked, in part, under `scratch`."""
    place, part = split_source(path)
    if part is not None:
        raise InputError(f"#{part} names one band, but a whole scene is needed here. Give {place}.")
    if isinstance(place, Url) and place.label.suffix.lower() not in ARCHIVES:
        return [place]
    return _rasters_on_disk(on_disk(place), scratch)


def _rasters_on_disk(place: Path, scratch: Path) -> list[Path]:
    if place.is_dir():
        files = files_in(place, RASTERS | ARCHIVES, "rasters or archives")
        _limit_files(place, len(files))
    elif METADATA.search(place.name):
        prefix = place.name.removesuffix("MTL.txt") if place.suffix == ".txt" else ""
        return [file for file in _rasters_on_disk(place.parent, scratch) if file.name.startswith(prefix)]
    elif place.suffix.lower() not in ARCHIVES:
        return [place]
    else:
        files = [place]
    rasters = [file for file in files if _is_needed(file.name)]
    names = {file.name for file in rasters}
    for archive in (file for file in files if file.suffix.lower() in ARCHIVES):
        # An archive often lies beside its unpacked copy.
        rasters += [file for file in _unpack(archive, scratch) if file.name not in names]
    return rasters


def _is_needed(name: str) -> bool:
    if Path(name).suffix.lower() not in RASTERS or name.startswith(("MSK_", ".")):
        return False
    sensor = sensor_of(name)
    if sensor is None or name.lower().endswith(".hdf"):
        return True
    label = band_label(name)
    if label is None:  # a stack of bands, unless it is one of the product's side layers
        return not re.search(r"_(ST|SR|QA|AOT|WVP|TCI|PVI|[SV][AZ]A)[_.]|Quality|Fmask", name)
    return label in (*sensor.nir, *sensor.swir, *NIR_WORDS, *SWIR_WORDS, *QUALITY_LABELS)


def _unpack(archive: Path, scratch: Path) -> list[Path]:
    try:
        folder = Path(tempfile.mkdtemp(dir=scratch)) / archive.name
        with _members(archive) as members:
            wanted = _wanted(archive, members)
            for parts, open_member in wanted.items():
                folder.joinpath(*parts[:-1]).mkdir(parents=True, exist_ok=True)
                _copy(open_member(), folder.joinpath(*parts))
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        if isinstance(error, OSError) and error.errno in DISK_FULL:
            raise InputError(
                f"There is no room in {scratch.parent} to unpack {archive}. "
                "Free some space, or set TMPDIR to a folder on another disk."
            ) from error
        raise InputError(
            f"{archive} cannot be unpacked: it is cut short, damaged or locked. "
            "Download it again, or unpack it yourself and give the folder."
        ) from error
    return sorted(folder.joinpath(*parts) for parts in wanted if _is_needed(parts[-1]))


def _wanted(archive: Path, members: Iterator[Member]) -> dict[tuple[str, ...], Any]:
    """The opener of each needed file, by a path that stays inside its folder. Nothing is written yet."""
    wanted, total = {}, 0
    for count, (name, size, open_member) in enumerate(members, 1):
        _limit_files(archive, count)
        parts = tuple(part for part in PurePosixPath(name).parts if re.fullmatch(r"\w[^\\:]*", part))
        if parts and (_is_needed(PurePosixPath(name).name) or METADATA.search(parts[-1])):
            wanted[parts] = open_member
        elif archive.suffix.lower() in (".zip", ".tar"):  # in the others, to skip a file is to unpack it
            continue
        if (total := total + size) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{archive} unpacks to over {MAX_UNPACKED_BYTES / 1e9:g} GB. "
                "Unpack it yourself and give the folder."
            )
    return wanted


@contextmanager
def _members(archive: Path) -> Iterator[Iterator[Member]]:
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            yield (
                (item.filename, item.file_size, partial(zipped.open, item))
                for item in zipped.infolist()
                if not item.is_dir()
            )
    else:
        with tarfile.open(archive) as tar:
            yield ((item.name, item.size, partial(tar.extractfile, item)) for item in tar if item.isfile())


def _copy(source: IO[bytes], target: Path) -> None:
    with source, target.open("wb") as file:
        shutil.copyfileobj(source, file, 2**20)


def _limit_files(place: Path, count: int) -> None:
    if count > MAX_FILES:
        raise InputError(f"{place} holds over {MAX_FILES:,} files. Give only the scenes to use.")
