"""Counting a run's model calls, tokens and cost."""

import threading
from dataclasses import replace

from agent.events import Usage


class Meter:
    def __init__(self, usage: Usage | None = None) -> None:
        self.usage = usage or Usage()
        self._lock = threading.Lock()

    def add(self, input_tokens: int, output_tokens: int, cost: float | None) -> None:
        with self._lock:
            old = self.usage
            known = cost is not None and (old.cost_usd is not None or not old.model_calls)
            self.usage = replace(
                old,
                model_calls=old.model_calls + 1,
                input_tokens=old.input_tokens + input_tokens,
                output_tokens=old.output_tokens + output_tokens,
                cost_usd=round((old.cost_usd or 0.0) + (cost or 0.0), 10) if known else None,
            )
