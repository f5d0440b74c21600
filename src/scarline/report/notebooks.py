"""What a result shows in a notebook."""

from collections.abc import Iterable
from html import escape

import pandas as pd


def notebook_view(sentences: Iterable[str], table: pd.DataFrame) -> str:
    """Users' text stays text."""
    return "".join(f"<p>{escape(text)}</p>" for text in sentences) + table.to_html(max_rows=30, na_rep="-")
