"""What earlier runs took from the keyless feeds, which themselves hold only a week.

It is kept by squares of ten degrees, so that a box that moves or grows a little keeps its past.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np
import pandas as pd

from scarline.boxes import Box
from scarline.errors import InputError
from scarline.sources.cache import cache_folder, unwritable
from scarline.sources.firms import COLUMNS, DAY, Satellite, joined, within
from scarline.sources.service import ServiceError

FORMAT_VERSION = 1
SQUARE_DEGREES = 10
MANY_ROWS = 200  # FIRMS withdraws rows, but never nine in ten of so many
KEPT = 40 * DAY
Span = tuple[pd.Timestamp, pd.Timestamp]

_NAMES = [*COLUMNS.split(), "brightness", "bright_t31"]
_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS detections (feed, square, time, {", ".join(_NAMES)});
    CREATE INDEX IF NOT EXISTS by_square ON detections (feed, square, time);
    CREATE TABLE IF NOT EXISTS watched (feed, square, start, stop);
    PRAGMA user_version = {FORMAT_VERSION};
"""


def record(satellite: Satellite, box: Box, feed: pd.DataFrame) -> None:
    """Replace what is kept from the feed's first row on: re-issued rows shift, and some are withdrawn."""
    if feed.empty:
        return
    squares, oldest = _squares(box), int((pd.Timestamp.now("UTC") - KEPT).timestamp())
    seconds = feed["time"].astype("int64")
    start, stop = int(seconds.min()), int(seconds.max())
    rows = feed.filter(_NAMES).assign(
        feed=satellite.name, square=_square(feed["latitude"], feed["longitude"]), time=seconds
    )
    rows = rows[rows["square"].isin(squares)]
    windows = [(satellite.name, square, start) for square in squares]
    with _database() as database:
        counting = "SELECT COUNT(*) FROM detections WHERE feed = ? AND square = ? AND time >= ?"
        kept = sum(database.execute(counting, window).fetchone()[0] for window in windows)
        if kept >= MANY_ROWS and len(rows) < kept / 10:
            raise ServiceError(
                f"The {satellite.name} feed has lost {kept - len(rows):,} of the {kept:,} rows that it had "
                "here, so it is incomplete. Try again later."
            )
        database.execute("DELETE FROM detections WHERE time < ?", [oldest])
        database.execute("DELETE FROM watched WHERE stop < ?", [oldest])
        database.executemany("DELETE FROM detections WHERE feed = ? AND square = ? AND time >= ?", windows)
        database.executemany("DELETE FROM watched WHERE feed = ? AND square = ? AND start >= ?", windows)
        database.executemany(
            "UPDATE watched SET stop = ? WHERE feed = ? AND square = ? AND stop > ?",
            [(start, *window) for window in windows],
        )
        database.executemany("INSERT INTO watched VALUES (?, ?, ?, ?)", [(*each, stop) for each in windows])
        database.executemany(
            f"INSERT INTO detections ({', '.join(rows)}) VALUES ({', '.join('?' * rows.shape[1])})",
            rows.itertuples(index=False),
        )


def kept_rows(satellite: Satellite, box: Box) -> pd.DataFrame:
    query = f"SELECT time, {', '.join(_NAMES)} FROM detections WHERE feed = ? AND square IN ({_listed(box)})"
    with _database() as database:
        chunks = pd.read_sql(query, database, params=[satellite.name], chunksize=100_000)
        rows = joined([within(box, chunk).dropna(axis="columns", how="all") for chunk in chunks])
    rows["time"] = pd.to_datetime(rows["time"].astype("int64"), unit="s", utc=True)
    return rows


def watched(satellite: Satellite, box: Box) -> list[Span]:
    """The periods, in order, for which all of the box is kept."""
    query = f"SELECT start, stop FROM watched WHERE feed = ? AND square IN ({_listed(box)})"
    with _database() as database:
        starts, stops = np.array(database.execute(query, [satellite.name]).fetchall(), int).reshape(-1, 2).T
    # One square's periods never overlap, so counting the periods that are open counts the squares.
    changes = pd.concat([pd.Series(1, starts), pd.Series(-1, stops + 1)]).groupby(level=0).sum()
    is_whole = changes.cumsum() >= len(_squares(box))
    edges = pd.to_datetime(changes.index[is_whole != is_whole.shift(fill_value=False)], unit="s", utc=True)
    return list(zip(edges[::2], edges[1::2] - pd.Timedelta(seconds=1), strict=True))


def _square(latitude: pd.Series, longitude: pd.Series) -> pd.Series:
    return ((latitude + 90) // SQUARE_DEGREES * 100 + (longitude + 180) % 360 // SQUARE_DEGREES).astype(int)


def _squares(box: Box) -> list[int]:
    corners = pd.DataFrame(box.tiles(SQUARE_DEGREES))
    return _square(corners["south"], corners["west"]).tolist()


def _listed(box: Box) -> str:
    return ", ".join(map(str, _squares(box)))


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    path = cache_folder() / "firms-history.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=120)) as database:
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{path} was written by a newer scarline. Upgrade, or set SCARLINE_CACHE_DIR."
                )
            if not version:
                database.executescript(_SCHEMA)
            with database:
                yield database
    except (OSError, sqlite3.OperationalError) as error:
        raise unwritable(error) from error
    except (sqlite3.DatabaseError, pd.errors.DatabaseError) as error:
        raise InputError(
            f"{path} is damaged. Delete it, and the history of detections starts anew."
        ) from error
