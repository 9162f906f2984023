"""Taking a file's rows through the queue."""

import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy.exc import SQLAlchemyError

from agent.batch.answering import Answerer, Outcome
from agent.batch.attaching import AttachColumn, Files
from agent.batch.budget import Budget
from agent.batch.fingerprint import fingerprint_of, hash_of
from agent.batch.forgetting import FOLDER, KIND
from agent.batch.processes import Orders, worker_processes
from agent.batch.questions import QuestionFile, Row, cell_text
from agent.batch.queue import Queue, QueueStore, open_queue_store
from agent.batch.queue_store import SQLITE
from agent.batch.shared_queue import SharedQueue
from agent.core.errors import UsageError
from agent.core.monitor import Monitor
from agent.loop.runner import Runner

_OFFERED_TO_OTHER_MACHINES = 256
_OFFERED_FOR_EACH_JOB = 3


class Batch:
    def __init__(
        self, runner: Runner, questions: QuestionFile, budget: Budget, monitor: Monitor, advance: Callable[[], None]
    ) -> None:
        self._settings, self._questions, self._budget = runner.settings, questions, budget
        self._monitor, self._advance, self._counting = monitor, advance, threading.Lock()
        self._answerer, self._fingerprint = Answerer(runner, KIND, monitor), fingerprint_of(runner)
        self._name = hash_of([self._fingerprint, str(questions.full_path)])
        self._attach = AttachColumn(questions)
        self._in_budget: set[str] = set()
        self.statuses: Counter[str] = Counter()
        self.reused = 0
        self.first_error: str | None = None

    @contextmanager
    def answers(
        self, fresh: bool, url: str | None, workers_only: bool, processes: int, jobs: int
    ) -> Iterator[Iterator[tuple[Row, Outcome]]]:
        """Each row with its outcome, in the file's order."""
        if url and self._attach.is_used:
            raise UsageError(
                "The column attach names this machine's files, which a --queue (or AGENT_QUEUE) doesn't carry to its "
                "workers. Use --processes."
            )
        if not workers_only:
            self._answerer.load_model()
        own_file = f"{SQLITE}{self._settings.home / FOLDER / self._name}.db"
        with open_queue_store(url or own_file, self._answerer, self._monitor) as store, ExitStack() as stack:
            if not store.try_lock(self._name):
                raise UsageError("This batch is already running in another process.")
            queue, at_once = self._queue(store, url, processes, jobs)
            stack.enter_context(queue.launched())
            if fresh:
                queue.forget(self._name)
            elif not url:  # these were in flight when a process died. Workers elsewhere may still be at theirs.
                queue.forget(self._name, ["ENQUEUED", "PENDING", "ERROR"])
            if self._budget.has_limit:
                self._count_earlier_costs(queue)
            if isinstance(queue, SharedQueue):
                stack.callback(self._withdraw_waiting_rows, queue)
                if processes > 1:
                    orders = Orders(settings=self._settings, fingerprint=self._fingerprint, queue=url or own_file)
                    stack.enter_context(worker_processes(processes, jobs, orders, queue.add_jobs))
                elif not workers_only:
                    queue.add_jobs(jobs)
            yield stack.enter_context(closing(self._answers(queue, at_once)))

    def _queue(self, store: QueueStore, url: str | None, processes: int, jobs: int) -> tuple[Queue, int]:
        """And how many rows to offer it at once."""
        if not url and processes == 1:
            return Queue(self._answerer, self._fingerprint, store), jobs
        queue = SharedQueue(self._answerer, self._fingerprint, store, self._monitor, self._budget)
        if url:
            return queue, max(jobs * _OFFERED_FOR_EACH_JOB, _OFFERED_TO_OTHER_MACHINES)
        if self._budget.has_limit:  # rows that wait would be withdrawn in no order
            return queue, jobs
        return queue, jobs * _OFFERED_FOR_EACH_JOB

    def _withdraw_waiting_rows(self, queue: Queue) -> None:
        with suppress(SQLAlchemyError):
            queue.forget(self._name, ["ENQUEUED"])

    def _count_earlier_costs(self, queue: Queue) -> None:
        """Before any row is asked, since the rows that were paid for may now come last."""
        for row_id, outcome in queue.settled(row_id for _, row_id, *_ in self._identified()):
            self._in_budget.add(row_id)
            self._budget.add(outcome.spent)

    def _answers(self, queue: Queue, at_once: int) -> Generator[tuple[Row, Outcome]]:
        done = self._answerer.in_order(lambda item: self._outcome(queue, *item[1:]), self._identified(), at_once)
        with closing(done):
            for (row, _, question, _), outcome in done:
                self.statuses[outcome.status] += 1
                if question and outcome.status != "answered":
                    self.first_error = self.first_error or outcome.error
                yield row, outcome

    def _identified(self) -> Iterator[tuple[Row, str, str, Files]]:
        """By the question and its files, and not by the place, so that adding or sorting rows costs nothing."""
        seen: Counter[int] = Counter()
        for row in self._questions:
            question = cell_text(row.get(self._questions.column))
            files = self._attach.files_of(row)
            contents = [[Path(path).name, digest] for path, digest in files.items()]
            key = hash_of([question, contents] if files else question)
            seen[int(key[:15], 16)] += 1
            yield row, f"{self._name}-{key}-{seen[int(key[:15], 16)]}", question, files

    def _outcome(self, queue: Queue, row_id: str, question: str, files: Files) -> Outcome:
        is_old = False
        if not question:
            outcome = Outcome("skipped", error="The question is empty.")
        elif self._budget.is_spent and row_id not in self._in_budget:
            outcome = Outcome("skipped", error=self._budget.reason)
        else:
            outcome, is_old = queue.outcome(row_id, question, files)
        if self._budget.has_limit and outcome.tokens and outcome.spent is None and not is_old:
            raise UsageError("A worker has no price for its model, so --max-cost can't be kept. Give it your [prices].")
        with self._counting:
            self.reused += is_old
        if row_id not in self._in_budget:
            self._budget.add(outcome.spent)
        self._advance()
        return outcome
