"""Running a command on this machine, once the person has agreed to it."""

import os
import signal
import subprocess
import tempfile
import time
from contextlib import suppress

from agent import ToolError, context, tool

_KEPT_BYTES = 2**20  # of each end of the output
_LARGEST_OUTPUT_BYTES = 256 * 2**20


@tool(confirm=True, metadata={"role": "computes"})
def shell(command: str) -> str:
    """Run a shell command in the person's working folder, and give its output. It can't be sent any input."""
    run = context()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command, shell=True, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
        try:
            while process.poll() is None and not run.abandoned:
                if os.fstat(output.fileno()).st_size > _LARGEST_OUTPUT_BYTES:
                    break
                time.sleep(0.01)
        finally:
            _stop(process)
        size = output.seek(0, os.SEEK_END)
        output.seek(0)
        data = output.read(_KEPT_BYTES)
        output.seek(max(len(data), size - _KEPT_BYTES))
        text = (data + output.read()).decode(errors="replace").rstrip()
    if process.returncode:
        raise ToolError(f"{text}\n{run.prompt('compute.exit_code', code=process.returncode)}".lstrip())
    return text


def _stop(process: "subprocess.Popen[bytes]") -> None:
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
        process.wait()
