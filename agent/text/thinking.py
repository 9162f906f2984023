"""Leaving a model's thinking out of its reply."""

import re

_MARKERS = {
    **{f"<{tag}>": f"</{tag}>" for tag in ("think", "thinking", "thought", "reasoning", "seed:think")},
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>thought": "<channel|>",
}
_OPENING, _CLOSING = ("|".join(map(re.escape, markers)) for markers in (_MARKERS, _MARKERS.values()))
_PAIRS = "|".join(rf"{re.escape(opening)}.*?(?:{re.escape(closing)}|\Z)" for opening, closing in _MARKERS.items())
_THINKING = re.compile(rf"\s*(?:{_PAIRS})", re.DOTALL | re.IGNORECASE)
# A call on the commentary channel is no thinking, so it is left for the reader of calls.
_CHANNELS = re.compile(
    r"\s*(?:<\|start\|>assistant)?<\|channel\|>(?:(?:analysis|commentary)<\|message\|>.*?(?:<\|end\|>|(?=<\|channel\|>)|\Z)"
    r"|final<\|message\|>)",
    re.DOTALL,
)
_BARE_CHANNELS = re.compile(r"analysis(?=[^\sa-z]).*?assistantfinal(.*)", re.DOTALL)  # with the special tokens stripped
_WRAPPED = re.compile(r"\s*(?:<answer>|<\|START_RESPONSE\|>)(.*?)(?:(?:</answer>|<\|END_RESPONSE\|>)\s*)?", re.DOTALL)
# Every choice but the last is a place where the closing tag is only mentioned.
_CLOSING_TAG = re.compile(
    rf"""(?s:```.*?(?:```|\Z)) | (?ms:^~~~.*?(?:^~~~|\Z))
    | `[^`\n]++` | (?<!\d)"[^"\n]++" | (?<!\w)'[^'\n]++'(?!\w)
    | “[^“”\n]++” | ‘[^‘’\n]++’ | 「[^「」\n]++」 | 『[^『』\n]++』 | «[^«»\n]++»
    | (?<=\S)[^\S\n]+(?:{_CLOSING})
    | (?P<opening>{_OPENING}) | (?P<closing>{_CLOSING})""",
    re.VERBOSE,
)


def strip_thinking(text: str) -> str:
    start = 0
    while thinking := _THINKING.match(text, start) or _CHANNELS.match(text, start):
        start = thinking.end()
    text = text[start:]
    if wrapped := _WRAPPED.fullmatch(text) if start else _BARE_CHANNELS.fullmatch(text):
        return wrapped[1]
    if not any(closing in text for closing in _MARKERS.values()):
        return text
    # Some chat templates write the opening tag themselves, so the reply holds only the closing one.
    for found in _CLOSING_TAG.finditer(text):
        if found["opening"]:
            break
        if found["closing"]:
            return text[found.end() :]
    return text
