"""The agent as an MCP server with one tool."""

import secrets
from collections.abc import Callable
from contextlib import aclosing, suppress
from importlib.metadata import version
from typing import Any

import anyio
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.stdio import stdio_server
from mcp.types import CallToolResult, TextContent

from agent.core.errors import AgentError
from agent.events import Finished, Notice, Result, ToolCalled
from agent.evidence.notes import with_notes
from agent.loop.options import RunOptions
from agent.loop.run import events_of
from agent.loop.runner import Runner


def serve_mcp(
    runner: Runner, session: str | None, options: RunOptions, reading: Any, writing: Any, log: Callable[[str], None]
) -> None:
    server = MCPServer(runner.settings.assistant_name or "agent", version=version("mrkl-agent"), log_level="CRITICAL")

    @server.tool(description=runner.description(), structured_output=False)
    async def ask(question: str, context: Context[Any, Any]) -> CallToolResult:
        steps, name = 0, session or f"mcp:{secrets.token_hex(8)}"
        try:
            async with aclosing(events_of(lambda loop: runner.start(question, name, options))) as events:
                async for event in events:
                    if isinstance(event, Notice):
                        log(event.text)
                    elif isinstance(event, ToolCalled):
                        await context.report_progress(steps := steps + 1, message=event.tool)
                    elif isinstance(event, Finished):
                        result = event.result
        except AgentError as error:
            result = Result("", "", "failed", error=str(error))
        text = "\n\n".join(filter(None, [result.answer and with_notes(result), result.error]))
        fields = {name: value for name, value in result.to_dict().items() if name not in ("session", "steps", "usage")}
        content = TextContent(type="text", text=text)
        return CallToolResult(content=[content], structured_content=fields, is_error=result.answer is None)

    async def serve() -> None:
        # `server.run` would take the descriptors, which the command has already put out of the tools' reach.
        async with stdio_server(anyio.wrap_file(reading), anyio.wrap_file(writing)) as (received, sent):
            low_level = server._lowlevel_server
            await low_level.run(received, sent, low_level.create_initialization_options())

    with suppress(KeyboardInterrupt):
        anyio.run(serve)
