"""Tables of fires, and tables of labelled points that carry their own factors."""

import os
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scarline.detections.names import COLUMNS
from scarline.errors import InputError
from scarline.layers.paths import split_part
from scarline.layers.places import POINT_FILES, is_table, position_columns, read_tables
from scarline.layers.rasters import USUAL_FILLS
from scarline.susceptibility.encoding import Factor
from scarline.susceptibility.inputs.names import Choices, names_one_of
from scarline.susceptibility.inputs.records import UNDATED, YEARS
from scarline.tables import DateOrder, NoHeaderError, Table, key, read_times

_USUAL = {
    "fire": "fire wildfire burned burnt label target presence occurrence isfire fires class",
    "date": "date firedate igdate ignitiondate startdate alarmdate discoverydate acqdate initialdate fecha",
    "year": "year fireyear yr ano anno annee",
}
LABEL_NAMES, DATE_NAMES, YEAR_NAMES = (names.split() for names in _USUAL.values())
MEANINGS = ("fire", "date", "year", "x", "y", *COLUMNS)
MAX_TEXT_CLASSES = 100
_ANSWERS = {
    **dict.fromkeys(["true", "yes", "y", "fire", "burned", "burnt", "presence", "present"], 1.0),
    **dict.fromkeys(
        ["false", "no", "n", "nofire", "nonfire", "notfire", "unburned", "unburnt", "absence", "absent"], 0.0
    ),
    "": np.nan,
}
_IDENTIFIER = r"(?i)^(\w*[_ ])?(id|fid|oid|objectid|pointid|index|row)$|^unnamed|^system:index$"


@dataclass(frozen=True)
class Reading:
    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: DateOrder | None = None

    def __post_init__(self) -> None:
        if unknown := set(self.columns) - set(MEANINGS):
            raise InputError(
                f"--column cannot name {min(unknown)!r}. It names {', '.join(dict.fromkeys(MEANINGS))}."
            )

    def column(self, table: Table, meaning: str, usual: Sequence[str]) -> Hashable | None:
        by_key = {key(name): name for name in table.rows}
        if meaning not in self.columns:
            return next((by_key[name] for name in usual if name in by_key), None)
        if key(self.columns[meaning]) not in by_key:
            raise InputError(
                f"{table.source} has no column {self.columns[meaning]!r} for {meaning}; its columns are "
                f"{', '.join(map(str, table.rows.columns[:30]))}. Check --column."
            )
        return by_key[key(self.columns[meaning])]

    def label_column(self, table: Table) -> Hashable | None:
        """A column of that name may as well hold each fire's name or number, so its values decide."""
        if "fire" in self.columns:
            return self.column(table, "fire", ())
        for name in LABEL_NAMES:
            if (column := self.column(table, "fire", [name])) is not None:
                codes, text = table.text(column)
                answers = (text.map(key).isin(_ANSWERS) | text.str.fullmatch(r"[01]([.,]0*)?")).to_numpy()
                if len(codes) and answers[codes].mean() > 0.9 and (text != "").any():
                    return column
        return None

    def is_header(self, names: Iterable[str]) -> bool:
        names = [name for name in names if name.strip()]
        labels = [key(self.columns["fire"])] if "fire" in self.columns else LABEL_NAMES
        labelled = len(names) > 1 and any(key(name) in labels for name in names)
        return labelled or position_columns(names, self.columns) is not None


@dataclass(frozen=True)
class LabelledPoints:
    table: Table
    burned: NDArray
    factors: list[Factor]
    values: dict[str, NDArray]
    class_names: dict[str, dict[float, str]]
    left_out: dict[str, str]
    years: NDArray


def open_table(path: Path, reading: Reading) -> Table:
    try:
        first, *others = read_tables(path, reading.is_header)
    except NoHeaderError as error:
        raise InputError(
            f"{error} A table of fires needs longitude and latitude, x and y, or a column `fire` of 1 and 0. "
            "Name them with --column, as in --column fire=Burnt."
        ) from error
    if others:
        return replace(first, rows=pd.concat([table.rows for table in (first, *others)], ignore_index=True))
    return first


def frame_table(frame: pd.DataFrame) -> Table:
    """As in a file, the first of two columns with one name is read."""
    rows = pd.DataFrame(frame).loc[:, ~frame.columns.duplicated()]
    return Table("The data frame", rows.reset_index(drop=True))


def read_labels(table: Table, column: Hashable) -> NDArray:
    """1, 0, or NaN where blank."""
    codes, text = table.text(column)
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    labels = numbers.where(numbers >= 0).clip(upper=1).where(numbers % 1 == 0)
    labels = labels.fillna(text.where(numbers.isna(), "").map(key).map(_ANSWERS).astype(float))
    for row, value in text[labels.isna() & (text != "")].items():
        table.fail(row, f"{column} is {value[:40]!r}. Write 1 for fire and 0 for none.")
    return labels.to_numpy()[codes]


def read_years(table: Table, reading: Reading, otherwise: int = UNDATED) -> NDArray:
    date, year = reading.column(table, "date", DATE_NAMES), reading.column(table, "year", YEAR_NAMES)
    years = np.full(len(table.rows), np.nan)
    if year is not None and "date" not in reading.columns:
        years = table.numbers(year)
        years[(years < YEARS[0]) | (years > YEARS[1])] = np.nan
    if date is not None and (missing := np.isnan(years)).any():
        rest = replace(table, rows=table.rows[missing])
        years[missing] = read_times(rest, date, order=reading.date_order).year.to_numpy(
            float, na_value=np.nan
        )
    return np.nan_to_num(years, nan=otherwise).astype(np.int16)


def labelled_points(table: Table, reading: Reading, choices: Choices) -> LabelledPoints:
    label = reading.label_column(table)
    if label is None:
        raise InputError(
            f"{table.source} has no column of 1 for fire and 0 for none. Name it with --column fire=NAME; "
            "or, if every row is a fire, give --factors."
        )
    labels = read_labels(table, label)
    table = replace(table, rows=table.rows[~np.isnan(labels)])
    placing = [reading.column(table, "date", DATE_NAMES), reading.column(table, "year", YEAR_NAMES)]
    placing += [
        *(position_columns(table.rows, reading.columns) or ()),
        *(position_columns(table.rows, {"longitude": "\0"}) or ()),
    ]
    columns = {str(column): column for column in table.rows if column not in (label, "geometry", *placing)}
    choices.check(columns)
    factors, values, class_names, left_out = [], {}, {}, {}
    for name, column in columns.items():
        if names_one_of(name, choices.exclude):
            continue
        codes, text = table.text(column)
        spelled = text.str.casefold().str.rstrip(".")
        written = (text != "").to_numpy()[codes]
        numeric = text.str.fullmatch(r"[-+]?[\d.,' ]*\d[\d.,]*([eE][-+]?\d+)?").to_numpy()[codes]
        if re.search(_IDENTIFIER, name) and not names_one_of(name, [*choices.keep, *choices.categorical]):
            left_out[name] = "it numbers the rows"
        elif numeric.sum() >= 0.8 * written.sum():
            factors.append(Factor(name, choices.kind(name)))
            numbers = table.numbers(column)
            fills = [*USUAL_FILLS, *[-1] * (factors[-1].kind == "bearings")]
            is_value = (np.abs(numbers) < 1e19) & ~np.isin(numbers, fills)
            values[name] = np.where(is_value, numbers, np.nan).astype(np.float32)
        elif len(words := sorted(set(spelled) - {""})) > MAX_TEXT_CLASSES:
            left_out[name] = "it is text with too many different values to be classes"
        else:
            numbered = spelled.map({word: code for code, word in enumerate(words)})
            values[name] = numbered.to_numpy(np.float32)[codes]
            factors.append(Factor(name, "classes", legend="text"))
            class_names[name] = {float(code): word for code, word in enumerate(words)}
    if not factors:
        raise InputError(f"{table.source} has no columns of factors. Add some, or give --factors.")
    burned = labels[~np.isnan(labels)] > 0
    return LabelledPoints(table, burned, factors, values, class_names, left_out, read_years(table, reading))


def open_tables(sources: Sequence[Any], reading: Reading, merge: bool) -> list[Table]:
    tables = []
    for source in sources:
        if isinstance(source, pd.DataFrame):
            table = frame_table(source)
            if getattr(source, "active_geometry_name", None):
                points = source.geometry.representative_point()
                rows = table.rows.drop(columns=source.active_geometry_name)
                table = replace(table, rows=rows.assign(x=points.x.to_numpy(), y=points.y.to_numpy()))
            tables.append(table)
        elif isinstance(source, str | os.PathLike) and (
            is_table(path := split_part(source)[0]) or path.suffix.lower() in POINT_FILES
        ):
            tables.append(open_table(path, reading))
        else:
            raise InputError(
                "No factors were given. Give --factors a folder of rasters, as `scarline factors` makes."
            )
    if merge and len(tables) > 1:
        return [replace(tables[0], rows=pd.concat([table.rows for table in tables], ignore_index=True))]
    return tables
