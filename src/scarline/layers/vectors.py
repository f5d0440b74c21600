"""Read the shapes of a GIS file, or the points of a table, near a grid."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
import pyogrio
import shapely
from numpy.typing import NDArray
from odc.geo.crs import CRS
from odc.geo.geobox import GeoBox
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.features import geometry_mask

from scarline.errors import InputError
from scarline.layers.grid import LONLAT, Bounds, cell_size_of, crs_of, lattice, project
from scarline.layers.paths import SomePath, split_part
from scarline.layers.places import is_table, position_columns, read_positions, read_tables
from scarline.limits import check_packed
from scarline.locations import require_plain_vector_path
from scarline.longitudes import near_longitude
from scarline.tables import NoHeaderError, Table

LONGEST_EDGE_DEGREES = 0.01  # longer edges would take a short cut when projected
LONGEST_EDGE_M = 1000
PACKED = {".gz", ".zip", ".kmz"}


@dataclass(frozen=True)
class Vectors:
    """One layer of shapes. A table's points are held; a GIS file is read only where asked."""

    path: Path
    crs: CRS
    layer: str | None = None
    points: NDArray | None = None

    def near(self, grid: GeoBox, margin: float = 0) -> NDArray:
        """The shapes within about `margin` metres of the grid, in its coordinates."""
        x, y = lattice(grid.pad(int(np.ceil(margin / cell_size_of(grid))) + 1), self.crs)
        if not x.size:
            return np.array([], object)
        other_turns = [turn for turn in (-360, 360) if x.max() + turn > -180 and x.min() + turn < 360]
        turns = [0, *other_turns] if self.crs.geographic else [0]
        boxes = [(x.min() + turn, y.min(), x.max() + turn, y.max()) for turn in turns]
        # Cut first: far from the grid its projection folds, and long features would slow every later step.
        parts = [shapely.clip_by_rect(self._read(box), *box) for box in boxes]
        shapes = np.concatenate(parts)
        shapes = shapely.segmentize(
            shapes[~shapely.is_empty(shapes)], LONGEST_EDGE_DEGREES if self.crs.geographic else LONGEST_EDGE_M
        )
        return shapely.transform(shapes, lambda points: project(points.T, self.crs, crs_of(grid)).T)

    def extent(self) -> Bounds:
        """The bounds, in degrees, of all the shapes."""
        points = shapely.get_coordinates(self._read(None))
        if not len(points):
            raise InputError(f"{self.path} holds no shapes. Give a file of points, lines or polygons.")
        x, y = project(points.T, self.crs, LONLAT)
        if not (np.abs(y) <= 90).all():
            raise InputError(
                f"{self.path} has coordinates such as {points[0, 0]:g}, {points[0, 1]:g}, which do not "
                "fit its "
                f"coordinate system, {self.crs.proj.name}. Assign the right one, as with `ogr2ogr -a_srs`."
            )
        x = near_longitude(x, x[0])
        return x.min(), y.min(), x.max(), y.max()

    def features(self, most: int | None = None) -> tuple[NDArray, dict[str, NDArray]]:
        """A GIS file's shapes, and its fields by name."""
        with _opening(self.path) as source:
            about, _, encoded, values = pyogrio.raw.read(
                source, layer=self.layer, force_2d=True, datetime_as_string=True, max_features=most
            )
        return shapely.from_wkb(encoded, on_invalid="fix"), dict(zip(about["fields"], values, strict=True))

    def _read(self, box: Bounds | None) -> NDArray:
        if self.points is not None:
            return self.points
        with _opening(self.path) as source:
            _, _, encoded, _ = pyogrio.raw.read(source, layer=self.layer, columns=[], bbox=box, force_2d=True)
        shapes = shapely.from_wkb(encoded, on_invalid="fix")
        shapes = shapes[~shapely.is_missing(shapes)]
        broken = ~shapely.is_valid(shapes)
        shapes[broken] = shapely.make_valid(shapes[broken])
        return shapes


def open_vectors(path: SomePath, *, usual_name: str = "", table_crs: CRS | None = None) -> Vectors:
    """Open a GIS file, `FILE#LAYER` or a table of points. Of several layers, `usual_name` picks one."""
    file, layer = split_part(path)
    if is_table(file):
        return Vectors(file, LONLAT, points=_table_points(file, table_crs))
    names = layer_names(file)
    wanted = [name for name in names if name.lower() == (layer or usual_name).lower()]
    if not wanted and (layer or len(names) > 1):
        raise InputError(
            f"{file} has the layers {', '.join(names)}. Name the one to use, as in {file}#{names[0]}."
        )
    return open_named(file, (wanted or names)[0])


def layer_names(file: Path) -> list[str]:
    """Of a GIS file's layers that have shapes."""
    if file.suffix.lower() in PACKED:
        check_packed(file, file)
    with _opening(file) as source:
        names = [name for name, geometry in pyogrio.list_layers(source) if geometry]
    if not names:
        raise InputError(f"{file} holds no shapes. Give a file of points, lines or polygons.")
    return names


def open_named(file: Path, layer: str) -> Vectors:
    with _opening(file) as source:
        crs = pyogrio.read_info(source, layer=layer)["crs"]
    if not crs or not (CRS(crs).geographic or CRS(crs).projected):
        raise InputError(
            f"{file} has no coordinate system. Restore its .prj file, or assign one, "
            "as with `ogr2ogr -a_srs`."
        )
    return Vectors(file, CRS(crs), layer)


def attribute_table(path: Path) -> Table:
    """The attributes of a layer of points, after their longitude and latitude."""
    vectors = open_vectors(path, usual_name="stations")
    shapes, fields = vectors.features()
    points = shapely.bounds(shapely.centroid(shapes))[:, :2]
    positions = dict(zip(["longitude", "latitude"], project(points.T, vectors.crs, LONLAT), strict=True))
    fields = {name: column for name, column in fields.items() if name not in positions}
    return Table(str(path), pd.DataFrame(positions | fields, range(1, len(points) + 1)), "feature")


def inside(shapes: NDArray, grid: GeoBox) -> NDArray:
    """Mark the cells whose centres lie in any of the polygons among `shapes`."""
    polygons = [part for part in single_parts(shapes) if isinstance(part, shapely.Polygon)]
    if not polygons:
        return np.zeros(grid.shape.yx, bool)
    return geometry_mask(polygons, grid.shape.yx, grid.affine, invert=True)


def single_parts(shapes: NDArray) -> NDArray:
    while (shapely.get_type_id(shapes) >= shapely.GeometryType.MULTIPOINT).any():
        shapes = shapely.get_parts(shapes)
    return shapes[~shapely.is_empty(shapes)]


@contextmanager
def _opening(file: Path) -> Iterator[str]:
    require_plain_vector_path(file)
    try:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # GDAL's remarks on fields
            yield _gdal_path(file)
    except (DataSourceError, DataLayerError, BadZipFile) as error:
        raise InputError(
            f"{file} cannot be read as points, lines or polygons. Give a whole GeoPackage, shapefile or "
            "GeoJSON."
        ) from error


def _gdal_path(file: Path) -> str:
    if file.suffix.lower() == ".zip":  # GDAL looks only at an archive's top, and people zip the folder
        with ZipFile(file) as archive:
            shapefiles = [PurePosixPath(name) for name in archive.namelist() if name.lower().endswith(".shp")]
        folders = {str(each.parent) for each in shapefiles if "__MACOSX" not in each.parts}
        if len(folders) == 1 and folders != {"."}:
            return f"/vsizip/{file}/{folders.pop()}"
    return f"/vsigzip/{file}" if file.suffix.lower() == ".gz" else str(file)


def _table_points(file: Path, crs: CRS | None) -> NDArray:
    try:
        tables = read_tables(file, lambda names: position_columns(names) is not None)
    except NoHeaderError as error:
        raise InputError(f"{error} A table of places needs columns named longitude and latitude.") from error
    positions = np.hstack(
        [read_positions(table, columns, crs) for table in tables if (columns := position_columns(table.rows))]
    )
    return shapely.points(positions.T[np.isfinite(positions).all(axis=0)])
