"""After each search, a note of what was found and of what comes next.

Each note starts afresh from the earlier findings. Shown its own last note, a small model writes it again.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from langchain_core.messages import BaseMessage, HumanMessage

from agent.guide.aside import Aside, Example, clipped
from agent.guide.working import EXPRESSION
from agent.messages.transcript import Call

NOTHING = "nothing"  # the finding, when no result helps
# Reading is most of a question's time on a CPU, and a narrower query has its answer nearer the top.
_FIRST_RESULTS, _LATER_RESULTS = 4, 3
_LONGEST_QUESTION = 600


@dataclass(frozen=True)
class Note:
    found: str
    missing: str = ""
    expression: str = ""


def take_note(
    aside: Aside, context: str, question: str, calls: Sequence[Call], may_search: bool, may_calculate: bool
) -> Note:
    """The last of the calls is the search."""

    def write(case: Example) -> list[BaseMessage]:
        return [HumanMessage(aside.prompts.render("notes.request", **{"known": [], "query": ""} | case))]

    last = calls[-1]
    results = last.result.text.splitlines() if last.result else []
    case = {
        "question": clipped(question, _LONGEST_QUESTION),
        "known": [call.message.text for call in calls if call.message.text],
        "results": results[: _FIRST_RESULTS if len(calls) == 1 else _LATER_RESULTS],
        "query": query_of(last),
    }
    choices = ['"Answer"']
    if may_search:
        choices.append(r'"Missing:" / \S[^\n]{0,250}/')
    if may_calculate:
        choices.append(f'"Calculate: " {EXPRESSION}')
    grammar = rf'start: "Found:" / \S[^\n]{{0,400}}\n/ ({" | ".join(choices)})'
    reply = aside.reply("notes", write, [HumanMessage(context), *write(case)], grammar=grammar)
    found, _, following = reply.removeprefix("Found:").partition("\n")
    label, _, text = following.partition(": ")
    return Note(found.strip(), text.strip() * (label == "Missing"), text.strip() * (label == "Calculate"))


def query_of(call: Call) -> str:
    return " ".join(map(str, call.call["args"].values()))
