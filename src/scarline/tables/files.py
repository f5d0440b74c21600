"""Find the table in a text file or a workbook."""

import csv
import gzip
import re
import warnings
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pandas as pd

from scarline.errors import InputError
from scarline.limits import check_packed, check_text
from scarline.tables.table import Table

TEXT = {".csv", ".txt", ".tsv"}
WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 50
LONGEST_HEADER = 20_000

IsHeader = Callable[[Sequence[str]], bool]


class NoHeaderError(InputError):
    """No line looks like the header that the caller asked for."""

    def __init__(self, source: str, first_lines: Sequence[str]) -> None:
        self.opening = next((line.strip()[:200] for line in first_lines if line.strip()), "")
        self.is_text = (
            "\0" not in "".join(first_lines) and self.opening.count("\N{REPLACEMENT CHARACTER}") <= 5
        )
        super().__init__(
            f"{source} has no header row that scarline knows. It begins {self.opening!r}."
            if self.is_text
            else f"{source} is not UTF-8 text. Save it as CSV UTF-8, or correct its extension."
        )


def read_text_table(path: Path, is_header: IsHeader, source: str | None = None) -> Table:
    """Read delimited text, plain or gzipped, from the first line that `is_header` accepts."""
    source = source or str(path)
    open_text = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        # Bytes that are not UTF-8 can only sit in names, so replacing them changes no number.
        with open_text(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            lines: list[str] = []
            for line in islice(iter(lambda: file.readline(LONGEST_HEADER), ""), HEADER_WITHIN_LINES):
                lines.append(line)
                if "\0" not in line and (header := _split_header(line, is_header)):
                    break
            else:
                raise NoHeaderError(source, lines)
            separator, names = header
            check_text(path, source, len(names))
            mark = re.escape(separator)
            decimal_commas = separator != "," and bool(
                re.search(rf'(^|{mark}) ?"?-?\d+,\d+"?({mark}|$)', file.read(LONGEST_HEADER), re.MULTILINE)
            )
            with warnings.catch_warnings():
                warnings.simplefilter("error", pd.errors.ParserWarning)
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)
                file.seek(0)
                rows = pd.read_csv(
                    file,
                    sep=separator,
                    skiprows=len(lines),
                    names=range(len(names)),
                    index_col=False,
                    dtype=str if decimal_commas else None,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise InputError(
            f"{source} has rows that do not match its header ({str(error).strip()}). Correct those rows; "
            "if the numbers have decimal commas, save the file with semicolons between the fields."
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {source}: {error}. Check the file, or download it again.") from error
    rows.index += len(lines) + 1
    if len(rows) > 1 and rows.iloc[:-1, -1].notna().all() and _ends_early(path, separator, len(names)):
        raise InputError(f"{source}, line {rows.index[-1]}: the file is cut off here. Download it again.")
    return replace(_tidy(source, rows, names, "line"), decimal_commas=decimal_commas)


def read_sheets(path: Path, is_header: IsHeader, source: str | None = None) -> list[Table]:
    """Read every sheet of a workbook that has a row that `is_header` accepts."""
    from python_calamine import CalamineError

    source = source or str(path)
    check_packed(path, source)
    try:
        sheets = pd.read_excel(path, sheet_name=None, header=None, engine="calamine")
    except (CalamineError, OSError) as error:
        raise InputError(f"Cannot read {source} as a workbook: {error}. Save it again.") from error
    tables, seen = [], []
    for name, sheet in sheets.items():
        sheet.index += 1
        for number, cells in sheet.head(HEADER_WITHIN_LINES).iterrows():
            names = ["" if pd.isna(cell) else str(cell) for cell in cells]
            seen.append(",".join(filter(None, names)))
            if is_header(names):
                tables.append(_tidy(f"{source}, sheet {name}", sheet.loc[number + 1 :], names, "row"))
                break
    if not tables:
        raise NoHeaderError(source, seen)
    return tables


def _split_header(line: str, is_header: IsHeader) -> tuple[str, list[str]] | None:
    for separator in SEPARATORS:
        names = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        if is_header(names):
            return separator, names
    return None


def _ends_early(path: Path, separator: str, fields: int) -> bool:
    """A download that stops inside a time or a number would otherwise be read as another value."""
    if path.suffix.lower() == ".gz":
        return False  # its checksum has shown it to be whole
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - LONGEST_HEADER, 0))
        last = re.split(rb"[\r\n]", file.read())[-1]
    return 0 < last.count(separator.encode()) < fields - 1


def _tidy(source: str, rows: pd.DataFrame, names: list[str], row_word: str) -> Table:
    rows = rows.set_axis([name.strip() for name in names], axis="columns")
    rows = rows.loc[:, (rows.columns != "") & ~rows.columns.duplicated()]
    first = rows.iloc[:, 0]
    empty = rows[first.isna()].isna().all(axis="columns")
    repeated_header = first.index[first == rows.columns[0]]  # left by joining files end to end
    unwanted = empty.index[empty].union(repeated_header)
    return Table(source, rows.drop(unwanted) if len(unwanted) else rows, row_word)
