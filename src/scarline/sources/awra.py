"""AWRA-L, the Australian landscape's daily water balance, cut to a box by NCI's THREDDS server."""

from pathlib import Path

import netCDF4
import pandas as pd
import xarray as xr

from scarline.boxes import Box
from scarline.progress import Progress
from scarline.sources.cache import cached, life_of
from scarline.sources.fetched import Fetched
from scarline.sources.service import NothingFoundError, Reply, Service, ServiceError
from scarline.sources.wanted import Period, in_words

AWRA = Service(
    "NCI's THREDDS server",
    "https://thredds.nci.org.au",
    ("SCARLINE_AWRA_URL", "SCARLINE_THREDDS_URL"),
    read_timeout_s=300,
)
CREDIT = "AWRA-L v7, Australian Bureau of Meteorology (CC BY 4.0)", "https://awo.bom.gov.au/"
ROOT = "/thredds/ncss/grid/iu04/australian-water-outlook/historical/v1/AWRALv7"
FOLDERS = {"sm_pct": "/processed/values/day", "qtot": ""}
AUSTRALIA = Box(112, -44, 154, -10)
FIRST_YEAR = 1911


def soil_moisture_and_runoff(box: Box, days: Period, progress: Progress) -> Fetched:
    """A NetCDF file for each variable and year."""
    part = box.padded(15).snapped(0.05).overlap(AUSTRALIA)
    if part is None or days[0].year < FIRST_YEAR:
        raise NothingFoundError(
            f"AWRA-L covers Australia from {FIRST_YEAR}, and not {box} from {in_words(days)}. "
            "`scarline fetch weather` has soil moisture for the whole world."
        )
    every_day = pd.Series(pd.date_range(*days))
    calls = [(name, year) for _, year in every_day.groupby(every_day.dt.year) for name in FOLDERS]
    paths, notices = [], []
    for done, (name, year) in enumerate(calls):
        progress("Fetching AWRA-L", done, len(calls))
        paths.append(_subset(name, part, year.iloc[0], year.iloc[-1], progress))
        with xr.open_dataset(paths[-1]) as kept:
            if kept.sizes["time"] < len(year):
                notices.append(f"{paths[-1].name} has only {kept.sizes['time']} of the {len(year)} days.")
    return Fetched(paths, *CREDIT, notices)


def _subset(name: str, box: Box, first: pd.Timestamp, last: pd.Timestamp, progress: Progress) -> Path:
    file = f"{name}_{first.year}.nc"
    query = {"var": name, **box._asdict(), "accept": "netcdf4"}
    query |= {"time_start": f"{first:%Y-%m-%d}T00:00:00Z", "time_end": f"{last:%Y-%m-%d}T23:59:59Z"}

    def write(path: Path) -> None:
        dataset = AWRA.ask(
            f"{ROOT}{FOLDERS[name]}/{file}", lambda reply: _read(reply, name), params=query, progress=progress
        )
        try:
            dataset.assign_attrs(attribution=CREDIT[0]).to_netcdf(path, encoding={name: {"zlib": True}})
        except RuntimeError as error:  # as the NetCDF library reports a full disk
            raise OSError(str(error)) from error

    return cached(file, [AWRA.url("/"), query], write, life_of(last))


def _read(reply: Reply, name: str) -> xr.Dataset:
    AWRA.check(reply)
    try:
        with xr.open_dataset(
            xr.backends.NetCDF4DataStore(netCDF4.Dataset("reply", memory=reply.body))
        ) as whole:
            values = whole[name].load()
    except (OSError, RuntimeError) as error:
        raise ValueError("This is not a whole NetCDF file.") from error
    if values.attrs.get("units") == "relative":
        raise ServiceError(f"{AWRA.title} sent decile ranks of {name}, and not its values.")
    values = values.copy(data=values.where(values >= 0).values)
    if values.isnull().all():
        raise NothingFoundError(f"AWRA-L has no {name} in the area. Check that it is Australian land.")
    if name == "sm_pct":  # a fraction in most years' files, and a percentage in some
        values = (values / 100 if values.max() > 1.5 else values).assign_attrs(units="fraction")
    return values.drop_encoding().to_dataset(name=name)
