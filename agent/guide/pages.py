"""Opening a search result. A snippet often only shows that the answer is on its page."""

import re

from langchain_core.messages import AIMessage

from agent.guide.searches import is_skimmed, query_of
from agent.guide.turn import Turn, call_of

_MOST_PAGES = 3
_RESULT_URL = re.compile(r"(?m)^\[\d+\] .* <(https?://\S+)>$")


def open_next_page(turn: Turn) -> AIMessage | None:
    """Of the last search, if there is a tool, a page and a step left for it."""
    opener, search = next((tool for tool in turn.tools.values() if tool.find_parameter), None), turn.searches[-1]
    opened = [call.call["args"].values() for call in turn.calls if is_skimmed(call, turn.tools)]
    if not opener or len(opened) >= _MOST_PAGES or len(turn.calls) + 1 >= turn.run.settings.max_steps:
        return None
    for url in _RESULT_URL.findall(search.result.text if search.result else ""):
        if not any(url in arguments for arguments in opened):
            return call_of(opener, url, turn.found, **{str(opener.find_parameter): query_of(search, turn.tools)})
    return None
