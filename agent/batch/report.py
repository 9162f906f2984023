"""An evaluation as one HTML page, with no scripts and nothing to fetch."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from agent.batch.evaluation import OUTCOMES, Evaluation
from agent.config.paths import writing
from agent.text.strings import json_text, strip_controls


def points(difference: float) -> str:
    return f"{difference * 100:+.1f}"


def write_report(path: Path, title: str, scorer: str, evaluations: Sequence[Evaluation]) -> None:
    jinja = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
    jinja.filters |= {"json": json_text, "percent": lambda share: f"{share:.1%}", "points": points}
    by_question = zip(*(evaluation.marks for evaluation in evaluations), strict=True)
    page = jinja.get_template("report.html").render(
        title=title,
        scorer=scorer,
        evaluations=evaluations,
        summaries=[evaluation.summary() for evaluation in evaluations],
        outcomes=OUTCOMES,
        comparisons=[(each.name, paired) for each in evaluations if (paired := each.compared_with(evaluations[0]))],
        changed=[marks for marks in by_question if len({(mark.score, mark.verdict.outcome) for mark in marks}) > 1],
        families=list(zip(*([f.summary() for f in e.families()] for e in evaluations), strict=True)),
    )
    with writing(path) as partial:
        partial.write_text(strip_controls(page), encoding="utf-8")
