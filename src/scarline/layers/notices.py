"""How a reader tells of something that it changed or could not use."""

import warnings
from collections.abc import Callable

Notify = Callable[[str], None]
"""Called with one sentence for the user. Jobs collect these for their page."""


def warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)
