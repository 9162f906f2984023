"""Giving `evidence/` what it needs of a run."""

import json

from langchain_core.messages import AIMessage

from agent.config.prompts import Prompts
from agent.evidence.declining import first_sentence, read_mark
from agent.evidence.support import Evidence
from agent.loop.context import RunContext
from agent.messages.attachments import written_out
from agent.messages.transcript import NOT_FOUND

_DOUBTED_TURNS = 20


def evidence_of(run: RunContext) -> Evidence:
    def earlier_unverified() -> list[str]:
        return [each for turn in run.store.runs.turns(run.session, _DOUBTED_TURNS) for each in turn.unverified]

    schema = json.dumps(run.settings.answer_schema or "", ensure_ascii=False)
    return Evidence(
        messages=[written_out(message, run.prompts) for message in run.transcript],
        recalled=run.recalled,
        instructions=[run.record.today, run.settings.system or "", schema],
        tools=run.tools.signatures,
        earlier_sources=lambda: run.earlier_sources,
        earlier_unverified=earlier_unverified,
        attachments=run.attachments,
        no_results=run.prompts.render("search.nothing"),
    )


def as_shown(answer: AIMessage, prompts: Prompts) -> AIMessage:
    """Without the mark of not finding, which becomes a key of the message, or whatever followed its sentence."""
    text, declines = read_mark(answer.text)
    if answer.additional_kwargs.get(NOT_FOUND) and not text.startswith(("{", "[")):
        text, declines = first_sentence(text), True
    if declines:
        text = text or prompts.render("evidence.not_found")
        return answer.model_copy(
            update={"content": text, "additional_kwargs": answer.additional_kwargs | {NOT_FOUND: True}}
        )
    return answer if text == answer.text else answer.model_copy(update={"content": text})
