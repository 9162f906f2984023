"""Tools from MCP servers, named in the usual `mcpServers` file."""

import logging
import os
import re
import tempfile
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import Any, TextIO, cast

import jsonc  # type: ignore[import-untyped]
from langchain_core.tools import BaseTool
from pydantic import BaseModel, ValidationError

from agent.config.paths import read_text
from agent.config.secrets import keep_if_secret, redact
from agent.config.settings import Settings
from agent.config.syntax import parse_json
from agent.core.errors import AgentError, UsageError, require_extra
from agent.text.strings import one_line

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-((?:[^{}]|\{[^{}]*\})*))?\}")  # a default may hold a variable


class Server(BaseModel):
    command: str | None = None
    args: list[str | int | float] = []
    env: dict[str, str | int | float] = {}
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = {}
    type: str | None = None
    transport: str | None = None
    disabled: bool = False
    enabled: bool = True
    tools: Any = None  # the names of those to offer; other programs keep other things under this key
    confirm: list[str] | bool = []


def read_servers(file: Path) -> dict[str, Server]:
    content = parse_json(read_text(file), str(file), jsonc.loads)
    tables = {key.lower(): value for key, value in content.items()} if isinstance(content, dict) else {}
    if not isinstance(entries := tables.get("mcpservers", tables.get("servers")), dict):
        raise UsageError(f'{file} must hold {{"mcpServers": {{"NAME": {{"command": …}} or {{"url": …}}}}}}.')
    servers = {}
    for name, entry in entries.items():
        try:
            server = Server.model_validate(entry)
        except ValidationError as error:
            first = error.errors()[0]
            raise UsageError(f"{file}: {'.'.join([name, *map(str, first['loc'][:1])])}: {first['msg']}.") from None
        if server.disabled or not server.enabled:
            continue
        if not (server.command or server.url):
            raise UsageError(f'{file}: the server {name} needs a "command" or a "url".')
        # Relative to the file, so that a run that is continued from elsewhere starts the same program.
        servers[name] = server.model_copy(update={"cwd": str(file.parent / Path(server.cwd or "").expanduser())})
    return servers


def server_tools(name: str, server: Server, settings: Settings, stack: ExitStack) -> list[BaseTool]:
    """Starts the server, which runs until `stack` is closed."""
    require_extra("mcp", f"The MCP server {name}")
    from agent.toolbox.mcp_connection import Connection
    from agent.toolbox.mcp_http import NotSignedIn

    for logger in ("fastmcp", "mcp", "client"):
        logging.getLogger(logger).setLevel(logging.WARNING if settings.debug else logging.CRITICAL)
    log = cast(TextIO, stack.enter_context(tempfile.TemporaryFile("w+", errors="replace")))  # noqa: SIM115
    connection = Connection(name, lambda: _transport(server, settings, log), is_program=bool(server.command))
    stack.callback(connection.close)
    try:
        tools = connection.tools()
    except NotSignedIn as error:
        raise AgentError(f"MCP server {name}: {redact(str(error))}") from error
    except Exception as error:
        log.seek(0)
        said = log.read().strip().rpartition("\n")[2] or str(error) or type(error).__name__
        cause = one_line(redact(said), 240).rstrip(".")
        raise AgentError(f"MCP server {name}: it didn't start ({cause}). Check its entry.") from error
    return _chosen(name, server, tools)


def _chosen(name: str, server: Server, tools: list[BaseTool]) -> list[BaseTool]:
    names = [tool.name for tool in tools]
    offered = server.tools if _names_tools(server.tools) else names
    confirmed = names if server.confirm is True else server.confirm or []
    if unknown := [each for each in (*offered, *confirmed) if each not in names]:
        raise AgentError(f"MCP server {name}: its entry names {unknown[0]}, and its tools are {', '.join(names)}.")
    for tool in tools:
        if tool.name in confirmed:
            tool.metadata = {**(tool.metadata or {}), "confirm": True}
    return [tool for tool in tools if tool.name in offered]


def _names_tools(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value) and "*" not in value


def _transport(server: Server, settings: Settings, log: TextIO) -> Any:
    from fastmcp.client.transports import StdioTransport

    from agent.toolbox.mcp_http import http_transport

    def filled(text: object, place: str = "") -> str:
        def value_of(variable: re.Match[str]) -> str:
            stored = settings.secrets.get(variable[1])
            if not (value := os.environ.get(variable[1]) or (stored and stored.get_secret_value())):
                if variable[2] is None:
                    raise UsageError(f"{variable[1]} is neither in the environment nor under [secrets]")
                value = filled(variable[2], place)
            keep_if_secret(f"{place} {variable[1]} {variable.string[: variable.start()][-20:]}", str(value))
            return str(value)

        return _VARIABLE.sub(value_of, str(text))

    if server.command:
        environment = {name: filled(value, name) for name, value in server.env.items()}
        arguments = [filled(argument, str(option)) for option, argument in pairwise(["", *server.args])]
        return StdioTransport(filled(server.command), arguments, environment, server.cwd, False, log)
    url, headers = filled(server.url), {name: filled(value, name) for name, value in server.headers.items()}
    is_sse = "sse" in (server.type, server.transport) or url.rstrip("/").endswith("/sse")
    return http_transport(url, headers, is_sse, settings.home)
