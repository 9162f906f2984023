"""Reading the calls of searches, and of the tools that open their pages."""

import re

from agent.messages.citations import without_marks
from agent.messages.transcript import Call
from agent.react.steps import Tools

NOTHING = "nothing"  # a note's finding, when no result helps


def has_failed(call: Call) -> bool:
    return call.result is None or call.result.status == "error"


def is_search(call: Call, tools: Tools) -> bool:
    tool = tools.get(call.call["name"])
    return bool(tool and tool.is_search)


def is_skimmed(call: Call, tools: Tools) -> bool:
    """It opened a page for its best passages only."""
    tool = tools.get(call.call["name"])
    return bool(tool and tool.find_parameter in call.call["args"])


def query_of(call: Call, tools: Tools) -> str:
    arguments = call.call["args"]
    if is_skimmed(call, tools):
        return str(arguments[str(tools[call.call["name"]].find_parameter)])
    return " ".join(map(str, arguments.values()))


def results_of(call: Call) -> list[str]:
    """A small model has no use for numbers and URLs, and they would be a quarter of its reading."""
    if not call.result or has_failed(call):
        return []
    lines = re.split(r"\n(?!  )", call.result.text)  # a result's further lines are indented
    is_numbered = any(line.startswith("[") for line in lines)
    return [without_marks(line) for line in lines if not (is_numbered and line.startswith("("))]
