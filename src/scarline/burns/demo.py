"""A simulated pair of scenes, for trying scarline without any data. It says nothing about skill."""

from dataclasses import replace

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from scipy.ndimage import gaussian_filter

from scarline.burns.assembly import assemble
from scarline.burns.change import NIR_STEP, Pair, View
from scarline.burns.extent import Extent
from scarline.burns.indices import nbr
from scarline.burns.result import Burns

SIDE = 300
# Near-infrared and shortwave reflectance.
WOODLAND, GREEN_GRASS, CURED_GRASS, CHAR = np.array([[0.27, 0.08], [0.33, 0.12], [0.31, 0.21], [0.08, 0.19]])[
    ..., None, None
]


def demo_burns() -> Burns:
    """Two fires in woodland and curing grass, with an unburned island and a cloud."""
    random = np.random.default_rng(7)

    def texture(size: float) -> NDArray:
        field = gaussian_filter(random.normal(size=(SIDE, SIDE)), size)
        return field / field.std()

    def blob(row: int, column: int, height: int, width: int) -> NDArray:
        y, x = np.ogrid[-row : SIDE - row, -column : SIDE - column]
        return np.hypot((y - 0.3 * x) / height, x / width) + 0.1 * texture(5) < 1

    grass, light = (0.5 + 0.4 * texture(10)).clip(0, 1), 1 + 0.06 * texture(3)
    burned = (blob(125, 125, 52, 85) & ~blob(120, 140, 10, 14)) | blob(245, 235, 15, 22)
    charred = burned * (0.62 + 0.2 * texture(7)).clip(0.3, 1)
    pre = WOODLAND + grass * (GREEN_GRASS - WOODLAND)
    post = WOODLAND + grass * (CURED_GRASS - WOODLAND)
    post += charred * (CHAR - post)
    views = []
    for bands in (pre, post):
        nir, swir = bands * light + random.normal(0, 0.004, bands.shape)
        views.append(View(nbr(nir, swir), (nir / NIR_STEP).astype(np.uint16)))
    views[1].nbr[blob(45, 245, 18, 30)] = np.nan

    grid = GeoBox((SIDE, SIDE), Affine(30, 0, 400_000, 0, -30, 6_575_000), "EPSG:32751")
    extent = Extent(grid, (slice(None), slice(None)), None)
    return replace(assemble(Pair(*views), extent, {}, []), simulated=True)
