"""Where an input lies: on a disk, or at a web address."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from scarline.errors import InputError

TIMEOUT_S = 30
SomePath = str | os.PathLike[str]
_SCHEME = re.compile(r"(https?):[/\\]+", re.IGNORECASE)  # `Path` leaves one slash of the two


class UnreachableError(InputError):
    """A server failed. Unlike a gap in a layer, this must stop the run: it may work the next time."""


@dataclass(frozen=True, repr=False)
class Url:
    """An http(s) address. It prints without its password and query, which may hold a key."""

    address: str

    def __fspath__(self) -> str:
        return self.address

    def __repr__(self) -> str:
        return f"{urlsplit(self.address).scheme}://{self.label.as_posix()}"

    @property
    def label(self) -> Path:
        """The host and the path, for a file's name and suffix."""
        parts = urlsplit(self.address)
        return Path(parts.netloc.rpartition("@")[2] + unquote(parts.path))

    @property
    def is_zarr(self) -> bool:
        return any(part.lower().endswith(".zarr") for part in self.label.parts[1:])

    def unreachable(self, what: str) -> UnreachableError:
        return UnreachableError(f"Cannot read {self} as {what}. Check the address and the connection.")


def location(given: str | os.PathLike[str]) -> Path | Url:
    text = os.fspath(given)
    if not (scheme := _SCHEME.match(text)):
        return Path(os.path.expanduser(text))  # noqa: PTH111  (Path's own fails on names like ~old.tif)
    url = Url(f"{scheme[1].lower()}://{text[scheme.end() :]}")
    try:
        if urlsplit(url.address).hostname:
            return url
    except ValueError:
        pass
    raise InputError("A web address has no valid host. Write it like https://example.org/dem.tif.")


def on_disk(given: SomePath) -> Path:
    place = location(given)
    if isinstance(place, Url):
        raise InputError(f"{place} cannot be read from a server here. Download it, and give the file.")
    return place


def as_paths(given: SomePath | Iterable[SomePath]) -> list[Path]:
    return list(map(on_disk, [given] if isinstance(given, str | os.PathLike) else given))


def require_plain_vector_path(file: Path) -> None:
    if "!" in str(file):  # pyogrio would open the file that the rest of the path names
        raise InputError(f"{file} has a ! in its path, which stands for an archive here. Rename or move it.")
