"""The limits that several readers share. docs/limits.md states them, with the rest."""

MAX_BYTES = 2 * 1024**3
"""Of a table, or of all that an archive unpacks to."""
MAX_ROWS = 20_000_000
