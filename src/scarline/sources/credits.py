"""The credit that `scarline fetch` leaves beside its files, for the outputs that are made from them."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# Markdown, since the readers take any text or JSON file in a folder for data.
SOURCE_FILE = "SOURCE.md"
BURN_DATE_CREDIT = "MODIS MCD64A1 (Giglio and others, NASA LP DAAC)"
Credit = dict[str, str]
"""`text` and `url`."""


def heading(credit: Credit) -> str:
    return f"[{credit['text']}]({credit['url']})"


def saved_credits(paths: Iterable[str | os.PathLike[str] | None]) -> list[Credit]:
    """Of those files and folders that were fetched."""
    found = []
    for path in map(Path, filter(None, paths)):
        with suppress(OSError, ValueError):
            about = ((path if path.is_dir() else path.parent) / SOURCE_FILE).read_text(encoding="utf-8")
            if link := re.match(r"\[(.+)\]\((https://\S+)\)\n", about):
                found.append({"text": link[1], "url": link[2]})
    return distinct(found)


def distinct(credits: Iterable[Credit]) -> list[Credit]:
    return list({credit["text"]: credit for credit in credits}.values())


def in_one_line(credits: Iterable[Credit]) -> str:
    return "; ".join(credit["text"] for credit in credits)
