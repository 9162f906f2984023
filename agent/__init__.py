"""The public API. Names are imported on first use, so that `agent --help` loads no LangChain."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agent.api.agent import Agent
    from agent.config.settings import Settings
    from agent.core.errors import AgentError, ToolError
    from agent.events import Result
    from agent.toolbox.context import context
    from agent.toolbox.define import tool

__all__ = ["Agent", "AgentError", "Result", "Settings", "ToolError", "context", "tool"]

_HOMES = {
    "Agent": "api.agent",
    "AgentError": "core.errors",
    "Result": "events",
    "Settings": "config.settings",
    "ToolError": "core.errors",
    "context": "toolbox.context",
    "tool": "toolbox.define",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'agent' has no attribute {name!r}")
    return getattr(import_module(f"agent.{_HOMES[name]}"), name)
