"""Refuse a file that is too large before it is loaded. docs/limits.md states these limits, with the rest."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from scarline.errors import InputError

MAX_BYTES = 2 * 1024**3
MAX_ROWS = 20_000_000
MAX_VALUES = 400_000_000
MAX_JSON_PARTS = 20_000_000
MAX_MEMBERS = 10_000
BLOCK_BYTES = 4 * 1024**2
SPLIT = "Split it by area or by date."


def check_bytes(size: int, source: object) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{source} is over {MAX_BYTES // 1024**3} GB unpacked. {SPLIT}")


def blocks_of(path: Path, source: object) -> Iterator[bytes]:
    """The content of a plain or gzipped file, up to the limit."""
    size = 0
    try:
        check_bytes(path.stat().st_size, source)
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            while block := file.read(BLOCK_BYTES):
                check_bytes(size := size + len(block), source)
                yield block
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {source}: {error}. Check the file, or download it again.") from error


def check_packed(path: Path, source: object) -> int:
    """Return the bytes that a gzip or zip file unpacks to, and 0 for any other. A workbook is a zip file."""
    if path.suffix.lower() == ".gz":
        return sum(map(len, blocks_of(path, source)))
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return 0  # its reader says what is wrong with it
    if len(members) > MAX_MEMBERS or any(member.flag_bits & 1 for member in members):
        raise InputError(f"{source} has a password or over {MAX_MEMBERS:,} files. Unpack it first.")
    check_bytes(size := sum(member.file_size for member in members), source)
    return size


def check_text(path: Path, source: object, columns: int) -> None:
    lines = 0
    for block in blocks_of(path, source):
        lines += (breaks := block.count(b"\n") or block.count(b"\r"))
        if not breaks and len(block) == BLOCK_BYTES:
            raise InputError(f"{source} has a line of over {BLOCK_BYTES >> 20} MB. Check that it is a table.")
        if lines > MAX_ROWS + 1:
            raise InputError(f"{source} has over {MAX_ROWS:,} rows. {SPLIT}")
        if lines * columns > MAX_VALUES:
            raise InputError(f"{source} has over {MAX_VALUES:,} values. Remove columns that are not needed.")


def check_json(path: Path, source: object) -> None:
    parts = values = 0
    for block in blocks_of(path, source):
        parts, values = parts + block.count(b"{") + block.count(b"["), values + block.count(b",")
        if parts > MAX_JSON_PARTS or values > MAX_VALUES:
            raise InputError(
                f"{source} has over {MAX_JSON_PARTS:,} objects and lists, or {MAX_VALUES:,} values. {SPLIT}"
            )
