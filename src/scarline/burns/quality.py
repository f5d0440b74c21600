"""Read cloud, shadow, snow and water from Landsat's QA_PIXEL and Sentinel-2's SCL."""

import numpy as np
from numpy.typing import NDArray

from scarline.burns.change import strips
from scarline.burns.names import band_label
from scarline.errors import InputError
from scarline.layers.bands import Band

CLEAR, COVERED, CLOUD, ABSENT = range(4)
"""Cloud includes its shadow. Snow and water cover the ground, but do not count towards the cloud limit."""

# Bits: 0 fill, 1 dilated cloud, 2 cirrus, 3 cloud, 4 shadow, 5 snow, 7 water. "Clear" can be set on shadow.
_FILL_BIT, _CLOUD_BITS, _COVER_BITS = 0b1, 0b11110, 0b10100000
_CODES = np.arange(256)
# Classes 2 (dark) and 7 (unclassified) are kept, because fresh scars land in them.
_SCL = np.select(
    [np.isin(_CODES, (2, 4, 5, 7)), np.isin(_CODES, (3, 8, 9, 10)), np.isin(_CODES, (6, 11))],
    [CLEAR, CLOUD, COVERED],
    ABSENT,
).astype(np.uint8)


def states_of(band: Band, codes: NDArray) -> NDArray:
    state = scl_state if is_scl(band, codes) else qa_pixel_state
    return np.concatenate([state(codes[rows]) for rows in strips(codes.shape)])


def is_scl(band: Band, codes: NDArray) -> bool:
    """By its name, or else by its codes: those of QA_PIXEL run into the thousands."""
    label = band_label(band.name) or band_label(band.path.stem)
    if label == "scl" or (label != "qapixel" and not (codes > 11).any()):
        return True
    if band.dtype.itemsize == 1:
        raise InputError(
            f"{band.label} is neither Landsat's QA_PIXEL nor Sentinel-2's SCL. Give one of them."
        )
    return False


def scl_state(codes: NDArray) -> NDArray:
    return _SCL.take(np.fmax(codes, 0).astype(np.uint8))


def qa_pixel_state(codes: NDArray) -> NDArray:
    # No valid cell has the code 0, which is what clipping fills with.
    bits = np.fmax(codes, 1).astype(np.uint16).astype(np.uint8)
    states = (bits & _COVER_BITS > 0) * np.uint8(COVERED)
    states = np.maximum(states, (bits & _CLOUD_BITS > 0) * np.uint8(CLOUD))
    return np.maximum(states, (bits & _FILL_BIT) * np.uint8(ABSENT))
