"""`agent memory`."""

from pathlib import Path
from typing import Any

import click

from agent.cli.display.terminal import note, say
from agent.cli.options import open_runner, run_options, settings_and_session
from agent.core.errors import UsageError, require_extra
from agent.text.strings import json_text


@click.group()
def memory() -> None:
    """See what memory would give the model."""


@memory.command()
@click.argument("name", metavar="SESSION")
@click.option("--query", "queries", metavar="TEXT", multiple=True, help="The next question. Repeats.")
@run_options
def show(name: str, queries: tuple[str, ...], **flags: Any) -> None:
    """Print the messages that memory would give the model, with token counts.

    \b
    Example:
      agent memory show trip --memory summary-buffer --query "Which hotel?"
    """
    from agent.cli.display.run import Display
    from agent.memory import recall
    from agent.messages.transcript import readable, role_of

    runner = open_runner(settings_and_session(flags | {"session": name})[0])
    runner.store.sessions.require(name)
    for query in queries or [""]:
        with Display(flags["quiet"]).monitor() as monitor:
            history = runner.history(name, monitor)
            messages = recall(history, query)
        if flags["as_json"]:
            shown = [{"role": role_of(message), "content": readable(message)} for message in messages]
            say(json_text({"query": query, "messages": shown}))
            continue
        for message in messages:
            say(f"{role_of(message)} ({history.tokens([message]):,} tokens): {readable(message)}")
        asked = f" for {query!r}" if query else ""
        note(f"{history.settings.memory}{asked}: {len(messages):,} messages, {history.tokens(messages):,} tokens")


@memory.command()
@click.argument("name", metavar="SESSION")
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="A .png or .svg.")
@run_options
def graph(name: str, output: Path, **flags: Any) -> None:
    """Draw a session's knowledge graph.

    The model reads the exchanges that it hasn't yet drawn facts from. It is the session's own
    model unless you give -m.
    """
    if output.suffix.lower() not in (".png", ".svg"):
        raise UsageError("-o must end in .png or .svg.")
    require_extra("plot", "Drawing")
    from agent.cli.display.run import Display
    from agent.memory.drawing import draw
    from agent.memory.graph import triples, with_owners

    target = output.absolute()  # a tool module may change folder
    runner = open_runner(settings_and_session(flags | {"session": name, "continued": not flags["model"]})[0])
    with Display(flags["quiet"]).monitor() as monitor:
        facts = with_owners(triples(runner.history(runner.store.sessions.require(name), monitor)))
        draw(facts, target, monitor)
    say(str(output))
