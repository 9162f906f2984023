"""The agent as an MCP server with one tool."""

import base64
import mimetypes
import secrets
from collections.abc import Callable
from contextlib import aclosing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import anyio
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.stdio import stdio_server
from mcp.types import (
    BlobResourceContents,
    CallToolResult,
    ContentBlock,
    EmbeddedResource,
    ImageContent,
    ResourceLink,
    TextContent,
)

from agent.core.errors import AgentError
from agent.documents.convert import image_type
from agent.events import Finished, Notice, Result, ToolCalled
from agent.evidence.notes import with_notes
from agent.loop.options import RunOptions
from agent.loop.run import events_of
from agent.loop.runner import Runner

_MOST_SENT_BYTES = 8 * 2**20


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
        content: list[ContentBlock] = [TextContent(type="text", text=text)]
        content += await anyio.to_thread.run_sync(_handed_over, result.files)
        return CallToolResult(content=content, structured_content=fields, is_error=result.answer is None)

    async def serve() -> None:
        # `server.run` would take the descriptors, which the command has already put out of the tools' reach.
        async with stdio_server(anyio.wrap_file(reading), anyio.wrap_file(writing)) as (received, sent):
            low_level = server._lowlevel_server
            await low_level.run(received, sent, low_level.create_initialization_options())

    with suppress(KeyboardInterrupt):
        anyio.run(serve)


def _handed_over(files: list[str]) -> list[ContentBlock]:
    """In the result itself, so that there is nothing to list or to ask for. What doesn't fit is a link."""
    parts, room = list[ContentBlock](), _MOST_SENT_BYTES
    for file in filter(Path.is_file, map(Path, files)):
        media_type, size = mimetypes.guess_type(file.name)[0], file.stat().st_size
        if size > room:
            parts.append(ResourceLink(name=file.name, uri=file.as_uri(), mime_type=media_type, size=size))
            continue
        data, room = file.read_bytes(), room - size
        encoded = base64.b64encode(data).decode()
        if picture := image_type(data):
            parts.append(ImageContent(data=encoded, mime_type=picture))
        else:
            blob = BlobResourceContents(uri=file.as_uri(), mime_type=media_type, blob=encoded)
            parts.append(EmbeddedResource(resource=blob))
    return parts
