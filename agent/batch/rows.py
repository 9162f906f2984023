"""Taking a file's rows through the queue."""

import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import TYPE_CHECKING

from agent.batch.answering import Answerer, Outcome
from agent.batch.budget import Budget
from agent.batch.channel import Join
from agent.batch.crew import Crew
from agent.batch.questions import QuestionFile, Row, cell_text
from agent.batch.recipe import digest, recipe_of
from agent.loop.runner import Runner
from agent.scope import Scope

if TYPE_CHECKING:
    from agent.batch.queue import Queue

_OFFERED_TO_WORKERS = 256


class Batch:
    def __init__(
        self,
        runner: Runner,
        questions: QuestionFile,
        budget: Budget,
        scope: Scope,
        advance: Callable[[], None],
        jobs: int,
    ) -> None:
        self._settings, self._questions, self._budget = runner.settings, questions, budget
        self._scope, self._advance, self._counting = scope, advance, threading.Lock()
        self._answerer, self._recipe = Answerer(runner, "batch", scope, seats=jobs), recipe_of(runner)
        self._jobs = jobs
        self._name = digest([self._recipe, str(questions.path.resolve())])
        self._in_budget: set[str] = set()
        self.statuses: Counter[str] = Counter()
        self.reused = 0
        self.first_error: str | None = None

    @contextmanager
    def answers(
        self, fresh: bool, url: str | None, workers_only: bool, processes: int = 1
    ) -> Iterator[Iterator[tuple[Row, Outcome]]]:
        """Each row with its outcome, in the file's order."""
        with closing(Crew(self._answerer, self._settings, self._scope, self._jobs, processes)) as crew:
            if not workers_only:
                self._answerer.load_model()
            with self._queue(0 if workers_only else self._jobs, url) as queue:
                if fresh:
                    queue.forget(self._name)
                if self._settings.max_cost is not None:
                    self._count_earlier_costs(queue)
                crew.join(Join(self._recipe, self._name, queue.name))
                with closing(self._answers(queue, crew, self._rows_at_once(url))) as answers:
                    yield answers

    def _count_earlier_costs(self, queue: "Queue") -> None:
        """Before any row is asked, since the rows that were paid for may now come last."""
        for row_id, outcome in queue.settled(row_id for _, row_id, _ in self._identified()):
            self._in_budget.add(row_id)
            self._budget.add(outcome.cost)

    def _rows_at_once(self, url: str | None) -> int:
        if url:
            return max(self._jobs, _OFFERED_TO_WORKERS)
        # A few are made ready while they wait for a seat. They have passed the budget's check by then.
        return self._jobs + (self._jobs // 4 if self._settings.max_cost is None else 0)

    def _queue(self, jobs: int, url: str | None) -> AbstractContextManager["Queue"]:
        if not url:
            from agent.batch.queue import local_queue  # late, so that the helpers start meanwhile

            return local_queue(self._answerer, self._recipe, self._name, self._settings.home)
        from agent.batch.shared_queue import shared_queue

        return shared_queue(self._answerer, self._recipe, url, jobs, self._scope, self._name, self._budget)

    def _answers(self, queue: "Queue", crew: Crew, at_once: int) -> Generator[tuple[Row, Outcome]]:
        done = self._answerer.in_order(lambda item: self._outcome(queue, crew, *item[1:]), self._identified(), at_once)
        with closing(done):
            for (row, _, question), outcome in done:
                self.statuses[outcome.status] += 1
                if question and outcome.status != "answered":
                    self.first_error = self.first_error or outcome.error
                yield row, outcome

    def _identified(self) -> Iterator[tuple[Row, str, str]]:
        """By the question and not by the place, so that adding or sorting rows costs nothing."""
        seen: Counter[int] = Counter()
        for row in self._questions:
            question = cell_text(row.get(self._questions.column))
            key = digest(question)
            seen[int(key[:15], 16)] += 1
            yield row, f"{self._name}-{key}-{seen[int(key[:15], 16)]}", question

    def _outcome(self, queue: "Queue", crew: Crew, row_id: str, question: str) -> Outcome:
        is_old = False
        if not question:
            outcome = Outcome("skipped", error="The question is empty.")
        elif self._budget.is_spent and row_id not in self._in_budget:
            outcome = Outcome("skipped", error=self._budget.reason)
        else:
            outcome, is_old = crew.outcome(row_id, question, queue.outcome)
        with self._counting:
            self.reused += is_old
        if row_id not in self._in_budget:
            self._budget.add(outcome.cost)
        self._advance()
        return outcome
