"""Asking a file's questions afresh, and adding up the marks."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, get_args

from langchain_core.messages import BaseMessage

from agent.batch.answering import Answerer
from agent.batch.attaching import AttachColumn
from agent.batch.budget import Budget
from agent.batch.markers import Case, Marker, Outcome, Verdict, declined
from agent.batch.questions import QuestionFile, cell_text
from agent.batch.scoring import interval, is_number, paired_interval
from agent.core.errors import AccessDenied, AgentError, Cancelled, UsageError
from agent.core.monitor import Monitor
from agent.events import Result
from agent.loop.runner import Runner
from agent.memory import recall_session
from agent.text.strings import one_line

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
_EXPECTED_NAMES = [["expected", "正解"], ["expected_answer", "expected answer", "期待値"]]
_FAMILY_NAMES = [["family"], ["category", "分類", "カテゴリ"]]


@dataclass(frozen=True)
class Plan:
    marker: Marker
    jobs: int = 1
    session: str | None = None  # each question is asked as its next turn, and it stays as it is


@dataclass(frozen=True)
class Mark:
    case: Case
    result: Result
    verdict: Verdict

    @property
    def score(self) -> float:
        return self.verdict.score

    @property
    def was_asked(self) -> bool:
        return bool(self.result.run) or self.result.status != "limit"

    def to_dict(self) -> dict[str, Any]:
        marking = {"score": self.score, "outcome": self.verdict.outcome, "reason": self.verdict.reason}
        case = {"question": self.case.question, "expected": self.case.expected}
        attached = {"attach": list(self.case.files)} if self.case.files else {}
        return {**case, **attached, **marking, **self.result.to_dict()}


@dataclass(frozen=True)
class Evaluation:
    """One variant's marks."""

    name: str
    marks: Sequence[Mark]

    @property
    def score(self) -> float:
        return fmean(mark.score for mark in self.marks)

    @property
    def failures(self) -> list[Mark]:
        return [mark for mark in self.marks if mark.score < 1]

    def families(self) -> list["Evaluation"]:
        names = dict.fromkeys(mark.case.family for mark in self.marks)
        if not any(names):
            return []
        return [Evaluation(n or "(none)", [m for m in self.marks if m.case.family == n]) for n in names]

    def summary(self) -> dict[str, Any]:
        usages = [mark.result.usage for mark in self.marks]
        costs = [usage.cost_usd for usage in usages if usage.model_calls]
        return {
            "name": self.name,
            "questions": len(self.marks),
            "score": self.score,
            "interval": interval([mark.score for mark in self.marks]),
            **{outcome: sum(mark.verdict.outcome == outcome for mark in self.marks) for outcome in OUTCOMES},
            "unanswered": sum(mark.result.status != "answered" for mark in self.marks),
            "steps": fmean(len(mark.result.steps) for mark in self.marks),
            "seconds": fmean(usage.seconds for usage in usages),
            "cost_usd": None if None in costs else round(sum(filter(None, costs)), 10),
        }

    def compared_with(self, first: "Evaluation") -> dict[str, Any] | None:
        """Case by case, over those that both were asked."""
        pairs = zip(self.marks, first.marks, strict=True)
        differences = [own.score - other.score for own, other in pairs if own.was_asked and other.was_asked]
        if self is first or not differences:
            return None
        return {
            "against": first.name,
            "questions": len(differences),
            "difference": fmean(differences),
            "interval": paired_interval(differences),
            "better": sum(difference > 0 for difference in differences),
            "worse": sum(difference < 0 for difference in differences),
        }


def read_cases(questions: QuestionFile, scorer: str, expected_name: str | None = None) -> list[Case]:
    names = [[expected_name.casefold()]] if expected_name else _EXPECTED_NAMES
    if not (expected := questions.find_column(names)):
        raise UsageError(
            f"{questions.path} has no column called {names[0][0]}. It has: "
            f"{one_line(', '.join(questions.columns), 150)}. Name the right answers' column with --expected."
        )
    columns = questions.column, expected, questions.find_column(_FAMILY_NAMES) or ""
    attach, cases = AttachColumn(questions), []
    for row in questions:
        question, answer, family = (cell_text(row.get(column)) for column in columns)
        if question:
            cases.append(Case(question, answer, family, attach.files_of(row)))
    for case in cases:
        if not case.expected or (scorer == "number" and not (is_number(case.expected) or case.has_no_answer)):
            lacking = "number" if case.expected else "answer"
            raise UsageError(f"{questions.path}: {one_line(case.question, 80)!r} has no expected {lacking}.")
    if not cases:
        raise UsageError(f"{questions.path} holds no questions.")
    return cases


def evaluate(
    runner: Runner, cases: Sequence[Case], plan: Plan, monitor: Monitor, budget: Budget, advance: Callable[[], None]
) -> list[Mark]:
    answerer = Answerer(runner, "eval", monitor)
    session = plan.session and runner.store.sessions.require(plan.session)
    answerer.load_model()
    recalling = threading.Lock()  # so that a summary is written once

    def recalled(question: str) -> list[BaseMessage]:
        if not session:
            return []
        with recalling:
            caller = runner.caller(monitor)
            messages = recall_session(replace(runner.history(session, monitor), caller=lambda: caller), question)
            budget.add(caller.meter.usage.cost_usd)
            return messages

    def mark(case: Case) -> Mark:
        if budget.is_spent:
            result = Result("", "", "limit", error=budget.reason)
        else:
            result = answerer.answer(case.question, case.files, recalled(case.question))
        budget.add(answerer.spent_on(result))
        try:
            verdict = _verdict(plan.marker, case, result)
        except (AccessDenied, UsageError) as error:  # every case would meet it
            answerer.stop(error)
            raise Cancelled from None
        except AgentError as error:
            verdict = Verdict("unsure", reason=str(error), is_fault=True)
        advance()
        return Mark(case, result, verdict)

    return [marked for _, marked in answerer.in_order(mark, cases, plan.jobs)]


def _verdict(marker: Marker, case: Case, result: Result) -> Verdict:
    if result.status != "answered":
        return Verdict("failed")
    return declined(case) if result.support == "not_found" else marker(case, result)
