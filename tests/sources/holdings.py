"""Simulated holdings of the STAC catalogues: one landscape with one fire, in each collection's own format."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pyproj
from affine import Affine
from rasterio.io import MemoryFile

LONGITUDE, LATITUDE = 1.5, 41.5
AREA = (1.46, 41.47, 1.54, 41.53)
FIRE_DAY, FIRE_RADIUS_M = pd.Timestamp("2022-07-15"), 1500
FIRE_HA = np.pi * FIRE_RADIUS_M**2 / 10_000
GREEN, CHAR, CLOUD = (0.30, 0.10), (0.10, 0.20), (0.55, 0.40)
SINUSOIDAL = "+proj=sinu +R=6371007.181 +units=m"
GEOD = pyproj.Geod(ellps="WGS84")


def height(longitude, latitude):
    return 600 + 250 * np.sin(np.radians(longitude) * 1440) + 200 * np.cos(np.radians(latitude) * 1800)


def in_fire(longitude, latitude):
    east, north = (longitude - LONGITUDE) * 83_500, (latitude - LATITUDE) * 111_060
    return np.hypot(east, north) < FIRE_RADIUS_M


class Raster:
    def __init__(self, crs, transform, shape, dtype, paint, nodata=None):
        self.layout = {"crs": crs, "transform": transform, "height": shape[0], "width": shape[1]}
        self.dtype, self.paint, self.nodata = dtype, paint, nodata

    def degrees(self, columns, rows):
        x, y = self.layout["transform"] @ (columns, rows)
        if self.layout["crs"] == "EPSG:4326":
            return x, y
        return _to_degrees(self.layout["crs"]).transform(x, y)

    @property
    def bbox(self):
        x, y = self.degrees(
            *np.array([[0, 0, 1, 1], [0, 1, 0, 1]]) * [[self.layout["width"]], [self.layout["height"]]]
        )
        return [x.min(), y.min(), x.max(), y.max()]

    @cache  # noqa: B019
    def content(self):
        rows, columns = np.indices((self.layout["height"], self.layout["width"])) + 0.5
        values = np.broadcast_to(self.paint(*self.degrees(columns, rows)), rows.shape).astype(self.dtype)
        options = {
            "count": 1,
            "dtype": self.dtype,
            "nodata": self.nodata,
            "blocksize": 128,
            "compress": "none",
        }
        with MemoryFile() as memory:
            resampling = "average" if self.dtype == "float32" else "nearest"
            with memory.open(driver="COG", resampling=resampling, **options, **self.layout) as raster:
                raster.write(values, 1)
            return memory.read()


@cache
def _to_degrees(crs):
    return pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)


def around(crs, cell, side, east_cells=0, centre=(LONGITUDE, LATITUDE)):
    x, y = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform(*centre)
    left, top = (round(x / cell) - side // 2 + east_cells) * cell, (round(y / cell) + side // 2) * cell
    return crs, Affine(cell, 0, left, 0, -cell, top), (side, side)


def item(collection, name, rasters, day, last_day=None, **properties):
    """An item whose assets hold rasters, which the server swaps for links."""
    west, south, east, north = bbox = next(iter(rasters.values())).bbox
    times = {"datetime": f"{day}T10:30:00Z"}
    if last_day:
        times = {
            "datetime": None,
            "start_datetime": f"{day}T00:00:00Z",
            "end_datetime": f"{last_day}T23:59:59Z",
        }
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "id": name,
        "collection": collection,
        "bbox": bbox,
        "geometry": {"type": "Polygon", "coordinates": [ring]},
        "properties": times | properties,
        "assets": rasters,
        "links": [],
    }


@cache
def dem_tile(collection, west, south):
    step = 1 / 900
    transform = Affine(step, 0, west - step / 2, 0, -step, south + 1 + step / 2)
    asset, dtype = ("data", "float32") if collection == "cop-dem-glo-30" else ("elevation", "int16")
    raster = Raster("EPSG:4326", transform, (900, 900), dtype, height)
    return item(collection, f"DEM_{south}_{west}", {asset: raster}, "2021-04-22")


def reflectance(band, day, cloudy, longitude, latitude):
    burned = in_fire(longitude, latitude) & (pd.Timestamp(day) > FIRE_DAY)
    noise = np.random.default_rng([band, pd.Timestamp(day).toordinal()]).normal(0, 0.004, burned.shape)
    return (
        np.where(cloudy(longitude, latitude), CLOUD[band], np.where(burned, CHAR[band], GREEN[band])) + noise
    )


def clear(longitude, latitude):
    return np.zeros(np.shape(longitude), bool)


def overcast(longitude, latitude):
    return np.ones(np.shape(longitude), bool)


def _bands(place, names, dtype, store, day, cloudy):
    def paint(band, longitude, latitude):
        return np.round(store(reflectance(band, day, cloudy, longitude, latitude)))

    return {name: Raster(*place, dtype, partial(paint, band)) for band, name in enumerate(names)}


@cache
def landsat(day, cloudy=clear, stated_cloud=0, east_cells=0, mission="LC08", path="198"):
    place = around("EPSG:32631", 30, 500, east_cells)
    rasters = _bands(
        place, ["nir08", "swir22"], "uint16", lambda value: (value + 0.2) / 0.0000275, day, cloudy
    )
    rasters["qa_pixel"] = Raster(*place, "uint16", lambda *at: np.where(cloudy(*at), 22280, 21824), 1)
    name = f"{mission}_L2SP_{path}031_{day.replace('-', '')}_02_T1"
    facts = {"eo:cloud_cover": stated_cloud, "platform": f"landsat-{mission[-1]}"}
    return item("landsat-c2-l2", name, rasters, day, **facts)


@cache
def sentinel(day, baseline, collection="sentinel-2-l2a", processed="20230101"):
    place, shift = around("EPSG:32631", 20, 700), 1000 * (baseline >= "04.00")
    nir, swir, classes = (
        ("B8A", "B12", "SCL") if collection == "sentinel-2-l2a" else ("nir08", "swir22", "scl")
    )
    rasters = _bands(place, [nir, swir], "uint16", lambda value: value * 10_000 + shift, day, clear)
    rasters[classes] = Raster(*place, "uint8", lambda *_: 4, 0)
    name = f"S2A_MSIL2A_{day.replace('-', '')}T103021_R108_T31TCF_{processed}T000000"
    facts = {"eo:cloud_cover": 1, "s2:processing_baseline": baseline, "s2:mgrs_tile": "31TCF"}
    return item(collection, name, rasters, day, **facts)


@cache
def modis_reflectance(day):
    names = ["Nadir_Reflectance_Band2", "Nadir_Reflectance_Band7"]
    rasters = _bands(
        around(SINUSOIDAL, 463.3127, 120), names, "int16", lambda value: value * 10_000, day, clear
    )
    middle = pd.Timestamp(day)
    first, last = (f"{middle + pd.Timedelta(days=days):%Y-%m-%d}" for days in (-8, 7))
    return item("modis-43A4-061", f"MCD43A4.A{middle:%Y%j}.h18v04.061.2023001000000", rasters, first, last)


@cache
def modis_ndvi(day, product="MOD13Q1", centre=(LONGITUDE, LATITUDE)):
    """0.6, but 0.2 in the scar and 0.9 from Aqua. Cloud (0.05) covers the north in each year's first."""
    place, first = around(SINUSOIDAL, 231.6564, 240, centre=centre), pd.Timestamp(day)

    def cloudy(longitude, latitude):
        return (latitude > LATITUDE) & (first.day_of_year == 1)

    def ndvi(*at):
        ground = np.where(in_fire(*at) & (first > FIRE_DAY), 2000, 6000) if product == "MOD13Q1" else 9000
        return np.where(cloudy(*at), 500, ground)

    rasters = {
        "250m_16_days_NDVI": Raster(*place, "int16", ndvi),
        "250m_16_days_pixel_reliability": Raster(*place, "int8", lambda *at: 3 * cloudy(*at)),
    }
    name = f"{product}.A{first:%Y%j}.h18v04.061.2023001000000"
    return item(
        "modis-13Q1-061", name, rasters, day, f"{first + pd.Timedelta(days=15):%Y-%m-%d}", platform=""
    )


@cache
def burn_dates(month):
    first = pd.Timestamp(month)

    def paint(*at):
        return in_fire(*at) * FIRE_DAY.day_of_year * (first == FIRE_DAY.replace(day=1))

    raster = Raster(*around(SINUSOIDAL, 463.3127, 120), "int16", paint)
    name = f"MCD64A1.A{first:%Y%j}.h18v04.061.2023001000000"
    last = f"{first + pd.offsets.MonthEnd():%Y-%m-%d}"
    return item("modis-64A1-061", name, {"Burn_Date": raster}, f"{first:%Y-%m-%d}", last)


@cache
def land_cover(year, collection, centre=(LONGITUDE, LATITUDE), classes=None):
    """Trees in the west and crops in the east, or else narrow stripes of `classes`."""
    is_fine = collection == "esa-worldcover"
    (trees, crops), step = ((10, 40), 1 / 3000) if is_fine else ((70, 10), 1 / 360)

    def paint(longitude, latitude):
        if classes:
            return np.take(classes, (longitude * 100).astype(int), mode="wrap")
        return np.where(longitude < LONGITUDE, trees, crops)

    transform, side = Affine(step, 0, centre[0] - 0.2, 0, -step, centre[1] + 0.2), round(0.4 / step)
    raster = Raster("EPSG:4326", transform, (side, side), "uint8", paint)
    name = (
        f"ESA_WorldCover_10m_{year}_v100_N39E000"
        if is_fine
        else f"ESACCI-LC-L4-LCCS-Map-300m-P1Y-{year}-v2.0.7cds-N00E000"
    )
    return item(
        collection, name, {"map" if is_fine else "lccs_class": raster}, f"{year}-01-01", f"{year}-12-31"
    )


@cache
def usual_items():
    starts = [
        pd.Timestamp(year, 1, 1) + pd.Timedelta(days=day)
        for year in (2021, 2022)
        for day in range(0, 365, 16)
    ]
    return [
        *map(landsat, ["2022-06-10", "2022-06-26", "2022-07-28", "2022-08-13"]),
        sentinel("2022-06-20", "03.01"),
        sentinel("2022-07-25", "04.00"),
        sentinel("2022-06-20", "05.00", "sentinel-2-c1-l2a"),
        sentinel("2022-07-25", "05.00", "sentinel-2-c1-l2a"),
        *(
            modis_reflectance(f"{day:%Y-%m-%d}")
            for day in pd.date_range("2022-06-01", "2022-08-31", freq="4D")
        ),
        *(modis_ndvi(f"{day:%Y-%m-%d}") for day in starts),
        modis_ndvi("2021-06-02", "MYD13Q1"),
        *map(burn_dates, ["2022-06", "2022-07", "2022-08"]),
        *(land_cover(year, "esa-worldcover") for year in (2020, 2021)),
        *(land_cover(year, "esa-cci-lc") for year in (2014, 2015, 2019, 2020)),
    ]
