"""`agent eval`."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from agent.cli.display.terminal import dollars, note, say, show_table
from agent.cli.opening import Flags, jobs_for, new_runner, settings_for_others, take_questions
from agent.cli.options import COMPARED, FILE, comparing_options, file_options
from agent.config.paths import check_writable
from agent.core.errors import UsageError
from agent.events import EXIT_CODES
from agent.text.strings import json_text

if TYPE_CHECKING:
    from agent.batch.evaluation import Evaluation

_SCORERS = click.Choice(["auto", "number", "exact", "contains", "f1"], case_sensitive=False)
_SCORE_HELP = "Default: number where a number is expected, else contains."


@click.command("eval")
@file_options
@click.option("--expected", metavar="NAME", help="The right answers' column. Default: expected or 正解.")
@click.option("--score", "scorer", type=_SCORERS, default="auto", help=_SCORE_HELP)
@click.option("--need", type=click.FloatRange(0, 1), help="Exit with 1 if a score is below this share.")
@click.option("--report", type=FILE, help="Write an HTML page.")
@comparing_options
def evaluate(
    jobs: int | None, expected: str | None, scorer: str, need: float | None, report: Path | None, **flags: Any
) -> int:
    """Score the agent on a file of questions and expected answers.

    Repeat -m, --prompts or --memory to compare them. With -s, every question is asked as the next
    turn of that session, which stays as it is.

    \b
    Example:
      agent eval cases.csv --prompts old --prompts new --need 0.8 --report report.html
    """
    from agent.batch import evaluation
    from agent.batch.budget import Budget
    from agent.batch.report import write_report
    from agent.cli.display.progress import BatchProgress

    questions = take_questions(flags)
    target = report and report.absolute()  # a tool may change folder
    if report:
        if report.resolve() == questions.full_path:
            raise UsageError("--report is the file of questions itself. Choose another name.")
        check_writable(report)
    cases = evaluation.read_cases(questions, scorer, expected)
    variants = {name: settings_for_others(each) for name, each in _variants(flags).items()}
    first, *later = (settings for settings, _ in variants.values())
    budget, done = Budget(first.max_cost), []
    if budget.has_limit:
        for settings in later:  # before the first is paid for
            with new_runner(settings) as runner:
                runner.check_cost_limit()
    if len(flags["memory"]) > 1 and not (flags["session"] or flags["continued"]):
        note("Each question starts with nothing to remember. To compare memory kinds, name a session with -s.")
    with BatchProgress(len(cases) * len(variants), budget, flags["quiet"]) as progress:
        for name, (settings, session) in variants.items():
            with new_runner(settings) as runner:
                how = evaluation.Plan(scorer, jobs_for(settings, jobs), session)
                marks = evaluation.evaluate(runner, cases, how, progress.monitor, budget, progress.advance)
            done.append(evaluation.Evaluation(name or settings.model, marks))
    _show(done, flags["as_json"])
    if target:
        write_report(target, questions.path.name, scorer, done)
        note(f"Wrote {report}")
    return _exit_code(done, need, budget.is_spent)


def _exit_code(done: Sequence["Evaluation"], need: float | None, is_budget_spent: bool) -> int:
    if is_budget_spent and any(mark.result.status == "limit" for each in done for mark in each.marks):
        note("--max-cost was reached. Questions that weren't asked count as wrong.")
        return EXIT_CODES["limit"]
    short = [each.name for each in done if need is not None and each.score < need - 1e-9]
    if short:
        note(f"Below --need {need:g}: {'; '.join(short)}")
    return int(bool(short))


def _variants(flags: Flags) -> dict[str, Flags]:
    """Every combination, named by what differs."""
    choices = [dict.fromkeys(flags[name] or [None]) for name in COMPARED]
    variants: dict[str, Flags] = {}
    for values in product(*choices):
        name = ", ".join(str(value) for value, among in zip(values, choices, strict=True) if len(among) > 1)
        variants[name] = {**flags, **dict(zip(COMPARED, values, strict=True))}
    return variants


def _show(evaluations: Sequence["Evaluation"], as_json: bool) -> None:

    rows = []
    for evaluation in evaluations:
        whole, families = evaluation.summary(), [family.summary() for family in evaluation.families()]
        if as_json:
            failures = [
                {"question": m.case.question, "expected": m.case.expected, "score": m.score, **m.result.to_dict()}
                for m in evaluation.failures
            ]
            say(json_text(whole | {"families": families, "failures": failures}))
        for order, part in enumerate([whole | {"name": "all"}, *families]):
            low, high = part["interval"]
            score = [str(part["questions"]), f"{part['score']:.1%}", f"{low:.0%}–{high:.0%}"]
            spent = [f"{part['steps']:.1f}", f"{part['seconds']:.1f}", dollars(part["cost_usd"])]
            rows.append((order, [part["name"], *score, *spent, evaluation.name]))
        if unanswered := [mark.result for mark in evaluation.marks if mark.result.status != "answered"]:
            note(f"{evaluation.name}: {len(unanswered):,} went unanswered. The first: {unanswered[0].error}")
    if not as_json:
        header = ["family", "n", "score", "95%", "steps", "seconds", "cost", "variant"]
        show_table(header, [row for _, row in sorted(rows, key=lambda pair: pair[0])])
