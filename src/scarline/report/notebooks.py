"""What a result shows in a notebook."""

from collections.abc import Iterable
from html import escape

import pandas as pd


def framed_page(title: str, page: str) -> str:
    """A whole page, in a frame so that its styles do not reach the notebook."""
    style = "width: 100%; height: 760px; border: 0"
    return f'<iframe title="{escape(title)}" sandbox srcdoc="{escape(page)}" style="{style}"></iframe>'


def notebook_view(sentences: Iterable[str], table: pd.DataFrame) -> str:
    """Users' text stays text."""
    return "".join(f"<p>{escape(text)}</p>" for text in sentences) + table.to_html(max_rows=30, na_rep="-")
