"""Removing a remembered fact."""

from agent import ToolError, context, tool


@tool
def forget(fact: str) -> str:
    """Remove a remembered fact about the person that is wrong or unwanted. Give its text."""
    run = context()
    if len(found := run.facts.find(fact)) != 1:
        raise ToolError(run.prompt("memory.which_fact", count=len(found)))
    run.facts.remove(found[0])
    return run.prompt("memory.forgotten")  # not its text, which would then be in the transcript
