"""Noticing that a model is going round in circles."""

from collections.abc import Collection, Sequence
from itertools import groupby

from langchain_core.messages import BaseMessage

from agent.messages.transcript import MALFORMED, calls_in, this_run

_LONGEST_CYCLE = 4


def repeats(messages: Sequence[BaseMessage], repeatable: Collection[str]) -> list[set[str | None]]:
    """For each tool-calling turn, the ids of its calls that only repeat what was just done."""
    turns: list[frozenset[str]] = []
    found: list[set[str | None]] = []
    for _, group in groupby(calls_in(this_run(messages)), lambda call: id(call.message)):
        calls = {
            call.call["id"]: call.signature + call.message.additional_kwargs.get(MALFORMED, {}).get(call.call["id"], "")
            for call in group
            if call.call["name"] not in repeatable
        }
        turn = frozenset(calls.values())
        # A lone call was the last thing done. Beside others, one of them may have changed its result.
        seen = set(turns[-1]) if turns and len(turns[-1]) == 1 else set()
        turns.append(turn)
        if any(turns[-n:] == turns[-2 * n : -n] and all(turns[-n:]) for n in range(1, _LONGEST_CYCLE + 1)):
            seen |= turn
        found.append(set())
        for call_id, signature in calls.items():
            if signature in seen:
                found[-1].add(call_id)
            seen.add(signature)
    return found
