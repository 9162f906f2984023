"""The three ways to mark an answer: by its text, by a model, and by a user's function."""

import inspect
import runpy
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from langchain_core.messages import HumanMessage

from agent.batch import scoring
from agent.batch.attaching import Files
from agent.batch.budget import Budget
from agent.batch.doubts import doubt_about, without_asides
from agent.config.prompts import Prompts
from agent.config.settings import Settings
from agent.core.errors import AgentError, UsageError
from agent.core.monitor import Monitor
from agent.events import Result
from agent.models.call import ModelCall
from agent.models.caller import Caller
from agent.models.meter import Meter
from agent.models.provider import Models
from agent.text.strings import one_line
from agent.text.thinking import strip_thinking

Outcome = Literal["right", "declined", "wrong", "unsure", "failed"]
_VERDICTS_GRAMMAR = 'start: "right" | "wrong" | "declined"'


@dataclass(frozen=True)
class Case:
    question: str
    expected: str
    family: str
    files: Files = field(default_factory=dict, hash=False)

    @property
    def label(self) -> str:
        """One question may be put to many files."""
        names = ", ".join(Path(path).name for path in self.files)
        return f"{names}: {self.question}" if names else self.question

    @property
    def has_no_answer(self) -> bool:
        return self.expected.casefold() == "not_found"


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    score: float = 0.0
    reason: str = ""  # why it is unsure
    is_fault: bool = False  # of the judge or the user's function


Marker = Callable[[Case, Result], Verdict]


def scored(score: float) -> Verdict:
    return Verdict("right" if score == 1 else "wrong", score)


def declined(case: Case) -> Verdict:
    return scored(1.0) if case.has_no_answer else Verdict("declined")


def by_text(method: str, case: Case, result: Result) -> Verdict:
    if case.has_no_answer:
        return scored(0.0)
    answer, expected = result.answer or "", case.expected
    if result.output is None:  # in JSON, [1] is a list
        answer = scoring.plain_answer(answer, expected)
    if method in ("exact", "f1"):
        return scored(scoring.SCORERS[method](answer, expected))
    choice = scoring.as_choice(expected)

    def holds(text: str) -> float:
        return choice in scoring.choices_in(text) if choice else scoring.SCORERS[method](text, expected)

    answer = without_asides(answer, holds)
    if not holds(answer):
        return scored(0.0)
    if choice and (chosen := scoring.last_choice(answer)) != choice:
        return scored(0.0) if chosen else _unsure("It isn't clear which choice it ends on.")
    if (quantity := scoring.last_like(answer, expected)) and not holds(quantity):
        return _unsure("It gives another figure later, with the same words.")
    return _unsure(doubt) if (doubt := doubt_about(answer, expected, holds)) else scored(1.0)


def _unsure(doubt: str) -> Verdict:
    return Verdict("unsure", reason=f"{doubt} --judge can mark it.")


class Judge:
    def __init__(self, settings: Settings, monitor: Monitor, budget: Budget) -> None:
        self._settings, self._monitor, self._budget = settings, monitor, budget
        self._prompts, self.models, self.meter = Prompts(settings), Models(settings), Meter()
        self._backend = self.models.backend(monitor)
        if budget.has_limit and (why := self._backend.why_unpriced()):
            raise UsageError(why)

    def __call__(self, case: Case, result: Result) -> Verdict:
        expected = None if case.has_no_answer else case.expected
        prompt = self._prompts.render("judge", question=case.question, expected=expected, answer=result.answer)
        caller = Caller(self._backend, self._settings, self._monitor, Meter(above=self.meter))
        try:
            reply = caller.send(ModelCall([HumanMessage(prompt)], "judge", grammar=_VERDICTS_GRAMMAR))
        finally:
            self._budget.add(caller.meter.usage.cost_usd)
        word = strip_thinking(reply.text).strip(" \r\n*`\"'.。").casefold()
        if word == "declined":
            return declined(case)
        if word == "right" and expected is None:
            return Verdict("unsure", reason="The judge calls it right, and not declined, though there is no answer.")
        if word in ("right", "wrong"):
            return scored(float(word == "right"))
        return Verdict("unsure", reason=f"The judge's verdict can't be read: {one_line(reply.text, 80)!r}")


class UsersScorer:
    def __init__(self, file: Path) -> None:
        self._file, self._lock = str(file.absolute()), threading.Lock()  # the function needn't be safe for threads
        try:
            function = runpy.run_path(self._file).get("score")
        except (Exception, SystemExit) as error:
            raise UsageError(self._failure(error)) from error
        if not callable(function) or inspect.iscoroutinefunction(function):
            raise UsageError(f"--scorer: {file} needs a plain function, score(answer, expected).")
        self._function, signature = function, inspect.signature(function)
        self._extras = signature.parameters.keys() & {"question", "result"}
        try:
            signature.bind("", "", **dict.fromkeys(self._extras))
        except TypeError:
            remedy = "It is given answer and expected, and after them question and result if it names them."
            raise UsageError(f"--scorer: can't call score{signature} in {file}. {remedy}") from None

    def __call__(self, case: Case, result: Result) -> Verdict:
        if case.has_no_answer:
            return scored(0.0)
        extras = {"question": case.question, "result": result}
        try:
            with self._lock:
                value = self._function(result.answer, case.expected, **{name: extras[name] for name in self._extras})
            if not (hasattr(value, "__float__") and 0 <= float(value) <= 1):
                raise ValueError(f"score returned {value!r}, and not True, False or a number from 0 to 1")
        except (Exception, SystemExit) as error:
            raise AgentError(self._failure(error)) from error
        return scored(float(value))

    def _failure(self, error: BaseException) -> str:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self._file]
        place = f"{self._file}, line {lines[-1]}" if lines else self._file
        return f"{place}: {type(error).__name__}: {one_line(str(error), 300)}"
