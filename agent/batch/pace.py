"""Keeping the model busy, though each row also costs the processor some milliseconds.

A row needs a seat from its first model call until its answer is kept, so --jobs bounds both the
requests at once and what a kill can cost. The work before that call needs none, and is done ahead.

One row at a time holds the baton, and does its own work. Threads that shared the interpreter evenly
would all finish late and together, and then all wait for the model while the processor idled.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import Context, ContextVar

from agent.errors import Cancelled
from agent.scope import RUN_THREAD, Turn

_PATIENCE_SECONDS = 0.25


class Pace:
    def __init__(self, seats: int, stopped: threading.Event) -> None:
        self.seats, self.stopped, self.baton = threading.Semaphore(seats), stopped, _Baton()
        self.threads = ThreadPoolExecutor(sys.maxsize)  # a new thread for each run is slower
        self._current: ContextVar[Turn | None] = ContextVar("turn", default=None)

    @contextmanager
    def turn(self) -> Iterator[Turn]:
        """Goes around a row. Nested, it is the same turn."""
        if outer := self._current.get():
            yield outer
            return
        token = self._current.set(turn := _PacedTurn(self))
        try:
            self.baton.take(turn)
            yield turn
        finally:
            turn.end()
            self._current.reset(token)


class _Baton:
    """It only orders work, and guards nothing. A row that keeps it too long has it taken away."""

    def __init__(self) -> None:
        self._passed = threading.Condition()
        self._holder: Turn | None = None

    def take(self, holder: Turn) -> None:
        with self._passed:
            self._passed.wait_for(lambda: self._holder is None, _PATIENCE_SECONDS)
            self._holder = holder

    def pass_on(self, holder: Turn) -> None:
        with self._passed:
            if self._holder is holder:
                self._holder = None
                self._passed.notify()


class _PacedTurn(Turn):
    def __init__(self, pace: Pace) -> None:
        self._pace, self._seats, self._baton, self._lock = pace, pace.seats, pace.baton, threading.Lock()
        self._waits = 0  # tools run side by side, and may call the model
        self._stood_at: float | None = None
        self._sat_at: float | None = None
        self._has_ended = False

    def begin(self, work: Callable[[], None]) -> None:
        self._pace.threads.submit(_as_a_run, work)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        with self._lock:
            self._waits += 1
            self._baton.pass_on(self)
            is_first, self._stood_at = not self._stood_at, self._stood_at or time.monotonic()
        try:
            if is_first:
                self._sit()
            yield
        finally:
            with self._lock:
                self._waits -= 1
                if not (self._waits or self._has_ended):
                    self._baton.take(self)

    def seconds_held_back(self) -> float:
        return (self._sat_at or time.monotonic()) - self._stood_at if self._stood_at else 0.0

    def end(self) -> None:
        with self._lock:
            self._has_ended = True
            if self._sat_at:
                self._seats.release()
            self._baton.pass_on(self)

    def _sit(self) -> None:
        self._seats.acquire()
        with self._lock:
            # A run's thread can outlive its row, and rows that are stopped free their seats.
            if self._has_ended or self._pace.stopped.is_set():
                self._seats.release()
                raise Cancelled
            self._sat_at = time.monotonic()


def _as_a_run(work: Callable[[], None]) -> None:
    """Named so only meanwhile: the command exits abruptly if a run's thread is left."""
    thread = threading.current_thread()
    idle_name, thread.name = thread.name, RUN_THREAD
    try:
        Context().run(work)
    finally:
        thread.name = idle_name
