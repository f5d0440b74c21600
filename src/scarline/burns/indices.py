"""The burn ratios, and the USGS severity classes."""

import numpy as np
from numpy.typing import NDArray

UNKNOWN = 255
"""Nodata in the maps of classes."""

SEVERITY_NAMES = ("unburned", "low", "moderate-low", "moderate-high", "high")
SEVERITY_LIMITS = (0.10, 0.27, 0.44, 0.66)  # Key and Benson 2006


def nbr(nir: NDArray, swir: NDArray) -> NDArray:
    """The normalised burn ratio of two reflectances. It is NaN where both are zero.

    The susceptibility paper prints it with the sign reversed.
    """
    nir, swir = (np.maximum(band, 0, dtype=np.float32) for band in (nir, swir))
    with np.errstate(invalid="ignore"):
        return (nir - swir) / (nir + swir)


def rdnbr(dnbr: NDArray, nbr_pre: NDArray) -> NDArray:
    """Relative dNBR (Miller and Thode 2007)."""
    return dnbr / np.sqrt(np.maximum(np.abs(nbr_pre), 0.001))


def rbr(dnbr: NDArray, nbr_pre: NDArray) -> NDArray:
    """The relativised burn ratio (Parks and others 2014)."""
    return dnbr / (nbr_pre + 1.001)


def severity_class(dnbr: NDArray) -> NDArray:
    """The position in `SEVERITY_NAMES`."""
    return sum((dnbr >= np.float32(limit) for limit in SEVERITY_LIMITS), np.zeros(dnbr.shape, np.uint8))
