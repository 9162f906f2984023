"""`agent batch` and `agent worker`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from agent.cli.display.terminal import dollars, note, say
from agent.cli.opening import display_for, jobs_for, note_tools_off, open_runner, settings_for_others, take_questions
from agent.cli.options import FILE, F, file_options, refuse_session, run_options
from agent.core.errors import UsageError, require_extra
from agent.events import EXIT_CODES
from agent.text.strings import json_text

_PROCESSES_HELP = "Start this many workers, which share the jobs. Default: the batch does them itself."


def _queue_option(required: bool) -> Callable[[F], F]:
    text = "A Postgres URL that workers share. Also AGENT_QUEUE."
    return click.option("--queue", "url", metavar="URL", envvar="AGENT_QUEUE", required=required, help=text)


@click.command()
@file_options
@click.option("-o", "--output", required=True, type=FILE, help="A .csv, .tsv, .xlsx or .jsonl.")
@click.option("--processes", metavar="N", type=click.IntRange(1, 64), default=1, help=_PROCESSES_HELP)
@click.option("--fresh", is_flag=True, help="Ask again the rows that an earlier run of this batch answered.")
@_queue_option(required=False)
@click.option("--workers-only", is_flag=True, help="With --queue, leave every row to the workers.")
@run_options
def batch(
    jobs: int | None, output: Path, processes: int, fresh: bool, url: str | None, workers_only: bool, **flags: Any
) -> int:
    """Answer every question in a CSV, TSV, XLSX, JSONL or text file.

    If it is stopped or killed, the same command goes on from where it was. A column `attach` names each row's files.

    \b
    Example:
      agent batch questions.csv -o answers.csv --jobs 8 --max-cost 2
    """
    require_extra("batch", "agent batch")
    from agent.batch.budget import Budget
    from agent.batch.output import check_output, write_answers
    from agent.batch.rows import Batch
    from agent.cli.display.progress import BatchProgress

    refuse_session(flags, "Each row is a session of its own")
    if workers_only and not url:
        raise UsageError("--workers-only needs --queue.")
    _check_queue(url)
    questions = take_questions(flags)
    target = output.absolute()  # a tool may change folder
    check_output(output, questions)
    runner = open_runner(settings_for_others(flags)[0])
    note_tools_off(runner)
    budget, jobs = Budget(runner.settings.max_cost), jobs_for(runner.settings, jobs)
    if processes > 1 and runner.models.abilities().calls_at_once is not None:
        raise UsageError("--processes is for models on a server. An hf: model already uses the whole machine.")
    processes = max(1, min(processes, jobs, questions.count))
    fields = list((runner.settings.answer_schema or {}).get("properties", {}))
    again = "the same command without --fresh" if fresh else "the same command"
    try:
        with BatchProgress(questions.count, budget, flags["quiet"]) as progress:
            work = Batch(runner, questions, budget, progress.monitor, progress.advance)
            with work.answers(fresh, url, workers_only, processes, jobs) as answers:
                write_answers(target, questions, answers, fields)
    except KeyboardInterrupt:
        note(f"Interrupted. The answers so far are kept, and {again} goes on.")
        return EXIT_CODES["interrupted"]
    counts = work.statuses
    if flags["as_json"]:
        say(json_text({"output": str(output), "rows": counts, "reused": work.reused, "cost_usd": budget.spent}))
    note(f"Wrote {output}: {', '.join(f'{n:,} {status}' for status, n in counts.items())}; {dollars(budget.spent)}.")
    if work.reused:
        note(f"Answers from an earlier run of this batch: {work.reused:,}. --fresh asks again.")
    if work.first_error:
        note(f"The first error: {work.first_error}")
    if counts["failed"]:
        note(f"{again.capitalize()} tries the failed rows again.")
        return EXIT_CODES["failed"]
    return EXIT_CODES["limit" if work.first_error else "answered"]


def _check_queue(url: str | None) -> None:
    if url and not url.startswith(("postgres://", "postgresql://")):
        raise UsageError("--queue takes a Postgres URL, such as postgresql://user@host/database.")


@click.command()
@_queue_option(required=True)
@click.option("-j", "--jobs", metavar="N", type=click.IntRange(1, 256), help="Rows at once. Default: 4.")
@click.option("--of-batch", is_flag=True, hidden=True)
@run_options
def worker(url: str, jobs: int | None, of_batch: bool, **flags: Any) -> int:
    """Answer rows from a Postgres queue, until stopped.

    Give it the same model, prompts, tools and options as the batch. Keys come from its own machine.

    \b
    Example:
      agent worker --queue postgresql://agent@db/agent -m openai:gpt-6-luna --jobs 16
    """
    require_extra("batch", "agent worker")
    from agent.batch.worker import work, work_for_batch

    with display_for(flags).monitor() as monitor:
        if of_batch:
            return work_for_batch(jobs or 1, monitor, open_runner)
        _check_queue(url)
        refuse_session(flags, "Each row is a session of its own")
        runner = open_runner(settings_for_others(flags)[0])
        work(runner, url, jobs_for(runner.settings, jobs), monitor)
    return 0
