"""`agent sessions`."""

import shlex
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import click

from agent.cli.display.terminal import local_time, note, say, show_table
from agent.cli.opening import open_store
from agent.cli.options import FILE, json_option
from agent.core.errors import UsageError
from agent.text.strings import json_text


@click.group()
def sessions() -> None:
    """List, read, move and remove conversations."""


@sessions.command("list")
@click.option("-n", "--limit", type=click.IntRange(1), default=50, show_default=True, help="How many.")
@click.option(
    "--all", "everything", is_flag=True, help="Include the sessions of batch, eval, serve, mcp and delegates."
)
@json_option
def list_sessions(limit: int, everything: bool, as_json: bool) -> None:
    """Show the latest sessions."""
    found = open_store().sessions.newest(limit, everything)
    if as_json:
        for session in found:
            say(json_text(asdict(session)))
    elif found:
        rows = [[s.name, local_time(s.updated), str(s.exchanges), s.first_question] for s in found]
        show_table(["session", "updated", "turns", "first question"], rows)
    else:
        note("No sessions yet. `agent chat` starts one.")


@sessions.command()
@click.argument("name", required=False)
def show(name: str | None) -> None:
    """Print a conversation, by default the latest."""
    from agent.messages.transcript import is_undone, readable, role_of

    stored = open_store().sessions
    if not name:
        if not (latest := stored.newest(1)):
            raise UsageError("There is no session yet. `agent chat` starts one.")
        name = latest[0].name
    for message in stored.messages(stored.require(name)):
        line = f"{role_of(message)}: {readable(message)}"
        say(f"(undone) {line}" if is_undone(message) else line)


@sessions.command()
@click.argument("name")
def export(name: str) -> None:
    """Print a conversation as LangChain's messages_to_dict JSON."""
    from agent.store.transfer import exported

    stored = open_store().sessions
    click.echo(exported(stored.messages(stored.require(name))))


@sessions.command("import")
@click.argument("file", type=FILE)
@click.option("--name", metavar="NAME", help="Default: the file's name.")
@click.option("--user", metavar="NAME", help="Whose it is. Default: yours.")
def import_session(file: Path, name: str | None, user: str | None) -> None:
    """Store a conversation from LangChain's JSON, or from a list of role and content.

    \b
    Example:
      agent sessions import history.json --name old && agent chat -s old
    """
    from agent.config.loading import load_settings
    from agent.config.settings import OWNER
    from agent.store.records import Holder
    from agent.store.transfer import read_messages

    with suppress(UsageError):  # an import needs no setting
        user = load_settings({"user": user}).user  # this also makes the keys known, so that they are left out
    messages, name = read_messages(file, name), name or file.stem
    open_store().sessions.add(name, messages, Holder(user or OWNER), must_be_new=True)
    note(f"Imported {len(messages):,} messages. To continue: agent chat -s {shlex.quote(name)}")


@sessions.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def rm(names: tuple[str, ...]) -> None:
    """Remove sessions, with their runs, their delegates' runs and all that was derived from them."""
    from agent.batch.forgetting import forget
    from agent.config.paths import default_home

    open_store().remove(names)
    for out_of_reach in forget(default_home(), names):
        note(out_of_reach)
    note(f"Removed {', '.join(names)}.")
