"""Removing a remembered fact."""

from agent import ToolError, context, tool


@tool
def forget(fact: str) -> str:
    """Remove a remembered fact about the person that is wrong or unwanted. Give its text."""
    run = context()
    if len(found := run.facts.find(fact)) != 1:
        texts = [each.text for each in found or run.facts.all()]
        close = [text for text, score in zip(texts, run.scores(fact, texts), strict=True) if score or found]
        raise ToolError(run.prompt("memory.which_fact", facts=run.rank(fact, close)[:5]))
    run.facts.remove(found[0])
    return run.prompt("memory.forgotten", fact=found[0].text)
