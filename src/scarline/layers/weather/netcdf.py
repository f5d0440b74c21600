"""Open NetCDF files, in either of ERA5's layouts or any like them, with one set of dimension names."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import xarray as xr

from scarline.errors import InputError

MAX_UNZIPPED_BYTES = 2 * 1024**3
_SIGNATURES = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")
_AXES = {
    "time": ("valid_time", "time", "date", "day", "time1"),
    "y": ("latitude", "lat", "y"),
    "x": ("longitude", "lon", "x"),
}


def is_netcdf(path: Path) -> bool:
    if path.suffix.lower() in (".nc", ".nc4", ".zip"):
        return True
    with path.open("rb") as file:
        return file.read(4) in _SIGNATURES


def open_netcdf(path: Path) -> Iterator[xr.Dataset]:
    """Yield the file, or each file in it if it is a ZIP archive, as the Climate Data Store often sends.

    Values are read when they are used. Dimensions are `y`, `x` and, where there is one, `time`.
    """
    import netCDF4

    try:
        with path.open("rb") as file:
            is_zip = file.read(2) == b"PK"
        if not is_zip:
            yield _tidy(path, xr.open_dataset(path, engine="netcdf4", decode_coords="all", cache=False))
            return
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if member.filename.endswith((".nc", ".nc4"))]
            if not members or sum(member.file_size for member in members) > MAX_UNZIPPED_BYTES:
                raise InputError(f"{path} holds no NetCDF file, or over 2 GB of them. Unzip it first.")
            for member in members:
                store = xr.backends.NetCDF4DataStore(netCDF4.Dataset("zipped", memory=archive.read(member)))
                yield _tidy(path, xr.open_dataset(store, decode_coords="all"))
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a NetCDF file, or is damaged. Download it again.") from error


def _tidy(path: Path, dataset: xr.Dataset) -> xr.Dataset:
    for axis, usual in _AXES.items():
        names = [name for wanted in usual for name in dataset.variables if str(name).lower() == wanted]
        found = next((name for name in names if dataset[name].ndim <= 1), None)
        if found is None:
            continue
        dataset = dataset.set_coords(found)
        if dataset[found].ndim == 0:
            dataset = dataset.expand_dims(found)
        elif found not in dataset.dims:
            dataset = dataset.swap_dims({dataset[found].dims[0]: found})
        if found != axis:
            dataset = dataset.drop_vars(axis, errors="ignore").rename({found: axis})
    if not {"x", "y"} <= dataset.indexes.keys():
        raise InputError(
            f"{path} is not on a regular grid of latitude and longitude, or of x and y. Regrid it, as "
            "with CDO."
        )
    if "time" in dataset.dims:
        dataset = dataset.assign_coords(time=_dates(path, dataset["time"].values))
    return dataset


def _dates(path: Path, times: np.ndarray) -> np.ndarray:
    if times.dtype.kind == "M":
        return times
    try:
        if times.dtype.kind == "i":  # monthly means from late 2024 count 20240101, 20240201
            return np.array(
                [f"{t // 10_000}-{t // 100 % 100:02}-{t % 100:02}" for t in times], "datetime64[s]"
            )
        return np.array([time.isoformat() for time in times], "datetime64[s]")  # a calendar without leap days
    except (AttributeError, ValueError) as error:
        raise InputError(
            f"{path} has times that are not calendar dates. Convert them, as with CDO."
        ) from error
