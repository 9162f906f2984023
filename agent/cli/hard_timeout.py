"""Holding --timeout against a tool that keeps the GIL, when no Python code of ours can run."""

import ctypes
import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from langchain.tools.tool_node import ToolCallRequest

from agent.cli import watchdog
from agent.cli.display.streams import stderr, stdout
from agent.events import EXIT_CODES, Result
from agent.loop.context import RunContext
from agent.loop.middleware import Middleware, ToolHandler, run_of
from agent.messages.transcript import steps_in


class HardTimeout(Middleware):
    """Tells the watchdog of each tool that is running. The run stays unfinished in the store, and can be resumed."""

    def __init__(self, as_json: bool) -> None:
        self._as_json, self._telling = as_json, threading.Lock()
        self._running: dict[object, tuple[RunContext, str]] = {}
        self._watchdog: subprocess.Popen[bytes] | None = None

    def wrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> Any:
        key = object()
        with self._telling:
            self._running[key] = run_of(request), request.tool_call["name"]
            self._send(self._orders())
        try:
            return handler(request)
        finally:
            with self._telling:
                del self._running[key]
                self._send(self._orders())

    def _orders(self) -> str:
        if not self._running:
            return "null"
        run, tool = min(self._running.values(), key=lambda running: running[0].seconds_left())
        record, limit = run.record, f"Reached --timeout {run.settings.timeout:g} s"
        error = f"{limit} while {tool} held up the whole process. `agent resume {record.id}` goes on."
        result = Result(record.id, record.session, "limit", None, error, steps_in(run.transcript), usage=run.usage)
        out = f"{result.to_json()}\n" if self._as_json else ""
        return json.dumps({"seconds": run.seconds_left(), "out": out, "err": f"{error}\n"})

    def _send(self, line: str) -> None:
        self._watchdog = self._watchdog or self._start()
        assert self._watchdog.stdin
        with suppress(OSError):
            self._watchdog.stdin.write(f"{line}\n".encode())
            self._watchdog.stdin.flush()

    def _start(self) -> "subprocess.Popen[bytes]":
        # A Python handler needs the GIL. C's `_exit` doesn't, and as a handler its status is the signal's number.
        assert EXIT_CODES["limit"] == signal.SIGQUIT
        c = ctypes.CDLL(None)
        c.signal(signal.SIGQUIT, c._exit)
        threading.Thread(target=self._beat, daemon=True).start()
        command = [sys.executable, "-I", "-S", watchdog.__file__]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=stdout(), stderr=stderr())

    def _beat(self) -> None:
        while True:
            time.sleep(watchdog.BEAT_SECONDS)
            with self._telling:
                self._send("")
