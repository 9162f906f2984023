"""Tool calls that have no result, because their run stopped. One that had begun may have taken effect."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage, ToolCall, ToolMessage

from agent.config.prompts import Prompts
from agent.messages.transcript import calls_in, turns_in
from agent.store import Store
from agent.store.records import RunRecord


def unanswered_calls(transcript: Sequence[BaseMessage]) -> list[ToolCall]:
    return [call.call for call in calls_in(transcript) if not call.result]


def mark_of(call: ToolCall, transcript: Sequence[BaseMessage]) -> str:
    """Some servers give every call the same id, so the step's number is part of it."""
    return f"{turns_in(transcript)}:{call['id']}"


def has_begun(call: ToolCall, record: RunRecord, transcript: Sequence[BaseMessage]) -> bool:
    if record.begun is None:  # stored before format 3
        return record.status != "paused"
    return mark_of(call, transcript) in record.begun


def stand_in_result(call: ToolCall, was_begun: bool, prompts: Prompts) -> ToolMessage:
    text = prompts.render("tool.outcome_unknown" if was_begun else "tool.interrupted", tool=call["name"])
    return ToolMessage(text, tool_call_id=call["id"], name=call["name"], status="error")


def close_calls(store: Store, record: RunRecord, prompts: Prompts) -> None:
    """Before a later turn. Memory leaves out a call with no result, so the model would make it again unawares."""
    if record.status == "answered" or not store.claim_again(record):
        return
    try:
        record = store.runs.get(record.id)
        transcript = store.runs.messages(record)
        results = [
            stand_in_result(call, has_begun(call, record, transcript), prompts) for call in unanswered_calls(transcript)
        ]
        if results:
            store.runs.add_results(record, results)
    finally:
        store.release(record.id)
