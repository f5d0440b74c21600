"""Styles that QGIS applies by itself: from a table in the GeoPackage, and from a file beside each raster."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from scarline.report.pages import fill
from scarline.report.vectors import write_layer
from scarline.spread.outputs.palette import AGES, ASSET_COLOUR, NEW_GROUND_COLOURS
from scarline.spread.outputs.polygons import LEVELS


def qgis_style(layer: str) -> str:
    bands = list(zip(LEVELS, [*LEVELS[1:], 1], NEW_GROUND_COLOURS, strict=True))
    return fill("forecast.qml", layer=layer, bands=bands, ages=AGES[:-1], asset_colour=ASSET_COLOUR)


def add_styles(package: Path, layers: Iterable[str]) -> None:
    styles = pd.DataFrame(
        {
            "f_table_catalog": "",
            "f_table_schema": "",
            "f_table_name": layer,
            "f_geometry_column": "geom",
            "styleName": layer,
            "styleQML": qgis_style(layer),
            "styleSLD": "",
            "useAsDefault": True,
            "description": "scarline",
            "owner": "",
            "ui": "",
            "update_time": np.datetime64("now", "ms"),  # QGIS sorts by it, and finds no style without it
        }
        for layer in layers
    )
    write_layer(package, "layer_styles", None, None, styles, {})
