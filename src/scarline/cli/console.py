"""What every command shows in the terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NoReturn

import rich.progress
import typer
from rich.console import Console

from scarline.locations import on_disk
from scarline.progress import Progress
from scarline.report.folder import check_folder


def _usable_folder(context: typer.Context, given: Path) -> Path:
    job = context.command_path.removeprefix(context.find_root().command_path).strip()
    folder = on_disk(given)
    pages = [] if job.startswith("fetch") else ["index.html", "summary.json"]
    check_folder(folder, "forecast" if job == "demo" else job, pages)
    return folder


OutFolder = Annotated[
    Path, typer.Option("--out", metavar="DIR", help="Folder for the results.", callback=_usable_folder)
]

# Markup is off so that brackets in users' names stay text.
console = Console(markup=False, highlight=False, soft_wrap=True)
messages = Console(markup=False, highlight=False, soft_wrap=True, stderr=True)


def fail(message: str) -> NoReturn:
    messages.print(f"Error: {message}", style="red")
    sys.exit(1)


def show_notice(message: str) -> None:
    console.print(f"Note: {message}", style="yellow")


def show_page(folder: Path) -> None:
    console.print(f"Open {(folder / 'index.html').resolve()}")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show the current step on a terminal, and nothing in a log."""
    with rich.progress.Progress(console=messages, transient=True, disable=not messages.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda step, done, total: bar.update(task, description=step, completed=done, total=total)
