"""Holding --timeout against a tool that keeps the GIL, when no Python code of ours can run."""

import ctypes
import json
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from typing import Any

from langchain.tools.tool_node import ToolCallRequest

from agent.cli import watchdog
from agent.cli.display.streams import stderr, stdout
from agent.events import EXIT_CODES, Result
from agent.loop.context import RunContext
from agent.loop.middleware import Handler, Middleware, Request, Response, ToolHandler, run_of
from agent.messages.transcript import steps_in
from agent.store.records import OUT_OF_TIME


class HardTimeout(Middleware):
    """Tells the watchdog of each run, from the first tool call on. A run that it ends can be resumed."""

    def __init__(self, as_json: bool) -> None:
        self._as_json, self._telling = as_json, threading.Lock()
        self._calls: Counter[RunContext] = Counter()  # those of each run that haven't returned
        self._watchdog: subprocess.Popen[bytes] | None = None

    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        if self._watchdog:  # a thread that an earlier run's tool left may yet take the GIL
            self._count(run_of(request), 0)
        return handler(request)

    def wrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> Any:
        self._count(run_of(request), 1)
        try:
            return handler(request)
        finally:
            self._count(run_of(request), -1)

    def _count(self, run: RunContext, change: int) -> None:
        with self._telling:
            self._calls[run] += change
            self._send(self._orders())

    def _orders(self) -> str:
        if not self._calls:
            return "null"
        run = min(self._calls, key=RunContext.seconds_left)
        record, limit = run.record, f"{OUT_OF_TIME} {run.settings.timeout:g} s"
        error = f"{limit} while a tool held up the whole process. `agent resume {record.id}` goes on."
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
                ended = [run for run, calls in self._calls.items() if run.is_cancelled and not calls]
                for run in ended:
                    del self._calls[run]
                self._send(self._orders() if ended else "")
