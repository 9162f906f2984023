"""Which search result to open. A snippet often only shows that the answer is on its page."""

import re
from collections.abc import Sequence

from langchain_core.messages import BaseMessage, HumanMessage

from agent.messages.citations import without_marks
from agent.messages.transcript import Call

FIND = "find"  # the argument of a tool that opens pages, which makes it give only the best passages
_MOST_PAGES = 3
_RESULT_URL = re.compile(r"(?m)^\[\d+\] .* <(https?://\S+)>$")
_ADDRESS = re.compile(r"https?://|www\.")


def is_skimmed(call: Call) -> bool:
    return FIND in call.call["args"] and "url" in call.call["args"]


def next_page(search: Call, calls: Sequence[Call]) -> str | None:
    opened = [call.call["args"]["url"] for call in calls if is_skimmed(call)]
    urls = _RESULT_URL.findall(search.result.text if search.result else "")
    return next((url for url in urls if url not in opened), None) if len(opened) < _MOST_PAGES else None


def results_of(call: Call) -> list[str]:
    """A small model has no use for numbers and URLs, and they would be a quarter of its reading."""
    if not call.result or call.result.status == "error":
        return []
    lines = call.result.text.splitlines()
    is_numbered = any(line.startswith("[") for line in lines)
    return [without_marks(line) for line in lines if not (is_numbered and line.startswith("("))]


def has_an_address(messages: Sequence[BaseMessage]) -> bool:
    return any(isinstance(message, HumanMessage) and _ADDRESS.search(message.text) for message in messages)
