"""Read MODIS land tiles in HDF4, which the GDAL inside rasterio cannot open."""

import re
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.errors import InputError, missing_extra
from scarline.layers.bands import Band

SINUSOIDAL = "+proj=sinu +R=6371007.181 +units=m"


def modis_bands(file: Path) -> list[Band]:
    try:
        from pyhdf.error import HDF4Error
        from pyhdf.SD import SD
    except ImportError as error:
        raise missing_extra(f"{file} is HDF4, which needs an extra", "hdf4") from error
    try:
        with ExitStack() as stack:
            hdf = SD(str(file))
            stack.callback(hdf.end)
            layout = hdf.attributes().get("StructMetadata.0", "")
            fields = {
                name: (tuple(info[1]), hdf.select(name).attributes()) for name, info in hdf.datasets().items()
            }
    except HDF4Error as error:
        raise InputError(f"{file} is not HDF4, or is damaged. Download it again.") from error
    corners = re.search(r"UpperLeftPointMtrs=\((.+),(.+)\)\s*LowerRightMtrs=\((.+),(.+)\)", layout)
    if not corners or "GCTP_SNSOID" not in layout:
        raise InputError(f"{file} is not a MODIS tile in the sinusoidal projection. Convert it to GeoTIFF.")
    left, top, right, bottom = map(float, corners.groups())
    return [
        Band(
            path=file,
            name=name,
            grid=GeoBox(
                shape,
                Affine((right - left) / shape[1], 0, left, 0, (bottom - top) / shape[0], top),
                SINUSOIDAL,
            ),
            dtype=np.dtype(np.int16),
            read=partial(_read, file, name, attributes.get("_FillValue")),
            scale=attributes.get("scale_factor", 1),
        )
        for name, (shape, attributes) in fields.items()
        if len(shape) == 2
    ]


def _read(file: Path, name: str, fill: float | None, rows: slice, columns: slice) -> NDArray:
    from pyhdf.error import HDF4Error
    from pyhdf.SD import SD

    hdf = SD(str(file))
    try:
        values = np.array(hdf.select(name)[rows, columns], np.float32, ndmin=2)
    except (HDF4Error, ValueError) as error:
        raise InputError(f"{file} is damaged or cut short. Download it again.") from error
    finally:
        hdf.end()
    values[values == fill] = np.nan
    return values
