"""What station tables and gridded files have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.layers.weather.series import Series


@dataclass(frozen=True)
class Field:
    """One variable at the sites (stations or cells) around a grid."""

    units: str
    is_amount: bool
    spread: Callable[[NDArray], NDArray]
    """Takes one value for each site onto the grid."""
    series: Sequence[Series] = ()
    """Their columns, side by side, are the sites."""
    normals: NDArray | None = None
    """One value for each site, in place of `series`, where the file has no times."""


class Source(Protocol):
    name: str

    @property
    def variables(self) -> Sequence[str]: ...

    def span(self, variable: str) -> tuple[float, float] | None:
        """The first and last time, in seconds since 1970."""

    def check_units(self, variables: Sequence[str]) -> None:
        """Ask at once for all units that cannot be known."""

    def field(self, variable: str, grid: GeoBox, start: float, end: float) -> Field:
        """Read at least the times from `start` to `end`."""
