"""Catching a required argument that the model made up."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage, HumanMessage, ToolCall, ToolMessage

from agent.guide.aside import Aside, Example, clipped, turns_of
from agent.messages.signature import Signature
from agent.messages.transcript import is_recalled, question_in, this_run
from agent.text.figures import figures_in
from agent.text.ranking import bm25, terms
from agent.text.strings import json_text

_GUESSED = "guessed"
_GRAMMAR = rf'start: /[^\n]{{1,160}}\n/ ("given" | "{_GUESSED}")'
_LONGEST_REQUEST, _LONGEST_VALUE, _LONGEST_DESCRIPTION = 1200, 200, 400
_RELATED_TURNS = _LATEST_TURNS = 2


def guessed_arguments(aside: Aside, tool: Signature, call: ToolCall, messages: Sequence[BaseMessage]) -> list[str]:
    """A value that isn't in the text may still follow from it, as Kyoto does from 京都. So the model judges those."""

    def write(case: Example) -> list[BaseMessage]:
        return [
            *aside.earlier(case.get("earlier", [])),
            HumanMessage(aside.prompts.render("arguments.request", **{"description": ""} | case)),
        ]

    given = [m.text for m in this_run(messages) if isinstance(m, HumanMessage | ToolMessage)]
    text = "\n".join([*given, aside.system or ""])
    guessed = []
    for name in tool.required:
        value, schema = call["args"].get(name), tool.parameters.get(name, {})
        if "enum" in schema or _is_in(value, text):
            continue
        case = {
            "earlier": turns_of(_related(f"{name} {value}", messages)),
            "request": clipped(question_in(messages), _LONGEST_REQUEST),
            "name": name,
            "value": clipped(json_text(value), _LONGEST_VALUE),
            "description": clipped(tool.notes.get(name, ""), _LONGEST_DESCRIPTION),
        }
        if aside.reply("arguments", write, write(case), grammar=_GRAMMAR).endswith(_GUESSED):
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
