"""An area as users give it: a box in degrees, or a file of polygons."""

import os
import re
from collections.abc import Sequence

from scarline.boxes import Box
from scarline.layers.paths import SomePath

SomeArea = SomePath | Sequence[float]


def as_box(area: SomeArea) -> Box | None:
    """None for a path."""
    if isinstance(area, os.PathLike):
        return None
    if isinstance(area, str):
        is_meant_as_box = "," in area or re.fullmatch(r"[-.;\d\s]*", area)
        if not is_meant_as_box or os.path.lexists(area.partition("#")[0]):
            return None
    return Box.of(area)
