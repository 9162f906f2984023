"""Event loops on threads of their own, for async tools.

A loop outlives each call, so a tool can keep a client open, and it doesn't clash with Jupyter's.
"""

import asyncio
import threading
import time
from collections.abc import Coroutine
from concurrent.futures import wait
from typing import Any, TypeVar

from agent.core.errors import Cancelled
from agent.core.monitor import POLL_SECONDS
from agent.toolbox.context import current, is_abandoned

T = TypeVar("T")
_BLOCKED_SECONDS = 0.5


class EventLoop:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._answered, self._asked_at = threading.Event(), 0.0
        self._answered.set()
        threading.Thread(target=self._loop.run_forever, daemon=True, name="async tools").start()

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        return _run_on(self._loop, coroutine)

    def is_free(self) -> bool:
        if self._answered.is_set():
            self._answered, self._asked_at = threading.Event(), time.monotonic()
            self._loop.call_soon_threadsafe(self._answered.set)
        return self._answered.wait(self._asked_at + _BLOCKED_SECONDS - time.monotonic())


def _run_on(loop: asyncio.AbstractEventLoop, coroutine: Coroutine[Any, Any, T]) -> T:
    """It is cancelled when the tool call that it serves times out, or its run ends."""

    async def guarded() -> T:
        try:
            return await coroutine
        except (SystemExit, KeyboardInterrupt) as error:  # it would stop the loop for every tool
            raise RuntimeError(repr(error)) from error

    future = asyncio.run_coroutine_threadsafe(guarded(), loop)
    if call := current.get(None):
        call.run_state.on_cancel(future.cancel)
    while not wait([future], POLL_SECONDS).done and not future.cancelled():
        if is_abandoned():
            future.cancel()
            raise Cancelled
    return future.result()


_loops: list[EventLoop] = []
_choosing = threading.Lock()


def run_async(coroutine: Coroutine[Any, Any, T]) -> T:
    """On an async caller's loop. Otherwise on the same one of ours each time, unless a tool is blocking it."""
    if (call := current.get(None)) and call.run_state.loop:
        return _run_on(call.run_state.loop, coroutine)
    with _choosing:
        if not (loop := next(filter(EventLoop.is_free, _loops), None)):
            _loops.append(loop := EventLoop())
    return loop.run(coroutine)
