"""Score `scarline burns` on real fires, or time it beside GDAL's tools on a simulated Landsat pair.

python benchmarks/burns.py accuracy DATA
python benchmarks/burns.py speed [--side 7800] [--repeats 3] [--folder DIR]

DATA holds the development fires of docs/burns.md. The timing needs Debian's `gdal-bin`.
"""

import argparse
import multiprocessing
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from factors import measure
from scipy.ndimage import gaussian_filter

import scarline

SCARLINE = [str(Path(sys.executable).with_name("scarline")), "burns"]
SCENES = {
    "pre": "LC08_L2SP_044033_20200701_20200913_02_T1",
    "post": "LC08_L2SP_044033_20200919_20201005_02_T1",
}
LEFT_OUT = ("kenneth_2025", "biobio_1987")
TILE = 1300


def real_fires(data: Path) -> dict[str, dict]:
    def fire(folder: Path, nir: str, swir: str, perimeter: str, scale: float, offset: float) -> dict:
        names = {"nir": nir, "swir": swir}
        bands = {f"{side}_{band}": folder / f"{side}_{names[band]}.tif" for side in SCENES for band in names}
        return bands | {"reference": folder / perimeter, "scale": scale, "offset": offset}

    folders = sorted(path for path in (data / "burn_california_sentinel2").iterdir() if path.is_dir())
    return {folder.name: fire(folder, "B8", "B12", "reference_scar.tif", 1e-4, 0) for folder in folders} | {
        "chrome2_2018": fire(data / "burn_chrome2_landsat8", "B5", "B7", "perimeter.gpkg", 2e-5, -0.1),
        "biobio_1987": fire(data / "burn_biobio_landsat5", "nir", "swir2", "perimeter.geojson", 1e-4, 0),
    }


def accuracy(data: Path) -> None:
    print("| Fire | IoU | Precision | Recall | IoU, dNBR alone | IoU, dNBR > 0.10 | Evidence |")
    rows = []
    for name, options in real_fires(data).items():
        with tempfile.TemporaryDirectory() as folder:
            summary = scarline.map_burns(**options).save(folder)
            alone = scarline.map_burns(dnbr=Path(folder, "dnbr.tif"), reference=options["reference"])
        row = [summary["reference"][score] or 0 for score in ("iou", "precision", "recall")]
        row += [alone.facts["reference"]["iou"], summary["reference"]["fixed_cut_0.10"]["iou"]]
        print(f"| {name} |", *(f"{value:.2f} |" for value in row), summary["evidence"], "|")
        rows += [row] * (name not in LEFT_OUT)
    print(f"| Mean of {len(rows)} |", *(f"{value:.2f} |" for value in np.mean(rows, axis=0)), "|")


def write_pair(folder: Path, side: int) -> None:
    """A tilted footprint of woodland and drying grass, with fires and clouds, stored as USGS stores it."""
    random = np.random.default_rng(0)

    def texture(size: float, zoom: int = 1) -> np.ndarray:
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


def gdal_recipes() -> tuple[list[list[str]], list[list[str]]]:
    """The usual steps to polygons, and those that add the other rasters which scarline writes."""
    layers = [(when, name) for name in ("SR_B5", "SR_B7", "QA_PIXEL") for when in SCENES]
    files = {
        letter: f"{when}/{SCENES[when]}_{name}.TIF"
        for letter, (when, name) in zip("ACBDEF", layers, strict=True)
    }
    files |= {"G": "gdal/dnbr.tif", "H": "gdal/nbr_pre.tif", "I": "gdal/burned.tif"}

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
    more = [
        calc("nbr_pre", f"where(E&191,-9999,{pre})"),
        calc("nbr_post", f"where(F&191,-9999,{post})"),
        calc("rdnbr", "G/sqrt(maximum(abs(H),0.001))"),
        calc("rbr", "G/(H+1.001)"),
        calc("severity", "I*digitize(G,[0.1,0.27,0.44,0.66])", "Byte"),
    ]
    return usual, more


def speed(folder: Path, side: int, repeats: int) -> None:
    if not (folder / "post").exists():
        folder.mkdir(exist_ok=True)
        # In a process of its own, or its memory would be charged to the commands started from this one.
        writer = multiprocessing.Process(target=write_pair, args=(folder, side))
        writer.start()
        writer.join()
    usual, more = gdal_recipes()
    rounds = []
    for _ in range(repeats):
        for name in ("gdal", "out"):
            shutil.rmtree(folder / name, ignore_errors=True)
            (folder / name).mkdir()
        ours = [[*SCARLINE, "--pre", "pre", "--post", "post", "--out", "out"]]
        rounds.append([measure(commands, folder) for commands in (ours, usual)])
    if rounds:
        seconds, plain = (statistics.median(each[tool][0] for each in rounds) for tool in range(2))
        extra = measure(more, folder)[0]
        print(f"scarline, {side} square: {seconds:.1f} s, {max(each[0][1] for each in rounds):.2f} GB")
        print(f"GDAL, dNBR to polygons: {plain:.1f} s ({plain / seconds:.1f} times as long)")
        print(
            f"GDAL, all seven rasters: {plain + extra:.1f} s ({(plain + extra) / seconds:.1f} times as long)"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    jobs = parser.add_subparsers(dest="job", required=True)
    jobs.add_parser("accuracy").add_argument("data", type=Path)
    timing = jobs.add_parser("speed")
    timing.add_argument("--side", type=int, default=7800)
    timing.add_argument("--repeats", type=int, default=3)
    timing.add_argument("--folder", type=Path, help="keep the simulated pair here, and reuse it")
    options = parser.parse_args()
    if options.job == "accuracy":
        accuracy(options.data)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            speed(options.folder or Path(scratch), options.side, options.repeats)


if __name__ == "__main__":
    main()
