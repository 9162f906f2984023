"""Reading a ReAct step from what models really write."""

import re

from agent.models.boundary.printed_calls import CALL_MARKER
from agent.react.sections import Kind, Section, break_inline_labels, sections_of
from agent.react.steps import Action, Answer, Reading, Tools, Unreadable, means_no_tool, read_action, read_bare_call
from agent.text.thinking import strip_thinking

_END_OF_TURN = re.compile(
    r"(?:<\|(?:im_end|eot_id|endoftext|end|eom_id)\|>|</s>|<end_of_turn>)\s*(?:\Z|<(?:\||s>|start_).*)", re.DOTALL
)
# What is left when a server cuts the reply inside the stop word.
_RESIDUE = re.compile(r"\n\s*[*#]*\s*(?:O|Ob|Obs|Obse|Obser|Observ[a-z]{0,5}|観察?|\*\*|#+)[*:\s]*\Z")
_CLOSING = re.compile(r"\n\s*(?:-{3,}|\*{3,})\Z|</(?:final_)?answer>\Z")
_END_CHARACTERS = 200
_INLINE_OBSERVATION = re.compile(r"(?<![ \t])[ \t]+Observation\s?[:：].*", re.DOTALL)
_BLOCK = re.compile(
    r"^[ \t]*(`{3,})[\w-]*[ \t]*\n(?P<inner>.*?)(?:^[ \t]*\1[ \t]*$|\1\s*\Z|\Z)", re.DOTALL | re.MULTILINE
)
_MARKUP = rf"(?i:{CALL_MARKER.pattern})|<function[_ ]|<\|channel\|>|```tool_c"
_UNREAD_CALL = re.compile(rf"(?:[^\n`]*\n)?\s*(?:{_MARKUP})")
_CALL_START = re.compile(rf"^(?=[ \t]*(?:```|[{{\[]|{_MARKUP}|`?[\w-]+ ?[(\[]))|(?=<tool_call>)", re.MULTILINE)
_QUOTING = re.compile(r"(?i)example|e\.g\.|format|like this|looks? like|template|sample|例|形式|書式|のよう")


def parse(reply: str, tools: Tools) -> Reading:
    text = _END_OF_TURN.sub("", strip_thinking(reply.replace("\r\n", "\n"))).strip()
    # An answer may end in a line "O".
    if not ("final answer" in text.lower() and re.search(r"(?i)\n\W*Ob?\W*\Z", text[-_END_CHARACTERS:])):
        text = _without_end(_RESIDUE, text)
    text = _unfenced(text, tools)
    if not text.strip():
        return Unreadable("empty")
    sections = sections_of(text)
    strict = _read_sections(sections, tools)
    if isinstance(strict, Action | Answer):
        return strict
    if "```" not in text and (loose := _read_sections(sections_of(break_inline_labels(text)), tools)):
        return loose
    return strict or _read_unlabelled(text, sections, tools)


def is_over(reply: str, tools: Tools) -> bool:
    """Whether the step is whole, and the model has gone on to invent what follows."""
    latest = reply[-40 - len(reply) // 50 :]  # a long reply comes here in larger pieces
    if not re.search(r"(?:Observation|観察|Question|Thought)[ \d*]*[:：]", latest):
        return False
    sections = sections_of(strip_thinking(reply))
    if not sections or sections[-1].kind not in ("observation", "thought"):
        return False
    step = _read_sections(sections[:-1], tools)
    return isinstance(step, Action) or (isinstance(step, Answer) and step == _read_sections(sections, tools))


def answer_so_far(reply: str, tools: Tools) -> str:
    """The part of an unfinished reply that can be shown as the answer."""
    sections = sections_of(strip_thinking(reply))
    reading = _read_sections(sections, tools) if any(s.kind == "answer" for s in sections) else None
    if not isinstance(reading, Answer):
        return ""
    shown, _, last_line = reading.text.rpartition("\n")
    return shown if shown and len(last_line) < len("**Final Answer:") else reading.text


def _without_end(ending: re.Pattern[str], text: str) -> str:
    """Tried from every line of a long text, the pattern would take quadratic time."""
    return text[:-_END_CHARACTERS] + ending.sub("", text[-_END_CHARACTERS:])


def _unfenced(text: str, tools: Tools) -> str:
    """Take the step out of its code block, unless the block is quoted by an answer."""
    block = _BLOCK.search(text)
    if not block:
        return text
    lead, after = text[: block.start()], text[block.end() :]
    before, inside = sections_of(lead), sections_of(block["inner"])
    before_kinds = {section.kind for section in before}
    if before_kinds & {"answer", "action", "input"} or not _has_label(inside, "thought", "action", "answer"):
        return text
    if before_kinds == {"prose"} and (_QUOTING.search(lead) or after.strip() or not _read_sections(inside, tools)):
        return text
    if any(section.kind == "answer" for section in inside) and text.rstrip().endswith("```"):
        # The answer may hold code blocks of its own, so the step's block is the one that ends last.
        return lead + text[block.start("inner") :].rstrip().removesuffix(block[1])
    return lead + block["inner"] + ("" if inside[-1].kind in ("answer", "input") else _unfenced(after, tools))


def _has_label(sections: list[Section], *kinds: Kind) -> bool:
    return any(section.kind in kinds and not section.weak for section in sections)


def _read_sections(sections: list[Section], tools: Tools) -> Reading | None:
    """The first action or answer. Whatever comes after it was invented."""
    thought, is_step = "", False
    for position, section in enumerate(sections):
        later = sections[position + 1 :]
        if section.kind in ("thought", "prose"):
            thought = f"{thought}\n{section.text}".strip()
            is_step = is_step or section.kind == "thought"
        elif section.kind == "answer" and (not section.weak or is_step or position == 0):
            return _read_answer(thought, section, later, tools)
        elif section.kind == "action":
            if _is_no_action(section.text, tools):
                is_step = True
            elif is_step or _is_an_action(section, later, tools):
                if reading := _read_action(thought, section, later, tools):
                    return reading
                is_step = True
    return None


def _read_answer(thought: str, answer: Section, later: list[Section], tools: Tools) -> Reading:
    text = "\n".join(answer.lines)
    for position, section in enumerate(later):
        if _starts_another_step(section, later[position + 1 :], text, tools):
            break
        text += f"\n{section.source}"
    text = _without_end(_CLOSING, text.rstrip()).strip()
    if text.count("```") == 1:
        text = text.removesuffix("```").strip()
    if answer.weak and text and (step := _read_sections(sections_of(text), tools)):
        return step  # "AI: Action: search"
    return Answer(thought, text) if text else Unreadable("no_answer")


def _read_action(thought: str, action: Section, later: list[Section], tools: Tools) -> Reading | None:
    """None for "Action: Answer directly" and the like, which only announce the answer."""
    following = later[0].kind if later else None
    reading = read_action(thought, action.text, _input_text(later) if following == "input" else None, tools)
    if following == "answer" and isinstance(reading, Unreadable) and reading.reason in ("no_such_tool", "no_answer"):
        return None
    return reading


def _is_no_action(action: str, tools: Tools) -> bool:
    return (not action or means_no_tool(action)) and action not in tools


def _is_an_action(action: Section, later: list[Section], tools: Tools) -> bool:
    """It has an input, or names a tool."""
    if _has_label(later[:1], "input"):
        return True
    reading = read_action("", action.text, None, tools)
    if isinstance(reading, Unreadable):
        return reading.reason != "no_such_tool" and len(action.text.split("\n")[0].split()) <= 3
    return isinstance(reading, Answer) or reading.tool in tools


def _input_text(sections: list[Section]) -> str:
    """The input runs on over lines that only look like labels."""
    text = sections[0].text
    for section in sections[1:]:
        if not section.weak or section.kind == "answer":
            break
        text += f"\n{section.source}"
    return text if text.startswith(("{", '"', "`")) else _INLINE_OBSERVATION.sub("", text)


def _starts_another_step(section: Section, later: list[Section], so_far: str, tools: Tools) -> bool:
    """An answer may itself be minutes with an "Action:" line, or a quiz with "Question:" lines."""
    if section.weak:
        return False
    if section.kind == "action":
        return means_no_tool(section.text) or _is_an_action(section, later, tools)
    goes_on = _has_label(later, "thought", "input", "answer")
    is_heading = not re.search("[:：]", section.label) or re.search("考察|考え|観察", section.label)
    if is_heading and section.kind in ("question", "observation", "thought"):
        return goes_on
    if section.kind in ("question", "observation") or (section.kind == "thought" and not section.label.isascii()):
        introduced = re.search(r"[:：][ \t]*$", so_far, re.MULTILINE) or section.label.lstrip()[:1] in "-123456789"
        return goes_on or not (introduced or not so_far.strip())
    return True


def _read_unlabelled(text: str, sections: list[Section], tools: Tools) -> Reading:
    is_step = _has_label(sections, "thought", "input")
    is_step = is_step or any(section.kind == "action" and means_no_tool(section.text) for section in sections)
    is_step = is_step or not sections or sections[0].kind == "observation"
    for match in list(_CALL_START.finditer(text))[:20]:
        lead, rest = text[: match.start()], text[match.start() :].strip()
        if not is_step and _QUOTING.search(lead):
            break
        thought = "\n".join(section.text for section in sections_of(lead))
        first = re.split(r"\n\W*Observation", rest)[0].strip()
        if reading := read_bare_call(thought, first, tools):
            return reading
    if is_step or _UNREAD_CALL.match(text):
        return Unreadable("no_step")
    return Answer("", text.strip())
