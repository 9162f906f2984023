"""Before an answer from the person's documents, have the model quote the words that give it. If none do, decline.

The grammar allows only words that are really in the passages.
"""

import json

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from agent.guide.few_shot import Example, ask, clipped
from agent.guide.searches import best_results
from agent.guide.set_answers import decline
from agent.guide.turn import Turn
from agent.messages.transcript import QUOTES

_PASSAGES, _LONGEST_QUESTION = 2, 600
_DOUBT = 3.0  # the head start of "no", in nats. A small model says "yes" to what is only near the subject.


def take(turn: Turn) -> AIMessage:
    if not (turn.note and turn.last_tool and turn.last_tool.kind == "docs"):
        return turn.pass_on()
    if not (results := best_results(turn.searches, f"{turn.found} {turn.question}")[:_PASSAGES]):
        return turn.pass_on()

    def write(case: Example) -> list[BaseMessage]:
        return [HumanMessage(turn.run.prompts.render("quote.request", **case))]

    passages = [result.text for result in results]
    case = write({"passages": passages, "question": clipped(turn.question, _LONGEST_QUESTION)})
    reply = ask(turn, "quote", write, case, grammar=_grammar(passages), logit_bias={" no": _DOUBT}).text
    quote, _, verdict = reply.removeprefix("Quote:").rpartition("\nAnswers it: ")
    if verdict != "yes":
        return decline(turn)
    answer, quote = turn.pass_on(), quote.strip()
    quotes = {result.number: quote for result in results if result.number and quote in result.text}
    return answer.model_copy(update={"additional_kwargs": answer.additional_kwargs | {QUOTES: quotes}})


def _grammar(passages: list[str]) -> str:
    lines = [line.strip() for passage in passages for line in passage.splitlines() if line.strip()]
    spans = " | ".join(f"%regex {json.dumps({'substring_chars': line})}" for line in lines)
    return f'start: QUOTED "Answers it: " ("yes" | "no")\nQUOTED: "Quote: " SPAN "\\n"\nSPAN: ({spans}) & /.+/'
