"""Ask the person for a required argument, if the model made it up."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage

from agent.core.errors import AgentError
from agent.guide.answers import tell
from agent.guide.few_shot import Example, ask, clipped, earlier, turns_of
from agent.guide.turn import Turn
from agent.messages.signature import Signature
from agent.messages.transcript import is_recalled, this_run
from agent.text.figures import figures_in
from agent.text.ranking import bm25, terms
from agent.text.strings import json_text

_GUESSED = "guessed"
_GRAMMAR = rf'start: /[^\n]{{1,160}}\n/ ("given" | "{_GUESSED}")'
_LONGEST_REQUEST, _LONGEST_VALUE, _LONGEST_DESCRIPTION = 1200, 200, 400
_RELATED_TURNS = _LATEST_TURNS = 2


def take(turn: Turn) -> AIMessage:
    reply = turn.pass_on()
    for call in reply.tool_calls:
        tool = turn.tools.get(call["name"])
        if not tool or tool.kind:  # the model is meant to compose what a search, a sum or a query is given
            continue
        if names := _guessed(turn, tool, call):
            if turn.run.settings.answer_schema is not None:  # it has no room for a question
                raise AgentError(f"{tool.name} needs {', '.join(names)}, which the question doesn't give.")
            missing = [f"{name} ({tool.notes.get(name) or tool.type_of(name)})" for name in names]
            return tell(turn, turn.messages, "ask_for_arguments", tool=tool.name, missing=missing)
    return reply


def _guessed(turn: Turn, tool: Signature, call: ToolCall) -> list[str]:
    """A value that isn't in the text may still follow from it, as Kyoto does from 京都. So the model judges those."""
    prompts, messages = turn.run.prompts, turn.messages

    def write(case: Example) -> list[BaseMessage]:
        request = prompts.render("arguments.request", **{"description": ""} | case)
        return [*earlier(case, prompts), HumanMessage(request)]

    given = [m.text for m in this_run(messages) if isinstance(m, HumanMessage | ToolMessage)]
    text = "\n".join([*given, turn.run.settings.system or ""])
    guessed = []
    for name in tool.required:
        value, schema = call["args"].get(name), tool.parameters.get(name, {})
        if "enum" in schema or _is_in(value, text):
            continue
        case = {
            "earlier": turns_of(_related(f"{name} {value}", messages)),
            "request": clipped(turn.question, _LONGEST_REQUEST),
            "name": name,
            "value": clipped(json_text(value), _LONGEST_VALUE),
            "description": clipped(tool.notes.get(name, ""), _LONGEST_DESCRIPTION),
        }
        if ask(turn, "arguments", write, write(case), grammar=_GRAMMAR).text.endswith(_GUESSED):
            guessed.append(name)
    return guessed


def _is_in(value: object, text: str) -> bool:
    if isinstance(value, str):
        words = set(terms(value))
        return bool(words) and len(words & set(terms(text))) * 2 >= len(words)
    if isinstance(value, int | float) and not isinstance(value, bool):
        figures = figures_in(text)
        return any(abs(value) in (float(f.value), float(f.value / 100 if f.percent else f.value)) for f in figures)
    return True  # a flag, a list or an object has no one place to look for


def _related(query: str, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    recalled = [message for message in messages if is_recalled(message) and message.text]
    scores = bm25(query, [message.text for message in recalled])
    best = sorted((n for n, score in enumerate(scores) if score), key=lambda n: -scores[n])[:_RELATED_TURNS]
    return [m for n, m in enumerate(recalled) if n in best or n >= len(recalled) - _LATEST_TURNS]
