import re
from pathlib import Path

import typer

from tfgnn_zoo.cli import app


def test_the_manual_names_every_command_and_option():
    manual = (Path(__file__).parents[2] / "docs/cli.md").read_text()
    commands = typer.main.get_command(app).commands
    assert set(re.findall(r"^\| `([a-z]+)", manual, re.MULTILINE)) == set(commands)
    options = {option.opts[0] for command in commands.values() for option in command.params}
    assert {name for name in options if name.startswith("--")} <= set(re.findall(r"--[\w-]+", manual))
