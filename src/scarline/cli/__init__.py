"""The `scarline` command: arguments, progress and messages, and no science."""

import typer

from scarline.cli.console import fail
from scarline.cli.factors import factors
from scarline.cli.forecast import demo, forecast
from scarline.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def scarline() -> None:
    """Wildfire maps from free satellite data."""


app.command()(forecast)
app.command()(demo)
app.command()(factors)


def main() -> None:
    try:
        app()
    except InputError as error:
        fail(str(error))
