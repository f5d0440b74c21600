"""Open past fires in whatever form they come: rasters, polygons, points, FIRMS files or a burn map."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
import xarray as xr
from numpy.typing import NDArray
from odc.geo.crs import CRS
from odc.geo.geobox import GeoBox

from scarline.detections import read_detections
from scarline.detections.fixed_sources import fixed_sources
from scarline.detections.formats import KNOWN
from scarline.detections.names import COLUMNS, SENSORS, find_columns
from scarline.errors import InputError
from scarline.layers.bands import RASTER_SUFFIXES, Band, open_bands
from scarline.layers.grid import LONLAT, crs_of, extent, no_overlap, project
from scarline.layers.notices import Notify
from scarline.layers.paths import SomePath, split_source
from scarline.layers.places import is_table, position_columns, read_positions
from scarline.layers.resampling import Tile, overlapping
from scarline.layers.vectors import LONGEST_EDGE_DEGREES, LONGEST_EDGE_M, open_vectors, single_parts
from scarline.locations import Url
from scarline.susceptibility.inputs.factors import layer_band, rasters_in
from scarline.susceptibility.inputs.names import years_in
from scarline.susceptibility.inputs.records import UNDATED, Complete, Fires, Points, Polygons, Raster, Record
from scarline.susceptibility.inputs.tables import Reading, open_table, read_labels, read_years
from scarline.tables import Table, key

PIXEL_RADIUS_M = {"VIIRS": 187.5, "MODIS": 500.0, "OLI": 15.0}
SATELLITE_COLUMNS = {"satellite", "frp", "brightness", "scan", "confidence"}
FIXED_MONTHS = 9
"""Fire does not return to one spot in so many different calendar months. Industry does."""


@dataclass(frozen=True)
class FireReader:
    grid: GeoBox
    table_crs: CRS
    reading: Reading
    notify: Notify

    def open(self, given: Any) -> Fires:
        if isinstance(given, str | os.PathLike):
            place, part = split_source(given)
            if isinstance(place, Url):
                fires, place = self._rasters(_fire_bands(given)), place.label
            else:
                fires = self._folder(place) if place.is_dir() else self._files([place], part)
            name = (place.resolve().name if place.is_dir() else place.stem) + (f" {part}" if part else "")
            return replace(fires, name=name, period=fires.period or years_in(name))
        if isinstance(given, pd.DataFrame):
            return Fires("fires", self._frame(given))
        if isinstance(given, xr.DataArray):
            return replace(self._rasters([layer_band("fires", given)]), name=str(given.name or "fires"))
        if "burned" in getattr(given, "rasters", ()):  # the result of `map_burns`
            layer = given["burn_date" if "burn_date" in given.rasters else "burned"]
            fires = _dated_by_scenes(self._rasters([layer_band("burns", layer)]), given.summary())
            return replace(fires, name="burns", simulated=given.simulated)
        raise InputError(f"Fires cannot be read from a {type(given).__name__}. Give a file, layer or table.")

    def _folder(self, folder: Path) -> Fires:
        if (folder / "burned.tif").is_file() and (folder / "scars.gpkg").is_file():
            fires = self._files([folder / "burned.tif"])
            if not (folder / "burn_date.tif").is_file():
                return _dated_by_scenes(fires, _summary_in(folder))
            # The raster holds only each cell's last fire, and the scars hold them all.
            scars = [
                each for each in self._files([folder / "scars.gpkg"]).records if isinstance(each, Polygons)
            ]
            return replace(fires, records=[*self._files([folder / "burn_date.tif"]).records, *scars])
        files = rasters_in(folder) or sorted(
            file
            for file in folder.iterdir()
            if file.suffix.lower() in KNOWN and not file.name.lower().startswith((".", "~$", "readme"))
        )
        if not files:
            raise InputError(f"{folder} holds no rasters, shapes or tables of fires. Name the file itself.")
        return self._files(files)

    def _files(self, files: Sequence[Path], part: str | None = None) -> Fires:
        paths = [f"{file.absolute()}#{part}" if part else str(file.absolute()) for file in files]
        if files[0].suffix.lower() in RASTER_SUFFIXES:
            return self._rasters([band for path in paths for band in _fire_bands(path)])
        records: list[Record] = []
        detections = []
        for file, path in zip(files, paths, strict=True):
            if _holds_detections(file):
                detections.append(file)
                continue
            table, shapes = (
                (open_table(file, self.reading), None) if is_table(file) else self._layer(file, path)
            )
            if self._from_satellites(table, shapes):
                detections.append(file)
            else:
                records += self._listed(table, shapes, _year_of(file.name))
        return Fires("fires", records + (self._detections(detections) if detections else []))

    def _rasters(self, bands: Sequence[Band]) -> Fires:
        near = [band for band in bands if overlapping([Tile(band.grid, band.read)], self.grid)]
        if not near:
            raise no_overlap(bands[0].path, extent(bands[0].grid), self.grid)
        records = [Raster(band, _year_of(band.label)) for band in near]
        return Fires("fires", records, simulated=any(band.tags.get("data") == "simulated" for band in near))

    def _layer(self, file: Path, path: str) -> tuple[Table, NDArray]:
        vectors = open_vectors(path, usual_name="fires")
        shapes, fields = vectors.features()
        rows = pd.DataFrame(fields, range(1, len(shapes) + 1))
        return Table(str(file), rows, "feature"), self._projected(shapes, vectors.crs)

    def _frame(self, frame: pd.DataFrame) -> list[Record]:
        table, shapes = Table("The data frame", pd.DataFrame(frame).reset_index(drop=True)), None
        if getattr(frame, "active_geometry_name", None):
            if frame.crs is None:
                raise InputError("The fires have no coordinate system. Set one with `.set_crs`.")
            shapes = self._projected(frame.geometry.to_numpy(), CRS(frame.crs.to_wkt()))
        return (
            self._detections(frame) if self._from_satellites(table, shapes) else self._listed(table, shapes)
        )

    def _projected(self, shapes: NDArray, crs: CRS) -> NDArray:
        shapes = shapely.segmentize(shapes, LONGEST_EDGE_DEGREES if crs.geographic else LONGEST_EDGE_M)
        return shapely.transform(shapes, lambda points: project(points.T, crs, crs_of(self.grid)).T)

    def _from_satellites(self, table: Table, shapes: NDArray | None) -> bool:
        found = find_columns(table.rows, self._detection_columns())
        has_position = "latitude" in found or (shapes is not None and not shapely.area(shapes).any())
        timed = "time" in found or "timestamp" in found
        sensed = bool(SATELLITE_COLUMNS & set(found)) or key(found.get("date")) == "acqdate"
        return has_position and timed and sensed and self.reading.label_column(table) is None

    def _detection_columns(self) -> Mapping[str, str]:
        return {meaning: name for meaning, name in self.reading.columns.items() if meaning in COLUMNS}

    def _detections(self, sources: Any) -> list[Record]:
        rows = read_detections(sources, columns=self._detection_columns(), date_order=self.reading.date_order)
        flagged = rows.attrs["dropped"].get("fixed_source", 0)
        x, y = project([rows["longitude"], rows["latitude"]], LONLAT, crs_of(self.grid))
        near = self._near(x, y, margin=30_000)
        rows, x, y = rows[near], x[near], y[near]
        fixed = _fixed(rows, x, y)
        if dropped := flagged + int(fixed.sum()):
            self.notify(
                f"{dropped:,} detections of fixed sources (flares, factories, volcanoes) were left out."
            )
        radii = rows["satellite"].astype(str).map(SENSORS).map(PIXEL_RADIUS_M).to_numpy(float)
        years = rows["time"].dt.year.to_numpy(np.int16)
        return [Complete(), Points(x[~fixed], y[~fixed], years[~fixed], radii[~fixed])]

    def _near(self, x: NDArray, y: NDArray, margin: float = 0) -> NDArray:
        west, south, east, north = self.grid.boundingbox
        return (x >= west - margin) & (x <= east + margin) & (y >= south - margin) & (y <= north + margin)

    def _listed(self, table: Table, shapes: NDArray | None, year: int = UNDATED) -> list[Record]:
        if shapes is None:
            columns = position_columns(table.rows, self.reading.columns)
            if columns is None:
                raise InputError(
                    f"{table.source} has no positions, so it cannot be mapped. Name them with --column "
                    "longitude=NAME --column latitude=NAME, or leave out --factors to score its own columns."
                )
            shapes = shapely.points(
                project(read_positions(table, columns, self.table_crs), LONLAT, crs_of(self.grid)).T
            )
        years = read_years(table, self.reading, year)
        placed = np.isfinite(shapely.bounds(shapes)).all(axis=1)
        if not placed.all():
            self.notify(
                f"{(~placed).sum():,} fires of {Path(table.source).name} have no position, and were left out."
            )
        polygonal = shapely.area(shapes) > 0
        label = None if polygonal.any() else self.reading.label_column(table)
        if label is not None:
            labels = read_labels(table, label)
            years[labels == 0], placed = 0, placed & ~np.isnan(labels)
        shapes, years, polygonal = shapes[placed], years[placed], polygonal[placed]
        if not len(shapes):
            return [Complete()]
        broken = ~shapely.is_valid(shapes)
        shapes[broken] = shapely.make_valid(shapes[broken])
        # Every fire marks a cell, even one too small to hold a cell's centre.
        spots = np.where(polygonal, shapely.point_on_surface(shapes), shapes)
        if any(shapely.get_dimensions(single_parts(spots)) > 0):
            raise InputError(f"{table.source} holds lines. Give fires as polygons or points.")
        points, owners = shapely.get_coordinates(spots, return_index=True)
        x, y = points.T
        if not self._near(x, y).any() and not shapely.intersects(shapes, self.grid.extent.geom).any():
            longitude, latitude = project([x, y], crs_of(self.grid), LONLAT)
            raise no_overlap(
                table.source, (longitude.min(), latitude.min(), longitude.max(), latitude.max()), self.grid
            )
        records: list[Record] = [Points(x, y, years[owners], np.zeros(len(x)))]
        records += [Polygons(shapes[polygonal], years[polygonal])] * bool(polygonal.any())
        return records if (years == 0).any() else [*records, Complete()]


def merged(sources: Sequence[Fires]) -> Fires:
    return Fires(
        " + ".join(fires.name for fires in sources),
        [record for fires in sources for record in fires.records],
        [year for fires in sources for year in fires.period],
        any(fires.simulated for fires in sources),
    )


def _summary_in(folder: Path) -> Mapping[str, Any]:
    try:
        return dict(json.loads((folder / "summary.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}  # the scars are whole without it, only undated


def _dated_by_scenes(fires: Fires, summary: Mapping[str, Any]) -> Fires:
    """Scars found between two scenes are dated by the later one."""
    years = [
        year for scene in summary.get("inputs", {}).get("post", []) for year in years_in(scene["date"] or "")
    ]
    records = [
        replace(each, year=min(years)) if years and isinstance(each, Raster) else each
        for each in fires.records
    ]
    return replace(fires, records=records)


def _fire_bands(path: SomePath) -> list[Band]:
    """Several bands are read only as several dates."""
    bands = open_bands(path)[0]
    if len(bands) > 1 and not all(years_in(band.name) for band in bands):
        raise InputError(f"{bands[0].path} has several bands. Name the one that marks fires, as in FILE#1.")
    return bands


def _year_of(name: str) -> int:
    years = set(years_in(name))
    return years.pop() if len(years) == 1 else UNDATED


def _holds_detections(file: Path) -> bool:
    """Whether it is an archive, KML or JSON that only the reader of detections can open, as FIRMS sends."""
    if file.suffix.lower() not in (".zip", ".kmz", ".kml", ".json"):
        return False
    try:
        return len(read_detections(file)) > 0
    except InputError:
        return False


def _fixed(rows: pd.DataFrame, x: NDArray, y: NDArray) -> NDArray:
    """Fixed sources: by their pattern within each month, and by their return in every season."""
    fixed = np.zeros(len(rows), bool)
    if rows.empty:
        return fixed
    days = (rows["time"] - rows["time"].min()).dt.days.to_numpy()
    months = days * -(-(days.max() + 1) // 31) // (days.max() + 1)  # equal spans of up to a month
    for month in np.unique(months):
        fixed[months == month] = fixed_sources(rows[months == month].assign(flagged=False))
    spots = [x // 500, y // 500]
    seasons = pd.Series(rows["time"].dt.month.to_numpy()).groupby(spots).transform("nunique").to_numpy()
    mostly_fixed = pd.Series(fixed).groupby(spots).transform("mean").to_numpy() >= 0.5
    return fixed | mostly_fixed | (seasons >= FIXED_MONTHS)
