"""Read a raster of class codes onto the maps of the fires that it covers."""

from collections.abc import Collection

import numpy as np
from affine import Affine

from scarline.errors import InputError
from scarline.layers.bands import Band, open_layer
from scarline.layers.grid import extent
from scarline.layers.notices import Notify
from scarline.layers.rasters import physical_values
from scarline.layers.resampling import Kind, resample
from scarline.locations import SomePath
from scarline.longitudes import near_longitude
from scarline.spread.fire_map import FireMap
from scarline.spread.situation import ActiveFire
from scarline.spread.surroundings import fire_grid

METRES_PER_DEGREE = 110_000


class FireRaster:
    def __init__(self, path: SomePath, notify: Notify, usual_names: Collection[str] = ()) -> None:
        self.path, self.notify = path, notify
        self.bands = open_layer(path, usual_names)
        self.extents = np.array([extent(band.grid) for band in self.bands])

    def read(self, fire: ActiveFire, fire_map: FireMap, kind: Kind, parts: int = 1) -> np.ndarray | None:
        """The codes in `parts` by `parts` pieces of each cell, or None if the raster has none there."""
        height, width = fire_map.burned.shape
        reach = max(height, width) * fire_map.transform.a / METRES_PER_DEGREE
        west, south, east, north = self.extents.T
        apart = abs(near_longitude((west + east) / 2 - fire.longitude, 0)) - (east - west) / 2
        near = apart * np.cos(np.radians(fire.latitude)) < reach
        near &= (south - reach < fire.latitude) & (fire.latitude < north + reach)
        if not near.any():
            return None
        grid = fire_grid(fire, fire_map.transform @ Affine.scale(1 / parts), (height * parts, width * parts))
        codes = resample([self.bands[index].tile(self._codes) for index in np.flatnonzero(near)], grid, kind)
        return None if np.isnan(codes).all() else codes

    def _codes(self, band: Band, stored: np.ndarray) -> np.ndarray:
        codes = physical_values(band, stored, self.notify, fills=[255] if band.dtype == np.uint8 else [])
        if (fractional := codes % 1 > 0).any():
            raise InputError(
                f"{band.path} holds {codes[fractional][0]:g}, which is not a class code. "
                "Give a map of classes."
            )
        return codes
