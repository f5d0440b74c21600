"""The page of `scarline burns`: before, after and result, side by side."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from scarline.report.pages import fill
from scarline.report.pictures import NODATA, palette_png, scale_bar

SEVERITY_COLOURS = ("#e4ead9", "#ffe066", "#fb9a29", "#dd3a1e", "#6e0f4f")
DOUBTFUL, BURNED = 5, 6
"""The codes after the severity classes."""
COLOURS = (*SEVERITY_COLOURS, "#a9bfd6", "#c62d1a")
SCAR_LINE, REFERENCE_LINE = "#1f2328", "#0a6cff"
DNBR_RAMP = {-0.25: "#1b7837", 0.0: "#f7f7f2", 0.25: "#fdc863", 0.5: "#dd3a1e", 1.0: "#3d0a33"}
SHOWN_SIDE = 520
PNG = "image/png;base64,"


@dataclass(frozen=True)
class Panel:
    """One row of maps, all of the same cells."""

    title: str
    step: int
    """Cells of the map from one of these to the next."""
    scenes: dict[str, NDArray]
    """Red, green and blue from 0 to 1."""
    dnbr: NDArray | None
    classes: NDArray
    """Positions in `COLOURS`. 255 is unknown."""
    burned: NDArray | None
    reference: NDArray | None


def page_text(summary: Mapping[str, Any], panels: Sequence[Panel]) -> str:
    cell_width, cell_height = summary["grid"]["cell_size_m"]
    rows = []
    for panel in panels:
        height, width = panel.classes.shape
        maps = {title: _photograph(colours) for title, colours in panel.scenes.items()}
        if panel.dnbr is not None:
            maps["dNBR"] = _ramp(panel.dnbr)
        maps["Result"] = _result(panel)
        bar = scale_bar(width * panel.step * cell_width)
        shape = width * cell_width / (height * cell_height)
        rows.append({"title": panel.title, "maps": maps, "bar": bar, "shape": shape})
    return fill(
        "burns.html",
        **summary,
        rows=rows,
        colours=COLOURS,
        ramp=DNBR_RAMP,
        lines=(SCAR_LINE, REFERENCE_LINE),
    )


def _palette(colours: Iterable[str]) -> NDArray:
    return np.array([ImageColor.getrgb(colour) for colour in colours])


def _ramp(dnbr: NDArray) -> str:
    low, *_, high = stops = list(DNBR_RAMP)
    levels = np.linspace(low, high, NODATA)
    palette = np.transpose([np.interp(levels, stops, part) for part in _palette(DNBR_RAMP.values()).T])
    return PNG + palette_png(((dnbr.clip(low, high) - low) / (high - low) * (NODATA - 1)).round(), palette)


def _result(panel: Panel) -> str:
    zoom = max(SHOWN_SIDE // max(panel.classes.shape), 1)  # keeps outlines thin on a small map

    def enlarged(values: NDArray) -> NDArray:
        return values.repeat(zoom, axis=0).repeat(zoom, axis=1)

    codes = enlarged(panel.classes)
    for code, mask in enumerate((panel.burned, panel.reference), len(COLOURS)):
        if mask is not None:
            padded = np.pad(enlarged(mask), 1, "edge")
            around = padded[:-2, 1:-1] | padded[2:, 1:-1] | padded[1:-1, :-2] | padded[1:-1, 2:]
            codes[around & ~padded[1:-1, 1:-1]] = code
    return PNG + palette_png(codes, _palette((*COLOURS, SCAR_LINE, REFERENCE_LINE)))


def _photograph(colours: NDArray) -> str:
    """A WebP picture that is transparent where the colours are NaN."""
    channels = np.dstack([np.fmax(colours, 0), ~np.isnan(colours[..., 0])])
    file = io.BytesIO()
    Image.fromarray((channels * 255).astype(np.uint8)).save(file, "WEBP", quality=90, method=0)
    return f"image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
