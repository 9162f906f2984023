"""Running a command on this machine, once the person has agreed to it."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from agent import ToolError, context, tool

_SHOWN_BYTES = 2**20  # of each end of the output
_LARGEST_OUTPUT_BYTES = 256 * 2**20
# A guard kills the command's process group if our pipe closes with no word. The system closes it however we die.
_GUARDED = 'exec 3<&0; ( (read spared <&3 || kill -s KILL 0) & ); exec /bin/sh -c "$0" </dev/null 3<&-'


@tool(kind="code", confirm=True)
def shell(command: str) -> str:
    """Run a shell command in the person's working folder, and give its output. It can't be sent any input."""
    run = context()
    with tempfile.TemporaryFile() as output:
        with _started(command, output) as process:
            while process.poll() is None and not run.abandoned:
                if os.fstat(output.fileno()).st_size > _LARGEST_OUTPUT_BYTES:
                    break
                time.sleep(0.01)
        size = output.seek(0, os.SEEK_END)
        output.seek(0)
        data = output.read(_SHOWN_BYTES)
        output.seek(max(len(data), size - _SHOWN_BYTES))
        text = (data + output.read()).decode(errors="replace").rstrip()
    if process.returncode:
        raise ToolError(f"{text}\n{run.prompt('compute.exit_code', code=process.returncode)}".lstrip())
    return text


@contextmanager
def _started(command: str, output: IO[bytes]) -> Iterator["subprocess.Popen[bytes]"]:
    streams: dict[str, Any] = {"stdout": output, "stderr": output}
    if os.name == "posix":
        guarded = ["/bin/sh", "-c", _GUARDED, command]
        process = subprocess.Popen(guarded, stdin=subprocess.PIPE, start_new_session=True, **streams)
    else:
        process = subprocess.Popen(command, shell=True, stdin=subprocess.DEVNULL, **streams)
    try:
        yield process
    finally:
        has_ended = process.poll() is not None
        process.kill()
        process.communicate(b"spare what it left running\n" if has_ended else None)
