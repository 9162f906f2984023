"""Counting a run's model calls, tokens and cost."""

import threading
from collections.abc import Iterable
from dataclasses import replace

from agent.events import Usage


def total_of(usages: Iterable[Usage]) -> Usage:
    used = [usage for usage in usages if usage.model_calls]
    costs = [usage.cost_usd for usage in used]
    counts = (sum(getattr(usage, name) for usage in used) for name in ("model_calls", "input_tokens", "output_tokens"))
    cost = None if None in costs else sum(filter(None, costs), 0.0)
    return Usage(next(counts), next(counts), next(counts), cost, sum(usage.seconds for usage in used))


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
