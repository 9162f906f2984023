"""`agent assistants`."""

from pathlib import Path

import click

from agent.cli.display.terminal import note, say, show_table
from agent.cli.new_file import write_new_file
from agent.cli.options import json_option
from agent.config.paths import default_home, read_text
from agent.core.errors import UsageError
from agent.text.strings import json_text

_TEMPLATE = """\
# What it is for. Another agent reads this when it chooses whom to ask.
description = "Answers general questions."

# Any setting can go here, under its name in config.toml. Paths are relative to this file.
# system = "Answer in one sentence."
# model = "ollama:qwen3"
# tool = ["calculator", "wikipedia"]
# docs = "~/notes"
"""


@click.group()
def assistants() -> None:
    """List, make and read set-ups that are saved under a name. --as uses one."""


@assistants.command("list")
@json_option
def list_assistants(as_json: bool) -> None:
    """Show each assistant's name and description."""
    from agent.config.assistants import assistants_in
    from agent.config.sources import read_toml

    rows = []
    for name, file in assistants_in(default_home()).items():
        try:
            rows.append([name, str(read_toml(file).get("description", ""))])
        except UsageError as error:
            note(f"Skipped: {error}")
    if not rows:
        note("No assistants yet. `agent assistants new NAME` makes one.")
    elif as_json:
        say("\n".join(json_text({"name": name, "description": description}) for name, description in rows))
    else:
        show_table(["assistant", "description"], rows)


@assistants.command()
@click.argument("name")
def new(name: str) -> None:
    """Write an assistant's file, and print its path.

    \b
    Example:
      $EDITOR "$(agent assistants new reviewer)" && agent chat --as reviewer
    """
    name = name.removesuffix(".toml")
    if not (name.replace("-", "").replace("_", "").isalnum() and len(name) <= 64):
        raise UsageError("An assistant's name is up to 64 letters, digits, - and _.")
    file = default_home() / "assistants" / f"{name}.toml"
    write_new_file(file, _TEMPLATE)
    say(str(file))
    note(f"Edit it, then: agent chat --as {name}")


@assistants.command()
@click.argument("name", metavar="NAME_OR_FILE")
def show(name: str) -> None:
    """Check an assistant's file, and print it."""
    from agent.config.loading import load_settings

    file = Path(load_settings({"assistant": name}).assistant or "")
    note(str(file))
    say(read_text(file).rstrip())
