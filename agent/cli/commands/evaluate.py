"""`agent eval`."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from agent.cli.display.streams import divert_others_output
from agent.cli.display.terminal import dollars, note, say, show_table
from agent.cli.opening import Flags, jobs_for, new_runner, settings_for_others, take_questions
from agent.cli.options import COMPARED, FILE, comparing_options, file_options, run_options
from agent.config.paths import check_writable
from agent.core.errors import UsageError
from agent.events import EXIT_CODES
from agent.text.strings import json_text, one_line

if TYPE_CHECKING:
    from agent.batch.evaluation import Evaluation
    from agent.config.settings import Settings

_SCORERS = click.Choice(["auto", "number", "exact", "contains", "f1"], case_sensitive=False)
_EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_NAMED_BY_VALUE = ("model", "prompts", "memory")
_SCORE_HELP = "Default: number where a number is expected, else contains."


@click.command("eval")
@comparing_options
@file_options
@click.option("--expected", metavar="NAME", help="The right answers' column. Default: expected or 正解.")
@click.option("--score", "method", type=_SCORERS, help=_SCORE_HELP)
@click.option("--judge", metavar="MODEL", help="Have this model mark each answer against the expected one.")
@click.option("--scorer", type=_EXISTING_FILE, help="Mark with score(answer, expected) in this Python file.")
@click.option("--need", type=click.FloatRange(0, 1), help="Exit with 1 if a score is below this share.")
@click.option("--report", type=FILE, help="Write an HTML page.")
@run_options
def evaluate(jobs: int | None, expected: str | None, need: float | None, report: Path | None, **flags: Any) -> int:
    """Score the agent on a file of questions and expected answers.

    Repeat a setting, such as -m, --system or --prompts, to compare its values. Where declining is right,
    expect not_found. With -s, every question is asked as the next turn of that session, which stays as it is.

    \b
    Example:
      agent eval cases.csv --prompts old --prompts new --need 0.8 --report report.html
    """
    from agent.batch import evaluation
    from agent.batch.budget import Budget
    from agent.batch.markers import Judge, Marker, UsersScorer, by_text
    from agent.batch.report import write_report
    from agent.cli.display.progress import BatchProgress

    method, judge, scorer = (flags.pop(name) for name in ("method", "judge", "scorer"))
    if sum(way is not None for way in (method, judge, scorer)) > 1:
        raise UsageError("--score, --judge and --scorer are three ways to mark. Give one.")
    questions = take_questions(flags)
    target = report and report.absolute()  # a tool may change folder
    if report:
        if report.resolve() == questions.full_path:
            raise UsageError("--report is the file of questions itself. Choose another name.")
        check_writable(report)
    cases = evaluation.read_cases(questions, method or "auto", expected)
    variants = {name: settings_for_others(each) for name, each in _variants(flags).items()}
    first, *later = (settings for settings, _ in variants.values())
    budget, done = Budget(first.max_cost), []
    if budget.has_limit:
        for settings in later:  # before the first is paid for
            with new_runner(settings) as runner:
                runner.check_cost_limit()
    if len(flags["memory"]) > 1 and not (flags["session"] or flags["continued"]):
        note("Each question starts with nothing to remember. To compare memory kinds, name a session with -s.")
    divert_others_output(first.debug)  # a scorer may print
    marker: Marker = UsersScorer(scorer) if scorer else partial(by_text, method or "auto")
    with BatchProgress(len(cases) * len(variants), budget, flags["quiet"]) as progress:
        if judge is not None:
            marker = Judge(_judges_settings(judge, flags), progress.monitor, budget)
            click.get_current_context().call_on_close(marker.models.close)
        for name, (settings, session) in variants.items():
            with new_runner(settings) as runner:
                how = evaluation.Plan(marker, jobs_for(settings, jobs), session)
                marks = evaluation.evaluate(runner, cases, how, progress.monitor, budget, progress.advance)
            done.append(evaluation.Evaluation(name or settings.model, marks))
    _show(done, flags["as_json"])
    if isinstance(marker, Judge) and (usage := marker.meter.usage).model_calls:
        note(f"The judge's calls: {usage.model_calls:,}. Their cost: {dollars(usage.cost_usd)}")
    if target:
        write_report(target, questions.path.name, str(method or judge or scorer or "auto"), done)
        note(f"Wrote {report}")
    return _exit_code(done, need, budget.is_spent)


def _judges_settings(model: str, flags: Flags) -> "Settings":
    """One judge marks every variant, so of a setting that is compared it takes the first."""
    from agent.config.loading import load_settings

    given = {name: flags[name][0] for name in ("prompts", "device") if flags[name]}
    given |= {"model": model, "show_prompt": flags["show_prompt"]}
    try:
        settings = load_settings(given)
    except UsageError as error:
        raise UsageError(str(error).replace("--model", "--judge")) from None
    if settings.provider == "openai" and flags["base_url"]:
        return load_settings(given | {"base_url": flags["base_url"][0]})
    return settings


def _exit_code(done: Sequence["Evaluation"], need: float | None, is_budget_spent: bool) -> int:
    if is_budget_spent and any(mark.result.status == "limit" for each in done for mark in each.marks):
        note("--max-cost was reached. Questions that weren't asked count as failed.")
        return EXIT_CODES["limit"]
    short = [each.name for each in done if need is not None and each.score < need - 1e-9]
    if short:
        note(f"Below --need {need:g}: {'; '.join(short)}")
    return int(bool(short) or any(mark.verdict.is_fault for each in done for mark in each.marks))


def _variants(flags: Flags) -> dict[str, Flags]:
    """Every combination, named by what differs."""
    choices = [dict.fromkeys(flags[name] or [None]) for name in COMPARED]
    variants: dict[str, Flags] = {}
    for values in product(*choices):
        differing = [
            (key, value) for key, value, among in zip(COMPARED, values, choices, strict=True) if len(among) > 1
        ]
        name = ", ".join(str(value) if key in _NAMED_BY_VALUE else f"{key}={value}" for key, value in differing)
        variants[name] = {**flags, **dict(zip(COMPARED, values, strict=True))}
    return variants


def _show(evaluations: Sequence["Evaluation"], as_json: bool) -> None:
    from agent.batch.evaluation import OUTCOMES

    rows = []
    for evaluation in evaluations:
        whole, families = evaluation.summary(), [family.summary() for family in evaluation.families()]
        if as_json:
            paired, failures = evaluation.compared_with(evaluations[0]), [m.to_dict() for m in evaluation.failures]
            say(json_text(whole | {"paired": paired, "families": families, "failures": failures}))
        for order, part in enumerate([whole | {"name": "all"}, *families]):
            low, high = part["interval"]
            score = [str(part["questions"]), f"{part['score']:.1%}", f"{low:.0%}–{high:.0%}"]
            counts = [str(part[outcome]) for outcome in OUTCOMES]
            spent = [f"{part['steps']:.1f}", f"{part['seconds']:.1f}", dollars(part["cost_usd"])]
            rows.append((order, [part["name"], *score, *counts, *spent, evaluation.name]))
        if unanswered := [mark.result for mark in evaluation.marks if mark.result.status != "answered"]:
            note(f"{evaluation.name}: {len(unanswered):,} went unanswered. The first: {unanswered[0].error}")
        if unsure := [mark for mark in evaluation.marks if mark.verdict.outcome == "unsure"]:
            shown = max(unsure, key=lambda mark: mark.verdict.is_fault)
            example = f"{one_line(shown.case.question, 60)!r}: {shown.verdict.reason}"
            note(f"{evaluation.name}: {len(unsure):,} couldn't be marked, and score 0. For {example}")
    if not as_json:
        header = ["family", "n", "score", "95%", *OUTCOMES, "steps", "seconds", "cost", "variant"]
        show_table(header, [row for _, row in sorted(rows, key=lambda pair: pair[0])])
        _show_differences(evaluations)


def _show_differences(evaluations: Sequence["Evaluation"]) -> None:
    from agent.batch.report import points

    rows = []
    for evaluation in evaluations:
        if paired := evaluation.compared_with(evaluations[0]):
            counts = [str(paired[name]) for name in ("questions", "better", "worse")]
            interval = " to ".join(map(points, paired["interval"]))
            rows.append([*counts, points(paired["difference"]), interval, evaluation.name])
    if rows:
        say("")
        show_table(["n", "better", "worse", "points", "95%", f"against {evaluations[0].name}"], rows)
