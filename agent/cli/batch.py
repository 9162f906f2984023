"""`agent batch` and `agent worker`."""

import os
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from agent.cli.options import (
    F,
    file_options,
    jobs_for,
    open_runner,
    refuse_session,
    run_options,
    settings_and_session,
)
from agent.cli.terminal import note, say
from agent.errors import UsageError, require_extra
from agent.events import EXIT_CODES
from agent.text import json_text

_IDLE_SECONDS = 3


def _queue_option(required: bool) -> Callable[[F], F]:
    text = "A Postgres URL that workers share. Also AGENT_QUEUE."
    return click.option("--queue", "url", metavar="URL", envvar="AGENT_QUEUE", required=required, help=text)


@click.command()
@file_options
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .csv, .tsv, .xlsx or .jsonl.",
)
@click.option(
    "--processes",
    metavar="N",
    type=click.IntRange(1, 64),
    help="Processes that share the jobs. Default: up to 4, by jobs, rows and cores; 1 with your own tools.",
)
@click.option("--fresh", is_flag=True, help="Ask again the rows that an earlier run of this batch answered.")
@_queue_option(required=False)
@click.option("--workers-only", is_flag=True, help="With --queue, leave every row to the workers.")
@run_options
def batch(
    file: Path,
    column: str | None,
    encoding: str,
    sheet: str | None,
    jobs: int | None,
    output: Path,
    processes: int | None,
    fresh: bool,
    url: str | None,
    workers_only: bool,
    **flags: Any,
) -> int:
    """Answer every question in a CSV, TSV, XLSX, JSONL or text file.

    If it is stopped or killed, the same command goes on from where it was.

    \b
    Example:
      agent batch questions.csv -o answers.csv --jobs 8 --max-cost 2
    """
    require_extra("batch", "agent batch")
    from agent.batch.budget import Budget
    from agent.batch.crew import processes_for
    from agent.batch.output import check_output, write_answers
    from agent.batch.questions import QuestionFile
    from agent.batch.rows import Batch
    from agent.cli.display import dollars
    from agent.cli.tally import Tally

    refuse_session(flags, "Each row is a session of its own")
    if workers_only and not url:
        raise UsageError("--workers-only needs --queue.")
    if url and (processes or 1) > 1:
        raise UsageError("With --queue, start an `agent worker` for each further process, and leave out --processes.")
    check_output(output, file)
    questions = QuestionFile(file, column, encoding, sheet)
    runner = open_runner(settings_and_session(flags)[0])
    budget, jobs = Budget(runner.settings.max_cost), jobs_for(runner.settings, jobs)
    processes = 1 if url else processes_for(runner, jobs, questions.count, processes)
    again = "the same command without --fresh" if fresh else "the same command"
    try:
        with Tally(questions.count, budget, flags["quiet"]) as tally:
            work = Batch(runner, questions, budget, tally.scope, tally.advance, jobs)
            with work.answers(fresh, url, workers_only, processes) as answers:
                write_answers(output, questions, answers)
    except KeyboardInterrupt:
        note(f"Interrupted. The answers so far are kept, and {again} goes on.")
        return EXIT_CODES["interrupted"]
    counts: Counter[str] = work.statuses
    if flags["as_json"]:
        say(json_text({"output": str(output), "rows": counts, "reused": work.reused, "cost_usd": budget.spent}))
    note(f"Wrote {output}: {', '.join(f'{n:,} {status}' for status, n in counts.items())}; {dollars(budget.spent)}.")
    if work.reused:
        note(f"Answers from an earlier run of this batch: {work.reused:,}. --fresh asks again.")
    if work.first_error:
        note(f"The first error: {work.first_error}")
    if counts["failed"]:
        note(f"{again.capitalize()} tries the failed rows again.")
    return EXIT_CODES["failed" if counts["failed"] else "limit" if work.first_error else "answered"]


@click.command("batch-helper", hidden=True)
def helper() -> None:
    """Started by `agent batch`, to answer some of its rows."""
    from agent.batch.channel import Channel
    from agent.batch.helper import help_batch

    channel = Channel(os.fdopen(os.dup(0), "rb"), sys.stdout.buffer)
    # Tools must neither read the batch's messages nor print among ours.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with redirect_stdout(sys.stderr):
        help_batch(channel)


@click.command()
@_queue_option(required=True)
@click.option("-j", "--jobs", metavar="N", type=click.IntRange(1, 256), help="Rows at once. Default: 4, or 1 for hf:.")
@run_options
def worker(url: str, jobs: int | None, **flags: Any) -> int:
    """Answer rows from a Postgres queue, until stopped.

    Give it the same model, prompts, tools and options as the batch. Keys come from its own machine.

    \b
    Example:
      agent worker --queue postgresql://agent@db/agent -m openai:gpt-6-luna --jobs 16
    """
    require_extra("batch", "agent worker")
    from agent.batch.answering import Answerer
    from agent.batch.recipe import recipe_of
    from agent.batch.shared_queue import shared_queue
    from agent.cli.display import Display

    refuse_session(flags, "Each row is a session of its own")
    runner = open_runner(settings_and_session(flags)[0])
    display = Display(flags["quiet"])
    with display.scope() as scope:
        answerer = Answerer(runner, "batch", scope)
        answerer.load_model()
        with shared_queue(answerer, recipe_of(runner), url, jobs_for(runner.settings, jobs), scope) as queue:
            display.line(f"Worker {queue.name} is waiting for rows. Ctrl-C stops it.")
            while not answerer.stopped.wait(_IDLE_SECONDS):
                queue.explain_waiting_rows()
    if answerer.fault:
        raise answerer.fault
    return 0
