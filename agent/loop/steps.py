"""Counting steps against --max-steps. A delegate's steps are also those of each run above it."""

import threading

_counting = threading.Lock()  # delegates run side by side


class Steps:
    def __init__(self, limit: int, taken: int, above: "Steps | None") -> None:
        self.limit, self.taken = limit, taken
        self._chain: list[Steps] = [self, *above._chain] if above else [self]

    @property
    def are_spent(self) -> bool:
        return self.left <= 0

    @property
    def left(self) -> int:
        return min(steps.limit - steps.taken for steps in self._chain)

    def take(self) -> int | None:
        """Count one more. If a limit forbids that, it is returned."""
        with _counting:
            for steps in self._chain:
                if steps.taken >= steps.limit:
                    return steps.limit
            for steps in self._chain:
                steps.taken += 1
        return None
