"""Have the model answer from the notes and the best results, with no tools in its prompt."""

from langchain_core.messages import AIMessage, HumanMessage

from agent.guide.answers import plain_answer, write
from agent.guide.few_shot import clipped
from agent.guide.findings import as_findings
from agent.guide.turn import Turn
from agent.messages.transcript import THOUGHT

_REPEATED_CHARACTERS = 300


def take(turn: Turn) -> AIMessage:
    if turn.must_answer and turn.tools:
        return plain_answer(turn)
    if turn.chosen or not turn.ending:
        return turn.pass_on()
    # A small model goes by what it read last, so the question and --system are said again.
    prompts, question = turn.run.prompts, clipped(turn.question, _REPEATED_CHARACTERS)
    asked = prompts.render(f"guide.{turn.ending}")
    closing = prompts.render("guide.closing", question=question, instruction=asked, system=turn.run.settings.system)
    messages = [*as_findings(turn.messages, turn.tools, prompts, turn.found), HumanMessage(closing)]
    reply = write(turn, messages, same_script=turn.ending == "tool_failed")
    return reply.model_copy(update={"additional_kwargs": {THOUGHT: turn.found}}) if turn.found else reply
