"""A run that stopped: whether it can go on, and its calls with no result. One that had begun may have taken effect."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage, HumanMessage, ToolCall, ToolMessage

from agent.config.prompts import Prompts
from agent.core.errors import UsageError
from agent.messages.transcript import calls_in, turns_in
from agent.store import Store
from agent.store.records import RunRecord
from agent.toolbox.toolset import OFF, Toolset


def check_resumable(store: Store, record: RunRecord, tools: Toolset, by_program: bool, max_steps: int) -> None:
    if record.ran_out_of_steps and max_steps <= record.max_steps:
        more = f"max_steps={2 * record.max_steps}" if by_program else f"--max-steps {2 * record.max_steps}"
        raise UsageError(
            f"Run {record.id} has taken its {record.max_steps} steps. Give a higher total, such as {more}."
        )
    if not (record.can_resume or record.ran_out_of_steps):
        raise UsageError(f"Run {record.id} has ended. To ask more: agent ask -c -s {record.session}")
    transcript, setup = store.runs.messages(record), store.runs.setup(record)
    if not any(isinstance(message, HumanMessage) for message in transcript):
        raise UsageError(f"The question of run {record.id} is damaged in the store. Ask it again.")
    needed = {tool.name for tool in setup.tools if not tool.metadata.get(OFF)} if setup else set()
    if by_program or not store.sessions.holder(record.session).by_program:  # it is back where it began
        needed &= {call["name"] for call in unanswered_calls(transcript)}
    if missing := needed - tools.by_name.keys():
        raise UsageError(
            f"Run {record.id} needs the tool {min(missing)}, which isn't here, so it was left as it is. "
            "Resume it from the program, or with the set-up, that started it."
        )


def unanswered_calls(transcript: Sequence[BaseMessage]) -> list[ToolCall]:
    return [call.call for call in calls_in(transcript) if not call.result]


def mark_of(call: ToolCall, transcript: Sequence[BaseMessage]) -> str:
    """Some servers give every call the same id, so the step's number is part of it."""
    return f"{turns_in(transcript)}:{call['id']}"


def has_begun(call: ToolCall, record: RunRecord, transcript: Sequence[BaseMessage]) -> bool:
    if record.begun is None:  # stored before format 3
        return record.status != "paused"
    return mark_of(call, transcript) in record.begun


def give_up_turn(store: Store, turn: RunRecord, tools: Toolset) -> None:
    """For another in its place. If a call of it may have taken effect, it stays, to tell the model so."""
    messages = store.runs.messages(turn)
    cut_off = {call["name"] for call in unanswered_calls(messages) if has_begun(call, turn, messages)}
    if cut_off <= tools.idempotent:
        store.runs.hide(turn)


def stand_in_result(call: ToolCall, was_begun: bool, prompts: Prompts) -> ToolMessage:
    text = prompts.render("tool.outcome_unknown" if was_begun else "tool.interrupted", tool=call["name"])
    return ToolMessage(text, tool_call_id=call["id"], name=call["name"], status="error")


def close_calls(store: Store, record: RunRecord, prompts: Prompts) -> None:
    """Before a later turn, whose model must know which of them may have taken effect."""
    if record.status == "answered" or not store.claim_again(record):
        return
    try:
        record = store.runs.get(record.id)
        transcript = store.runs.messages(record)
        if calls := unanswered_calls(transcript):
            results = [stand_in_result(call, has_begun(call, record, transcript), prompts) for call in calls]
            store.runs.add_results(record, results)
    finally:
        store.release(record.id)
