"""--max-cost for many runs together."""

import threading


class Budget:
    """Runs that have started may finish, so spending can pass the limit by that much."""

    def __init__(self, limit: float | None) -> None:
        self._limit, self._lock = limit, threading.Lock()
        self.has_limit = limit is not None
        self.spent: float | None = None  # until a price is known

    @property
    def is_spent(self) -> bool:
        return bool(self._limit is not None and self.spent and self.spent >= self._limit)

    @property
    def reason(self) -> str:
        return f"Not asked: --max-cost ${self._limit:g} was reached."

    def add(self, cost: float | None) -> None:
        if cost is not None:
            with self._lock:
                self.spent = (self.spent or 0.0) + cost
