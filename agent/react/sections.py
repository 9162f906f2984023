"""Cutting a reply into labelled sections: Thought, Action, Action Input and so on."""

import re
from dataclasses import dataclass
from typing import Literal

Kind = Literal["prose", "thought", "action", "input", "observation", "answer", "question"]

_LABELS: dict[Kind, str] = {
    "input": r"action[ _-]?inputs?|tool[ _]?input"
    r"|(?:アクション|行動|ツール|行动|动作)(?:の|への)? ?(?:入力|インプット|输入)"
    r"|entrada d[ea] (?:la )?a(?:cci[oó]n|ção)|entrée (?:de l'|d')action|aktions-?eingabe|(?:행동|액션) ?입력",
    "action": r"action|アクション|行動|行动|动作|acci[oó]n|ação|aktion|행동|액션",
    "thought": r"thoughts?|思考|考え|考察|想法|pensamiento|pensamento|pensée|gedanke|생각",
    "observation": r"observation|観察(?:結果)?|観測|观察|observación|observação|beobachtung|관찰",
    "answer": r"final[ _-]?(?:answer|response)"
    r"|最終(?:的な)? ?(?:回答|答え|解答|答案)|最后答案|最终答案|ファイナルアンサー"
    r"|resp[uo]e?sta final|réponse finale|(?:endgültige|finale) antwort|최종 ?답변?",
    "question": r"(?:new )?question|human|user|質問|问题|ユーザー",
}
# Ordinary prose has these too, so they count only in a reply that is plainly a step.
_WEAK_LABELS: dict[Kind, str] = {
    "input": r"input|arguments?|args|parameters?|入力|引数",
    "action": r"act|tool(?:[ _]name)?|ツール",
    "thought": r"reasoning|thinking|think",
    "answer": r"answer|ai|assistant|回答|答え|解答",
}
_NAMES = "|".join(
    f"(?P<{prefix}{kind}>{pattern})"
    for prefix, labels in (("", _LABELS), ("weak_", _WEAK_LABELS))
    for kind, pattern in labels.items()
)
_LABEL = re.compile(
    rf"[ \t　>#•・\u2600-\u27bf\ufe0f\U0001f300-\U0001faff-]{{0,12}}"
    rf"(?:(?:step ?)?\d{{1,2}}[.):：．] ?|[*+] )?(?P<open>[*_]{{1,3}}|[\[【<]|`)?(?:\d{{1,2}}\. )?"
    rf"(?:{_NAMES})[ _]?#?\d{{0,2}}[ \t　]?"
    r"(?:(?P<colon>(?:[*_]{1,3}|[\]】`])? ?[:：])|(?(open)(?:[*_]{1,3}(?=\s*$)|[\]】>](?!\())|\s*$))",
    re.IGNORECASE,
)
_FENCE = re.compile(r"[ \t]*(`{3,}|~{3,})(?![^`]*`)")
_INLINE = re.compile(
    r"(?:(?<=[.!?。！？」])[ \t]*|(?<![ \t])[ \t]++(?=[*_]*Action Input))"
    r"(?=[*_]{0,2}(?:Action(?: Input)?|Final Answer|アクション(?:入力)?|最終回答)[*_]{0,2}[:：])"
)
_OTHER_SEPARATOR = re.compile(r"^(Thought|Action|Action Input|Final Answer) ?(?:[-–—] |=>?|->|→)", re.MULTILINE)
_CLOSING_TAG = re.compile(r"</(?:thought|action|action_input|final_answer|answer)>\s*$", re.IGNORECASE)


@dataclass
class Section:
    kind: Kind
    label: str  # as written, so that a section can be put back into an answer
    lines: list[str]
    weak: bool = False

    @property
    def text(self) -> str:
        return _CLOSING_TAG.sub("", "\n".join(self.lines).strip()).strip()

    @property
    def source(self) -> str:
        return self.label + "\n".join(self.lines)


def sections_of(text: str) -> list[Section]:
    """Labels count at the start of a line, and never inside a code block."""
    sections = [Section("prose", "", [])]
    fence: str | None = None
    for line in text.split("\n"):
        section = None if fence else _labelled(line)
        if section:
            sections.append(section)
        else:
            sections[-1].lines.append(line)
        if mark := _FENCE.match(sections[-1].lines[-1]):
            closes = fence and mark[1].startswith(fence) and not line.strip("`~ \t")
            fence = None if closes else fence or mark[1]
        elif fence and line.rstrip().endswith(fence):
            fence = None
    return sections if sections[0].text else sections[1:]


def break_inline_labels(text: str) -> str:
    """Give a line of its own to a label that follows a finished sentence, and a colon to one with a dash."""
    if _OTHER_SEPARATOR.match(text):  # not further down, where it may be an echo of a defused observation
        text = _OTHER_SEPARATOR.sub(r"\1:", text)
    return _INLINE.sub("\n", text)


def _labelled(line: str) -> Section | None:
    match = _LABEL.match(line)
    if not match:
        return None
    name = next(name for name, value in match.groupdict().items() if value and name not in ("open", "colon"))
    if not (match["colon"] or match["open"] or line.lstrip().startswith("#")):
        return None
    label, rest = match[0], line[match.end() :]
    bold = match["open"] if match["open"] and match["open"][0] in "*_`" else ""
    if bold and bold not in label[match.end("open") :]:
        # The emphasis closes after the colon, or at the end of the line.
        if rest.startswith(bold):
            label, rest = label + bold, rest[len(bold) :]
        else:
            rest = rest.rstrip().removesuffix(bold)
    kind: Kind = name.removeprefix("weak_")  # type: ignore[assignment]
    return Section(kind, label, [rest], weak=name.startswith("weak_"))
