"""Having the model write to the person, with no tools in sight."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from agent.guide.findings import as_findings
from agent.guide.turn import Turn
from agent.text.strings import is_latin


def plain_answer(turn: Turn) -> AIMessage:
    return write(turn, as_findings(turn.messages, turn.tools, turn.run.prompts))


def tell(turn: Turn, messages: Sequence[BaseMessage], entry: str, **values: Any) -> AIMessage:
    """What that entry of guide.toml asks for."""
    told = HumanMessage(turn.run.prompts.render(f"guide.{entry}", **values))
    return write(turn, [*as_findings(messages, turn.tools, turn.run.prompts), told], same_script=True)


def write(turn: Turn, messages: Sequence[BaseMessage], same_script: bool = False) -> AIMessage:
    """With only our English to go on, a model drifts into it. Its first letter settles the language."""
    if same_script and not (is_latin(turn.question) or turn.run.settings.system):
        return turn.loop.ask_without_tools(messages, r"start: /[^\x00-\x7f](?s:.*)/")
    return turn.loop.ask_without_tools(messages, None)
