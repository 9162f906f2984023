"""What the threads of one run share: a way to report, and a way to learn that the run is over."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from agent.errors import Cancelled
from agent.events import Event, Notice

POLL_SECONDS = 0.05
RUN_THREAD = "agent run"


class Turn:
    """How a run shares its process with others. This one is never held back."""

    def begin(self, work: Callable[[], None]) -> None:
        threading.Thread(target=work, daemon=True, name=RUN_THREAD).start()

    def waiting(self) -> AbstractContextManager[None]:
        return nullcontext()

    def seconds_held_back(self) -> float:
        return 0.0


class Scope:
    def __init__(
        self,
        listener: Callable[[Event], None] = lambda event: None,
        turn: Turn | None = None,
        seconds_left: Callable[[], float] = lambda: math.inf,
    ) -> None:
        self._listener, self.turn, self.seconds_left = listener, turn or Turn(), seconds_left
        self._cancelled = threading.Event()
        self._said: set[str] = set()

    def emit(self, event: Event) -> None:
        self._listener(event)

    def warn_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self.emit(Notice(text))

    def cancel(self) -> None:
        self._cancelled.set()

    def check(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Goes around each wait for a model, a tool or the clock."""
        with self.turn.waiting():
            self.check()
            yield

    def sleep(self, seconds: float) -> None:
        with self.waiting():
            self._cancelled.wait(seconds)
        self.check()
