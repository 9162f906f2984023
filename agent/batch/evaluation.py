"""Asking a file's questions afresh, and adding up the marks."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from langchain_core.messages import BaseMessage

from agent.batch.answering import Answerer
from agent.batch.budget import Budget
from agent.batch.questions import QuestionFile, cell_text
from agent.batch.scoring import SCORERS, interval, is_number
from agent.core.errors import UsageError
from agent.core.monitor import Monitor
from agent.events import Result
from agent.loop.runner import Runner
from agent.memory import recall_session
from agent.text.strings import one_line

_EXPECTED_NAMES = [["expected", "正解"], ["expected_answer", "expected answer", "期待値"]]
_FAMILY_NAMES = [["family"], ["category", "分類", "カテゴリ"]]


@dataclass(frozen=True)
class Plan:
    scorer: str = "auto"
    jobs: int = 1
    session: str | None = None  # each question is asked as its next turn, and it stays as it is


@dataclass(frozen=True)
class Case:
    question: str
    expected: str
    family: str


@dataclass(frozen=True)
class Mark:
    case: Case
    result: Result
    score: float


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
            "unanswered": sum(mark.result.status != "answered" for mark in self.marks),
            "steps": fmean(len(mark.result.steps) for mark in self.marks),
            "seconds": fmean(usage.seconds for usage in usages),
            "cost_usd": None if None in costs else round(sum(filter(None, costs)), 10),
        }


def read_cases(questions: QuestionFile, scorer: str, expected_name: str | None = None) -> list[Case]:
    names = [[expected_name.casefold()]] if expected_name else _EXPECTED_NAMES
    if not (expected := questions.find_column(names)):
        raise UsageError(
            f"{questions.path} has no column called {names[0][0]}. It has: "
            f"{one_line(', '.join(questions.columns), 150)}. Name the right answers' column with --expected."
        )
    columns = questions.column, expected, questions.find_column(_FAMILY_NAMES) or ""
    cases = [Case(*(cell_text(row.get(column)) for column in columns)) for row in questions]
    cases = [case for case in cases if case.question]
    for case in cases:
        if not case.expected or (scorer == "number" and not is_number(case.expected)):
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
            result = answerer.answer(case.question, recalled(case.question))
        budget.add(answerer.spent_on(result))
        advance()
        answered = result.status == "answered"
        return Mark(case, result, SCORERS[plan.scorer](result.answer or "", case.expected) if answered else 0.0)

    return [marked for _, marked in answerer.in_order(mark, cases, plan.jobs)]
