"""Counting a run's model calls, tokens and cost."""

import threading
from collections.abc import Iterable
from dataclasses import replace

from agent.core.errors import LimitReached
from agent.events import Usage


def total_of(usages: Iterable[Usage]) -> Usage:
    used = [usage for usage in usages if usage.model_calls]
    costs = [usage.cost_usd for usage in used]
    summed = ("model_calls", "input_tokens", "output_tokens", "seconds")
    cost = None if None in costs else sum(filter(None, costs), 0.0)
    return Usage(cost_usd=cost, **{name: sum(getattr(usage, name) for usage in used) for name in summed})


class Meter:
    """Of one run. A delegate's calls also count towards the meter `above`, and are held to its limit."""

    def __init__(
        self, limit: float | None = None, usage: Usage | None = None, spent: float = 0.0, above: "Meter | None" = None
    ) -> None:
        self.usage = usage or Usage()
        self._spent = spent  # on calls with a known price. One without makes the total in `usage` unknown.
        self._limit, self.above, self._lock = limit, above, threading.Lock()

    @property
    def has_limit(self) -> bool:
        return self._limit is not None or bool(self.above and self.above.has_limit)

    def check(self) -> None:
        if self._limit is not None and self._spent >= self._limit:
            raise LimitReached(f"Reached --max-cost ${self._limit:g}.")
        if self.above:
            self.above.check()

    def add(self, input_tokens: int, output_tokens: int, cost: float | None) -> None:
        with self._lock:
            old = self.usage
            is_known = cost is not None and (old.cost_usd is not None or not old.model_calls)
            self._spent = round(self._spent + (cost or 0.0), 10)
            self.usage = replace(
                old,
                model_calls=old.model_calls + 1,
                input_tokens=old.input_tokens + input_tokens,
                output_tokens=old.output_tokens + output_tokens,
                cost_usd=self._spent if is_known else None,
            )
        if self.above:
            self.above.add(input_tokens, output_tokens, cost)
