"""What a page needs for a map that works offline."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from scarline.longitudes import near_longitude, wrapped

MERCATOR_RADIUS_M = 6_378_137


def bokeh_script() -> Markup:
    """BokehJS, read from the installed package. Importing Bokeh would take as long as a forecast."""
    spec = find_spec("bokeh")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'bokeh'", name="bokeh")
    folder = Path(spec.origin).parent / "server" / "static" / "js"
    return Markup(
        "\n".join((folder / name).read_text("utf-8") for name in ("bokeh.min.js", "bokeh-api.min.js"))
    )


def central_longitude(longitudes: ArrayLike) -> float:
    """The longitude opposite the widest gap, so that a map of Fiji does not span the globe."""
    ordered = np.sort(np.asarray(longitudes, float))
    if not len(ordered):
        return 0.0
    gaps = np.diff(ordered, append=ordered[0] + 360)
    return float(wrapped(ordered[gaps.argmax()] + gaps.max() / 2 + 180))


def to_web_mercator(longitude: np.ndarray, latitude: np.ndarray, centre: float) -> np.ndarray:
    """Whole metres east and north. The east runs on past the antimeridian, unbroken around `centre`."""
    east = np.radians(near_longitude(longitude, centre))
    north = np.arcsinh(np.tan(np.radians(latitude.clip(-89, 89))))
    return np.rint(MERCATOR_RADIUS_M * np.column_stack([east, north])).astype(int)
