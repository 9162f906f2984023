"""The grammar of one ReAct step, in llguidance's Lark dialect."""

from dataclasses import dataclass
from typing import Any

from agent.messages.signature import Signature
from agent.models.grammar import json_arguments, json_value, literal
from agent.react.steps import Tools

_LONGEST_THOUGHT = 400
_LONGEST_LINE = 2000


@dataclass(frozen=True)
class Allowed:
    """What the next step may be."""

    tools: Tools
    answer: bool = True
    answer_schema: dict[str, Any] | None = None
    one_line_answer: bool = False


def step_grammar(allowed: Allowed) -> str:
    rules, choices = [], []
    for number, tool in enumerate(allowed.tools.values()):
        choices.append(f"{literal(f'Action: {tool.name}{chr(10)}Action Input:')} input{number}")
        rules += _input_rules(number, tool)
    if allowed.answer:
        choices.append('"Final Answer:" answer')
        rules += _answer_rules(allowed)
    return "\n".join(
        [
            f'start: "Thought:" THOUGHT ({" | ".join(choices)})',
            rf"THOUGHT: / [^\s`~<][^\r\n]{{0,{_LONGEST_THOUGHT}}}\n/",
            *rules,
        ]
    )


def _input_rules(number: int, tool: Signature) -> list[str]:
    if not tool.takes_plain_text:
        return [f'input{number}: " " {json_arguments(tool.schema)}']
    pattern = rf"/ [^\s{{`~][^\r\n]{{0,{_LONGEST_LINE}}}/ & /(.*)[\p{{L}}\p{{N}}](.*)/"
    # A model may end the line or its turn. Either ends the step.
    return [f'input{number}: INPUT{number} "\\n"?', f"INPUT{number}: {pattern}"]


def _answer_rules(allowed: Allowed) -> list[str]:
    if allowed.answer_schema is not None:
        return [f'answer: " " {json_value(allowed.answer_schema)}']
    if allowed.one_line_answer:
        pattern = r"/ [^\s`][^\r\n]{0,300}/ & ~/.*(AI|Assistant|Human|User|Question|Thought|Action|Answer) ?:.*/"
        return ['answer: ANSWER "\\n"?', f"ANSWER: {pattern}"]
    return ["answer: ANSWER", r"ANSWER: /[ \n]\S(?s:.*)/"]
