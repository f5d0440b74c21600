"""The cases of `scarline burns`: simulated Landsat pairs, beside GDAL's tools."""

import shutil
from pathlib import Path

from timing import Case, measure

SIDES = 780, 2470, 7800
SCENES = {
    "pre": "LC08_L2SP_044033_20200701_20200913_02_T1",
    "post": "LC08_L2SP_044033_20200919_20201005_02_T1",
}
TILE = 1300


def write_pair(folder, side):
    """A tilted footprint of woodland and drying grass, with fires and clouds, stored as USGS stores it."""
    import numpy as np
    import rasterio
    from affine import Affine
    from scipy.ndimage import gaussian_filter

    folder, side, random = Path(folder), int(side), np.random.default_rng(0)

    def texture(size, zoom=1):
        field = gaussian_filter(random.standard_normal((TILE, TILE), np.float32), size, mode="wrap")
        field = np.pad(field / field.std(), (0, max(side // zoom + 1 - TILE, 0)), "wrap")
        return field.repeat(zoom, axis=0)[:side].repeat(zoom, axis=1)[:, :side]

    y, x = (axis.astype(np.float32) / side - 0.5 for axis in np.ogrid[:side, :side])
    outside = np.maximum(abs(0.975 * x + 0.22 * y), abs(0.975 * y - 0.22 * x)) > 0.415
    grass, light = (0.4 + 0.35 * texture(9)).clip(0, 1), 1 + 0.1 * texture(2)
    charred = (texture(25, 6) + 0.12 * texture(6) > 1.8) * (0.65 + 0.2 * texture(8)).clip(0, 1)
    profile = {"width": side, "height": side, "count": 1, "dtype": "uint16", "crs": "EPSG:32610"}
    profile |= {"transform": Affine(30, 0, 480_000, 0, -30, 4_420_000), "tiled": True, "compress": "deflate"}
    for when, scene in SCENES.items():
        layers = {"QA_PIXEL": np.where(outside, 1, np.where(texture(8, 3) > 2, 22280, 21824))}
        for band, wood, green, dry, char in (("B5", 0.27, 0.3, 0.29, 0.08), ("B7", 0.08, 0.14, 0.16, 0.19)):
            ground = wood + grass * ((green if when == "pre" else dry) - wood)
            ground += charred * (char - ground) * (when == "post")
            ground = ground * light * (1 + 0.03 * texture(1.5))
            ground += 0.003 * random.standard_normal(ground.shape, np.float32)
            layers[f"SR_{band}"] = np.where(outside, 0, (ground + 0.2) / 0.0000275)
        (folder / when).mkdir()
        for name, values in layers.items():
            with rasterio.open(folder / when / f"{scene}_{name}.TIF", "w", predictor=2, **profile) as raster:
                raster.write(values.astype(np.uint16), 1)


def gdal(folder):
    """The usual steps to dNBR, a fixed cut and polygons. scarline writes five more rasters and a page."""
    layers = [(when, name) for name in ("SR_B5", "SR_B7", "QA_PIXEL") for when in SCENES]
    files = {
        letter: f"{when}/{SCENES[when]}_{name}.TIF"
        for letter, (when, name) in zip("ACBDEF", layers, strict=True)
    }
    files |= {"G": "gdal/dnbr.tif"}

    def calc(name: str, formula: str, kind: str = "Float32") -> list[str]:
        inputs = [word for letter in files if letter in formula for word in (f"-{letter}", files[letter])]
        nodata = 255 if kind == "Byte" else -9999
        options = f"--quiet --type={kind} --NoDataValue={nodata} --co=COMPRESS=DEFLATE --co=TILED=YES"
        return ["gdal_calc.py", *inputs, *options.split(), f"--outfile=gdal/{name}.tif", f"--calc={formula}"]

    pre, post = (f"(({n}*2.75e-5-{s}*2.75e-5)/({n}*2.75e-5+{s}*2.75e-5-0.4))" for n, s in ("AB", "CD"))
    usual = [
        calc("dnbr", f"where((E|F)&191,-9999,{pre}-{post})"),
        calc("burned", "G>0.1", "Byte"),
        ["gdal_sieve.py", "-q", "-st", "5", "-8", "gdal/burned.tif", "gdal/sieved.tif"],
        [
            "gdal_polygonize.py",
            "-q",
            "-8",
            "-mask",
            "gdal/sieved.tif",
            "gdal/sieved.tif",
            "-f",
            "GPKG",
            "gdal/scars.gpkg",
        ],
    ]
    shutil.rmtree(folder / "gdal", ignore_errors=True)
    (folder / "gdal").mkdir()
    return sum(measure(step, folder)[0] for step in usual)


def cases(data):
    peer = ("GDAL", gdal) if shutil.which("gdal_calc.py") else None
    for side in SIDES:
        options, make = {"pre": "pre", "post": "post"}, (write_pair, side)
        yield Case("Burns", f"{side:,}² cells", side**2, "burns", options, make, "map_burns", peer)
