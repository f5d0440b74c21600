"""A station table once read, and the options for reading it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import pandas as pd
from odc.geo.crs import CRS

from scarline.errors import InputError
from scarline.layers.notices import Notify
from scarline.layers.units import Unit
from scarline.layers.weather.series import Calendar
from scarline.tables import DateOrder


@dataclass(frozen=True)
class TableOptions:
    units: Mapping[str, Unit]
    columns: Mapping[str, str]
    crs: CRS | None
    date_order: DateOrder | None
    notify: Notify


@dataclass
class Reports:
    rows: pd.DataFrame
    """`longitude`, `latitude`, `time` in seconds if the table has times, and the variables."""
    calendar: Calendar | None = None
    rates: dict[str, float] = field(default_factory=dict)
    """For amounts given as rates, the seconds that they are per."""
    running_rain: bool = False
    """Whether rain adds up within each hour, as at airports."""
    problems: dict[str, Hashable | InputError] = field(default_factory=dict)
    """Variables that cannot be used: the column whose unit is unknown, or the fault."""
