"""Simulated scenes, and the files that providers would deliver for them."""

import numpy as np
import rasterio
from layers.simulated import utm_grid, write_tif

SIDE = 120
GRID = utm_grid(SIDE, SIDE)
# Near-infrared and shortwave reflectance.
GREEN, CURED, CHAR, FAINT, STUBBLE = (0.30, 0.10), (0.29, 0.19), (0.10, 0.20), (0.19, 0.105), (0.27, 0.30)
SHADE, WATER = (0.15, 0.05), (0.02, 0.01)
CLEAR_QA = 21824
PRE, POST = "LC08_L2SP_198031_20210601_20210608_02_T1", "LC08_L2SP_198031_20210804_20210811_02_T1"


def disc(row, column, radius, side=SIDE):
    rows, columns = np.indices((side, side))
    return np.hypot(rows - row, columns - column) <= radius


FIRE = disc(50, 60, 25)


def ground(cover=GREEN, *patches, side=SIDE, seed=0, noise=0.004):
    """Two bands of one cover, with each (mask, cover) of `patches` painted over it."""
    bands = np.ones((2, side, side)) * np.reshape(cover, (2, 1, 1))
    for mask, other in patches:
        bands[:, mask] = np.reshape(other, (2, 1))
    return (bands + np.random.default_rng(seed).normal(0, noise, bands.shape)).astype(np.float32)


def pair(folder, post, pre=None, grid=None):
    """Band files of reflectance, as the options of `map_burns`."""
    pre = ground(side=post.shape[1], seed=1) if pre is None else pre
    return {
        f"{side}_{name}": write_tif(folder / f"{side}_{name}.tif", band, grid)
        for side, bands in (("pre", pre), ("post", post))
        for name, band in zip(("nir", "swir"), bands, strict=True)
    }


def landsat_counts(bands):
    return ((bands + 0.2) / 0.0000275).round().astype(np.uint16)


def landsat(folder, name, bands, quality=CLEAR_QA, grid=None):
    folder = folder / name
    folder.mkdir(parents=True)
    nir, swir = landsat_counts(bands)
    is_oli = name.startswith("LC")
    layers = {"SR_B5" if is_oli else "SR_B4": nir, "SR_B4" if is_oli else "SR_B5": nir // 2, "SR_B7": swir}
    layers["QA_PIXEL"] = np.broadcast_to(quality, nir.shape).astype(np.uint16)
    for layer, values in layers.items():
        write_tif(folder / f"{name}_{layer}.TIF", values, grid)
    return folder


def sentinel(folder, day, baseline, bands, classes=4):
    """A SAFE folder, with decoys where the real one has bands of the same name."""
    safe = folder / f"S2A_MSIL2A_{day}T103021_N{baseline}_R108_T31TDG_20240101T000000.SAFE"
    shift = 1000 * (baseline >= "0400")
    nir, swir = (bands * 10_000 + shift).round().astype(np.uint16)
    files = {
        "IMG_DATA/R20m/{}_B8A_20m": nir,
        "IMG_DATA/R20m/{}_B12_20m": swir,
        "IMG_DATA/R20m/{}_SCL_20m": np.broadcast_to(classes, nir.shape).astype(np.uint8),
        "IMG_DATA/R10m/{}_B08_10m": np.full((2 * SIDE, 2 * SIDE), 9000, np.uint16),
        "IMG_DATA/R60m/{}_B12_60m": np.full((SIDE // 3, SIDE // 3), 9000, np.uint16),
        "QI_DATA/MSK_DETFOO_B12": np.ones_like(nir),
    }
    for name, values in files.items():
        path = safe / "GRANULE" / "L2A_T31TDG" / f"{name.format(f'T31TDG_{day}T103021')}.jp2"
        path.parent.mkdir(parents=True, exist_ok=True)
        _write_jp2(path, values, utm_grid(*values.shape, 20 * SIDE / len(values)))
    offsets = "".join(f'<BOA_ADD_OFFSET band_id="{band}">-1000</BOA_ADD_OFFSET>' for band in range(13))
    (safe / "MTD_MSIL2A.xml").write_text(
        '<n1:Level-2A_User_Product xmlns:n1="urn:simulated"><n1:General_Info>'
        f"<PROCESSING_BASELINE>{baseline[:2]}.{baseline[2:]}</PROCESSING_BASELINE>"
        f"<BOA_QUANTIFICATION_VALUE>10000</BOA_QUANTIFICATION_VALUE>{offsets if shift else ''}"
        "</n1:General_Info></n1:Level-2A_User_Product>"
    )
    return safe


def modis_hdf(path, fields, fill):
    from pyhdf.SD import SD, SDC

    file = SD(str(path), SDC.WRITE | SDC.CREATE)
    reach = 463.3127 * len(next(iter(fields.values())))
    file.attr("StructMetadata.0").set(
        SDC.CHAR8,
        f"UpperLeftPointMtrs=(4800000.0,3400000.0)\n\t\tLowerRightMtrs=({4.8e6 + reach},{3.4e6 - reach})\n"
        "\t\tProjection=GCTP_SNSOID\n",
    )
    for name, values in fields.items():
        field = file.create(name, SDC.INT16, values.shape)
        field.setfillvalue(fill)
        field[:] = values.astype(np.int16)
        field.endaccess()
    file.end()
    return path


def iou(result, truth):
    burned = result["burned"].values == 1
    return (burned & truth).sum() / (burned | truth).sum()


def _write_jp2(path, values, grid):
    layout = {"height": grid.height, "width": grid.width, "transform": grid.affine, "crs": grid.crs.wkt}
    with rasterio.open(
        path, "w", count=1, dtype=values.dtype, reversible=True, quality=100, **layout
    ) as file:
        file.write(values, 1)
