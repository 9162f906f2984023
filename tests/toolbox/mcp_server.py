"""A real MCP server. It speaks stdio, unless it is given a transport and a port."""

import os
import sys

from mcp.server.mcpserver import MCPServer
from mcp.types import AudioContent, CallToolResult, ToolAnnotations

server = MCPServer("shop", instructions="Prices are in yen.")


@server.tool()
def identify(config: str) -> str:
    """Say who this is."""
    return f"{config} {os.environ.get('SHOP_NAME')} {os.getpid()}"


@server.tool(annotations=ToolAnnotations(destructive_hint=True))
def wipe() -> str:
    """Wipe."""
    return "wiped"


@server.tool()
def fail() -> str:
    """Always fail."""
    raise ValueError("closed")


@server.tool()
def crash() -> str:
    """Die."""
    os._exit(1)


@server.tool(name="在庫")
def stock() -> CallToolResult:
    """Give data and a sound, and no text."""
    sound = AudioContent(type="audio", data="UklGRg==", mime_type="audio/wav")
    return CallToolResult(content=[sound], structured_content={"fruit": "梅"})


if sys.argv[1:]:
    server.run(sys.argv[1], host="127.0.0.1", port=int(sys.argv[2]))
else:
    server.run()
