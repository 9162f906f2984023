"""After each search, have the model write a note of what was found and of what comes next.

Each note starts afresh from the earlier findings. Shown its own last note, a small model writes it again.
"""

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from agent.guide.few_shot import Example, ask, clipped
from agent.guide.searches import is_skimmed, query_of, results_of
from agent.guide.sums import EXPRESSION
from agent.guide.turn import Note, Turn

_MOST_SEARCHES = 4
# Reading is most of a question's time on a CPU, and a narrower query has its answer nearer the top.
_FIRST_RESULTS, _LATER_RESULTS = 4, 3
_LONGEST_QUESTION = 600
# A small model stops at the first fact. Where that is the answer, it wins by far more than this.
_TO_LOOK_AGAIN = {"Missing": 3.5}


def take(turn: Turn) -> AIMessage:
    if not turn.has_search_results:
        return turn.pass_on()

    def write(case: Example) -> list[BaseMessage]:
        return [HumanMessage(turn.run.prompts.render("notes.request", **{"known": [], "query": ""} | case))]

    case = [HumanMessage(turn.loop.context.text), *write(_case(turn))]
    is_first_look = len(turn.searches) == 1 and turn.tools[turn.searches[0].call["name"]].kind == "search"
    bias = _TO_LOOK_AGAIN if is_first_look else None
    reply = ask(turn, "notes", write, case, grammar=_grammar(turn), logit_bias=bias).text
    found, _, following = reply.removeprefix("Found:").partition("\n")
    label, _, text = following.partition(": ")
    missing = text.strip() if label == "Missing" else ""
    expression = text.strip() if label == "Calculate" else ""
    return turn.pass_on(note=Note(found.strip(), missing, expression))


def _case(turn: Turn) -> Example:
    """The calls end with a search, and any of its pages that were opened."""
    calls = turn.calls
    last = next(call for call in reversed(calls) if not is_skimmed(call, turn.tools))
    results = results_of(last)[: _FIRST_RESULTS if last is calls[0] else _LATER_RESULTS]
    if last is not calls[-1]:
        title = results[0].partition(": ")[0] if results and calls[-2] is last else ""
        passages = [text for text in results_of(calls[-1]) if not any(text in result for result in results)]
        results += [f"{title}: {text}".removeprefix(": ") for text in passages]
    return {
        "question": clipped(turn.question, _LONGEST_QUESTION),
        "known": [call.message.text for call in calls if call.message.text],
        "results": results,
        "query": query_of(last, turn.tools),
    }


def _grammar(turn: Turn) -> str:
    choices = ['"Answer"']
    if len(turn.searches) < _MOST_SEARCHES:
        choices.append(r'"Missing:" / \S[^\n]{0,250}/')
    if turn.calculator:
        choices.append(f'"Calculate: " {EXPRESSION}')
    return rf'start: "Found:" / \S[^\n]{{0,400}}\n/ ({" | ".join(choices)})'
