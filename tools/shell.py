"""Running a command on this machine, once the person has agreed to it."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

from agent import ToolError, context, tool

_KEPT_BYTES = 2**20  # of each end of the output
_LARGEST_OUTPUT_BYTES = 256 * 2**20


@tool(kind="code", confirm=True)
def shell(command: str) -> str:
    """Run a shell command in the person's working folder, and give its output. It can't be sent any input."""
    run = context()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command, shell=True, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
        with _stopped_at_the_end(process):
            while process.poll() is None and not run.abandoned:
                if os.fstat(output.fileno()).st_size > _LARGEST_OUTPUT_BYTES:
                    break
                time.sleep(0.01)
        size = output.seek(0, os.SEEK_END)
        output.seek(0)
        data = output.read(_KEPT_BYTES)
        output.seek(max(len(data), size - _KEPT_BYTES))
        text = (data + output.read()).decode(errors="replace").rstrip()
    if process.returncode:
        raise ToolError(f"{text}\n{run.prompt('compute.exit_code', code=process.returncode)}".lstrip())
    return text


@contextmanager
def _stopped_at_the_end(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    """A second process stops it when our end of a pipe closes. The system closes that however we die."""
    if os.name == "posix":
        stopping = f"read spared || kill -s KILL -- -{process.pid}"
    else:
        stopping = f"set /p spared= || taskkill /f /t /pid {process.pid}"
    silent = subprocess.DEVNULL
    guard = subprocess.Popen(
        stopping, shell=True, stdin=subprocess.PIPE, stdout=silent, stderr=silent, start_new_session=True
    )
    try:
        yield
    finally:
        guard.communicate(b"" if process.poll() is None else b"yes\n")
        process.kill()  # in case the guard itself was killed
        process.wait()
