"""Leaving a model's thinking out of its reply."""

import re

_THINKING = re.compile(r"\s*<(think|thinking|reasoning)>.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)
_ANALYSIS_CHANNEL = re.compile(r"\s*<\|channel\|>analysis.*?(?:<\|channel\|>final<\|message\|>|\Z)", re.DOTALL)
# Every choice but the last is a place where the closing tag is only mentioned.
_CLOSING_TAG = re.compile(
    r"""(?s:```.*?(?:```|\Z)) | (?ms:^~~~.*?(?:^~~~|\Z))
    | `[^`\n]++` | (?<!\d)"[^"\n]++" | (?<!\w)'[^'\n]++'(?!\w)
    | “[^“”\n]++” | ‘[^‘’\n]++’ | 「[^「」\n]++」 | 『[^『』\n]++』 | «[^«»\n]++»
    | (?<=\S)[^\S\n]+</think>
    | (?P<opening><think>) | (?P<closing></think>)""",
    re.VERBOSE,
)


def strip_thinking(text: str) -> str:
    start = 0
    while thinking := _THINKING.match(text, start) or _ANALYSIS_CHANNEL.match(text, start):
        start = thinking.end()
    text = text[start:]
    if "</think>" not in text:
        return text
    # Some chat templates write the opening tag themselves, so the reply holds only the closing one.
    for found in _CLOSING_TAG.finditer(text):
        if found["opening"]:
            break
        if found["closing"]:
            return text[found.end() :]
    return text
