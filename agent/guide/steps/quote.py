"""Before an answer from the person's documents, have the model judge whether the words behind its note answer the
question. If they don't, decline. The words are found by the note's own: left to copy them, it picks the wrong ones.
"""

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from agent.evidence.quotes import best_quote
from agent.guide.few_shot import Example, ask, clipped
from agent.guide.searches import best_results
from agent.guide.set_answers import decline
from agent.guide.turn import Turn
from agent.messages.transcript import QUOTES
from agent.models.grammar import literal

_LONGEST_QUESTION = 600
_DOUBT = 3.0  # the head start of "no", in nats. A small model says "yes" to what is only near the subject.


def take(turn: Turn) -> AIMessage:
    if not (turn.note and turn.last_tool and turn.last_tool.kind == "docs"):
        return turn.pass_on()
    if not (results := best_results(turn.searches, f"{turn.found} {turn.question}")):
        return turn.pass_on()
    quote = best_quote(turn.found, [result.text for result in results])
    quoted = next((result for result in results if quote in result.text), results[0])

    def write(case: Example) -> list[BaseMessage]:
        return [HumanMessage(turn.run.prompts.render("quote.request", **case))]

    case = write({"passages": [quoted.text], "question": clipped(turn.question, _LONGEST_QUESTION)})
    opening = f"Quote: {quote}\nAnswers it:"
    grammar = f'start: {literal(opening)} (" yes" | " no")'
    if ask(turn, "quote", write, case, grammar=grammar, logit_bias={" no": _DOUBT}).text.endswith(" no"):
        return decline(turn)
    answer, quotes = turn.pass_on(), {quoted.number: quote} if quoted.number else {}
    return answer.model_copy(update={"additional_kwargs": answer.additional_kwargs | {QUOTES: quotes}})
