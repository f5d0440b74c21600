"""Plots for pages."""

import base64
import io
from typing import Any

from matplotlib.figure import Figure


def panels(rows: int, columns: int, width: float = 3.4, height: float = 2.7) -> tuple[Figure, Any]:
    """A figure, and its axes as a flat array."""
    figure = Figure((width * columns, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False).ravel()


def plain(text: str) -> str:
    """Keep a user's text from being read as mathematics."""
    return text.replace("$", r"\$")


def embedded(figure: Figure) -> str:
    """The figure as the source of an image element."""
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=100)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
