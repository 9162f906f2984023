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

from pydantic import SecretStr

from agent.config.settings import Settings

# -P keeps the working folder, which isn't trusted, off the module path.
WORKER_COMMAND = [sys.executable, "-P", "-m", "agent", "worker", "--of-batch"]
_EXIT_SECONDS = 5


@contextmanager
def worker_processes(
    count: int, jobs: int, url: str, settings: Settings, fingerprint: str, on_lost: Callable[[int], None]
) -> Iterator[None]:
    """They share the jobs. `on_lost` is told the share of each that ends early, or can't start."""
    orders = json.dumps({"settings": settings.model_dump(), "fingerprint": fingerprint}, default=_revealed)
    started: list[subprocess.Popen[bytes]] = []
    closing = threading.Event()

    def supervise(process: "subprocess.Popen[bytes]", share: int) -> None:
        assert process.stdin
        with suppress(OSError, ValueError):  # it has died already
            process.stdin.write(f"{orders}\n".encode())
            process.stdin.flush()
        process.wait()
        if not closing.is_set():
            on_lost(share)

    try:
        for share in [(jobs + n) // count for n in range(count)]:
            command, environment = [*WORKER_COMMAND, "--jobs", str(share)], os.environ | {"AGENT_QUEUE": url}
            try:
                # In a session of its own, so that Ctrl-C reaches only the batch, which then stops it.
                process = subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, start_new_session=True)
            except OSError:
                on_lost(share)
            else:
                started.append(process)
                threading.Thread(target=supervise, args=[process, share], daemon=True).start()
        yield
    finally:
        closing.set()
        _end(started)


def read_orders() -> tuple[Settings, str, Callable[[], object]]:
    """In the worker: the batch's settings and fingerprint, and a function that waits for the batch to end."""
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a tool that reads its input would wait for the whole batch
    if not (line := pipe.readline()):
        sys.exit()
    orders = json.loads(line)
    return Settings(**orders["settings"]), orders["fingerprint"], lambda: os.read(pipe.fileno(), 1)


def _revealed(value: Any) -> str:
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    return str(value)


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
