"""Starting and timing the programs that the benchmarks compare."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import httpx2

AGENT = [sys.executable, "-m", "agent"]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def measure(command: Sequence[str], allowed_code: int = 0) -> tuple[float, int]:
    """Seconds, and the most resident kilobytes on Linux."""
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        said = process.stderr.read() if process.stderr else b""
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, allowed_code):
        sys.exit(f"{command} failed: {said.decode()}")
    return time.perf_counter() - start, usage.ru_maxrss


@contextmanager
def running(command: Sequence[str], port: int, ready_path: str) -> Iterator[str]:
    """Yields the server's URL once it answers."""
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(httpx2.TransportError):
                    if httpx2.get(url + ready_path).is_success:
                        break
                time.sleep(0.2)
            else:
                sys.exit(f"{command} ended before it answered.")
            yield url
        finally:
            process.kill()
