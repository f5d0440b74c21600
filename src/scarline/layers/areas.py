"""An area as users give it: a box in degrees, or a file of polygons."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from scarline.errors import InputError
from scarline.layers.grid import Bounds
from scarline.layers.paths import SomePath

SomeArea = SomePath | Sequence[float]


def as_box(area: SomeArea) -> Bounds | None:
    """None for a path."""
    if isinstance(area, os.PathLike) or (isinstance(area, str) and ("," not in area or Path(area).exists())):
        return None
    with suppress(ValueError):
        west, south, east, north = map(float, area.split(",") if isinstance(area, str) else area)
        return west, south, east, north
    raise InputError(
        f"The area {area!r} is neither a file nor four numbers. Write it like 1.2,41.8,1.8,42.3."
    )
