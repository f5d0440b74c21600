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
from scarline.layers.paths import SomePath, files_in, split_part

SomePaths = SomePath | Sequence[SomePath]

RASTERS = {".tif", ".tiff", ".jp2", ".hdf", ".vrt", ".img"}
ARCHIVES = {".zip", ".tar", ".gz", ".tgz"}
METADATA = re.compile(r"_MTL\.txt$|^MTD_MSIL(1C|2A)\.xml$")
MAX_FILES = 10_000
MAX_UNPACKED_BYTES = 8 * 10**9


def as_paths(paths: SomePaths | None) -> list[SomePath]:
    return [] if paths is None else [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def rasters_in(path: SomePath, scratch: Path) -> list[Path]:
    """The rasters that may hold a needed band. Archives are unpacked, in part, under `scratch`."""
    place, part = split_part(path)
    if part is not None:
        raise InputError(f"{path} names one band, but a whole scene is needed here. Give {place}.")
    if place.is_dir():
        files = files_in(place, RASTERS | ARCHIVES, "rasters or archives")
        _limit_files(place, len(files))
    elif METADATA.search(place.name):
        prefix = place.name.removesuffix("MTL.txt") if place.suffix == ".txt" else ""
        return [file for file in rasters_in(place.parent, scratch) if file.name.startswith(prefix)]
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
    folder = Path(tempfile.mkdtemp(dir=scratch)) / archive.name
    rasters, total = [], 0
    try:
        with _members(archive) as members:
            for count, (name, size, open_member) in enumerate(members, 1):
                _limit_files(archive, count)
                parts = [part for part in PurePosixPath(name).parts if re.fullmatch(r"\w[^\\:]*", part)]
                if not parts or not (_is_needed(PurePosixPath(name).name) or METADATA.search(parts[-1])):
                    continue
                if (total := total + size) > MAX_UNPACKED_BYTES:
                    raise InputError(
                        f"{archive} unpacks to over {MAX_UNPACKED_BYTES / 1e9:g} GB. "
                        "Unpack it yourself and give the folder."
                    )
                target = folder.joinpath(*parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                _copy(open_member(), target)
                rasters += [target] * _is_needed(target.name)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise InputError(
            f"{archive} cannot be unpacked into {scratch.parent}: it is cut short, damaged or locked, "
            "or that disk is full. Download it again, or unpack it yourself and give the folder."
        ) from error
    return sorted(rasters)


@contextmanager
def _members(archive: Path) -> Iterator[Iterator[tuple[str, int, Any]]]:
    """Each regular file's name, size and opener."""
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
