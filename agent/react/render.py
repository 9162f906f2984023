"""Writing tool calls and their results as ReAct text."""

import re
from collections.abc import Iterator, Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from agent.config.prompts import Prompts
from agent.messages.arguments import write_arguments
from agent.messages.transcript import RECALLED, THOUGHT, Call, calls_in, is_recalled, with_reasoning_of
from agent.react.steps import Action, Answer, Tools
from agent.text.strings import defuse_special_tokens

_LABEL = re.compile(
    r"(?i)(final[ _]answer|action(?:[ _]input)?|observation|thought|最終回答|アクション(?:入力)?)([ \d*_]{0,4})[:：]"
)


def write_step(step: Action | Answer, tools: Tools, prompts: Prompts) -> str:
    thought = " ".join(step.thought.split())
    if isinstance(step, Answer):
        return prompts.render("react.answer", thought=thought, answer=step.text)
    written = write_arguments(step.arguments, tools.get(step.tool))
    return prompts.render("react.action", thought=thought, tool=step.tool, input=written)


def write_observation(text: str, prompts: Prompts) -> str:
    """An observation is data. Labels in it lose their colon, so that it can't pose as a step."""
    return prompts.render("react.observation", observation=_LABEL.sub(r"\1\2 -", defuse_special_tokens(text)))


def as_text(messages: Sequence[BaseMessage], tools: Tools, prompts: Prompts) -> Iterator[BaseMessage]:
    calls: dict[int, list[Call]] = {}
    for call in calls_in(messages):
        calls.setdefault(id(call.message), []).append(call)
    for message in messages:
        marks = {RECALLED: True} if is_recalled(message) else {}
        if isinstance(message, AIMessage) and message.tool_calls:
            for call in calls[id(message)]:
                action = Action(message.text, call.call["name"], call.call["args"])
                yield with_reasoning_of(message, AIMessage(write_step(action, tools, prompts), additional_kwargs=marks))
                observation = call.result.text if call.result else ""
                yield HumanMessage(write_observation(observation, prompts), additional_kwargs=marks)
        elif isinstance(message, AIMessage):
            answer = Answer(message.additional_kwargs.get(THOUGHT, ""), message.text)
            text = write_step(answer, tools, prompts) if tools else answer.text
            yield with_reasoning_of(message, AIMessage(text, additional_kwargs=marks))
        elif not isinstance(message, ToolMessage):
            yield message
