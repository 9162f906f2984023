"""`agent runs`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from agent.cli.display.terminal import dollars, local_time, note, say, show_table
from agent.cli.opening import display_for, open_store
from agent.cli.options import FILE, json_option
from agent.config.paths import writing
from agent.core.errors import UsageError
from agent.events import EXIT_CODES
from agent.text.strings import json_text, one_line

if TYPE_CHECKING:
    from agent.store import Store
    from agent.store.records import RunRecord

_limit_option = click.option("-n", "--limit", type=click.IntRange(1), default=20, show_default=True, help="How many.")


@click.group()
def runs() -> None:
    """Find, read and replay past runs."""


@runs.command("list")
@click.option("-s", "--session", metavar="NAME", help="Only this session's.")
@click.option("--status", type=click.Choice([*EXIT_CODES, "unfinished"], case_sensitive=False), help="Only such runs.")
@_limit_option
@json_option
def list_runs(session: str | None, status: str | None, limit: int, as_json: bool) -> None:
    """Show the latest runs, with steps, tokens and cost."""
    store = open_store()
    _show_list(store, store.runs.latest(limit, session and store.sessions.require(session), status), as_json)


@runs.command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@_limit_option
@json_option
def search(words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Find the runs whose messages hold every word."""
    store = open_store()
    _show_list(store, store.runs.containing(" ".join(words), limit), as_json)


@runs.command()
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option("--full", is_flag=True, help="Also all that the model was sent, each step's time, and tracebacks.")
@json_option
def show(run_id: str | None, full: bool, as_json: bool) -> None:
    """Print a run, by default the latest. The start of its id is enough."""
    from agent.cli.display.record import lines_of
    from agent.messages.transcript import readable
    from agent.recording.results import stored_result

    store, record = _find(run_id)
    if not as_json:
        say("\n".join(lines_of(store, record, full)))
        return
    calls = store.runs.calls(record, with_memory=True) if full else []
    shown = [
        {"purpose": c.purpose, "prompt": c.prompt, "reply": readable(c.reply), "seconds": c.seconds} for c in calls
    ]
    say(json_text(stored_result(store, record).to_dict() | ({"model_calls": shown} if full else {})))


@runs.command()
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option("-o", "--output", type=FILE, help="Default: stdout.")
def export(run_id: str | None, output: Path | None) -> None:
    """Write a run as a file that can be replayed elsewhere. It holds no keys."""
    from agent.recording.export import Recording

    text = Recording.of(*_find(run_id)).to_json()
    if output is None:
        click.echo(text)
        return
    with writing(output) as partial:
        partial.write_text(f"{text}\n", encoding="utf-8")


@runs.command()
@click.argument("source", metavar="[RUN_OR_FILE]", required=False)
@click.option("--prompts", metavar="DIR", type=click.Path(file_okay=False), help="Try these prompt files.")
@click.option("-q", "--quiet", is_flag=True, help="Show no steps.")
@json_option
def replay(source: str | None, prompts: str | None, **flags: Any) -> int:
    """Run the loop again from a run's stored replies and observations.

    No model, tool or network is used. The exit code is 1 if today's code or prompts diverge
    from the recording.

    \b
    Example:
      agent runs export -o bug.json && agent runs replay bug.json
    """
    from agent.loop.replay import run_of_replay
    from agent.recording.export import Recording
    from agent.recording.replay import Replay

    if source and (Path(source).is_file() or "." in source):
        recording = Recording.read(Path(source))
    else:
        recording = Recording.of(*_find(source))
    again, display = Replay(recording, prompts), display_for(flags)
    differences = again.differences(display.show_run(run_of_replay(again)))
    for difference in differences:
        display.line(difference, "yellow")
    display.line("The replay diverges from the recording." if differences else "The replay matches the recording.")
    return int(bool(differences))


def _find(run_id: str | None) -> tuple["Store", "RunRecord"]:
    store = open_store()
    if not (found := [store.runs.get(run_id)] if run_id else store.runs.latest(1)):
        raise UsageError("There are no runs yet.")
    return store, found[0]


def _show_list(store: "Store", records: list["RunRecord"], as_json: bool) -> None:
    from agent.recording.results import stored_result

    rows = []
    for record in records:
        result = stored_result(store, record)
        usage = result.usage
        if as_json:
            say(json_text({"question": record.question, "started": record.started, **result.to_dict()}))
        cost = "-" if usage.cost_usd is None else dollars(usage.cost_usd)
        figures = [str(len(result.steps)), str(usage.input_tokens + usage.output_tokens), cost]
        status = record.status or "unfinished"
        rows.append([record.id, local_time(record.started), status, *figures, one_line(record.question, 200)])
    if not rows:
        note("No runs found.")
    elif not as_json:
        show_table(["run", "started", "status", "steps", "tokens", "cost", "question"], rows)
