"""Read cloud, shadow, snow and water from Landsat's QA_PIXEL and Sentinel-2's SCL."""

import numpy as np
from numpy.typing import NDArray

from scarline.burns.names import band_label
from scarline.errors import InputError
from scarline.layers.bands import Band

CLEAR, CLOUD, COVERED, ABSENT = range(4)
"""Cloud includes its shadow. Snow and water cover the ground, but do not count towards the cloud limit."""

_CODES = np.arange(2**16)
# Bits: 0 fill, 1 dilated cloud, 2 cirrus, 3 cloud, 4 shadow, 5 snow, 7 water. "Clear" can be set on shadow.
_QA_PIXEL = np.select(
    [(_CODES & 1 > 0) | (_CODES == 0), _CODES & 0b11110 > 0, _CODES & 0b10100000 > 0],
    [ABSENT, CLOUD, COVERED],
    CLEAR,
).astype(np.uint8)
# Classes 2 (dark) and 7 (unclassified) are kept, because fresh scars land in them.
_SCL = np.select(
    [np.isin(_CODES, (2, 4, 5, 7)), np.isin(_CODES, (3, 8, 9, 10)), np.isin(_CODES, (6, 11))],
    [CLEAR, CLOUD, COVERED],
    ABSENT,
).astype(np.uint8)


def ground_state(band: Band, codes: NDArray) -> NDArray:
    """Turn a quality band's codes, NaN where it has none, into CLEAR, CLOUD, COVERED or ABSENT."""
    codes = np.fmax(codes, 0).astype(np.uint16)
    label = band_label(band.name) or band_label(band.path.stem)
    is_scl = label == "scl" or (label != "qapixel" and codes.max() <= 11)
    if not is_scl and band.dtype.itemsize == 1:
        raise InputError(
            f"{band.label} is neither Landsat's QA_PIXEL nor Sentinel-2's SCL. Give one of them."
        )
    return (_SCL if is_scl else _QA_PIXEL).take(codes)
