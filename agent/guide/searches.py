"""Reading the calls of searches, and of the tools that open their pages."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from agent.messages.citations import without_marks
from agent.messages.transcript import Call
from agent.react.steps import Tools
from agent.text.ranking import bm25

NOTHING = "nothing"  # a note's finding, when no result helps
_NUMBER = re.compile(r"\A\[(\d+)\] ")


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


@dataclass(frozen=True)
class Result:
    number: str  # by which it is cited, if it has one
    text: str


def results_of(call: Call) -> list[str]:
    """A small model has no use for numbers and URLs, and they would be a quarter of its reading."""
    return [result.text for result in _numbered(call)]


def best_results(calls: Iterable[Call], claim: str) -> list[Result]:
    """Those that share words with the claim, best first."""
    results = list(dict.fromkeys(result for call in calls for result in _numbered(call)))
    scores = dict(zip(results, bm25(claim, [result.text for result in results]), strict=True))
    return sorted(filter(scores.get, results), key=lambda result: -scores[result])


def _numbered(call: Call) -> list[Result]:
    if not call.result or has_failed(call):
        return []
    texts = re.split(r"\n(?!  )", call.result.text)  # a result's further lines are indented
    if not any(text.startswith("[") for text in texts):
        return [Result("", text) for text in texts]
    return [Result("".join(_NUMBER.findall(text)), without_marks(text)) for text in texts if not text.startswith("(")]
