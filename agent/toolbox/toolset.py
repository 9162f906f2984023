"""The tools of a runner, and what is worked out about them once."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from langchain_core.tools import BaseTool

from agent.messages.signature import Signature
from agent.store.records import ToolDefinition
from agent.toolbox.define import option_of

OFF = "off"  # in a tool's metadata: why it can't be used


class Toolset:
    def __init__(self, tools: Iterable[BaseTool]) -> None:
        every = {tool.name: tool for tool in tools}
        self.off = {name: tool for name, tool in every.items() if option_of(tool, OFF)}  # known, but not offered
        self.by_name = {name: tool for name, tool in every.items() if name not in self.off}
        self.repeatable = {name for name, tool in self.by_name.items() if option_of(tool, "repeatable")}
        self.idempotent = {name for name, tool in self.by_name.items() if option_of(tool, "idempotent")}

    @cached_property
    def signatures(self) -> dict[str, Signature]:
        return {name: Signature.of(tool) for name, tool in self.by_name.items()}

    @cached_property
    def servers(self) -> list[dict[str, Any]]:
        """The name, instructions and tools of each MCP server that gives instructions."""
        servers: dict[tuple[str, str], dict[str, Any]] = {}
        for name, tool in self.by_name.items():
            if about := option_of(tool, "mcp_server"):
                servers.setdefault((about["name"], about["instructions"]), {**about, "tools": []})["tools"].append(name)
        return list(servers.values())

    def why_off(self, name: str) -> str:
        return f"{name} is off: {option_of(self.off[name], OFF)}"

    def definitions(self) -> list[ToolDefinition]:
        """As they are stored with a run, for its replay."""
        return [
            ToolDefinition(
                name=name,
                description=tool.description,
                args_schema=(self.signatures.get(name) or Signature.of(tool)).schema,
                metadata={
                    option: option_of(tool, option) for option in ("input", "role", "repeatable", "mcp_server", OFF)
                },
                return_direct=tool.return_direct,
            )
            for name, tool in (self.by_name | self.off).items()
        ]
