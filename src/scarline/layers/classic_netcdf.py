"""The classic NetCDF format has no checksum, and its library reads a missing end as zeros."""

import threading
from pathlib import Path

from scarline.errors import InputError

NETCDF_LOCK = threading.RLock()
"""The NetCDF library may crash if two threads are in it, and xarray's own lock covers only the values."""


def check_whole(path: Path) -> None:
    """Refuse a classic file that is shorter than the values that it declares."""
    with path.open("rb") as file:
        if file.read(3) != b"CDF":
            return
    import netCDF4

    with NETCDF_LOCK, netCDF4.Dataset(path) as dataset:
        declared = sum(variable.size * variable.dtype.itemsize for variable in dataset.variables.values())
    if declared > path.stat().st_size:
        raise InputError(f"{path} is cut short. Download it again.")
