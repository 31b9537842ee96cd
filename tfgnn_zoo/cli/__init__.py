"""The `tfgnn-zoo` command. Heavy imports wait until a command needs them, so that `--help` is quick."""

import sys
import warnings

import typer

from tfgnn_zoo.cli import explaining, listing, messages, serving, tabulating, training, using
from tfgnn_zoo.cli.strict_command import StrictCommand

app = typer.Typer(
    help="Trained graph neural networks for Keras 3 and TensorFlow.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("list")(listing.list_presets)
app.command()(using.predict)
app.command()(using.evaluate)
app.command()(explaining.explain)
app.command()(training.train)
app.command()(tabulating.embed)
app.command()(tabulating.recommend)
app.command()(serving.export)
app.command()(serving.request)
for command in app.registered_commands:
    command.cls = StrictCommand


def main() -> None:
    warnings.formatwarning = messages.warning_line
    try:
        app()
    except messages.expected_errors() as error:
        typer.echo(f"Error: {messages.cause(error)}", err=True)
        sys.exit(1)
