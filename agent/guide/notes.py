"""After each search, a note of what was found and of what comes next.

Each note starts afresh from the earlier findings. Shown its own last note, a small model writes it again.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from langchain_core.messages import BaseMessage, HumanMessage

from agent.guide.aside import Aside, Example, clipped
from agent.guide.pages import FIND, is_skimmed, results_of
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
    """The calls end with a search, and any of its pages that were opened."""

    def write(case: Example) -> list[BaseMessage]:
        return [HumanMessage(aside.prompts.render("notes.request", **{"known": [], "query": ""} | case))]

    last = next(call for call in reversed(calls) if not is_skimmed(call))
    results = results_of(last)[: _FIRST_RESULTS if last is calls[0] else _LATER_RESULTS]
    if is_skimmed(calls[-1]):
        title = results[0].partition(": ")[0] if results and calls[-2] is last else ""
        passages = [text for text in results_of(calls[-1]) if not any(text in result for result in results)]
        results += [f"{title}: {text}".removeprefix(": ") for text in passages]
    case = {
        "question": clipped(question, _LONGEST_QUESTION),
        "known": [call.message.text for call in calls if call.message.text],
        "results": results,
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
    arguments = call.call["args"]
    return str(arguments[FIND]) if is_skimmed(call) else " ".join(map(str, arguments.values()))
