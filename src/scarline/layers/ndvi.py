"""NDVI from MOD13Q1, from any NDVI raster, or from red and near-infrared bands."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.errors import InputError
from scarline.layers.bands import Band, ambiguous_band, check_distinct, open_bands, open_layer
from scarline.layers.days import SomeDay, each_day, period
from scarline.layers.grid import crs_of, joint_extent, no_overlap, on_grid
from scarline.layers.notices import Notify, warn
from scarline.layers.paths import SomePath
from scarline.layers.rasters import physical_values, require_values
from scarline.layers.resampling import Tile, overlapping, resample
from scarline.locations import location
from scarline.progress import Progress, silent

MODIS_SCALE, MODIS_FILL, MODIS_LOWEST = 0.0001, -3000, -0.2
USABLE_RELIABILITY = (0, 1)  # good and marginal; 2 is snow and 3 is cloud
COMPOSITE_DAYS = 16
STALE_AFTER = pd.Timedelta(days=64)
LANDSAT_SCALE, LANDSAT_OFFSET = 0.0000275, -0.2

_DATES = {
    r"(?<![a-z])(?:a|doy)((?:19|20)\d{5})(?!\d)": "%Y%j",
    r"(?<!\d)((?:19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d)(?!\d)": "%Y%m%d",
}


@dataclass(frozen=True)
class Composite:
    """One picture of NDVI, and the days that went into it where they are known."""

    tiles: Sequence[Tile]
    first_day: pd.Timestamp | None = None
    last_day: pd.Timestamp | None = None


@dataclass(frozen=True)
class Ndvi:
    name: str
    composites: Sequence[Composite]

    def mean(
        self,
        grid: GeoBox,
        start: SomeDay | None = None,
        end: SomeDay | None = None,
        *,
        progress: Progress = silent,
    ) -> xr.DataArray:
        """The mean of the composites made within the period. Nothing observed after `end` counts."""
        first, last = period(start, end)
        used = [
            composite
            for composite in self.composites
            if composite.first_day is None
            or (
                (first is None or composite.last_day >= first)
                and (last is None or composite.last_day <= last)
            )
        ]
        if not used and first is not None:  # a period shorter than a composite takes the one before it
            used = self._ended_between(first - STALE_AFTER, first)[-1:]
        if not used:
            raise InputError(f"{self._span()}, and no composite ends in the period. Change --start or --end.")
        total, count = np.zeros(grid.shape.yx, np.float32), np.zeros(grid.shape.yx, np.float32)
        for done, composite in enumerate(used):
            progress("NDVI", done, len(used))
            values = resample(composite.tiles, grid)
            total += np.nan_to_num(values)
            count += ~np.isnan(values)
        mean = np.divide(total, count, out=np.full_like(total, np.nan), where=count > 0)
        require_values(self.name, mean, [tile.grid for tile in used[0].tiles], grid)
        layer = on_grid(mean, grid, units="1")
        if used[0].first_day is not None:
            layer.attrs["period"] = f"{used[0].first_day:%Y-%m-%d} to {used[-1].last_day:%Y-%m-%d}"
        return layer

    def daily(self, grid: GeoBox, start: SomeDay, end: SomeDay) -> xr.DataArray:
        """For each day, each cell's latest clear value from a composite that had ended before that day."""
        days = each_day(start, end)
        return on_grid(np.stack(list(self.each_day(grid, days))), grid, units="1", day=days)

    def each_day(self, grid: GeoBox, days: pd.DatetimeIndex) -> Iterator[NDArray]:
        """The values of `daily`, one day at a time."""
        if self.composites[0].last_day is None:
            raise InputError(
                f"{self.name} has no dates, which a daily series needs. Put them in the file names."
            )
        waiting = self._ended_between(days[0] - STALE_AFTER, days[-1])
        if not waiting:
            raise InputError(
                f"{self._span()}, but these days need a composite that ended in the {STALE_AFTER.days} days "
                "before them. Add one, or change --start or --end."
            )
        if not any(overlapping(composite.tiles, grid) for composite in waiting):
            raise no_overlap(self.name, joint_extent(tile.grid for tile in waiting[0].tiles), grid)
        latest = np.full(grid.shape.yx, np.nan, np.float32)
        expires = np.zeros(grid.shape.yx, np.int32)
        for day in days:
            while waiting and (ended := waiting[0].last_day) < day:
                values = resample(waiting.pop(0).tiles, grid)
                clear = ~np.isnan(values)
                latest[clear], expires[clear] = values[clear], (ended + STALE_AFTER).toordinal()
            yield np.where(expires >= day.toordinal(), latest, np.float32(np.nan))

    def _ended_between(self, since: pd.Timestamp, before: pd.Timestamp) -> list[Composite]:
        return [composite for composite in self.composites if since <= composite.last_day < before]

    def _span(self) -> str:
        first, last = self.composites[0].first_day, self.composites[-1].last_day
        return f"{self.name} covers {first:%Y-%m-%d} to {last:%Y-%m-%d}"


def open_ndvi(
    path: SomePath, *, scale: float | None = None, offset: float = 0, notify: Notify = warn
) -> Ndvi:
    """Open a raster, an HDF4 file or a folder of them. Dates and reliability layers are found by name."""
    path = location(path)
    files = open_bands(path)
    every = [band for bands in files + _reliability_beside(files) for band in bands]
    reliability = {(_day_of(band), band.grid): band for band in every if "reliab" in band.label.lower()}
    every = [band for band in every if band not in reliability.values()]
    named = [band for band in every if "ndvi" in band.name.lower()]
    chosen = named or [band for band in every if "ndvi" in band.label.lower()] or every
    if not chosen:
        raise InputError(f"{path} holds only reliability layers. Give the NDVI files with them.")

    by_day: dict[pd.Timestamp | None, list[Band]] = defaultdict(list)
    for band in chosen:
        by_day[_day_of(band)].append(band)
    if None in by_day and len(by_day) > 1:
        raise InputError(
            f"{by_day[None][0].path} has no date in its name, unlike the other files. Rename or move it."
        )
    decode = partial(_ndvi_values, scale=scale, offset=offset, notify=notify)
    composites = []
    for day in sorted(by_day, key=str):
        bands = by_day[day]
        if len(bands) > 1 and bands[0].path == bands[1].path:
            raise ambiguous_band(bands)
        check_distinct(bands)
        tiles = [_reliable(band.tile(decode), reliability.get((day, band.grid))) for band in bands]
        if reliability and not all((day, band.grid) in reliability for band in bands):
            notify(
                f"{bands[0].path.name} has no reliability layer of its date and grid, so its clouds are in."
            )
        composites.append(Composite(tiles, day, day and _last_day(bands[0], day)))
    return Ndvi(str(path), composites)


def ndvi_from_bands(
    red: SomePath, nir: SomePath, *, scale: float | None = None, offset: float = 0, notify: Notify = warn
) -> Ndvi:
    """NDVI of one scene. `scale` and `offset` turn stored numbers into reflectance where the files do not."""
    red, nir = location(red), location(nir)
    reds = open_layer(red, {"red"})
    nirs = {band.grid: band for band in open_layer(nir, {"nir", "nir08"})}
    decode = partial(_reflectance, scale=scale, offset=offset, notify=notify)
    tiles = []
    for band in reds:
        if band.grid not in nirs:
            raise InputError(
                f"{band.path} and {nir} are not on one grid. Give bands of one scene and cell size."
            )
        tiles.append(Tile(band.grid, partial(_read_ratio, band.tile(decode), nirs[band.grid].tile(decode))))
    day = _day_of(reds[0])
    return Ndvi(f"{red} with {nir}", [Composite(tiles, day, day)])


def _read_ratio(red_tile: Tile, nir_tile: Tile, rows: slice, columns: slice) -> NDArray:
    # Dark water can come out slightly below zero, which would throw the ratio outside -1 to 1.
    red, nir = (np.maximum(tile.read(rows, columns), 0) for tile in (red_tile, nir_tile))
    return np.divide(nir - red, nir + red, out=np.full_like(red, np.nan), where=nir + red > 0)


def _reflectance(band: Band, stored: NDArray, scale: float | None, offset: float, notify: Notify) -> NDArray:
    if band.dtype.kind == "u":
        stored[stored == 0] = np.nan  # the fill of Landsat and Sentinel-2
    if scale is None and band.scale == 1:
        if re.match(r"L[COTE]0\d_L2S[PR]_.*_02_", band.path.name):
            scale, offset = LANDSAT_SCALE, LANDSAT_OFFSET
        elif not _are_fractions(stored):
            raise InputError(
                f"{band.path} does not say how its numbers become reflectance, and an offset changes "
                "NDVI. Give "
                "--scale 0.0001 --offset -0.1 for Sentinel-2 from baseline 04.00, --scale 0.0001 for earlier "
                "Sentinel-2 and for MODIS, or --scale 0.0000275 --offset -0.2 for Landsat Collection 2."
            )
    return physical_values(band if scale is None else band.scaled(scale, offset), stored, notify)


def _ndvi_values(band: Band, stored: NDArray, scale: float | None, offset: float, notify: Notify) -> NDArray:
    stored[stored == MODIS_FILL] = np.nan
    stored = physical_values(band.scaled(1, 0), stored, notify)
    if scale is None:
        scale, offset = _stated_scale(band, stored)
    values = stored * np.float32(scale) + np.float32(offset)
    if (np.abs(values) > 1.2).sum() > np.isfinite(values).sum() / 2:
        raise InputError(f"{band.path} has values far outside -1 to 1. If it is NDVI, give its --scale.")
    lowest = MODIS_LOWEST if _is_modis(band) else -1
    values[(values < lowest - 1e-6) | (values > 1 + 1e-6)] = np.nan
    return values.clip(-1, 1)


def _stated_scale(band: Band, stored: NDArray) -> tuple[float, float]:
    if band.scale != 1:
        return min(band.scale, 1 / band.scale), band.offset  # MOD13 states 10,000 and means a divisor
    if band.dtype.kind == "f" and _are_fractions(stored):
        return 1, 0
    # Unsigned counts cannot hold negative NDVI without an offset; small ones may be hundredths or bytes.
    # Up to 5,000 they may also be the heights of a DEM, unless the name says otherwise.
    doubtful = 1000 if "ndvi" in f"{band.path.parent.name} {band.label}".lower() else 5000
    if _is_modis(band) or (
        band.dtype.kind != "u" and not np.fmax.reduce(np.abs(stored), axis=None) <= doubtful
    ):
        return MODIS_SCALE, 0
    raise InputError(
        f"{band.path} does not say how its numbers become NDVI. Give --scale, such as 0.0001, and any "
        "--offset; or check that it is the right file."
    )


def _are_fractions(stored: NDArray) -> bool:
    return bool((stored > 2).sum() <= (np.abs(stored) <= 2).sum())


def _reliability_beside(files: list[list[Band]]) -> list[list[Band]]:
    """For one GeoTIFF of NDVI, the reliability layer that was delivered with it."""
    path = files[0][0].path
    beside = path.with_name(path.name.replace("NDVI", "pixel_reliability"))
    return open_bands(beside) if len(files) == 1 and beside != path and beside.exists() else []


def _reliable(tile: Tile, reliability: Band | None) -> Tile:
    if reliability is None:
        return tile

    def read(rows: slice, columns: slice) -> NDArray:
        usable = np.isin(reliability.read(rows, columns), USABLE_RELIABILITY)
        return np.where(usable, tile.read(rows, columns), np.float32(np.nan))

    return Tile(tile.grid, read)


def _is_modis(band: Band) -> bool:
    return bool(re.search(r"m[oy]d13|16.days", band.label.lower())) or "Sinusoidal" in crs_of(band.grid).wkt


def _day_of(band: Band) -> pd.Timestamp | None:
    return next(iter(_days_of(band)), None)


def _last_day(band: Band, first: pd.Timestamp) -> pd.Timestamp:
    """A second date in a name ends a composite, except in a scene's name, where it is that of processing."""
    if not re.search(r"L[COTE]0\d_|S2[A-D]_", band.label) and (last := max(_days_of(band))) > first:
        return last
    return first + pd.Timedelta(days=COMPOSITE_DAYS - 1 if _is_modis(band) else 0)


def _days_of(band: Band) -> list[pd.Timestamp]:
    """The dates in the band's name, or else in its file's."""
    for text in (band.name, band.path.name):
        found = [
            pd.to_datetime(re.sub(r"\D", "", digits), format=layout, errors="coerce")
            for pattern, layout in _DATES.items()
            for digits in re.findall(pattern, text.lower())
        ]
        if days := [day for day in found if not pd.isna(day)]:
            return days
    return []
