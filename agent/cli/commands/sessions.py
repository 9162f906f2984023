"""`agent sessions`."""

import json
import shlex
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import click

from agent.cli.display.terminal import note, say, show_table
from agent.cli.options import json_option, open_store
from agent.core.errors import UsageError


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
            say(json.dumps(asdict(session), ensure_ascii=False))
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

    store = open_store()
    for message in store.sessions.messages(store.to_continue(name)[0]):
        say(f"{'(undone) ' * is_undone(message)}{role_of(message)}: {readable(message)}")


@sessions.command()
@click.argument("name")
def export(name: str) -> None:
    """Print a conversation as LangChain's messages_to_dict JSON."""
    from agent.store.transfer import exported

    stored = open_store().sessions
    click.echo(exported(stored.messages(stored.require(name))))


@sessions.command("import")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--name", metavar="NAME", help="Default: the file's name.")
def import_session(file: Path, name: str | None) -> None:
    """Store a conversation from LangChain's JSON, or from a list of role and content.

    \b
    Example:
      agent sessions import history.json --name old && agent chat -s old
    """
    from agent.config.loading import load_settings
    from agent.store.transfer import read_messages

    with suppress(UsageError):  # an import needs no setting
        load_settings()  # so that the keys are known, and are left out
    messages, name = read_messages(file), name or file.stem
    open_store().sessions.add(name, messages, must_be_new=True)
    note(f"Imported {len(messages):,} messages. To continue: agent chat -s {shlex.quote(name)}")


@sessions.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def rm(names: tuple[str, ...]) -> None:
    """Remove sessions, with their runs and all that memory derived from them."""
    open_store().sessions.remove(names)
    note(f"Removed {', '.join(names)}.")


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
