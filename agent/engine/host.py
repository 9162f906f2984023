"""The process that keeps one model warm for the commands of one user. `remote.py` is their side.

python -m agent.engine.host MODULE:CLASS ADDRESS, with a listening socket for its input and ADDRESS.log for its errors.
"""

import gc
import os
import pickle
import pkgutil
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Generator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import psutil

from agent.core.errors import AgentError, Cancelled
from agent.core.monitor import POLL_SECONDS, Monitor
from agent.events import Event

_WATCH_SECONDS = 1
_FIRST_HOLD_SECONDS = 10


class Host:
    def __init__(self, maker: str, address: Path) -> None:
        self.maker, self._files = maker, [address, address.with_suffix(".log")]
        self.name, self.served = "", None
        self.loading, self._changing = threading.Lock(), threading.RLock()
        self.holders: set[Client] = set()
        self.ends_at, self.is_retired = time.monotonic() + _FIRST_HOLD_SECONDS, False

    def serve(self, listener: socket.socket) -> None:
        threading.Thread(target=self._import, daemon=True).start()
        while self._can_be_reached():
            if wait([listener], _WATCH_SECONDS):
                client = Client(self, Connection(listener.accept()[0].detach()))
                threading.Thread(target=client.answer_requests, daemon=True).start()
            self.end_if_unused()
        os._exit(0)

    def take(self, client: "Client") -> None:
        with self._changing:
            self.holders.add(client)

    def let_go(self, client: "Client", idle_seconds: float) -> None:
        with self._changing:
            self.holders.remove(client)
            self.ends_at = time.monotonic() + (idle_seconds if self.served else 0)
            self.end_if_unused()

    def end_if_unused(self) -> None:
        with self._changing:
            if not self.holders and (self.is_retired or time.monotonic() >= self.ends_at):
                self.end()

    def end(self) -> None:
        if self._can_be_reached():  # or else the files are a successor's
            for file in self._files:
                file.unlink(missing_ok=True)
        os._exit(0)

    def _can_be_reached(self) -> bool:
        address, log = self._files
        try:
            return address.exists() and os.path.samestat(log.stat(), os.fstat(sys.stderr.fileno()))
        except OSError:
            return False

    def _import(self) -> None:
        """While the first command imports its own. A failure shows when it asks to load."""
        gc.disable()  # collecting among the imports' objects would take a third of the time
        with suppress(Exception):
            pkgutil.resolve_name(self.maker)
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()


class Client(Monitor):
    """One connection. A request names one of the public methods below, and this is the monitor of its work."""

    def __init__(self, host: Host, connection: Connection) -> None:
        super().__init__(self._pass_on)
        self._host, self._connection = host, connection
        self._stream: Generator[Any] | None = None
        self._idle_seconds = 0.0

    @property
    def is_cancelled(self) -> bool:
        """A client that waits for a reply sends nothing, so it can only have hung up."""
        return self._connection.poll()

    def answer_requests(self) -> None:
        try:
            with self._connection, suppress(EOFError, OSError, Cancelled):
                while True:
                    self._connection.send(self._reply_to(self._connection.recv_bytes()))
        finally:
            self.close_stream()
            if self in self._host.holders:
                self._host.let_go(self, self._idle_seconds)

    def hold(self, name: str, idle_seconds: float) -> bool:
        """The process stays while this connection does, and so long after. Whether the model is loaded."""
        self._host.name, self._idle_seconds = name, idle_seconds
        self._host.take(self)
        return self._host.served is not None

    def load(self, folder: Path, options: dict[str, Any]) -> None:
        host = self._host
        while not host.loading.acquire(timeout=POLL_SECONDS):
            self.check()
        try:
            host.served = host.served or pkgutil.resolve_name(host.maker)(host.name, folder, self, **options)
        finally:
            host.loading.release()
        for warning in self._said:  # later commands read them in the log
            print(warning, file=sys.stderr, flush=True)

    def call(self, method: str, arguments: tuple[Any, ...], named: dict[str, Any]) -> tuple[bool, Any]:
        """Whether it is a generator, and if not, the result."""
        if "monitor" in named:
            named["monitor"] = self
        result = getattr(self._host.served, method)(*arguments, **named)
        self._stream = result if isinstance(result, Generator) else None
        return (True, None) if self._stream else (False, result)

    def next_item(self) -> Any:
        return next(self._stream or iter(()), None)

    def close_stream(self) -> None:
        if self._stream:
            self._stream.close()

    def status(self) -> dict[str, Any]:
        host = self._host
        left = None if host.holders else max(0, round(host.ends_at - time.monotonic()))
        memory = psutil.Process().memory_info().rss
        return {"name": host.name, "pid": os.getpid(), "memory_bytes": memory, "seconds_left": left}

    def retire(self) -> None:
        """The process ends as soon as nothing holds it."""
        self._host.is_retired = True
        self._host.end_if_unused()

    def forget(self) -> None:
        """Freed memory still has its text, so the process ends too."""
        if served := self._host.served:
            served.release()
        self.retire()

    def stop(self) -> None:
        self._host.end()

    def _reply_to(self, request: bytes) -> tuple[str, Any]:
        try:
            name, arguments = pickle.loads(request)
            method: Callable[..., Any] = getattr(self, name)
            return "result", method(*arguments)
        except Exception as error:
            # To unpickle one of torch's errors would be to import torch.
            sent = error if isinstance(error, AgentError) else RuntimeError(f"{type(error).__name__}: {error}")
            sent.add_note("".join(["In the model's process:\n", *traceback.format_exception(error)]))
            return "error", sent

    def _pass_on(self, event: Event) -> None:
        with suppress(OSError):  # the next check finds that it has gone
            self._connection.send(("event", event))


if __name__ == "__main__":
    Host(sys.argv[1], Path(sys.argv[2])).serve(socket.socket(fileno=0))
