"""Save what was fetched in a folder of the user's, with its credit."""

import shutil
from pathlib import Path

import pandas as pd

from scarline.report.folder import output_folder
from scarline.sources.credits import SOURCE_FILE, heading
from scarline.sources.fetched import Fetched


def save(fetched: Fetched, folder: Path, job: str, terms: str) -> list[Path]:
    """Replace an earlier fetch of the same kind, and return the files."""
    files = [file for path in fetched.paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    about = [
        heading(fetched.credited),
        terms,
        f"Fetched by `scarline {job}` at {pd.Timestamp.now('UTC'):%Y-%m-%d %H:%M} UTC.",
        *fetched.notices,
    ]
    with output_folder(folder, job) as fresh:
        for file in files:
            shutil.copyfile(file, fresh / file.name)
        (fresh / SOURCE_FILE).write_text("\n\n".join(about) + "\n", encoding="utf-8")
    return [folder / file.name for file in files]
