"""What is stored of a model call."""

import json
from collections.abc import Iterable

from langchain_core.messages import BaseMessage, SystemMessage

from agent.messages.transcript import FACTS, PICTURES, is_recalled, readable, role_of
from agent.models.call import STEP, FinishedCall
from agent.store.records import StoredCall


def stored_call(finished: FinishedCall, has_callers_history: bool) -> StoredCall:
    """What memory recalled is stored apart, since a replay has none."""
    call = finished.call
    own = [message for message in call.messages if not is_recalled(message)]
    prompt = _written(message for message in own if PICTURES not in message.additional_kwargs)
    if call.tools:
        prompt.insert(0, f"tools: {json.dumps(call.tools, ensure_ascii=False)}")
    recalled = list(filter(is_recalled, call.messages)) if call.purpose == STEP else []
    facts = [number for message in recalled for number in message.additional_kwargs.get(FACTS, [])]
    history = [message for message in recalled if FACTS not in message.additional_kwargs]
    if has_callers_history:
        history = _without_turns(history)
    return StoredCall(call.purpose, prompt, finished.reply, finished.seconds, finished.cost, _written(history), facts)


def _without_turns(history: list[BaseMessage]) -> list[BaseMessage]:
    """A caller sends all of them each time, so the store would grow quadratically."""
    instructions = [message for message in history if message.type == "system"]
    if turns := len(history) - len(instructions):
        instructions.append(SystemMessage(f"({turns} earlier messages, which the caller keeps)"))
    return instructions


def _written(messages: Iterable[BaseMessage]) -> list[str]:
    return [f"{role_of(message)}: {readable(message)}" for message in messages]
