"""A running MCP server: its tools, and their results as text."""

import asyncio
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, cast

import anyio
from langchain_core.tools import BaseTool, StructuredTool

from agent.config.secrets import redact
from agent.core.errors import ToolError
from agent.text.strings import json_text
from agent.toolbox.context import context
from agent.toolbox.event_loop import EventLoop

with warnings.catch_warnings(action="ignore"):
    from fastmcp import Client
    from langchain.mcp import as_langchain_tool
    from mcp import MCPError, types

_START_SECONDS = 60  # npx and uvx download the server on first use
_loop = cache(EventLoop)  # not the one that users' tools can block


class _ServerTool(StructuredTool):
    def _run(self, /, **arguments: Any) -> Any:  # type: ignore[override]
        """LangChain's own would keep an argument called `config` for itself."""
        return cast(Any, self.func)(**arguments)


class Connection:
    """A server that dies is started again, once for each time that it has worked."""

    def __init__(self, name: str, transport: Callable[[], Any]) -> None:
        self._name, self._transport = name, transport
        self._client: Any = None
        self._may_restart, self._restarting = True, asyncio.Lock()

    def tools(self) -> list[BaseTool]:
        async def started() -> list[BaseTool]:
            await self._start()
            return [await self._as_tool(tool) for tool in await self._client.list_tools()]

        return _loop().run(started())

    def close(self) -> None:
        _loop().run(self._stop())

    async def _as_tool(self, listed: types.Tool) -> BaseTool:
        tool = await as_langchain_tool(listed, self._client)
        call = partial(self._call, listed.name)
        hints = listed.annotations
        return _ServerTool(
            name=tool.name,
            description=redact(tool.description),
            args_schema=tool.args_schema or {},
            func=call,
            metadata={"confirm": bool(hints and hints.destructive_hint and not hints.read_only_hint)},
        )

    def _call(self, tool: str, /, **arguments: Any) -> str:
        result = _loop().run(self._result(tool, arguments))
        if result.is_error:
            raise ToolError(_text_of(result))
        return _text_of(result)

    async def _result(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        async with self._restarting:
            if await self._is_dead():
                await self._restart()
        try:
            result: types.CallToolResult = await self._client.call_tool_mcp(tool, arguments)
        except Exception as error:
            if _is_closed(error):  # it may have acted first, so only the model can decide to call again
                raise ToolError(context().prompt("tool.server_died", server=self._name)) from error
            raise
        self._may_restart = True
        return result

    async def _is_dead(self) -> bool:
        if not self._client.is_connected():
            return True
        try:
            with anyio.move_on_after(0.1):  # a dead one fails at once, and a busy one isn't waited for
                await self._client.session.send_ping()
        except Exception as error:
            return _is_closed(error)
        return False

    async def _restart(self) -> None:
        if self._may_restart:
            self._may_restart = False
            context().warn(f"The MCP server {self._name} has died, and is being started again.")
            await self._stop()
            with suppress(Exception):
                return await self._start()
        raise ToolError(context().prompt("tool.server_gone", server=self._name))

    async def _start(self) -> None:
        self._client = Client(self._transport(), init_timeout=_START_SECONDS)
        await self._client.__aenter__()

    async def _stop(self) -> None:
        with suppress(Exception):  # a server that has died is as stopped as can be
            await self._client.close()


def _is_closed(error: BaseException) -> bool:
    if isinstance(error, MCPError):
        return error.code == types.CONNECTION_CLOSED
    return isinstance(error, anyio.ClosedResourceError | anyio.BrokenResourceError | anyio.EndOfStream)


def _text_of(result: types.CallToolResult) -> str:
    lines = list(filter(None, map(_line, result.content)))
    has_text = any(isinstance(part, types.TextContent) and part.text for part in result.content)
    if result.structured_content is not None and not has_text:
        lines.insert(0, json_text(result.structured_content))
    return "\n".join(lines)


def _line(part: types.ContentBlock) -> str:
    """Of an image, a sound or a file, the model is told all but the bytes."""
    source: Any = getattr(part, "resource", part)
    if hasattr(source, "text"):
        return str(source.text)
    return json_text(source.model_dump(mode="json", exclude={"data", "blob"}, exclude_none=True))
