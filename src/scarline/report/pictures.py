"""Small map images for pages."""

import base64
import io
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

NODATA = 255  # the palette's transparent entry


def palette_png(indices: NDArray, palette: NDArray) -> str:
    image = Image.fromarray(np.nan_to_num(indices, nan=NODATA).astype(np.uint8))
    image.putpalette(palette.astype(np.uint8).tobytes().ljust(768, b"\0"))
    file = io.BytesIO()
    image.save(file, "PNG", transparency=NODATA, compress_level=3)
    return base64.b64encode(file.getvalue()).decode()


def scale_bar(width_m: float) -> dict[str, Any]:
    power = 10 ** math.floor(math.log10(width_m / 3))
    length = max(size * power for size in (1, 2, 5) if size * power <= width_m / 3)
    label = f"{length / 1000:g} km" if length >= 1000 else f"{length:g} m"
    return {"label": label, "percent": 100 * length / width_m}
