"""Worked examples for small models, chosen by the tools that are present."""

from collections.abc import Callable
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from agent.errors import UsageError
from agent.prompts import Prompts
from agent.react.render import write_observation
from agent.react.steps import Tools
from agent.signature import Signature

OTHER = "other"  # in an example's `needs`: any tool that no example calls


def familiar(tools: Tools, prompts: Prompts) -> set[str]:
    """The tools that some example shows in use."""
    return tools.keys() & {name for example in _examples(prompts) for name in example.get("needs", [])} - {OTHER}


def worked_examples(tools: Tools, prompts: Prompts, budget: int, count: Callable[[str], int]) -> list[BaseMessage]:
    present = familiar(tools, prompts)
    present |= {OTHER} if tools.keys() - present else set()
    messages: list[BaseMessage] = []
    for example in _examples(prompts):
        if present.issuperset(example.get("needs", [])) and not present & set(example.get("unless", [])):
            try:
                turns = _turns(example, prompts)
            except (KeyError, TypeError) as error:
                raise UsageError(f"Prompt examples.toml: an example lacks {error}.") from None
            if (cost := sum(count(turn.text) + 5 for turn in turns)) <= budget:
                messages += turns
                budget -= cost
    return messages


def _examples(prompts: Prompts) -> list[dict[str, Any]]:
    return list(prompts.table("examples", "example"))


def _turns(example: dict[str, Any], prompts: Prompts) -> list[BaseMessage]:
    turns: list[BaseMessage] = []
    if made_up := example.get("tools"):
        tools = [Signature(tool["name"], tool["description"], tool["schema"]) for tool in made_up]
        turns.append(SystemMessage(prompts.render("react_more_tools", tools=tools)))
    turns.append(HumanMessage(example["question"]))
    for step in example.get("steps", []):
        action = prompts.render("react.action", thought=step["thought"], tool=step["tool"], input=step["input"])
        turns += [AIMessage(action), HumanMessage(write_observation(step["observation"], prompts))]
    return [
        *turns,
        AIMessage(prompts.render("react.answer", thought=example["thought"], answer=example["answer"])),
    ]
