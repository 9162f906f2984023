"""The grammar of one ReAct step, in llguidance's Lark dialect."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from agent.react.steps import Tools
from agent.signature import ARITHMETIC, Signature

_LONGEST_THOUGHT = 400
_LONGEST_LINE = 2000
_FUNCTIONS = "sqrt cbrt abs round floor ceil factorial ln log log10 log2 exp sin cos tan radians"
_SEVERAL_ARGUMENTS = "round gcd lcm min max log"
_JSON_STYLE = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}


@dataclass(frozen=True)
class Allowed:
    """What the next step may be."""

    tools: Tools
    answer: bool = True
    thought: str | None = None  # already written, and kept
    numbers: Collection[str] | None = None  # for a calculator; None allows any
    answer_numbers: Collection[str] | None = None
    names: Collection[str] | None = None  # the capitalised words of a query or an answer
    answer_schema: dict[str, Any] | None = None
    one_line_answer: bool = False


def step_grammar(allowed: Allowed) -> str:
    rules, choices = [], []
    for number, tool in enumerate(allowed.tools.values()):
        choices.append(f"{_text(f'Action: {tool.name}{chr(10)}Action Input:')} input{number}")
        rules += _input_rules(number, tool, allowed)
    if allowed.answer:
        choices.append('"Final Answer:" answer')
        rules += _answer_rules(allowed)
    thought = "THOUGHT" if allowed.thought is None else _text(f" {allowed.thought}\n")
    return "\n".join(
        [
            f'start: "Thought:" {thought} ({" | ".join(choices)})',
            rf"THOUGHT: / [^\s`~<][^\r\n]{{0,{_LONGEST_THOUGHT}}}\n/",
            *rules,
        ]
    )


def json_grammar(schema: dict[str, Any]) -> str:
    return f"start: {_json(schema)}"


def _input_rules(number: int, tool: Signature, allowed: Allowed) -> list[str]:
    if not tool.takes_plain_text:
        return [f'input{number}: " " {_json(_closed({"type": "object", **tool.schema}))}']
    if tool.input_kind == ARITHMETIC and allowed.numbers is not None:
        pattern = _arithmetic(allowed.numbers)
    else:
        pattern = rf"/ [^\s{{`~][^\r\n]{{0,{_LONGEST_LINE}}}/ & /(.*)[\p{{L}}\p{{N}}](.*)/"
        pattern += only_names(allowed.names)
    # A model may end the line or its turn. Either ends the step.
    return [f'input{number}: INPUT{number} "\\n"?', f"INPUT{number}: {pattern}"]


def _arithmetic(numbers: Collection[str]) -> str:
    """Operands and operators in turn. The calculator itself checks that brackets match."""
    number = "|".join(re.escape(number) for number in sorted(numbers))
    opening = rf"(-?(({_FUNCTIONS.replace(' ', '|')})?\()){{0,5}}"
    sign, value = r" ?([-+*\/^%]|\*\*) ?", rf"-?({number}|pi)[%!]?"
    argument = rf"{value}({sign}{value})?"
    call = rf"({_SEVERAL_ARGUMENTS.replace(' ', '|')})\({argument}(, {argument})+\)"
    operand = rf"{opening}({value}|{call})\){{0,5}}"
    return rf"/ {operand}({sign}{operand}){{0,20}}/"


def _answer_rules(allowed: Allowed) -> list[str]:
    if allowed.answer_schema is not None:
        return [f'answer: " " {_json(allowed.answer_schema)}']
    if allowed.one_line_answer:
        pattern = r"/ [^\s`][^\r\n]{0,300}/ & ~/.*(AI|Assistant|Human|User|Question|Thought|Action|Answer) ?:.*/"
        return ['answer: ANSWER "\\n"?', f"ANSWER: {pattern}"]
    pattern = r"/[ \n]\S(?s:.*)/"
    if allowed.answer_numbers is not None:
        numbers = "|".join(re.escape(number) for number in sorted(allowed.answer_numbers))
        pattern += rf" & /([^0-9]|({numbers})[.,]?[^0-9.,])*(({numbers})\.?)?/"
    return ["answer: ANSWER", f"ANSWER: {pattern}{only_names(allowed.names)}"]


def only_names(names: Collection[str] | None) -> str:
    either = "|".join(sorted(names or ()))
    return "" if names is None else rf" & /([^A-Z]|({either})[^A-Za-z])*({either})?/"


def decimal(value: Fraction) -> str | None:
    places = next((n for n in range(20) if (value * 10**n).denominator == 1), None)
    if places is None or value > 10**40:
        return None
    digits = str(int(value * 10**places)).rjust(places + 1, "0")
    return f"{digits[:-places]}.{digits[-places:]}" if places else digits


def _json(schema: dict[str, Any]) -> str:
    return f"%json {json.dumps({**schema, 'x-guidance': _JSON_STYLE})}"


def _closed(schema: Any) -> Any:
    """Allow no argument that the tool doesn't name."""
    if isinstance(schema, list):
        return [_closed(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    closed = {key: _closed(part) for key, part in schema.items()}
    is_object = schema.get("type") == "object" and "properties" in schema
    return {"additionalProperties": False, **closed} if is_object else closed


def _text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
