"""`agent memory`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from agent.cli.display.terminal import local_time, note, say
from agent.cli.opening import display_for, open_runner, open_store, settings_and_session
from agent.cli.options import FILE, json_option, run_options, user_option
from agent.core.errors import UsageError, require_extra
from agent.text.strings import json_text

if TYPE_CHECKING:
    from agent.store.facts import Facts


@click.group()
def memory() -> None:
    """Keep facts between conversations, and see what memory would give the model."""


@memory.command()
@click.argument("words", metavar="FACT", nargs=-1, required=True)
@user_option
def add(words: tuple[str, ...], user: str | None) -> None:
    """Remember a fact in every later conversation."""
    note(f"Remembered as fact {_facts_of(user).add(' '.join(words)).number}.")


@memory.command("list")
@user_option
@json_option
def list_facts(user: str | None, as_json: bool) -> None:
    """Show the remembered facts, oldest first."""
    if not (facts := _facts_of(user).all()):
        note("No facts yet. `agent memory add FACT` keeps one.")
    elif as_json:
        say("\n".join(json_text(asdict(fact)) for fact in facts))
    else:
        say("\n".join(f"{fact.number}\t{local_time(fact.created)}\t{fact.text}" for fact in facts))


@memory.command()
@click.argument("names", metavar="NUMBER_OR_TEXT...", nargs=-1, required=True)
@user_option
def rm(names: tuple[str, ...], user: str | None) -> None:
    """Remove facts. A conversation in which one was said still holds its words."""
    facts = _facts_of(user)
    found = {name: facts.find(name) for name in names}
    for name, matches in found.items():
        if len(matches) != 1:
            raise UsageError(f"{len(matches) or 'No'} facts match {name!r}. `agent memory list` shows their numbers.")
    for (fact,) in found.values():
        facts.remove(fact)
        note(f"Removed: {fact.text}")


def _facts_of(user: str | None) -> "Facts":
    from agent.config.loading import load_settings
    from agent.config.settings import OWNER
    from agent.store.facts import Facts

    return Facts(open_store().database, load_settings({"user": user}).user or OWNER)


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
    from agent.memory import recall
    from agent.messages.transcript import readable, role_of

    runner = open_runner(settings_and_session(flags | {"session": name}, keeps_set_up=True)[0])
    runner.store.sessions.require(name)
    for query in queries or [""]:
        with display_for(flags).monitor() as monitor:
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
@click.option("-o", "--output", required=True, type=FILE, help="A .png or .svg.")
@run_options
def graph(name: str, output: Path, **flags: Any) -> None:
    """Draw a session's knowledge graph.

    The model reads the exchanges that it hasn't yet drawn facts from. It is the session's own
    model unless you give -m.
    """
    if output.suffix.lower() not in (".png", ".svg"):
        raise UsageError("-o must end in .png or .svg.")
    require_extra("plot", "Drawing")
    from agent.memory.drawing import draw
    from agent.memory.graph import triples, with_owners

    target = output.absolute()  # a tool module may change folder
    runner = open_runner(settings_and_session(flags | {"session": name, "continued": not flags["model"]})[0])
    with display_for(flags).monitor() as monitor:
        facts = with_owners(triples(runner.history(runner.store.sessions.require(name), monitor)))
        draw(facts, target, monitor)
    say(str(output))
