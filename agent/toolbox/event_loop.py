"""One event loop, on a thread of its own, for every async tool.

It outlives each call, so a tool can keep a client open, and it doesn't clash with Jupyter's.
"""

import asyncio
import functools
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

from langchain_core.tools import BaseTool, StructuredTool, Tool

T = TypeVar("T")
_loops: list[asyncio.AbstractEventLoop] = []
_lock = threading.Lock()


def run_async(coroutine: Coroutine[Any, Any, T]) -> T:
    async def guarded() -> T:
        try:
            return await coroutine
        except SystemExit as error:  # it would stop the loop for every tool
            raise RuntimeError(f"sys.exit({error.code!r})") from error

    with _lock:
        if not _loops:
            _loops.append(asyncio.new_event_loop())
            threading.Thread(target=_loops[0].run_forever, daemon=True, name="async tools").start()
    return asyncio.run_coroutine_threadsafe(guarded(), _loops[0]).result()


def callable_synchronously(tool: BaseTool) -> BaseTool:
    if not isinstance(tool, StructuredTool | Tool) or tool.func or not (coroutine := tool.coroutine):
        return tool

    @functools.wraps(coroutine)
    def wait(*args: Any, **options: Any) -> Any:
        return run_async(coroutine(*args, **options))  # type: ignore[arg-type]

    return tool.model_copy(update={"func": wait})
