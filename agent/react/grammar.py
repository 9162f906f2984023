"""The grammar of one ReAct step, in llguidance's Lark dialect."""

from typing import Any

from agent.messages.signature import Signature
from agent.models.grammar import json_arguments, json_value, literal
from agent.react.steps import Tools

_LONGEST_THOUGHT = 400
_LONGEST_LINE = 2000


def step_grammar(tools: Tools, answer: bool = True, schema: dict[str, Any] | None = None, brief: bool = False) -> str:
    """A call of one of the tools, or an answer. A `brief` answer is one line."""
    rules, choices = [], []
    for number, tool in enumerate(tools.values()):
        choices.append(f"{literal(f'Action: {tool.name}{chr(10)}Action Input:')} input{number}")
        rules += _input_rules(number, tool)
    if answer:
        choices.append('"Final Answer:" answer')
        rules += _answer_rules(schema, brief)
    start = f'start: "Thought:" THOUGHT ({" | ".join(choices)})'
    thought = rf"THOUGHT: / [^\s`~<][^\r\n]{{0,{_LONGEST_THOUGHT}}}\n/"
    return "\n".join([start, thought, *rules])


def _input_rules(number: int, tool: Signature) -> list[str]:
    if not tool.takes_plain_text:
        return [f'input{number}: " " {json_arguments(tool.schema)}']
    pattern = rf"/ [^\s{{`~][^\r\n]{{0,{_LONGEST_LINE}}}/ & /(.*)[\p{{L}}\p{{N}}](.*)/"
    # A model may end the line or its turn. Either ends the step.
    return [f'input{number}: INPUT{number} "\\n"?', f"INPUT{number}: {pattern}"]


def _answer_rules(schema: dict[str, Any] | None, brief: bool) -> list[str]:
    if schema is not None:
        return [f'answer: " " {json_value(schema)}']
    if brief:
        pattern = r"/ [^\s`][^\r\n]{0,300}/ & ~/.*(AI|Assistant|Human|User|Question|Thought|Action|Answer) ?:.*/"
        return ['answer: ANSWER "\\n"?', f"ANSWER: {pattern}"]
    return ["answer: ANSWER", r"ANSWER: /[ \n]\S(?s:.*)/"]
