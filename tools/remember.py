"""Keeping a fact for later conversations."""

from agent import AgentError, ToolError, context, tool


@tool(idempotent=True)
def remember(fact: str) -> str:
    """Keep a lasting fact about the person for later conversations, as one whole sentence in their language."""
    try:
        context().facts.add(fact)
    except AgentError as error:
        raise ToolError(str(error)) from None
    return context().prompt("memory.remembered")
