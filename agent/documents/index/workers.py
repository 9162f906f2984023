"""Reading files in processes of their own: on all cores, and so that a file that crashes its reader is only skipped.

multiprocessing would import the caller's script again. Run as a program, this module is the worker.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from agent.core.errors import AgentError, Cancelled
from agent.documents.index.entries import Entry, entry_of

_READY = b"ready\n"


class Worker:
    def __init__(self) -> None:
        self._process: Any = None
        self._is_stopped, self._lock = False, threading.Lock()

    def read(self, path: Path, encoding: str) -> Entry:
        process = self._process or self._start()
        try:
            pickle.dump((path, encoding), process.stdin)
            process.stdin.flush()
            entry: Entry = pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self._end()
            if self._is_stopped:
                raise Cancelled from None
            return Entry(problem="a file on which its reader crashed or ran out of memory")
        return entry

    def stop(self) -> None:
        """From any thread."""
        self._is_stopped = True
        self._end()

    def _start(self) -> Any:
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        paths = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}  # the program may have added to them
        with self._lock:
            if self._is_stopped:
                raise Cancelled
            self._process = process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=os.environ | paths,
                start_new_session=True,  # or Ctrl-C would look like a crash
            )  # fmt: skip
        if _READY not in (process.stdout or []):
            raise AgentError(f"Can't start a process to read files: {' '.join(command)} failed.")
        return process

    def _end(self) -> None:
        with self._lock:
            if process := self._process:
                self._process = None
                process.kill()
                with suppress(OSError), process:
                    pass


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library may print
    jobs: SimpleQueue[tuple[Path, str]] = SimpleQueue()

    def listen() -> None:
        """The pipe closes when the agent is killed, and this process then ends in the middle of its file."""
        try:
            while True:
                jobs.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    replies.write(b"\n" + _READY)
    while True:
        replies.flush()
        pickle.dump(entry_of(*jobs.get()), replies)


if __name__ == "__main__":
    _serve()
