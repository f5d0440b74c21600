"""Prepared fires on disk, as Zarr, read a day at a time."""

import warnings
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
import zarr
from cachetools import LRUCache
from zarr.codecs import ZstdCodec

from scarline.errors import InputError
from scarline.layers import on_grid
from scarline.report.folder import written_before
from scarline.spread.daily.progressions import Progression

NAME = "fires.zarr"
FORMAT_VERSION = 1
CACHE_BYTES = 1024**3
CHECKED = ZstdCodec(checksum=True)


def is_store(folder: Path) -> bool:
    return (folder / NAME).is_dir()


def write_fire(folder: Path, fire: Progression, channels: Iterable[tuple[str, np.ndarray]]) -> None:
    """Write one group, a channel at a time, that `xarray.open_zarr` opens with its days and CRS."""
    axes = on_grid(fire.burning, fire.grid, day=fire.days).coords
    xr.Dataset(coords=axes).to_zarr(folder / NAME, group=fire.name, mode="a", consolidated=False)
    group = zarr.open_group(folder / NAME, path=fire.name, mode="a")
    for name, values in chain([("fire", fire.burning.astype(np.uint8))], channels):
        group.create_array(
            name,
            data=values,
            chunks=(1, *fire.grid.shape.yx)[-values.ndim :],
            compressors=CHECKED,
            fill_value=np.nan if values.dtype.kind == "f" else 0,
            dimension_names=("day", "y", "x")[-values.ndim :],
            attributes={"grid_mapping": "spatial_ref"},
        )


def write_about(folder: Path, about: dict[str, Any]) -> None:
    zarr.open_group(folder / NAME, mode="a").attrs.update(about | {"format_version": FORMAT_VERSION})


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            with warnings.catch_warnings(action="ignore"):
                root = zarr.open_group(folder / NAME, mode="r")
            self.about: dict[str, Any] = dict(root.attrs)
            if self.about["format_version"] > FORMAT_VERSION:
                raise InputError(f"{folder} was prepared by a newer scarline. Upgrade scarline to use it.")
            self.fires: dict[str, dict[str, Any]] = {fire["name"]: fire for fire in self.about["fires"]}
            self.channels: list[str] = self.about["channels"]
        except InputError:
            raise
        except (OSError, KeyError, ValueError, TypeError) as error:
            raise self._damaged() from error
        # Zarr reads a missing chunk as a day without fire, so an unfinished copy would pass.
        written = (name for name in written_before(folder, "prepare") if name.startswith(f"{NAME}/"))
        if not all((folder / name).is_file() for name in written):
            raise self._damaged()
        self._root = root
        self._arrays: dict[tuple[str, str], Any] = {}
        self._maps: LRUCache = LRUCache(CACHE_BYTES, getsizeof=lambda values: values.nbytes)

    def map(self, fire: str, channel: str, day: int) -> np.ndarray:
        """Before a fire's first day nothing burns, and the layers are those of the first day."""
        if channel == "fire" and day < 0:
            return np.zeros(self.fires[fire]["shape"], np.uint8)
        try:
            if (fire, channel) not in self._arrays:
                self._arrays[fire, channel] = self._root[f"{fire}/{channel}"]
            array = self._arrays[fire, channel]
            index = max(day, 0) if array.ndim == 3 else ...
            if (values := self._maps.get((fire, channel, index))) is None:
                values = self._maps[fire, channel, index] = array[index]
        except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
            raise self._damaged() from error
        return values

    def frames(
        self, fire: str, channels: Sequence[str], days: range, window: tuple[slice, slice]
    ) -> np.ndarray:
        """By day, channel, row and column."""
        return np.array(
            [[self.map(fire, name, day)[window] for name in channels] for day in days], np.float32
        )

    def _damaged(self) -> InputError:
        return InputError(f"The prepared data in {self.folder} is damaged. Run `scarline prepare` again.")
