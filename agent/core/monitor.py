"""What slow work is given, in a run or outside one: a way to report, and a way to learn that it must stop."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from agent.core.errors import Cancelled
from agent.events import Event, Notice

POLL_SECONDS = 0.05


class Monitor:
    def __init__(self, listener: Callable[[Event], None] = lambda event: None) -> None:
        self._listener = listener
        self._cancelled = threading.Event()
        self._said: set[str] = set()
        self._on_cancel: list[Callable[[], object]] = []

    def emit(self, event: Event) -> None:
        self._listener(event)

    def warn_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self.emit(Notice(text))

    def cancel(self) -> None:
        self._cancelled.set()
        while self._on_cancel:
            self._on_cancel.pop()()

    def on_cancel(self, stop: Callable[[], object]) -> None:
        self._on_cancel.append(stop)
        if self.is_cancelled:
            stop()

    @property
    def is_cancelled(self) -> bool:
        return self._cancelled.is_set()

    def check(self) -> None:
        if self.is_cancelled:
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        self._cancelled.wait(seconds)
        self.check()

    @contextmanager
    def holding(self, lock: threading.Lock) -> Iterator[None]:
        """The wait for it can be cancelled."""
        while not lock.acquire(timeout=POLL_SECONDS):
            self.check()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def waiting_for_a_person(self) -> Iterator[None]:
        yield

    def seconds_left(self) -> float:
        return math.inf
