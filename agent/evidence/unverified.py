"""What an answer states, and nothing that its run saw supports."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage

from agent.events import Result
from agent.evidence.figures import unsupported
from agent.evidence.sources import unfounded_marks


def unverified(
    result: Result, transcript: Sequence[BaseMessage], given: Sequence[str], recalled: Sequence[BaseMessage]
) -> list[str]:
    """Its figures and citation marks. An answer that used no tool claims no evidence."""
    if not (result.answer and result.steps):
        return []
    evidence = [*given, *(step.observation for step in result.steps), *(message.text for message in recalled)]
    figures = [figure.text for figure in unsupported(result.answer, evidence)]
    return [*figures, *unfounded_marks(result.answer, transcript, given)]
