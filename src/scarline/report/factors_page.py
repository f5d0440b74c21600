"""The page of `scarline factors`: one map for each factor."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

from scarline.report.pages import fill
from scarline.report.pictures import NODATA, palette_png, scale_bar

LONGEST_SIDE = 700

_DISTANCE = "#4a1259 #b5367a #fb8861 #fcf0b2"
RAMPS = {
    "altitude": "#1f5c4d #6a9a55 #d6c77a #c99a6b #f3e6d8",
    "slope": "#fffbd6 #fec44f #d95f0e #5c2105",
    "aspect": "#3b5bb5 #4fae8a #f3d250 #d1584f #3b5bb5",
    "twi": "#f6efcf #7fcdbb #2c7fb8 #081d58",
    "wind_effect": "#2166ac #f7f7f7 #b2182b",
    "temperature": "#fff3b0 #feb24c #f03b20 #7a0026",
    "rainfall": "#e8f3fb #9ecae1 #3182bd #08306b",
    "wind_speed": "#efedf5 #bcbddc #756bb1 #3f007d",
    "dist_roads": _DISTANCE,
    "dist_settlements": _DISTANCE,
    "ndvi": "#8c510a #e8d9a0 #78c679 #004529",
}
# Hue, saturation and lightness. The first of these words in a class's name decides, so forest is green.
CLASS_COLOURS = {
    "flooded": (180, 60, 38),
    "wetland": (180, 60, 38),
    "mangroves": (155, 70, 50),
    "water": (215, 70, 48),
    "snow": (195, 50, 90),
    "urban": (0, 80, 50),
    "built": (0, 80, 50),
    "cropland": (310, 60, 72),
    "sparse": (30, 12, 66),
    "bare": (30, 12, 66),
    "tree": (120, 55, 25),
    "shrub": (35, 85, 52),
    "grass": (58, 80, 62),
}
CAPTIONS = {
    "aspect": "The way the slope faces. Level ground has none.",
    "twi": "TWI: higher where water gathers.",
    "wind_effect": "Below 1 is sheltered, above 1 exposed.",
}


def page_text(summary: Mapping[str, Any], layers: Mapping[str, NDArray], is_saved: bool = True) -> str:
    grid = summary["grid"]
    stride = math.ceil(max(grid["rows"], grid["columns"]) / LONGEST_SIDE)
    maps = []
    for name, facts in summary["factors"].items():
        # Thinned, not averaged, because classes and bearings have no mean.
        values = layers[name][::stride, ::stride]
        drawn = _class_map(values, facts["classes"]) if name == "land_cover" else _ramp_map(name, values)
        maps.append({"name": name, "caption": CAPTIONS.get(name), **facts, **drawn})
    return fill(
        "factors.html",
        **summary,
        maps=maps,
        is_saved=is_saved,
        scale_bar=scale_bar(grid["columns"] * grid["cell_size_m"]),
    )


def _ramp_map(name: str, values: NDArray) -> dict[str, Any]:
    known = values[~np.isnan(values)]
    low, high = np.percentile(known, [1, 99]) if len(known) else (0, 0)
    if name == "wind_effect":
        reach = max(1 - low, high - 1, 0.01)
        low, high = 1 - reach, 1 + reach
    if name.startswith("dist"):
        low = min(low, known.min())
    ticks = _ticks(low, high, known)
    if name == "aspect":
        low, high, ticks = 0, 360, ["N 0", "E 90", "S 180", "W 270", "N 360"]
    position = (values - low) / (high - low) if len(ticks) > 1 else values * 0 + 0.5 * bool(low)
    stops = RAMPS[name].split()
    colours = np.array([ImageColor.getrgb(stop) for stop in stops])
    palette = [
        np.interp(np.linspace(0, 1, NODATA), np.linspace(0, 1, len(stops)), part) for part in colours.T
    ]
    picture = palette_png((position.clip(0, 1) * (NODATA - 1)).round(), np.transpose(palette))
    return {"picture": picture, "ramp": ", ".join(stops), "ticks": ticks}


def _ticks(low: float, high: float, known: NDArray) -> list[str]:
    """Labels for the ends and middle of a ramp, or one label for a map of one value."""
    if high - low <= 1e-5 * max(abs(low), abs(high)):
        return [f"{low:,.4g} throughout" if len(known) else "no values"]
    decimals = max(0, 1 - math.floor(math.log10(high - low)))
    first, middle, last = (f"{value:z,.{decimals}f}" for value in (low, (low + high) / 2, high))
    step = 10.0**-decimals
    return [
        "≤ " * bool(known.min() < low - step) + first,
        middle,
        "≥ " * bool(known.max() > high + step) + last,
    ]


def _class_map(values: NDArray, classes: list[dict[str, Any]]) -> dict[str, Any]:
    shown = sorted(sorted(classes, key=lambda item: -item["share"])[:NODATA], key=lambda item: item["code"])
    position = np.full(values.shape, np.nan)
    taken: list[tuple[int, int, int]] = []
    keys = []
    for index, item in enumerate(shown):
        position[values == item["code"]] = index
        unnamed = round(index * 137.5) % 360, 60, (55, 38, 72)[index % 3]  # the golden angle keeps hues apart
        usual = next(
            (colour for word, colour in CLASS_COLOURS.items() if word in item["name"].lower()), unnamed
        )
        hue, saturation, lightness = usual
        lightness = 20 + (lightness - 20 + 14 * taken.count(usual)) % 75
        taken.append(usual)
        keys.append({**item, "colour": f"hsl({hue}, {saturation}%, {lightness}%)"})
    palette = np.array([ImageColor.getrgb(key["colour"]) for key in keys]).reshape(-1, 3)
    return {"picture": palette_png(position, palette), "classes": keys}
