"""Calls that nobody waits for any more, after a timeout or Ctrl-C. A thread can't be stopped, so they may go on."""

import threading
from collections.abc import Hashable
from concurrent.futures import Future
from typing import Any


class AbandonedCalls:
    """Of one runner, since a call can outlive its run."""

    def __init__(self) -> None:
        self._outcomes: dict[Hashable, Future[Any]] = {}
        self._lock = threading.Lock()

    def add(self, call: Hashable, outcome: Future[Any]) -> None:
        with self._lock:
            self._outcomes = {key: each for key, each in self._outcomes.items() if not each.done()} | {call: outcome}

    def is_running(self, call: Hashable) -> bool:
        return (outcome := self._outcomes.get(call)) is not None and not outcome.done()
