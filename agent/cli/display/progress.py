"""The progress of many runs, on stderr."""

import threading
import time
from typing import Self

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from agent.batch.budget import Budget
from agent.cli.display.run import Display
from agent.cli.display.terminal import dollars
from agent.core.monitor import Monitor
from agent.events import Event, Notice

_LINE_SECONDS = 10


class BatchProgress:
    """A bar in a terminal, and a line now and then in a log."""

    def __init__(self, total: int, budget: Budget, quiet: bool) -> None:
        self._total, self._budget, self._display = total, budget, Display(quiet)
        self._done, self._said_at, self._lock = 0, time.monotonic(), threading.Lock()
        self._bar = Progress(BarColumn(), MofNCompleteColumn(), "{task.description}", TimeRemainingColumn())
        self._task = self._bar.add_task("", total=total)
        self.monitor = Monitor(self._show)

    def __enter__(self) -> Self:
        self._display.show_status(self._bar)
        return self

    def __exit__(self, *exception: object) -> None:
        self._display.clear()

    def advance(self) -> None:
        with self._lock:
            self._done += 1
            cost = dollars(self._budget.spent)
            self._bar.update(self._task, completed=self._done, description=cost)
            if self._display.shows_status:
                self._display.show_status(self._bar)
            elif not self._display.is_quiet and time.monotonic() - self._said_at > _LINE_SECONDS:
                self._said_at = time.monotonic()
                self._display.line(f"{self._done:,} of {self._total:,}, {cost}")

    def _show(self, event: Event) -> None:
        with self._lock:
            self._display.show(event)
            if isinstance(event, Notice):  # any other is of a model that is loading, and takes the bar's place
                self._display.show_status(self._bar)
