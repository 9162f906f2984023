"""Calls that nobody waits for any more, after a timeout or Ctrl-C. A thread can't be stopped, so they may go on."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import ToolCall

from agent.core.errors import Cancelled
from agent.messages.transcript import signature_of


@dataclass(frozen=True)
class _Left:
    run: str
    outcome: Future[Any]

    def may_go_on(self, run: str) -> bool:
        if not self.outcome.done():
            return True
        # We only stopped waiting. A server at the other end may not have stopped working.
        return run == self.run and isinstance(self.outcome.exception(), Cancelled)


class AbandonedCalls:
    """Of one runner, since a call can outlive its run."""

    def __init__(self) -> None:
        self._left: dict[tuple[str, str], _Left] = {}
        self._lock = threading.Lock()

    def add(self, call: ToolCall, session: str, run: str, outcome: Future[Any]) -> None:
        with self._lock:
            self._left = {key: left for key, left in self._left.items() if left.may_go_on(run)}
            self._left[session, signature_of(call)] = _Left(run, outcome)

    def may_go_on(self, call: ToolCall, session: str, run: str) -> bool:
        left = self._left.get((session, signature_of(call)))
        return left is not None and left.may_go_on(run)
