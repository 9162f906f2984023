"""The tools of a runner, and what is worked out about them once."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool

from agent.messages.signature import Kind, Signature
from agent.store.records import ToolDefinition
from agent.toolbox.declaration import DECLARATION, Declaration, declared, tool_signature
from agent.toolbox.define import option_of

OFF = "off"  # in a tool's metadata: why it can't be used
# Runs were once stored with an `input` or a `role` for a kind. Where that could be several, the tool's name told.
_EARLIER_KINDS: dict[str, list[Kind]] = {
    "query": ["search", "docs"],
    "arithmetic": ["calculator"],
    "opens": ["fetch"],
    "computes": ["code", "sql"],
    "reads": ["skill", "list_files", "read_file"],
}


class Toolset:
    def __init__(self, tools: Iterable[BaseTool]) -> None:
        every = {tool.name: tool for tool in tools}
        self.off = {name: tool for name, tool in every.items() if option_of(tool, OFF)}  # known, but not offered
        self.by_name = {name: tool for name, tool in every.items() if name not in self.off}
        self.repeatable = {name for name, tool in self.by_name.items() if declared(tool).repeatable}
        self.idempotent = {name for name, tool in self.by_name.items() if declared(tool).idempotent}

    @cached_property
    def signatures(self) -> dict[str, Signature]:
        return {name: tool_signature(tool) for name, tool in self.by_name.items()}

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
        every = (self.by_name | self.off).items()
        return [_definition(tool, self.signatures.get(name) or tool_signature(tool)) for name, tool in every]


def _definition(tool: BaseTool, signature: Signature) -> ToolDefinition:
    metadata = {"kind": signature.kind, "find": signature.find_parameter, "repeatable": declared(tool).repeatable}
    return ToolDefinition(
        name=tool.name,
        description=tool.description,
        args_schema=signature.schema,
        metadata=metadata | {mark: option_of(tool, mark) for mark in ("mcp_server", OFF)},
        return_direct=tool.return_direct,
    )


def stored_tool(definition: ToolDefinition) -> BaseTool:
    """It can be offered and guided, but not run."""
    stored = definition.metadata
    kind, find = stored.get("kind"), stored.get("find")
    if kinds := _EARLIER_KINDS.get(str(stored.get("input") or stored.get("role"))):
        kind = definition.name if definition.name in kinds else kinds[0]
        find = "find" if kind == "fetch" else None
    metadata = {mark: stored.get(mark) for mark in ("repeatable", "mcp_server", OFF)}
    metadata[DECLARATION] = Declaration(kind, find)
    return StructuredTool(**definition.model_dump(exclude={"metadata"}), metadata=metadata)
