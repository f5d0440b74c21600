"""Open Zarr stores, on a disk or a server, and read their maps as bands."""

import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import parse_qsl

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from odc.geo.crs import CRS
from odc.geo.geobox import GeoBox

from scarline.errors import InputError, missing_extra
from scarline.layers.bands import Band
from scarline.layers.grid import LONLAT
from scarline.layers.paths import label_of
from scarline.locations import TIMEOUT_S, Url

_AXES = [("y", "x"), ("latitude", "longitude"), ("lat", "lon")]


def open_zarr(store: Path | Url) -> xr.Dataset:
    """Values are read when they are used, by `load`."""
    place, options = str(store), None
    if isinstance(store, Url):
        if not all(map(find_spec, ("aiohttp", "fsspec"))):
            raise missing_extra("Zarr on a server needs an extra", "cluster")
        from aiohttp import ClientTimeout

        place, _, query = store.address.partition("?")
        patience = ClientTimeout(sock_connect=TIMEOUT_S, sock_read=TIMEOUT_S)
        options = {"params": parse_qsl(query), "client_kwargs": {"timeout": patience, "trust_env": True}}
    try:
        with warnings.catch_warnings(action="ignore"):  # remarks on its metadata
            return xr.open_dataset(
                place,
                engine="zarr",
                decode_coords="all",
                cache=False,
                storage_options=options,
                consolidated=True if options else None,  # a web server cannot list a store
            )
    except Exception as error:  # codecs, JSON and HTTP share no narrower base
        raise _unreadable(store) from error


def load(store: Path | Url, window: xr.DataArray) -> xr.DataArray:
    try:
        return window.load()
    except Exception as error:
        raise _unreadable(store) from error


def zarr_bands(store: Path | Url) -> list[Band]:
    """Each variable that is one map. xarray applies its scale, offset and fill value."""
    bands = []
    for name, variable in open_zarr(store).data_vars.items():
        variable = variable.squeeze()
        for y, x in _AXES:
            if set(variable.dims) == {y, x} <= set(variable.indexes):
                array = variable.transpose(y, x)
                band = Band(
                    path=label_of(store),
                    name=str(name),
                    grid=_grid(store, array),
                    dtype=array.dtype,
                    read=partial(_read, store, array),
                    units=array.attrs.get("units"),
                )
                bands.append(band)
    if not bands:
        raise InputError(f"{store} holds no single map over y and x. Export the layer as a GeoTIFF.")
    return bands


def _grid(store: Path | Url, array: xr.DataArray) -> GeoBox:
    y, x = array.dims
    if not array.rio.crs and x == "x":
        raise InputError(f"{store} has x and y without a coordinate system. Add a CF grid mapping to it.")
    if not all(np.allclose(gaps, gaps.mean(), rtol=0.02) for gaps in (np.diff(array[x]), np.diff(array[y]))):
        raise InputError(f"{store} has unevenly spaced cells. Regrid it, as with CDO.")
    crs = CRS(array.rio.crs.to_wkt()) if array.rio.crs else LONLAT
    return GeoBox(
        (array.sizes[y], array.sizes[x]), array.rio.set_spatial_dims(x, y).rio.transform(recalc=True), crs
    )


def _read(store: Path | Url, array: xr.DataArray, rows: slice, columns: slice) -> NDArray:
    values = load(store, array[rows, columns]).values.astype(np.float32)
    values[np.isinf(values)] = np.nan
    return values


def _unreadable(store: Path | Url) -> InputError:
    if isinstance(store, Url):
        return store.unreachable("Zarr with consolidated metadata")
    return InputError(f"{store} is damaged or cut short. Download it again.")
