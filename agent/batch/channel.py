"""What a batch and its helpers say to each other: pickles, over pipes that only they hold."""

import pickle
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

from agent.batch.answering import Outcome
from agent.errors import AgentError
from agent.settings import Settings


@dataclass(frozen=True)
class Prepare:
    settings: Settings
    seats: int


@dataclass(frozen=True)
class Join:
    """Sent once the batch has opened its queue."""

    recipe: str
    batch: str
    asker: str


@dataclass(frozen=True)
class Ask:
    row_id: str
    question: str


@dataclass(frozen=True)
class Ready:
    pass


@dataclass(frozen=True)
class Answered:
    row_id: str
    outcome: Outcome
    is_old: bool


@dataclass(frozen=True)
class Stopped:
    """By a fault that every row would meet."""

    fault: AgentError


class Channel:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing, self._sending = incoming, outgoing, threading.Lock()

    def __iter__(self) -> Iterator[Any]:
        with self._incoming, suppress(EOFError, pickle.UnpicklingError):  # the other end died in mid-message
            while True:
                yield pickle.load(self._incoming)

    def send(self, message: object) -> None:
        """Lost if either end has closed. Whoever reads finds that out."""
        with self._sending, suppress(OSError, ValueError):
            self._outgoing.write(pickle.dumps(message))
            self._outgoing.flush()

    def close(self) -> None:
        with self._sending, suppress(OSError):
            self._outgoing.close()
