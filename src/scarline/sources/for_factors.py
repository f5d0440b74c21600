"""What the twelve factors need, for an area and some years."""

from collections.abc import Callable, Collection

from scarline.boxes import Box
from scarline.progress import Progress
from scarline.sources import modis, weather
from scarline.sources.fetched import Fetched
from scarline.sources.land_cover import land_cover
from scarline.sources.overpass import ROADS, SETTLEMENTS, nearest_features
from scarline.sources.service import NothingFoundError, ServiceError
from scarline.sources.wanted import Period

NDVI_LEAD_DAYS = 32  # the first days take the composite before them


def inputs(
    names: Collection[str], box: Box, days: Period, cell_m: float, progress: Progress
) -> tuple[dict[str, Fetched], list[str]]:
    """The inputs of these names, and why any of them do not exist. An outage is an error."""
    near = box.padded(1)
    fetchers: dict[str, Callable[[], Fetched]] = {
        "land_cover": lambda: land_cover(near, days[1].year, progress, cell_m=cell_m / 2),
        "ndvi": lambda: modis.ndvi(near, days, progress, NDVI_LEAD_DAYS),
        "settlements": lambda: nearest_features(SETTLEMENTS, box, progress),
        "roads": lambda: nearest_features(ROADS, box, progress),
        "stations": lambda: weather.over_area(box, days, ["wind", "temperature", "rainfall"], progress),
    }
    found, absent = {}, []
    for name in filter(names.__contains__, fetchers):
        try:
            found[name] = fetchers[name]()
        except NothingFoundError as error:
            absent.append(str(error))
        except ServiceError as error:
            option = f"--{name.replace('_', '-')}"
            raise ServiceError(f"{error} What was fetched so far is kept. Or give {option} a file.") from None
    return found, absent
