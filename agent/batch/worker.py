"""Answering rows from a shared queue, until stopped."""

import threading
from collections.abc import Callable
from contextlib import suppress

from agent.batch.answering import Answerer, Outcome
from agent.batch.attaching import Files
from agent.batch.budget import Budget
from agent.batch.fingerprint import fingerprint_of
from agent.batch.forgetting import KIND
from agent.batch.processes import GAVE_UP, read_orders
from agent.batch.queue import open_queue_store
from agent.batch.shared_queue import UNFINISHED, SharedQueue
from agent.config.settings import Settings
from agent.core.errors import AgentError, LimitReached
from agent.core.monitor import Monitor
from agent.loop.runner import Runner

_IDLE_SECONDS = 3


class _WorkersQueue(SharedQueue):
    """A batch counts the rows that it asks for. A worker counts those that it answers."""

    def _answer(self, question: str, files: Files) -> Outcome:
        outcome = super()._answer(question, files)
        self._budget.add(outcome.spent)
        return outcome

    def has_rows(self) -> bool:
        return bool(self._find(status=UNFINISHED, queue_name=self.name, limit=1))


def work(runner: Runner, url: str, jobs: int, monitor: Monitor, until: Callable[[], object] | None = None) -> None:
    """`until`, if given, returns when it is time to stop."""
    answerer, budget = Answerer(runner, KIND, monitor), Budget(runner.settings.max_cost)
    answerer.load_model()
    # A batch tells of an outage itself, once for all its own workers.
    with open_queue_store(url, answerer, Monitor() if until else monitor) as store:
        queue = _WorkersQueue(answerer, fingerprint_of(runner), store, monitor, budget)
        queue.add_jobs(jobs)
        with queue.launched():
            if until:
                threading.Thread(target=_stop_after, args=[until, answerer], daemon=True).start()
                answerer.stopped.wait()
            else:
                monitor.warn_once(f"Worker {queue.name} is waiting for rows. Ctrl-C stops it.")
            while not answerer.stopped.wait(_IDLE_SECONDS):
                if budget.is_spent and not queue.has_rows():
                    raise LimitReached(f"This worker has reached --max-cost ${runner.settings.max_cost:g}.")
                queue.explain_waiting_rows()
    if answerer.fault:
        raise answerer.fault


def work_for_batch(jobs: int, monitor: Monitor, open_runner: Callable[[Settings], Runner]) -> int:
    """The exit code. After a fault the batch takes over, meets it too, and reports it once."""
    orders, batch_ends = read_orders()
    with suppress(AgentError):
        runner = open_runner(orders.settings)
        runner.take_notices()
        if fingerprint_of(runner) == orders.fingerprint:  # or a prompt or a tool has been edited meanwhile
            work(runner, orders.queue, jobs, monitor, batch_ends)
    return GAVE_UP


def _stop_after(wait: Callable[[], object], answerer: Answerer) -> None:
    wait()
    answerer.stop()
