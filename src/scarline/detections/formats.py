"""Open each kind of file that holds detections, and hand over its tables as written."""

import errno
import json
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import pandas as pd

from scarline.detections.names import find_columns
from scarline.errors import InputError
from scarline.limits import MAX_MEMBERS, blocks_of, check_bytes, check_json, check_packed
from scarline.tables import NoHeaderError, Table, read_sheets, read_text_table
from scarline.tables.files import TEXT, WORKBOOKS

MAX_NESTING = 3

JSON = {".json", ".geojson"}
VECTORS = {".shp", ".gpkg", ".kml", ".fgb"}
ARCHIVES = {".zip", ".kmz", ".gz"}
KNOWN = TEXT | WORKBOOKS | JSON | VECTORS | ARCHIVES

_SERVICE_ERROR = re.compile(r"invalid |exceed|error|<!doctype|<html|not found|forbidden", re.IGNORECASE)


class NotDetectionsError(InputError):
    """A sound file that holds something else, such as the read-me in a download."""


@dataclass
class Opener:
    """Opens files, folders and archives, and keeps count of what they unpack to."""

    columns: Mapping[str, str]
    skipped: list[str] = field(default_factory=list)
    unpacked_bytes: int = 0

    def tables(self, path: Path, source: str, depth: int = 0) -> Iterator[Table]:
        suffix = path.suffix.lower()
        if not os.path.exists(path):  # noqa: PTH110  (which does not fail on an impossible name)
            raise InputError(f"{source} does not exist. Check the path.")
        if path.is_dir():
            yield from self._members(path, _files_under(path, source), source, depth)
            return
        if path.stat().st_size == 0:
            raise InputError(f"{source} is empty, which a failed download can cause. Download it again.")
        check_bytes(path.stat().st_size, source)
        try:
            if suffix in ARCHIVES:
                yield from self._archive(path, source, depth + 1)
            elif suffix in WORKBOOKS:
                self._count(check_packed(path, source), source)
                yield from read_sheets(path, self._is_header, source)
            elif suffix in JSON:
                yield from self._json(path, source)
            elif suffix in VECTORS:
                yield from self._vector(path, source)
            else:
                yield read_text_table(path, self._is_header, source)
        except NoHeaderError as error:
            raise (_explain(source, error.opening) if error.is_text else NotDetectionsError(error)) from error
        except (OSError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
            if isinstance(error, OSError) and error.errno == errno.ENOSPC:
                raise InputError(
                    f"Cannot unpack {source}: {tempfile.gettempdir()} is full. Free it, or set TMPDIR."
                ) from error
            raise InputError(f"Cannot read {source}: {error}. Download or save it again.") from error

    def _is_header(self, names: Sequence[str]) -> bool:
        return {"latitude", "longitude"} <= set(find_columns(names, self.columns))

    def _members(self, root: Path, paths: list[Path], source: str, depth: int) -> Iterator[Table]:
        found = False
        for path in paths:
            if path.is_file() and path.suffix.lower() in KNOWN and not path.name.startswith((".", "~$")):
                if path.stem.lower() in ("readme", "coverage"):
                    continue
                name = f"{source}/{path.relative_to(root).as_posix()}"
                try:
                    yield from self.tables(path, name, depth)
                    found = True
                except NotDetectionsError:
                    if len(paths) == 1:
                        raise
                    self.skipped.append(name)
        if not found:
            raise NotDetectionsError(f"{source} holds no file of detections. Give the files themselves.")

    def _archive(self, path: Path, source: str, depth: int) -> Iterator[Table]:
        if depth > MAX_NESTING:
            raise InputError(f"{source} has archives more than {MAX_NESTING} deep. Unpack it first.")
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            if path.suffix.lower() == ".gz":
                with (folder / path.stem).open("wb") as plain:
                    for block in blocks_of(path, source):
                        self._count(len(block), source)
                        plain.write(block)
                yield from self.tables(folder / path.stem, source, depth)
            else:
                self._count(check_packed(path, source), source)
                with zipfile.ZipFile(path) as archive:
                    archive.extractall(folder)
                files = sorted(member for member in folder.rglob("*") if member.is_file())
                yield from self._members(folder, files, source, depth)

    def _count(self, size: int, source: str) -> None:
        self.unpacked_bytes += size
        check_bytes(self.unpacked_bytes, source)

    def _json(self, path: Path, source: str) -> Iterator[Table]:
        check_json(path, source)
        raw = path.read_bytes()
        opening = raw[:200].decode(errors="replace").strip()
        try:
            content = json.loads(raw)
        except (ValueError, RecursionError) as error:
            if _SERVICE_ERROR.search(opening):
                raise _explain(source, opening) from error
            raise InputError(f"{source} is not valid JSON: {error}. Download or save it again.") from error
        if isinstance(content, dict) and ("features" in content or "geometry" in content):
            yield from self._vector(path, source)
            return
        for records in content.values() if isinstance(content, dict) else [content]:
            if isinstance(records, list) and records and all(isinstance(item, dict) for item in records):
                rows = pd.DataFrame(records, index=range(1, len(records) + 1))
                if self._is_header(rows.columns):
                    yield Table(source, rows.map(_as_cell), "record")
                    return
        lists = (
            [v for v in content.values() if isinstance(v, list)] if isinstance(content, dict) else [content]
        )
        if lists != [[]] or _SERVICE_ERROR.search(opening):
            raise _explain(source, " ".join(opening.split()))

    def _vector(self, path: Path, source: str) -> Iterator[Table]:
        from scarline.detections.vectors import read_layers

        layers = [table for table in read_layers(path, source, self.columns) if len(table.rows)]
        timed = [t for t in layers if {"timestamp", "date", "time"} & set(find_columns(t.rows, self.columns))]
        if not layers and path.suffix.lower() == ".kml" and b"<NetworkLink" in path.read_bytes():
            raise NotDetectionsError(
                f"{source} holds only a network link, and no detections. Download the file that it links to."
            )
        yield from timed or layers[:1]  # a layer without times is explained when its columns are read


def _files_under(folder: Path, source: str) -> list[Path]:
    """All but hidden files, and the results of an earlier forecast."""
    paths = list(islice(folder.rglob("*"), MAX_MEMBERS + 1))
    if len(paths) > MAX_MEMBERS:
        raise InputError(
            f"{source} holds over {MAX_MEMBERS:,} files. Name the files of detections themselves."
        )
    return sorted(
        path
        for path in paths
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not (path.stem in ("forecast", "summary") and path.with_name(".scarline.json").exists())
    )


def _as_cell(value: object) -> object:
    return str(value) if isinstance(value, list | dict) else value


def _explain(source: str, opening: str) -> InputError:
    if _SERVICE_ERROR.search(opening):
        return InputError(
            f"{source} holds an error message or a web page, not detections: {opening!r}. Download it again."
        )
    return NotDetectionsError(
        f"{source} has no latitude and longitude columns. It begins {opening!r}. "
        "If it holds detections, name them: --column latitude=NAME --column longitude=NAME."
    )
