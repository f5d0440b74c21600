"""Write tables that are safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Text that would be run as a formula gets an apostrophe before it. The BOM makes Excel read UTF-8."""
    formula = r"^(\s*[=+\-@])"
    safe = table.replace(formula, r"'\1", regex=True)
    safe.columns = safe.columns.astype(str).str.replace(formula, r"'\1", regex=True)
    safe.to_csv(path, index=False, encoding="utf-8-sig")
