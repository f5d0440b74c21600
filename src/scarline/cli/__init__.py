"""The `scarline` command: arguments, progress and messages, and no science."""

import atexit
import gc
import io
import signal
import sys
from typing import Annotated

import typer

from scarline.cli.burns import burns
from scarline.cli.console import fail
from scarline.cli.demo import demo
from scarline.cli.evaluate import evaluate
from scarline.cli.factors import factors
from scarline.cli.fetch import fetch
from scarline.cli.forecast import forecast
from scarline.cli.prepare import prepare
from scarline.cli.susceptibility import susceptibility
from scarline.cli.train import train
from scarline.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("scarline"))
        raise typer.Exit


@app.callback()
def scarline(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Wildfire maps from free satellite data. To see what they look like, run `scarline demo`."""


for command in (forecast, burns, susceptibility, factors, demo, prepare, train, evaluate):
    app.command()(command)
app.add_typer(fetch, name="fetch")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a file's name may not fit the terminal's encoding
    # A scheduler's stop then unwinds as Ctrl-C does, and leaves no half-written output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    atexit.register(gc.freeze)  # the last collection would take a tenth of a short run, for nothing
    try:
        app()
    except InputError as error:
        fail(str(error))
    except MemoryError:
        fail("There is not enough memory for this. Choose a smaller area or a shorter period.")
