"""The process that keeps one model warm for the commands of one user. `remote.py` is their side.

python -m agent.engine.host ADDRESS MARK MODULE:CLASS NAME

Its input is a socket that listens at ADDRESS, and its errors go to ADDRESS.log. It makes the file MARK when it is
first given a text. To delete that file is to have it forget them all.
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
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import psutil

from agent.core.errors import AgentError, Cancelled
from agent.core.monitor import Monitor
from agent.engine.link import is_private, log_of
from agent.events import Event

_WATCH_SECONDS = 1
_FIRST_HOLD_SECONDS = 10


class Host:
    def __init__(self, address: Path, mark: Path, maker: str, name: str) -> None:
        self._address, self._mark, self.name = address, mark, name
        self.maker = ThreadPoolExecutor(1).submit(_imported, maker)  # while the first command imports its own
        self.served: Any = None
        self.loading, self._changing = threading.Lock(), threading.RLock()
        self.holders: set[Client] = set()
        self.ends_at = time.monotonic() + _FIRST_HOLD_SECONDS
        self._is_retired = self._is_marked = False

    def serve(self, listener: socket.socket) -> None:
        while True:
            is_called = wait([listener], _WATCH_SECONDS)
            self._look_around()
            if is_called:
                client = Client(self, Connection(listener.accept()[0].detach()))
                threading.Thread(target=client.answer_requests, daemon=True).start()

    def take(self, client: "Client") -> None:
        with self._changing:
            self.holders.add(client)

    def let_go(self, client: "Client", idle_seconds: float) -> None:
        with self._changing:
            self.holders.remove(client)
            self.ends_at = time.monotonic() + (idle_seconds if self.served else 0)
            self._end_if_unused()

    def leave_mark(self) -> None:
        with self._changing, suppress(OSError):  # a mark that can't be made counts as deleted
            if not self._is_marked:
                self._is_marked = True
                self._mark.parent.mkdir(0o700, exist_ok=True)
                self._mark.touch()

    def retire(self) -> None:
        """The process ends as soon as nothing holds it."""
        self._is_retired = True
        self._end_if_unused()

    def end(self) -> None:
        with self._changing, suppress(OSError):
            if self._can_be_reached():  # or else the files are a successor's
                # The address goes last, since a successor may start as soon as it has gone.
                for file in (self._mark, log_of(self._address), self._address):
                    file.unlink(missing_ok=True)
        os._exit(0)

    def _look_around(self) -> None:
        """Also before each connection, so that a request finds done what was asked before it."""
        with self._changing:
            if not (self._can_be_reached() and is_private(self._address.parent)):
                self.end()
            if self._is_marked and not os.access(self._mark, os.F_OK):
                self._is_marked = False
                self.served.release()
                self.retire()  # freed memory still has its text
            self._end_if_unused()

    def _end_if_unused(self) -> None:
        with self._changing:
            if not self.holders and (self._is_retired or time.monotonic() >= self.ends_at):
                self.end()

    def _can_be_reached(self) -> bool:
        try:
            log_is_ours = os.path.samestat(log_of(self._address).stat(), os.fstat(sys.stderr.fileno()))
            return log_is_ours and self._address.exists()
        except OSError:
            return False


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
            with self._connection, suppress(EOFError, OSError):
                while True:
                    self._connection.send(self._reply_to(self._connection.recv_bytes()))
        finally:
            self.close_stream()
            if self in self._host.holders:
                self._host.let_go(self, self._idle_seconds)

    def hold(self, idle_seconds: float) -> bool:
        """The process stays while this connection does, and so long after. Whether the model is loaded."""
        self._idle_seconds = idle_seconds
        self._host.take(self)
        return self._host.served is not None

    def load(self, folder: Path, options: dict[str, Any]) -> None:
        host = self._host
        with self.holding(host.loading):
            host.served = host.served or host.maker.result()(host.name, folder, self, **options)
        for warning in self._said:  # later commands read them in the log
            print(warning, file=sys.stderr, flush=True)

    def call(self, method: str, arguments: tuple[Any, ...], named: dict[str, Any]) -> tuple[bool, Any]:
        """Whether it is a generator, and if not, the result."""
        if "monitor" in named:
            named["monitor"] = self
        function = getattr(self._host.served, method)
        self._host.leave_mark()
        result = function(*arguments, **named)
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
        self._host.retire()

    def stop(self) -> None:
        self._host.end()

    def _reply_to(self, request: bytes) -> tuple[str, Any]:
        try:
            name, arguments = pickle.loads(request)
            method: Callable[..., Any] = getattr(self, name)
            return "result", method(*arguments)
        except (AgentError, Cancelled) as error:
            return "error", _with_traceback(error, error)
        except BaseException as error:  # a panic in a tokenizer's Rust is no Exception
            self._host.retire()  # after some, such as CUDA's, a process never works again
            # To unpickle one of torch's errors would be to import torch.
            return "error", _with_traceback(RuntimeError(f"{type(error).__name__}: {error}"), error)

    def _pass_on(self, event: Event) -> None:
        with suppress(OSError):  # the next check finds that it has gone
            self._connection.send(("event", event))


def _imported(maker: str) -> Any:
    gc.disable()  # collecting among the imports' objects would take a third of the time
    found = pkgutil.resolve_name(maker)
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    return found


def _with_traceback(sent: BaseException, raised: BaseException) -> BaseException:
    sent.add_note("".join(["In the model's process:\n", *traceback.format_exception(raised)]))
    return sent


if __name__ == "__main__":
    address, mark, maker, name = sys.argv[1:]
    Host(Path(address), Path(mark), maker, name).serve(socket.socket(fileno=0))
