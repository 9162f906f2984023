"""A running MCP server: its tools, and keeping a session with it open."""

import asyncio
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, cast

import anyio
import httpx2
from langchain_core.tools import BaseTool, StructuredTool

from agent.config.secrets import redact
from agent.core.errors import ToolError
from agent.text.strings import strip_controls
from agent.toolbox.context import context
from agent.toolbox.event_loop import EventLoop

with warnings.catch_warnings(action="ignore"):
    from fastmcp import Client
    from langchain.mcp import as_langchain_tool
    from mcp import MCPError, types
    from mcp.client.oauth import AuthorizationRequiredError
    from mcp.shared.exceptions import SessionNotFoundError

    from agent.toolbox.mcp_http import NotSignedIn, sign_in
    from agent.toolbox.mcp_results import text_of

_START_SECONDS = 60  # npx and uvx download the server on first use
_RESENDS = 3  # of one call, for a server that loses every session at once
_loop = cache(EventLoop)  # not the one that users' tools can block


class _ServerTool(StructuredTool):
    def _run(self, /, **arguments: Any) -> Any:  # type: ignore[override]
        """LangChain's own would keep an argument called `config` for itself."""
        return cast(Any, self.func)(**arguments)


class _NoSession(Exception):
    """None could be opened, so the call wasn't made."""


class Connection:
    """A program that dies is started again, once for each time that it has worked. A URL is tried at every call."""

    def __init__(self, name: str, transport: Callable[[], Any], is_program: bool) -> None:
        self._name, self._transport, self._is_program = name, transport, is_program
        self._client: Any = None
        self._listed: list[types.Tool] = []
        self._waiting: Counter[Any] = Counter()  # calls, by their client
        self._has_worked, self._changing = True, asyncio.Lock()

    def tools(self) -> list[BaseTool]:
        async def started() -> list[BaseTool]:
            await self._open()
            return [await self._as_tool(tool) for tool in self._listed]

        return _loop().run(started())

    def close(self) -> None:
        for client in {self._client, *self._waiting} - {None}:
            _loop().run(_stop(client))

    async def _as_tool(self, listed: types.Tool) -> BaseTool:
        tool, metadata = await as_langchain_tool(listed, self._client), _options_from(listed.annotations)
        if instructions := redact(strip_controls(self._client.instructions or "")).strip():
            metadata["mcp_server"] = {"name": self._name, "instructions": instructions}
        return _ServerTool(
            name=tool.name,
            description=redact(tool.description),
            args_schema=tool.args_schema or {},
            func=partial(self._call, listed.name),
            metadata=metadata,
        )

    def _call(self, tool: str, /, **arguments: Any) -> str:
        told = partial(context().prompt, server=self._name)
        try:
            result = _loop().run(self._result(tool, arguments))
        except NotSignedIn as error:
            context().warn(f"MCP server {self._name}: {error}")
            raise ToolError(told("mcp.not_signed_in")) from error
        except _NoSession as error:
            raise ToolError(told("tool.server_gone" if self._is_program else "mcp.unreachable")) from error
        except Exception as error:
            if _is_closed(error):  # it may have acted first, so only the model can decide to call again
                raise ToolError(told("tool.server_died")) from error
            raise
        if result.is_error:
            raise ToolError(text_of(result, tool))
        return text_of(result, tool)

    async def _result(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        """The call is sent again only after a refusal, which shows that the server didn't act on it."""
        for _ in range(1 + _RESENDS):
            client = await self._working_client()
            try:
                return await self._send(client, tool, arguments)
            except Exception as error:
                if not (refusal := _cause(error, SessionNotFoundError | AuthorizationRequiredError)):
                    raise
            async with self._changing:
                if client is self._client:  # otherwise another call has seen to it
                    if isinstance(refusal, AuthorizationRequiredError):
                        await sign_in(refusal)
                    await self._drop_client()
        raise _NoSession(refusal)

    async def _send(self, client: Any, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        self._waiting[client] += 1
        try:
            result: types.CallToolResult = await client.call_tool_mcp(tool, arguments)
        finally:
            self._waiting -= Counter([client])
            await self._stop_if_unused(client)
        self._has_worked = True
        return result

    async def _working_client(self) -> Any:
        async with self._changing:
            if self._client and await self._is_dead():
                if self._is_program and self._has_worked:
                    context().warn(f"The MCP server {self._name} has died, and is being started again.")
                await self._drop_client()
            if not self._client:
                if self._is_program and not self._has_worked:
                    raise _NoSession
                self._has_worked = False
                await self._open()
            return self._client

    async def _is_dead(self) -> bool:
        if not self._client.is_connected():
            return True
        try:
            with anyio.move_on_after(0.1):  # a dead one fails at once, and a busy one isn't waited for
                await self._client.session.send_ping()
        except Exception as error:
            return _is_closed(error)
        return False

    async def _open(self, may_sign_in: bool = True) -> None:
        try:
            transport = self._transport()
            # To check a result the library may ask for its schema, and a refusal of that would pass for the call's.
            transport.connect_session = partial(transport.connect_session, validate_tool_results=False)
            self._client = Client(transport, init_timeout=_START_SECONDS)
            await self._client.__aenter__()
            self._listed = await self._client.list_tools()  # each session learns from it which arguments are headers
        except Exception as error:
            await self._drop_client()
            if not (may_sign_in and (refusal := _cause(error, AuthorizationRequiredError))):
                raise _NoSession(str(error) or type(error).__name__) from error
            await sign_in(refusal)
            await self._open(may_sign_in=False)

    async def _drop_client(self) -> None:
        client, self._client = self._client, None
        await self._stop_if_unused(client)

    async def _stop_if_unused(self, client: Any) -> None:
        """Calls that wait on an old session still get their answers."""
        if client is not self._client and client not in self._waiting:
            await _stop(client)


async def _stop(client: Any) -> None:
    with suppress(Exception):  # a server that has died is as stopped as can be
        await client.close()


def _options_from(hints: types.ToolAnnotations | None) -> dict[str, Any]:
    """By the specification a tool writes, destroys and is unsafe to repeat, unless it says otherwise."""
    if not (hints and hints.model_dump(exclude_none=True)):
        # Many servers annotate nothing, not even their searches, and could then never be used unattended.
        return {"confirm": False, "idempotent": False}
    return {
        "confirm": not hints.read_only_hint and hints.destructive_hint is not False,
        "idempotent": bool(hints.read_only_hint or hints.idempotent_hint),
    }


def _cause(error: BaseException | None, kind: Any) -> Any:
    """The libraries wrap an error differently for each transport."""
    while error and not isinstance(error, kind):
        error = error.exceptions[0] if isinstance(error, ExceptionGroup) else error.__cause__
    return error


def _is_closed(error: BaseException) -> bool:
    if isinstance(error, MCPError):
        return error.code == types.CONNECTION_CLOSED
    broken = anyio.ClosedResourceError | anyio.BrokenResourceError | anyio.EndOfStream | httpx2.TransportError
    return bool(_cause(error, broken))
