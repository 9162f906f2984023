"""The progress of many runs, on stderr."""

import threading
import time
from types import TracebackType
from typing import Self

from rich import progress
from rich.console import Console
from rich.text import Text

from agent.batch.budget import Budget
from agent.cli.display.run import Display, dollars
from agent.cli.display.streams import plain, stderr
from agent.core.monitor import Monitor
from agent.events import Event, Notice

_LINE_SECONDS = 10


class BatchProgress:
    """A bar in a terminal, and a line now and then in a log."""

    def __init__(self, total: int, budget: Budget, quiet: bool) -> None:
        self._total, self._budget, self._quiet = total, budget, quiet
        self._done, self._said_at, self._lock = 0, time.monotonic(), threading.Lock()
        self._console = Console(file=stderr(), highlight=False)
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn("{task.description}"),
            progress.TimeRemainingColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task("", total=total)
        self._loading = Display(quiet)
        self.monitor = Monitor(self._show)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._loading.clear()
        if self._bar.live.is_started:
            self._bar.stop()

    def start(self) -> None:
        if self._console.is_terminal and not self._quiet:
            self._loading.clear()
            self._bar.start()

    def advance(self) -> None:
        with self._lock:
            self._done += 1
            cost = dollars(self._budget.spent)
            self._bar.update(self._task, completed=self._done, description=cost)
            if self._console.is_terminal:
                self.start()
            elif not self._quiet and time.monotonic() - self._said_at > _LINE_SECONDS:
                self._said_at = time.monotonic()
                self._console.print(Text(f"{self._done:,} of {self._total:,}, {cost}"))

    def _show(self, event: Event) -> None:
        with self._lock:
            if isinstance(event, Notice):
                self._loading.clear()
                self._console.print(Text(plain(event.text), "yellow"), soft_wrap=True)
                return
            if self._bar.live.is_started:  # a model is loading, and shows progress of its own
                self._bar.stop()
            self._loading.show(event)
