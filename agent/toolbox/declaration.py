"""What a tool declares about itself. `@tool` documents each field."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from agent.config.settings import Settings
from agent.messages.signature import Kind, Signature

DECLARATION = "agent_declaration"  # its key in a tool's metadata, where the other keys are the tool's own
_IN_METADATA = ["timeout", "confirm", "repeatable", "idempotent"]
Occasion = Literal["docs", "data", "skills", "attachments"]


@dataclass(frozen=True)
class Declaration:
    kind: Kind | None = None
    find_argument: str | None = None
    extra: str | None = None
    comes_with: Sequence[Occasion] = ()
    brings: Sequence[str] = ()
    timeout: float | None = None
    confirm: bool = False
    repeatable: bool = False
    idempotent: bool = False
    unavailable: Callable[[Settings], str | None] | None = None
    describe: Callable[[Settings], str] | None = None


def declared(tool: BaseTool) -> Declaration:
    """A tool that `@tool` didn't make, such as an MCP server's, can say a few of these things in its metadata."""
    metadata = tool.metadata or {}
    declaration: Declaration = metadata.get(DECLARATION, Declaration())
    if metadata.get("input") == "query" and not declaration.kind:
        declaration = replace(declaration, kind="search")
    return replace(declaration, **{name: metadata[name] for name in _IN_METADATA if name in metadata})


def tool_signature(tool: BaseTool) -> Signature:
    declaration, schema = declared(tool), convert_to_openai_tool(tool)["function"].get("parameters", {})
    description = " ".join(tool.description.split())
    signature = Signature(tool.name, description, schema, declaration.kind, declaration.find_argument)
    if signature.takes_one_line and not signature.main_parameter:  # only `@tool` refuses that
        return replace(signature, kind=None)
    return signature
