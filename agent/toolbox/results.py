"""Making what a tool returns into text or JSON data, before LangChain would take its repr."""

import functools
import inspect
import io
import json
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence, Set, ValuesView
from contextlib import suppress
from typing import Any

from langchain_core.messages.tool import ToolOutputMixin
from langchain_core.tools import BaseTool, StructuredTool, Tool
from pydantic_core import to_json

from agent.core.errors import Cancelled
from agent.toolbox.context import context, is_abandoned
from agent.toolbox.event_loop import run_async
from agent.toolbox.returned_files import with_files_kept

_MOST_ITEMS = 10_000  # a generator may never end


def with_plain_results(tool: BaseTool) -> BaseTool:
    """It can then also be called from a thread, if it is async."""
    has_function = isinstance(tool, StructuredTool | Tool)
    function: Any = (getattr(tool, "func", None) or getattr(tool, "coroutine", None)) if has_function else tool._run
    if function is None:
        return tool

    @functools.wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        result: Any = function(*args, **options)
        if inspect.iscoroutine(result):
            result = run_async(result)
        if tool.response_format == "content_and_artifact" and isinstance(result, tuple):
            return _plain(result[0], tool.name), *result[1:]
        return _plain(result, tool.name)

    return tool.model_copy(update={"func" if has_function else "_run": call})


def _plain(result: Any, tool: str) -> Any:
    if isinstance(result, AsyncIterator):
        result = iter(run_async(_gathered(result)))
    if isinstance(result, Iterator) and not isinstance(result, io.BytesIO):
        result = _items(result)
    result = with_files_kept(result, tool)
    if isinstance(result, str | ToolOutputMixin):
        return result
    for bytes_mode in ("utf8", "base64"):
        with suppress(ValueError):
            return json.loads(to_json(result, fallback=_as_data, bytes_mode=bytes_mode, inf_nan_mode="strings"))
    return str(result)  # it holds itself


def _items(iterator: Iterator[Any]) -> list[Any]:
    items: list[Any] = []
    for item in iterator:
        if is_abandoned():
            raise Cancelled
        if len(items) == _MOST_ITEMS:
            return [*items, context().prompt("tool.more_items", count=_MOST_ITEMS)]
        items.append(item)
    return items


async def _gathered(iterator: AsyncIterator[Any]) -> list[Any]:
    items = []
    async for item in iterator:
        items.append(item)
        if len(items) > _MOST_ITEMS:
            break
    return items


def _as_data(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence | Set | ValuesView):
        return _items(iter(value))
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        return value.tolist()
    return str(value)
