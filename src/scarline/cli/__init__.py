"""The `scarline` command: arguments, progress and messages, and no science."""

import io
import sys

import typer

from scarline.cli.burns import burns
from scarline.cli.console import fail
from scarline.cli.demo import demo
from scarline.cli.evaluate import evaluate
from scarline.cli.factors import factors
from scarline.cli.forecast import forecast
from scarline.cli.prepare import prepare
from scarline.cli.train import train
from scarline.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def scarline() -> None:
    """Wildfire maps from free satellite data."""


app.command()(forecast)
app.command()(demo)
app.command()(prepare)
app.command()(train)
app.command()(evaluate)
app.command()(factors)
app.command()(burns)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a file's name may not fit the terminal's encoding
    try:
        app()
    except InputError as error:
        fail(str(error))
