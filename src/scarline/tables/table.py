"""A table that knows where its rows came from, so that messages can point at them."""

import re
import unicodedata
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from scarline.errors import InputError

BLANKS = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "nat", "none", "null"})
_UNIT = r"(?<=\d)\s*(mw|km|k|°)$"
_GROUPED_THOUSANDS = r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"
_DOTTED_THOUSANDS = r"-?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"


def key(name: object) -> str:
    """Reduce a column name or keyword to letters and digits: 'Acq Date (UTC)' gives 'acqdate'."""
    text = unicodedata.normalize("NFKD", str(name)).casefold()
    return re.sub(r"(?<=.)(\(.*\)|\[.*\])|[\W_]", "", text)


@dataclass(frozen=True)
class Table:
    source: str
    rows: pd.DataFrame
    """Indexed by the number that the user sees: the line, row or record."""
    row_word: str = "row"
    decimal_commas: bool = False
    """Whether its numbers have them, so that a dot before three digits marks thousands."""

    def fail(self, row: Hashable, finding: str) -> NoReturn:
        raise InputError(f"{self.source}, {self.row_word} {row}: {finding}")

    def convert(self, column: Hashable, read: Callable[[Any], Any]) -> pd.Categorical:
        """Apply `read` once to each distinct value of a column of keywords. None stays missing."""
        codes, values = pd.factorize(self.rows[column], use_na_sentinel=False)
        return pd.Categorical([None if pd.isna(value) else read(value) for value in values]).take(codes)

    def text(self, column: Hashable) -> tuple[np.ndarray, pd.Series]:
        """Return each row's index into the column's distinct values, as tidy text indexed by first row."""
        codes, values = pd.factorize(self.rows[column], use_na_sentinel=False)
        first_rows = self.rows.index[pd.Series(codes).drop_duplicates().index]
        text = pd.Series(values, first_rows, dtype=object).astype(str).fillna("")
        text = text.str.normalize("NFKC").str.strip().str.replace("\N{MINUS SIGN}", "-")
        return codes, text.mask(text.str.casefold().isin(BLANKS), "")

    def numbers(self, column: Hashable, missing: frozenset[str] = frozenset()) -> np.ndarray:
        """Read a column as floats. Blanks and the lower-case words in `missing` give NaN."""
        if pd.api.types.is_numeric_dtype(self.rows[column]):
            return self.rows[column].to_numpy(float, na_value=np.nan, copy=True)
        codes, written = self.text(column)
        text = written.str.casefold().str.replace(_UNIT, "", regex=True)
        text = text.mask(text.isin(missing), "")
        text = text.str.replace(r"(?<=\d)[ '](?=\d{3})", "", regex=True)
        dotted = text[text.str.contains(".", regex=False)]
        if self.decimal_commas and dotted.str.fullmatch(_DOTTED_THOUSANDS).all():
            text = text.str.replace(".", "")
        with_comma = text[text.str.contains(",")]
        if with_comma.str.fullmatch(_GROUPED_THOUSANDS).all() and (
            text.str.contains(r"\.|,.*,").any() or (len(with_comma) and self._commas_group_thousands())
        ):
            text = text.str.replace(",", "")
        else:
            text = text.str.replace(r"\.(?=.*,)", "", regex=True).str.replace(",", ".")
        values = pd.to_numeric(text, errors="coerce").astype(float)
        for row, value in written[values.isna() & (text != "")].items():
            self.fail(row, f"{column} is {value[:40]!r}, not a number. Correct or remove it.")
        return values.to_numpy()[codes]

    def _commas_group_thousands(self) -> bool:
        """A column of numbers like 412,500 cannot say so itself, but the others can."""
        head = self.rows.head(1000)
        cells = pd.Series(
            [cell.strip() for cell in head.to_numpy().ravel() if isinstance(cell, str)], dtype=str
        )
        with_comma = cells[cells.str.fullmatch(r"-?[\d.,]*\d,\d[\d.]*")]
        dotted = cells[cells.str.fullmatch(r"-?\d+\.\d+")]
        return with_comma.str.fullmatch(_GROUPED_THOUSANDS).all() and bool(
            with_comma.str.contains(r"\.|,.*,").any()
            or not dotted.str.fullmatch(_DOTTED_THOUSANDS).all()
            or (head.select_dtypes(float) % 1 > 0).any(axis=None)
        )
