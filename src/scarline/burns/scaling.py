"""Find out how a band's stored numbers become reflectance, and catch a wrong answer."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from scarline.burns.names import MODIS, SENTINEL, Sensor, band_label, sensor_of
from scarline.errors import InputError
from scarline.layers.bands import Band
from scarline.layers.grid import blocks
from scarline.layers.notices import Notify

LANDSAT_LEVEL_2 = 0.0000275, -0.2
SENTINEL_SHIFT = 0.1
SENTINEL_BANDS = ("b1", "b2", "b3", "b4", "b5", "b6", "b7", "b8", "b8a", "b9", "b10", "b11", "b12")
USUAL_SCALES = (
    "Landsat Collection 2 Level-2 is --scale 0.0000275 --offset -0.2, and Level-1 --scale 0.00002 --offset "
    "-0.1. Sentinel-2 is --scale 0.0001, with --offset -0.1 from baseline 04.00 on and --offset 0 before it "
    "or where the provider has harmonised it. MODIS is --scale 0.0001."
)


@dataclass(frozen=True)
class GivenScale:
    """What the user says. `scale` and `offset` fill in for silent files; with `side_offset` they overrule."""

    scale: float | None = None
    offset: float | None = None
    side_offset: float | None = None

    def __post_init__(self) -> None:
        if self.scale is not None and not 0 < self.scale < math.inf:
            raise InputError(f"--scale is {self.scale:g}. Give a positive number. {USUAL_SCALES}")
        for offset in (self.offset, self.side_offset):
            if offset is not None and not abs(offset) <= 1:
                raise InputError(f"The offset {offset:g} is added after the scale. {USUAL_SCALES}")


def to_reflectance(band: Band, sensor: Sensor | None, given: GivenScale, notify: Notify) -> Band:
    """Return the band with the scale and offset that give reflectance."""
    stated = _stated(band, sensor)
    if stated == (1, 0):  # fractions need no scale, but say nothing of an offset
        scale, offset = 1.0, (given.offset or 0) if given.scale in (None, 1) else 0
    elif stated and None in (given.scale, given.side_offset):
        scale, offset = stated
        differs = given.scale not in (None, scale) or given.offset not in (None, offset)
        if differs and given.side_offset is None:
            notify(
                f"Files that state their own scale and offset ({scale:g}, {offset:g}) keep them. "
                "To overrule them, add --pre-offset or --post-offset."
            )
    else:
        is_original = sensor_of(band.label) is SENTINEL
        if given.scale is None and not (is_original and (given.offset, given.side_offset) != (None, None)):
            raise InputError(
                f"{band.label} does not say how its numbers become reflectance, and an offset changes "
                f"NBR. Give --scale and --offset. {USUAL_SCALES}"
            )
        scale, offset = given.scale or 0.0001, given.offset or 0
    return band.scaled(scale, offset if given.side_offset is None else given.side_offset)


def check_reflectance(band: Band, sample: NDArray) -> None:
    """Refuse a scale or offset under which clear ground could not look as it does."""
    if not len(sample):
        return
    low, middle, high = np.quantile(sample, [0.1, 0.5, 0.99], method="nearest")
    if low < -0.015:
        finding = f"{(sample < 0).mean():.0%} of it is negative, as when an offset is subtracted twice"
    elif middle > 1.2 or high < 0.005:
        finding = f"its median is {middle:.3g}, where ground has 0.01 to 0.6"
    else:
        return
    raise InputError(
        f"{band.label} is not reflectance with scale {band.scale:g} and offset {band.offset:g}: {finding}. "
        f"Correct --scale and --offset, or overrule a file with --pre-offset or --post-offset. {USUAL_SCALES}"
    )


def check_same_offset(pre: list[NDArray], post: list[NDArray], is_assumed: bool, notify: Notify) -> None:
    """Refuse a pair in which one side is brighter by Sentinel-2's shift in both bands, as nature is not."""
    for side, bright, dark in (("post", post, pre), ("pre", pre, post)):
        darkest = np.array([[np.quantile(band, 0.01) for band in bands] for bands in (bright, dark)])
        shifts = np.array([np.median(one - other) for one, other in zip(bright, dark, strict=True)])
        if (darkest[0] > SENTINEL_SHIFT).all() and np.allclose(shifts, SENTINEL_SHIFT, rtol=0, atol=0.035):
            raise InputError(
                f"Both bands of the {side}-fire scene are brighter by about 0.1 throughout, as when "
                f"Sentinel-2's offset is still in one scene. Give --{side}-offset -0.1, or "
                f"--{side}-offset 0 if the change is real."
            )
        if is_assumed and min(np.quantile(band, 0.001) for band in bright) > SENTINEL_SHIFT:
            notify(
                f"Nothing in the {side}-fire scene is darker than 0.1. If it is Sentinel-2 that still has "
                f"its offset, this map is wrong: give --{side}-offset -0.1."
            )


def _stated(band: Band, sensor: Sensor | None) -> tuple[float, float] | None:
    if band.path.suffix.lower() == ".hdf" and sensor is MODIS:
        return 0.0001, 0
    if band.scale != 1:
        return band.scale, band.offset
    if band.dtype.kind == "f" and _holds_fractions(band):
        return 1, 0
    if sensor is MODIS:
        return 0.0001, 0
    if sensor is SENTINEL:
        return _sentinel(band)
    if re.search(r"(?<![A-Z])SR_B\d|_L2S[PR]_.*_02_", band.label, re.I) and "_01_T" not in band.label:
        return LANDSAT_LEVEL_2
    return _landsat_level_1(band)


def _holds_fractions(band: Band) -> bool:
    windows = list(blocks(band.grid.shape.yx, 512))
    for window in windows[len(windows) // 2 :] + windows[: len(windows) // 2]:
        values = band.read(*window)
        if len(positive := values[values > 0]):
            return bool(np.median(positive) < 1.5)
    return True


def _sentinel(band: Band) -> tuple[float, float] | None:
    """By the product's metadata, or its baseline. Never by date, since old scenes are reprocessed."""
    path = band.path.absolute()
    is_original = path.suffix.lower() == ".jp2"
    # GRANULE/<id>/IMG_DATA/R20m lies four folders below the metadata.
    nearby = path.parents[: 5 if "GRANULE" in path.parts else 1]
    metadata = next((file for folder in nearby for file in folder.glob("MTD_MSIL*.xml")), None)
    if metadata and sensor_of(band.label):
        return _from_sentinel_metadata(metadata, band_label(band.name or path.stem))
    if baselines := re.findall(r"_N(\d{4})_", str(path)):
        # A converted file keeps its product's name even if the offset was taken out.
        return (0.0001, 0) if baselines[-1] < "0400" else (0.0001, -SENTINEL_SHIFT) if is_original else None
    return None


def _from_sentinel_metadata(file: Path, label: str | None) -> tuple[float, float]:
    try:
        root = ElementTree.parse(file)
        level = "BOA" if "2A" in file.name else "RADIO"
        number = SENTINEL_BANDS.index(label if label in SENTINEL_BANDS else "b12")
        added = root.findtext(f".//{level}_ADD_OFFSET[@band_id='{number}']")
        if added is None:
            added = "-1000" if float(root.findtext(".//PROCESSING_BASELINE", "")) >= 4 else "0"
        full = float(root.findtext(".//BOA_QUANTIFICATION_VALUE", "10000"))
        return 1 / full, float(added) / full
    except (ElementTree.ParseError, ValueError, ZeroDivisionError, OSError) as error:
        raise InputError(f"{file} is damaged, so the offset is unknown. Download it again.") from error


def _landsat_level_1(band: Band) -> tuple[float, float] | None:
    """Top-of-atmosphere reflectance, by the scene's MTL file."""
    named = re.fullmatch(r"(L..._L1.+)_B(\d)", band.path.stem)
    if not named or not (file := band.path.with_name(f"{named[1]}_MTL.txt")).is_file():
        return None
    keys = (f"REFLECTANCE_MULT_BAND_{named[2]}", f"REFLECTANCE_ADD_BAND_{named[2]}", "SUN_ELEVATION")
    try:
        fields = dict(re.findall(r"(\w+) = (\S+)", file.read_text("ascii")))
        scale, offset, elevation = (float(fields[key]) for key in keys)
        sun = math.sin(math.radians(elevation))
        return scale / sun, offset / sun
    except (KeyError, ValueError, ZeroDivisionError, OSError) as error:
        raise InputError(f"{file} is damaged, so the scale is unknown. Download it again.") from error
