"""Write polygons and points for GIS programs."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from shapely.affinity import translate


def world_polygons(shape: shapely.Geometry) -> shapely.MultiPolygon:
    """Return the areas of a shape in degrees as one valid multipolygon, cut at the antimeridian."""
    pieces = [
        shape if shape.is_valid else shapely.make_valid(shape, method="structure", keep_collapsed=False)
    ]
    if not shape.is_empty and (shape.bounds[0] < -180 or shape.bounds[2] > 180):
        pieces = [translate(pieces[0], turn) & shapely.box(-180, -90, 180, 90) for turn in (-360, 0, 360)]
    parts = shapely.get_parts(shapely.get_parts(pieces))
    return shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))


def write_layer(
    path: Path,
    layer: str,
    geometry_type: str | None,
    shapes: np.ndarray | None,
    fields: pd.DataFrame,
    about: Mapping[str, str],
) -> None:
    """Add a layer in longitude and latitude to a GeoPackage, or without shapes a table."""
    if "!" in str(path.parent):  # pyogrio takes that for a place inside an archive, and writes elsewhere
        with tempfile.TemporaryDirectory(prefix="scarline-") as scratch:
            if "!" in scratch:
                raise OSError(f"the temporary folder {scratch} has a ! in its name too")
            if path.exists():
                shutil.copy(path, scratch)
            write_layer(Path(scratch, path.name), layer, geometry_type, shapes, fields, about)
            shutil.copyfile(Path(scratch, path.name), path)
        return
    try:
        pyogrio.raw.write(
            path,
            None if shapes is None else shapely.to_wkb(shapes),
            [fields[name].to_numpy() for name in fields],
            list(fields),
            layer=layer,
            driver="GPKG",
            geometry_type=geometry_type,
            crs=None if shapes is None else "EPSG:4326",
            layer_metadata=dict(about),
            dataset_options={"VERSION": "1.2"},  # older QGIS warns about later versions
        )
    except (DataLayerError, DataSourceError) as error:
        raise OSError(f"{path.name} could not be completed") from error
