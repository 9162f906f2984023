"""Put the numbers of the results that an answer rests on after it. A small model doesn't cite by itself."""

from langchain_core.messages import AIMessage

from agent.guide.searches import NOTHING, best_results, is_skimmed
from agent.guide.turn import Turn
from agent.messages.citations import cited_in
from agent.messages.transcript import NOT_FOUND, QUOTES, THOUGHT


def take(turn: Turn) -> AIMessage:
    reply = turn.pass_on()
    is_an_answer = not (reply.tool_calls or reply.additional_kwargs.get(NOT_FOUND))
    if not is_an_answer or turn.run.settings.answer_schema is not None or cited_in(reply.text):
        return reply
    notes = [*(call.message.text for call in turn.calls), reply.additional_kwargs.get(THOUGHT, "")]
    findings = [note for note in notes if note not in ("", NOTHING)]
    quoted = list(reply.additional_kwargs.get(QUOTES, {}))
    read = [call for call in turn.calls if call in turn.searches or is_skimmed(call, turn.tools)]
    claims = findings if quoted else [*findings, reply.text]
    best = [result.number for claim in claims for result in best_results(read, claim)[:1]]
    if not (numbers := sorted({int(number) for number in (*best, *quoted) if number})):
        return reply
    return reply.model_copy(update={"content": f"{reply.text} {''.join(f'[{number}]' for number in numbers)}"})
