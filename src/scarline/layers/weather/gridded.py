"""Weather from gridded files: ERA5, ERA5-Land, GFS, AWRA-L and their like."""

import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr
from affine import Affine
from numpy.typing import NDArray
from odc.geo.crs import CRS
from odc.geo.geobox import GeoBox

from scarline.errors import InputError
from scarline.layers.grid import LONLAT, lattice
from scarline.layers.rasters import require_values
from scarline.layers.resampling import Kind, Tile, resample
from scarline.layers.units import Unit, find_unit
from scarline.layers.weather import accumulations
from scarline.layers.weather.datasets import close_all, open_gridded
from scarline.layers.weather.series import (
    DAY,
    HOUR,
    YEAR,
    Series,
    amount_series,
    calendar_of,
    seconds,
    state_series,
    usual_gap,
)
from scarline.layers.weather.sources import Field
from scarline.layers.weather.variables import AMOUNTS, VARIABLES, impossible_values, unknown_units
from scarline.layers.zarr_stores import load
from scarline.locations import Url
from scarline.longitudes import near_longitude

MAX_VALUES = 150_000_000
LONE_CELL_DEGREES = 0.25
_NAMES = {
    "temperature": "t2m 2t tas tavg tmean tg air temp temperature_2m tmp_2maboveground air_temperature",
    "dew_point": "d2m 2d dewpoint_temperature_2m dew_point_temperature",
    "relative_humidity": "r2 rh hurs",
    "wind_speed": "si10 sfcwind ws10 wind",
    "wind_east": "u10 10u uas u10m u_component_of_wind_10m ugrd_10maboveground eastward_wind",
    "wind_north": "v10 10v vas v10m v_component_of_wind_10m vgrd_10maboveground northward_wind",
    "rainfall": "tp pr rr rain rain_day precip prcp precipitation total_precipitation_sum",
    "runoff": "ro qtot runoff_sum",
    "soil_moisture": "swvl1 sm_pct volumetric_soil_water_layer_1",
}
_STANDARD = {alias: name for name, aliases in _NAMES.items() for alias in [name, *aliases.split()]}


@dataclass(frozen=True)
class Stored:
    """One variable of one file."""

    path: Path | Url
    array: xr.DataArray


class Gridded:
    """Some NetCDF files or Zarr stores, which may divide variables or times among them.

    Variables that have no standard name keep their own, and their own units.
    """

    def __init__(
        self, paths: Sequence[Path | Url], units: Mapping[str, Unit], names: Mapping[str, str], kind: Kind
    ) -> None:
        self.name = " with ".join(map(str, paths))
        self._given, self._kind = units, kind
        self._stored: dict[str, list[Stored]] = {}
        standard_names = {alias: name for alias, name in _STANDARD.items() if name not in names}
        standard_names |= {alias.lower(): name for name, alias in names.items()}
        opened: list[xr.Dataset] = []
        weakref.finalize(self, close_all, opened)
        for path in paths:
            for dataset in open_gridded(path, opened):
                maps = {str(name): array for name, array in dataset.items() if {"x", "y"} <= set(array.dims)}
                for name, array in maps.items():
                    standard = standard_names.get(name.lower(), name)
                    earlier = self._stored.get(standard)
                    clashes = earlier and earlier[0].array.name != name
                    self._stored.setdefault(name if clashes else standard, []).append(Stored(path, array))
        self._derives_speed = {
            "wind_east",
            "wind_north",
        } <= self._stored.keys() and "wind_speed" not in self._stored

    @property
    def variables(self) -> list[str]:
        return [*self._stored, *["wind_speed"] * self._derives_speed]

    def span(self, variable: str) -> tuple[float, float] | None:
        times = self._times(self._stored.get(variable) or self._stored["wind_east"])
        return (times[0], times[-1]) if len(times) else None

    def check_units(self, variables: Sequence[str]) -> None:
        for name in variables:
            for stored in self._stored.get(name, ()):
                self._unit(name, stored)

    def field(self, variable: str, grid: GeoBox, start: float, end: float) -> Field:
        if variable == "wind_speed" and self._derives_speed:
            east, north = (self.field(name, grid, start, end) for name in ("wind_east", "wind_north"))
            if east.normals is not None and north.normals is not None:
                return Field(east.units, False, east.spread, normals=np.hypot(east.normals, north.normals))
            if not np.array_equal(east.series[0].start, north.series[0].start):
                raise InputError(f"{self.name} has the two wind components at different times. Match them.")
            speed = east.series[0].with_values(np.hypot(east.series[0].values, north.series[0].values))
            return Field(east.units, False, east.spread, [speed])

        parts = self._stored[variable]
        first, all_times = parts[0], self._times(parts)
        rows, columns, window = _window(first, grid)
        margin = 2 * max(usual_gap(all_times) or 0, DAY)
        times, values = self._read(variable, rows, columns, start - margin, end + margin)
        spread = partial(_spread, self.name, window, _footprint(first), grid, self._kind)
        units = VARIABLES[variable].units if variable in VARIABLES else first.array.attrs.get("units", "")
        is_amount = variable in AMOUNTS or first.array.name in accumulations.ACCUMULATED
        per = self._unit(variable, first).seconds
        if not len(all_times):
            normals = values[0] * (YEAR / per if per else 1)
            return Field(f"{units}/year" if per else units, is_amount, spread, normals=normals)
        series = (
            _amounts(first, all_times, times, values, per, variable)
            if is_amount
            else state_series(
                times, values, all_times, calendar_of(all_times) if len(all_times) > 1 else None
            )
        )
        return Field(units, is_amount, spread, [series])

    def _times(self, parts: Sequence[Stored]) -> NDArray:
        return np.unique(
            np.concatenate([[]] + [seconds(p.array["time"]) for p in parts if "time" in p.array.dims])
        )

    def _unit(self, variable: str, stored: Stored) -> Unit:
        if variable not in VARIABLES:
            return Unit(1)
        stated = stored.array.attrs.get("units")
        if stated == "relative":
            raise InputError(
                f"{stored.path} holds decile ranks of {stored.array.name}. Give the file of values."
            )
        unit = self._given.get(variable) or find_unit(stated, VARIABLES[variable].dimension)
        if unit is None:
            raise unknown_units(stored.path, {variable: stored.array.name})
        return unit

    def _read(
        self, variable: str, rows: NDArray, columns: NDArray, start: float, end: float
    ) -> tuple[NDArray, NDArray]:
        """Times, and values by time and cell in standard units."""
        parts = self._stored[variable]
        windows = []
        for stored in parts:
            if not all(np.array_equal(stored.array[axis], parts[0].array[axis]) for axis in "xy"):
                raise InputError(
                    f"{parts[0].path} and {stored.path} hold {variable} on different grids. Give one."
                )
            array = (
                stored.array
                if "time" in stored.array.dims
                else stored.array.expand_dims(time=[np.datetime64(0, "s")])
            )
            times = seconds(array["time"])
            wanted = ((times >= start) & (times <= end)) | ("time" not in stored.array.dims)
            windows.append(array.isel(time=np.flatnonzero(wanted), y=rows, x=columns))
        if (size := sum(window.size for window in windows)) > MAX_VALUES:
            raise InputError(
                f"{self.name} has {size:,} values of {variable} over the area, and the limit is "
                f"{MAX_VALUES:,}. "
                "Shorten the period with --start and --end, or use monthly means."
            )
        values = np.vstack([self._values(variable, *pair) for pair in zip(parts, windows, strict=True)])
        times, order = np.unique(
            np.concatenate([seconds(window["time"]) for window in windows]), return_index=True
        )
        return times, values[order]

    def _values(self, variable: str, stored: Stored, window: xr.DataArray) -> NDArray:
        window = load(stored.path, window) if window.size else window.copy(data=np.empty(window.shape))
        if "expver" in window.dims:  # final and preliminary data, each missing where the other is not
            window = window.mean("expver")
        for dimension in set(window.dims) - {"time", "y", "x"}:
            if window.sizes[dimension] > 1:
                raise InputError(
                    f"{stored.path} has {window.name} at several values of {dimension}. Keep one."
                )
            window = window.squeeze(dimension)
        values = window.transpose("time", "y", "x").values.astype(np.float32)
        values = values.reshape(len(values), window.sizes["y"] * window.sizes["x"])
        if variable not in VARIABLES:
            return values
        values[np.isin(values, (-999, -9999, -32767, -32768)) | (np.abs(values) > 1e19)] = np.nan
        unit, limits = self._unit(variable, stored), VARIABLES[variable]
        values = values * np.float32(unit.scale) + np.float32(unit.offset)
        if (
            stored.array.name == "sm_pct"
            and variable not in self._given
            and unit.scale < 1
            and not (values > 0.0101).any()
        ):
            values *= 100  # AWRA-L calls it a percentage and stores a fraction
        wrong = (values < limits.lowest - 0.01) | (values > limits.highest)
        if wrong.sum() > np.isfinite(values).sum() / 2:
            raise impossible_values(stored.path, window.name, variable, values[wrong][0])
        return np.where(wrong, np.float32(np.nan), values.clip(min=limits.lowest))


def _amounts(
    stored: Stored, all_times: NDArray, times: NDArray, values: NDArray, per: float | None, variable: str
) -> Series:
    name, calendar = str(stored.array.name), calendar_of(all_times)
    if name in accumulations.ACCUMULATED and per is None:
        if calendar in ("M", "Y"):
            per = DAY  # ECMWF's monthly means are of daily amounts
        elif accumulations.runs_from_midnight(name, times, values, _step(stored.array["x"].values)):
            return accumulations.from_running_sums(times, values, name)
        elif calendar is None or len(all_times) == 1:
            per = HOUR  # in a file that keeps only some hours, each stands for those between
        else:
            raise InputError(
                f"{stored.path} has one value of {name} a day, which may be the day's total or one hour's. "
                f"Say which with --units {variable}=m/day or --units {variable}=m/h."
            )
    return amount_series(stored.path, times, values, all_times, calendar, per)


def _crs(stored: Stored) -> CRS:
    if crs := stored.array.rio.crs:
        return CRS(crs.to_wkt())
    if np.abs(stored.array["y"]).max() > 90 or np.abs(stored.array["x"]).max() > 360:
        raise InputError(
            f"{stored.path} has x and y without a coordinate system. Add a CF grid mapping to it."
        )
    return LONLAT


def _step(centres: NDArray) -> float:
    return float(np.median(np.diff(np.unique(centres)))) if len(centres) > 1 else LONE_CELL_DEGREES


def _box(x: NDArray, y: NDArray, width: float, height: float, crs: CRS) -> GeoBox:
    return GeoBox(
        (len(y), len(x)), Affine(width, 0, x.min() - width / 2, 0, -height, y.max() + height / 2), crs
    )


def _footprint(stored: Stored) -> GeoBox:
    x, y, crs = stored.array["x"].values.astype(float), stored.array["y"].values.astype(float), _crs(stored)
    if crs.geographic:
        x = min(x, near_longitude(x, 0), x % 360, key=np.ptp)
    return _box(x, y, _step(x), _step(y), crs)


def _window(stored: Stored, grid: GeoBox) -> tuple[NDArray, NDArray, GeoBox]:
    """The rows, north first, and the columns, west first, around the grid, and the grid that they form."""
    crs = _crs(stored)
    indices, centres, steps = [], [], []
    for axis, outline in zip("xy", lattice(grid, crs), strict=True):
        along = stored.array[axis].values.astype(float)
        step = _step(along)
        if axis == "x" and crs.geographic:
            along = near_longitude(along, outline.mean())
        along, order = np.unique(along.round(6), return_index=True)
        near = (along > outline.min(initial=np.inf) - 2 * step) & (
            along < outline.max(initial=-np.inf) + 2 * step
        )
        if not near.any():
            require_values(stored.path, np.array([np.nan]), [_footprint(stored)], grid)
        gaps = np.diff(along[near])
        if len(gaps) and not np.allclose(gaps, gaps.mean(), rtol=0.02):
            raise InputError(f"{stored.path} has unevenly spaced cells. Regrid it, as with CDO.")
        indices.append(order[near])
        centres.append(along[near])
        steps.append(gaps.mean() if len(gaps) else step)
    return indices[1][::-1], indices[0], _box(centres[0], centres[1], steps[0], steps[1], crs)


def _spread(
    name: str, window: GeoBox, footprint: GeoBox, grid: GeoBox, kind: Kind, values: NDArray
) -> NDArray:
    cells = values.reshape(window.shape.yx).astype(np.float32)
    spread = resample([Tile(window, lambda rows, columns: cells[rows, columns])], grid, kind)
    if np.isfinite(cells).any():
        require_values(name, spread, [footprint], grid)
    return spread
