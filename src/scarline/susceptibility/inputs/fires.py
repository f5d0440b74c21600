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

from scarline.detections.formats import KNOWN
from scarline.errors import InputError
from scarline.layers.bands import RASTER_SUFFIXES, Band, open_bands
from scarline.layers.grid import LONLAT, blocks, crs_of, extent, no_overlap, project
from scarline.layers.notices import Notify
from scarline.layers.paths import SomePath, split_source
from scarline.layers.places import is_table, position_columns, read_positions
from scarline.layers.resampling import Tile, overlapping
from scarline.layers.vectors import LONGEST_EDGE_DEGREES, LONGEST_EDGE_M, open_vectors, single_parts
from scarline.locations import Url
from scarline.susceptibility.inputs.factors import NINES, layer_band, rasters_in
from scarline.susceptibility.inputs.hotspots import from_satellites, holds_detections, read_hotspots
from scarline.susceptibility.inputs.names import years_in
from scarline.susceptibility.inputs.records import UNDATED, Complete, Fires, Points, Polygons, Raster, Record
from scarline.susceptibility.inputs.tables import Reading, frame_table, open_table, read_labels, read_years
from scarline.tables import Table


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
            if holds_detections(file):
                detections.append(file)
                continue
            table, shapes = (
                (open_table(file, self.reading), None) if is_table(file) else self._layer(file, path)
            )
            if from_satellites(table, shapes, self.reading):
                detections.append(file)
            else:
                records += self._listed(table, shapes, _year_of(file.name))
        if detections:
            records += read_hotspots(detections, self.grid, self.reading, self.notify)
        return Fires("fires", records)

    def _rasters(self, bands: Sequence[Band]) -> Fires:
        near = [band for band in bands if overlapping([Tile(band.grid, band.read)], self.grid)]
        if not near:
            raise no_overlap(bands[0].path, extent(bands[0].grid), self.grid)
        records = [Raster(band, _year_of(band.label), _fills(band, self.grid)) for band in near]
        return Fires("fires", records, simulated=any(band.tags.get("data") == "simulated" for band in near))

    def _layer(self, file: Path, path: str) -> tuple[Table, NDArray]:
        vectors = open_vectors(path, usual_name="fires")
        shapes, fields = vectors.features()
        rows = pd.DataFrame(fields, range(1, len(shapes) + 1))
        return Table(str(file), rows, "feature"), self._projected(shapes, vectors.crs)

    def _frame(self, frame: pd.DataFrame) -> list[Record]:
        table, shapes = frame_table(frame), None
        if getattr(frame, "active_geometry_name", None):
            if frame.crs is None:
                raise InputError("The fires have no coordinate system. Set one with `.set_crs`.")
            shapes = self._projected(frame.geometry.to_numpy(), CRS(frame.crs.to_wkt()))
        if from_satellites(table, shapes, self.reading):
            return read_hotspots(frame, self.grid, self.reading, self.notify)
        return self._listed(table, shapes)

    def _projected(self, shapes: NDArray, crs: CRS) -> NDArray:
        shapes = shapely.segmentize(shapes, LONGEST_EDGE_DEGREES if crs.geographic else LONGEST_EDGE_M)
        return shapely.transform(shapes, lambda points: project(points.T, crs, crs_of(self.grid)).T)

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
        if not shapely.intersects(shapes, self.grid.extent.geom).any():
            longitude, latitude = project([x, y], crs_of(self.grid), LONLAT)
            raise no_overlap(
                table.source, (longitude.min(), latitude.min(), longitude.max(), latitude.max()), self.grid
            )
        records: list[Record] = [Points(x, y, years[owners], np.zeros(len(x)))]
        records += [Polygons(shapes[polygonal], years[polygonal])] * bool(polygonal.any())
        return records if (years == 0).any() else [*records, Complete()]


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


def _fills(band: Band, grid: GeoBox) -> tuple[int, ...]:
    """A byte's highest value means fire in a mask of 0 and 255, and no data beside any other mark."""
    if band.dtype.kind not in "iu" or band.dtype.itemsize > 1:
        return NINES
    highest = np.iinfo(band.dtype).max
    for block in blocks(band.grid.shape.yx, 2048):
        if overlapping([Tile(band.grid[block], band.read)], grid):
            stored = band.read(*block)
            if ((stored > 0) & (stored < highest)).any():
                return (highest,)
    return ()
