"""What a reply can turn out to be, and how a written action becomes a call."""

import difflib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agent.messages.arguments import fit_arguments, read_literal
from agent.messages.signature import Signature, loose_name
from agent.models.boundary.printed_calls import CALL_MARKER, read_json_call

Tools = Mapping[str, Signature]

_NO_TOOL = re.compile(
    r"(?i)\W*(?:none|null|n/?a|no (?:action|tool)s?|not needed|nothing|なし|無し|不要|特になし|-)(?!\w).*"
)
_FINISH = {"finish", "finalanswer", "answer", "respond", "最終回答"}
_CALL = re.compile(
    r"\W{0,3}?(?P<name>[\w.-]+(?: [\w-]+)?) ?(?:\((?P<round>.*)\)|\[(?P<square>.*)\])[\s.。`*;]*", re.DOTALL
)
_JSON_START = re.compile(rf"(?:```\w*|(?:{CALL_MARKER.pattern})\|?>?|\s)*\[?\s*(?=\{{)", re.IGNORECASE)


@dataclass(frozen=True)
class Action:
    thought: str
    tool: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Answer:
    thought: str
    text: str


@dataclass(frozen=True)
class Unreadable:
    reason: str  # an entry of prompts/repair.toml
    tool: Signature | None = None


Reading = Action | Answer | Unreadable


def means_no_tool(action: str) -> bool:
    return bool(_NO_TOOL.fullmatch(action.partition("\n")[0]))


def find_tool(written: str, tools: Tools) -> Signature | None:
    """The one tool that a loosely written name can mean."""
    if written in tools:
        return tools[written]
    wanted = loose_name(re.sub(r"(?i)^\W*(?:functions?|tools?)\.", "", written))
    if same := [tool for tool in tools.values() if loose_name(tool.name) == wanted]:
        return same[0]
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", written).casefold()
    phrases = {name: re.escape(re.sub("[_-]", " ", name).casefold()) for name in tools}
    named = [tools[name] for name in tools if re.search(rf"(?<![a-z0-9]){phrases[name]}(?![a-z0-9])", words)]
    if len(named) == 1:
        return named[0]
    close = difflib.get_close_matches(wanted, [loose_name(name) for name in tools], cutoff=0.84)
    return find_tool(close[0], tools) if len(close) == 1 and not named else None


def read_action(thought: str, action: str, given_input: str | None, tools: Tools) -> Reading:
    if reading := read_json_step(thought, action, tools):
        return reading
    action = re.sub(r"\A```\w*\n|\s*```\Z", "", action)
    written, _, below = action.partition("\n")
    if call := _CALL.fullmatch(written) or _CALL.fullmatch(action):
        inner = call["round"] if call["square"] is None else call["square"]
        if _is_known(call["name"], tools) or given_input is None:
            # With an input of its own, the brackets hold a remark or a copied signature.
            return _call(thought, call["name"], given_input or inner, tools)
    if given_input is None:
        head = re.match(r"\W*([\w-]+)\W*?\s*(?:[:：]|(?=[\"'{「]))(.+)", action, re.DOTALL)
        if head and loose_name(head[1]) in map(loose_name, tools):
            return _call(thought, head[1], head[2], tools)
        given_input = below if below.lstrip().startswith(("{", "```")) else ""
    return _call(thought, written, given_input, tools)


def read_bare_call(thought: str, text: str, tools: Tools) -> Reading | None:
    """A call with no label: Search[x], search(x), Finish[x] or JSON."""
    call = _CALL.fullmatch(text)
    if call and _is_known(call["name"], tools):
        return read_action(thought, text, None, tools)
    return read_json_step(thought, text, tools)


def read_json_step(thought: str, text: str, tools: Tools) -> Reading | None:
    if not (start := _JSON_START.match(text)):
        return None
    value = read_literal(text[start.end() :])
    if not isinstance(value, dict):
        names_a_tool = re.search(r"""["'](?:action|action_input|tool|arguments)["']\s*:""", text)
        return Unreadable("broken_json") if names_a_tool or "<" in start[0] else None
    call = read_json_call(value, [*_FINISH, *tools])
    final = call.others.get("final_answer", call.others.get("answer") if "thought" in call.others else None)
    thought = str(call.others.pop("thought", None) or thought)
    if call.name is None or means_no_tool(call.name):
        return None if final is None else _answer(thought, final)
    if call.has_arguments:
        return _call(thought, call.name, call.arguments, tools)
    # Data may happen to have a "name".
    return _call(thought, call.name, call.others, tools) if _is_known(call.name, tools) else None


def _is_known(name: str, tools: Tools) -> bool:
    return loose_name(name) in {*_FINISH, *map(loose_name, tools)}


def _call(thought: str, written: str, given: Any, tools: Tools) -> Reading:
    if written not in tools and loose_name(written) in _FINISH:
        return _finish(thought, given)
    if not (tool := find_tool(written, tools)):
        name = written.strip("[]`*\"' ")
        if not re.fullmatch(r"[\w.-]{1,64}", name):
            return Unreadable("no_such_tool")
        return Action(thought, name, given if isinstance(given, dict) else {"input": given})
    if isinstance(given, str) and (call := _CALL.fullmatch(given)) and call["name"] == tool.name:
        given = call["round"] or call["square"] or ""
    if (arguments := fit_arguments(given, tool)) is None:
        return Unreadable("no_input", tool)
    return Action(thought, tool.name, arguments)


def _finish(thought: str, given: Any) -> Reading:
    """An answer that is written as a call."""
    if isinstance(given, dict) and len(given) == 1 and loose_name(*given) in {*_FINISH, "text", "input", "response"}:
        (given,) = given.values()
    quoted = isinstance(given, str) and given[:1] in "\"'" and read_literal(given)
    return _answer(thought, quoted if isinstance(quoted, str) else given)


def _answer(thought: str, value: Any) -> Reading:
    text = value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return Answer(thought, text) if text and value is not None else Unreadable("no_answer")
