"""Print docs/commands.md, from each command's --help."""

from collections.abc import Iterator

import click

from agent.cli.commands.ask import ask
from agent.cli.main import cli

_WIDTH = 110


def sections(command: click.Command, parent: click.Context | None) -> Iterator[str]:
    context = click.Context(command, parent, command.name, terminal_width=_WIDTH, max_content_width=_WIDTH)
    if command.hidden:
        return
    if isinstance(command, click.Group) and parent and not command.invoke_without_command:
        yield from (part for child in command.commands.values() for part in sections(child, context))
        return
    shared = {option.name for option in ask.params if isinstance(option, click.Option)}
    has_shared = command is not ask and shared <= {option.name for option in command.params}
    own = [option for option in command.params if not (has_shared and option.name in shared)]
    shown = command if not parent else click.Command(command.name, params=own, help=command.help)
    note = "\n\nIt also takes the options of [`agent ask`](#agent-ask)." if has_shared else ""
    context.help_option_names = []
    yield f"## {context.command_path.split(' [')[0]}\n\n```text\n{shown.get_help(context)}\n```{note}"
    if isinstance(command, click.Group):
        yield from (part for child in command.commands.values() for part in sections(child, context))


def reference() -> str:
    return "\n\n".join(["# Commands", "`make docs` generates this page from `--help`.", *sections(cli, None)])


if __name__ == "__main__":
    print(reference())
