"""Open NetCDF files and Zarr stores, in ERA5's layouts or any like them, with one set of dimension names."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import xarray as xr

from scarline.errors import InputError
from scarline.layers.classic_netcdf import NETCDF_LOCK, check_whole
from scarline.layers.paths import is_zarr
from scarline.layers.zarr_stores import open_zarr
from scarline.limits import check_packed
from scarline.locations import Url

_SIGNATURES = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")
_AXES = {
    "time": ("valid_time", "time", "date", "day", "time1"),
    "y": ("latitude", "lat", "y"),
    "x": ("longitude", "lon", "x"),
}


def is_gridded(path: Path | Url) -> bool:
    if isinstance(path, Url) or is_zarr(path) or path.suffix.lower() in (".nc", ".nc4", ".zip"):
        return True
    with path.open("rb") as file:
        return file.read(4) in _SIGNATURES


def open_gridded(path: Path | Url, opened: list[xr.Dataset]) -> list[xr.Dataset]:
    """The file, or each file in it if it is a ZIP archive, as the Climate Data Store often sends.

    Values are read when they are used. Dimensions are `y`, `x` and, where there is one, `time`. What is added
    to `opened` is for `close_all`.
    """
    if is_zarr(path):
        return [_tidy(path, open_zarr(path))]
    if isinstance(path, Url):
        raise InputError(
            f"{path} is not named .zarr, and only Zarr weather is read from a server. Download it."
        )
    first = len(opened)
    try:
        with NETCDF_LOCK:
            opened += _open_netcdf(path)
            return [_tidy(path, dataset) for dataset in opened[first:]]
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a NetCDF file, or is damaged. Download it again.") from error


def close_all(opened: Iterable[xr.Dataset]) -> None:
    with NETCDF_LOCK:
        for dataset in opened:
            dataset.close()


def _open_netcdf(path: Path) -> Iterator[xr.Dataset]:
    import netCDF4

    with path.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    if not is_zip:
        check_whole(path)
        yield xr.open_dataset(path, engine="netcdf4", decode_coords="all", cache=False, lock=NETCDF_LOCK)
        return
    check_packed(path, path)
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith((".nc", ".nc4"))]
        if not members:
            raise InputError(f"{path} holds no NetCDF file. Unzip it, and give the weather in it.")
        for member in members:
            unzipped = netCDF4.Dataset("zipped", memory=archive.read(member))
            yield xr.open_dataset(
                xr.backends.NetCDF4DataStore(unzipped, lock=NETCDF_LOCK), decode_coords="all"
            )


def _tidy(path: Path | Url, dataset: xr.Dataset) -> xr.Dataset:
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


def _dates(path: Path | Url, times: np.ndarray) -> np.ndarray:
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
