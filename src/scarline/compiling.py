"""Compile with Numba, and keep the machine code for the next run if there is anywhere to keep it."""

from collections.abc import Callable
from typing import Any

import numba


def jit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def compile_lazily(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # neither the package's folder nor the user's cache can be written to
            return numba.njit(nogil=True, **options)(function)

    return compile_lazily
