"""--processes: starting `agent worker`s beside a batch, since one Python process uses one core.

A worker reads its orders from its input, and ends when that does. So it never outlives the batch.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pydantic import BaseModel, SecretStr

from agent.config.settings import Settings

# -P keeps the working folder, which isn't trusted, off the module path. The queue comes with the orders.
WORKER_COMMAND = [sys.executable, "-P", "-m", "agent", "worker", "--of-batch", "--queue", "-"]
GAVE_UP = 75  # the exit code of a worker that has met a fault which another would meet too
_EXIT_SECONDS = 5
_STARTS = 8


class Orders(BaseModel):
    settings: Settings
    fingerprint: str
    queue: str


@contextmanager
def worker_processes(count: int, jobs: int, orders: Orders, take_over: Callable[[int], None]) -> Iterator[None]:
    """They share the jobs. One that dies is replaced. `take_over` is given the share of one that can't be."""
    line = f"{json.dumps(orders.model_dump(), default=_revealed)}\n".encode()
    started: list[subprocess.Popen[bytes]] = []
    starting, closing = threading.Lock(), threading.Event()

    def keep_running(share: int) -> None:
        command = [*WORKER_COMMAND, "--jobs", str(share)]
        with suppress(OSError):  # it can't be started
            for _ in range(_STARTS):
                with starting:
                    if closing.is_set():
                        return
                    # In a session of its own, so that Ctrl-C reaches only the batch, which then stops it.
                    started.append(process := subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True))
                assert process.stdin
                with suppress(OSError, ValueError):  # it has died already
                    process.stdin.write(line)
                    process.stdin.flush()
                if process.wait() == GAVE_UP:
                    break
        take_over(share)

    try:
        for number in range(count):
            threading.Thread(target=keep_running, args=[(jobs + number) // count], daemon=True).start()
        yield
    finally:
        with starting:
            closing.set()
        _end(started)


def read_orders() -> tuple[Orders, Callable[[], object]]:
    """In the worker: its orders, and a function that waits for the batch to end."""
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a tool that reads its input would wait for the whole batch
    if not (line := pipe.readline()):
        sys.exit()
    return Orders(**json.loads(line)), lambda: os.read(pipe.fileno(), 1)


def _revealed(value: Any) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)


def _end(processes: "list[subprocess.Popen[bytes]]") -> None:
    for process in processes:
        assert process.stdin
        with suppress(OSError):
            process.stdin.close()
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_EXIT_SECONDS)
        process.kill()
        process.wait()
